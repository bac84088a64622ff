"""The card that lies beside a tuned model's weights."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lact.answer.model import CARD
from lact.graph.graph import Graph
from lact.report.card import card_text
from lact.store.atomic import replacing
from lact.store.run import Inputs, Run, key_of


def write_card(folder: Path, run: Run, graph: Graph, inputs: Inputs) -> None:
    """With every score that the run has kept of the model that `inputs` describe."""
    sizes = graph.notes.history.get(inputs["graph"], graph.sizes())
    text = card_text(
        inputs["model"][0], {"fingerprint": inputs["graph"], **sizes}, inputs, _scores(run, inputs)
    )
    with replacing(folder / CARD) as draft:
        draft.write_text(text, "utf-8", "backslashreplace")


def _scores(run: Run, inputs: Inputs) -> Iterator[dict[str, Any]]:
    kept = (json.loads(path.read_bytes()) for path in sorted(run.path("predictions").glob("*.scores.json")))
    return (scores for scores in kept if scores.get("model") == key_of(inputs))
