"""Listening for requests."""

import logging
import os
import socket
from typing import Any

import uvicorn

from lact.errors import LactError
from lact.graph.load import GraphSource
from lact.server.app import make_app
from lact.server.gate import is_loopback

log = logging.getLogger(__name__)

_SHORTEST_TOKEN = 8


def serve(
    graph: GraphSource, *, host: str = "127.0.0.1", port: int = 8000, token: str | None = None, **options: Any
) -> None:
    """Answer over HTTP until interrupted. `token` defaults to LACT_TOKEN. `options` are `AnswerSettings`."""
    token = token or os.environ.get("LACT_TOKEN", "").strip() or None
    if token is None and not is_loopback(host):
        raise LactError(f"Other machines could read the graph at {host}. Set LACT_TOKEN or pass --token.")
    if token and not (
        len(token) >= _SHORTEST_TOKEN and token.isascii() and token.isprintable() and " " not in token
    ):
        raise LactError(f"A token needs at least {_SHORTEST_TOKEN} ASCII characters, without spaces.")
    if not 0 <= port < 2**16:
        raise LactError("--port must be from 0 to 65535.")
    app = make_app(graph, token=token, **options)
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise LactError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Try another --port."
        ) from None
    with listener:
        # asyncio sets this only on sockets that it made, and without it each reply waits 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        log.info("Serving at http://%s:%d/", f"[{host}]" if ":" in host else host, listener.getsockname()[1])
        config = uvicorn.Config(
            app, log_level="warning", server_header=False, timeout_graceful_shutdown=5, ws="none"
        )
        uvicorn.Server(config).run([listener])
