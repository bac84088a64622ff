"""`lact serve`."""

from typing import Annotated

import lact
from lact.answer.settings import AnswerSettings
from lact.cli.shell import FLAT, GraphArgument, given


def serve(
    graph: GraphArgument,
    /,
    *,
    port: int = 8000,
    host: str = "127.0.0.1",
    token: str | None = None,
    settings: Annotated[AnswerSettings | None, FLAT] = None,
) -> None:
    """
    Parameters
    ----------
    port
        0 takes any that is free.
    host
        The address to listen on. Any but loopback needs a token.
    token
        What clients must send as a bearer token. By default LACT_TOKEN, which other users cannot read.
    """
    lact.serve(graph, host=host, port=port, token=token, **given(settings))
