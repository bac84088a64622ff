"""Results as terminal tables."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from lact.metrics import AVERAGES, MEASURES
from lact.query.shapes import TYPES

_HEADINGS = ("MRR", "Hits@1", "Hits@3", "Hits@10", "accuracy", "easy F1", "steps")


def printable(text: str) -> str:
    """Text whose control characters cannot drive the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]", lambda match: ascii(match[0])[1:-1], text)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for position, heading in enumerate(headings):
        table.add_column(heading, justify="left" if position < text_columns else "right", overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell).replace("\n", "\\n")) for cell in row))
    console = Console()
    (console if console.is_terminal else Console(width=1000)).print(table)


def percent(fraction: float | None) -> str:
    return "-" if fraction is None else f"{100 * fraction:.1f}"


def print_scores(scores: Mapping[str, Any]) -> None:
    types = scores["types"]
    print(f"Scores in % on {scores['split']} queries, inferring from {scores['observed']}")
    print_table(
        ["type", "queries", *_HEADINGS],
        (
            [name, str(row["queries"]), *(percent(row[key]) for key in MEASURES)]
            for name, row in types.items()
        ),
    )
    print("MRR  " + "  ".join(f"{name} {percent(scores[name])}" for name in AVERAGES))
    if absent := [name for name in TYPES if not types.get(name, {}).get("queries")]:
        print(f"The averages leave out types with no queries: {', '.join(absent)}")
    print("Counts  " + "  ".join(f"{name.replace('_', '-')} {n}" for name, n in scores["counts"].items()))


def print_answers(result: Mapping[str, Any]) -> None:
    answers, total = result["answers"], result["total"]
    if answers:
        print_table(
            ["answer", "id", "status", "score"],
            (
                [
                    row["label"],
                    row["id"],
                    row["status"] + "*" * row["rests_on_absence"],
                    f"{row['score']:.2f}",
                ]
                for row in answers
            ),
            text_columns=3,
        )
    if any(row["rests_on_absence"] for row in answers):
        print("* Rests on a fact being absent, which may be merely missing.")
    if len(answers) < total:
        print(f"Showing {len(answers)} of {total} answers. Raise --top to see more.")
    elif not answers:
        print("No answers.")
    if result["problem"]:
        print(f"The model's answer is incomplete: {result['problem'].replace('_', ' ')}.")


def print_info(info: Mapping[str, Any]) -> None:
    print(
        f"{info['entities']:,} entities, {info['relations']:,} relations, {info['attributes']:,} attributes"
    )
    rows = ([kind, *(f"{count:,}" for count in info[kind].values())] for kind in ("triples", "values"))
    print_table(["", *info["triples"]], rows)
    if info["official_queries"]:
        print(f"Official queries: {', '.join(info['official_queries'])}")
