"""A tuned model's card, in the Markdown of the Hugging Face Hub."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

import yaml

from lact.report.parts import Table
from lact.report.tables import score_parts


def card_text(
    base: str, graph: Mapping[str, Any], inputs: Mapping[str, Any], scores: Iterable[Mapping[str, Any]]
) -> str:
    """`inputs` are those of the model's stage. Text that a user chose stands in code blocks."""
    metadata = {
        "library_name": "peft" if inputs["lora"] else "transformers",
        "pipeline_tag": "text-generation",
    }
    hub_name = {"base_model": base} if re.fullmatch(r"[\w.-]+/[\w.-]+", base) else {}
    settings = {
        key: value
        for key, value in inputs.items()
        if key not in ("model", "graph", "betae", "templates", "queries")
    }
    blocks = [
        f"---\n{yaml.safe_dump(metadata | hub_name | {'tags': ['lact', 'knowledge-graph']})}---",
        "# A model for logical queries over one knowledge graph",
        "`lact` tuned it to answer from facts in its prompt. Ask it with `lact ask RUN QUERY`, which writes "
        "that prompt. Its weights may hold the graph's training facts, and its base's licence applies.",
        "## Base",
        _code(base),
        "## Graph",
        _code(json.dumps(graph, indent=2)),
        "## Templates",
        *map(_code, inputs["templates"].values()),
        "## Settings",
        _code(json.dumps(settings, indent=2)),
        "## Scores",
    ]
    tables = [_markdown(part) for each in scores for part in score_parts(each)]
    return "\n\n".join(blocks + (tables or ["`lact-eval RUN` adds them here."])) + "\n"


def _code(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text.rstrip()}\n{fence}"


def _markdown(part: object) -> str:
    if not isinstance(part, Table):
        return _escaped(str(part))
    rule = "|" + "---|" * part.text_columns + "--:|" * (len(part.headings) - part.text_columns)
    head, *rows = (f"| {' | '.join(map(_escaped, row))} |" for row in [part.headings, *part.rows])
    return "\n".join([f"**{part.title}**\n", head, rule, *rows])


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*|<>\[\]&]", r"\\\g<0>", re.sub(r"\s", " ", text))
