"""Results as terminal tables."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from rich import box, table
from rich.console import Console
from rich.text import Text

from lact.metrics import AVERAGES, MEASURES
from lact.query.shapes import TYPES
from lact.report.parts import Part, Table
from lact.report.text import print_line, printable

_HEADINGS = ("MRR", "Hits@1", "Hits@3", "Hits@10", "accuracy", "easy F1", "steps")


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> None:
    grid = table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for position, heading in enumerate(headings):
        grid.add_column(heading, justify="left" if position < text_columns else "right", overflow="fold")
    for row in rows:
        grid.add_row(*(Text(printable(cell).replace("\n", "\\n")) for cell in row))
    console = Console()
    (console if console.is_terminal else Console(width=1000)).print(grid)


def print_parts(parts: Iterable[Part]) -> None:
    """Charts and examples are for pages."""
    for number, part in enumerate(parts):
        if isinstance(part, Table):
            print("\n" * bool(number), end="")
            print_line(part.title)
            print_table(part.headings, part.rows, part.text_columns)
        elif isinstance(part, str):
            print_line(part)


def percent(fraction: float | None) -> str:
    return "-" if fraction is None else f"{100 * fraction:.1f}"


def _with_margin(fraction: float | None, margin: float | None) -> str:
    return percent(fraction) + ("" if margin is None else f" ±{percent(margin)}")


def _side_by_side(title: str, boards: Mapping[str, Mapping[str, Any]], *, counted: bool = False) -> Table:
    def cell(board: Mapping[str, Any], name: str) -> str:
        if name in AVERAGES:
            return _with_margin(board[name], board["margins"][name])
        row = board.get("types", {}).get(name)
        return _with_margin(row["mrr"], row["margin"]) + f" ({row['queries']})" * counted if row else ""

    present = {name: None for board in boards.values() for name in board.get("types", ())}
    names = sorted(present, key=lambda name: TYPES.index(name) if name in TYPES else len(TYPES))
    rows = [[name, *(cell(board, name) for board in boards.values())] for name in [*names, *AVERAGES]]
    return Table(title, ["type", *boards], rows)


def averages_text(scores: Mapping[str, Any]) -> str:
    return "  ".join(f"{name} {_with_margin(scores[name], scores['margins'][name])}" for name in AVERAGES)


def score_parts(scores: Mapping[str, Any]) -> Iterator[Part]:
    types = scores["types"]
    yield Table(
        f"Scores in % on {scores['split']} queries, inferring from {scores['observed']}, with 95% intervals",
        ["type", "queries", *_HEADINGS],
        [
            [
                name,
                str(row["queries"]),
                _with_margin(row["mrr"], row["margin"]),
                *(percent(row[key]) for key in MEASURES[1:]),
            ]
            for name, row in types.items()
        ],
    )
    yield f"MRR  {averages_text(scores)}"
    if absent := [name for name in TYPES if not types.get(name, {}).get("queries")]:
        yield f"The averages leave out types with no queries: {', '.join(absent)}"
    yield "Counts  " + "  ".join(f"{name.replace('_', '-')} {n}" for name, n in scores["counts"].items())
    if parts := scores.get("parts"):
        gain = {"blend - links": scores["gain_over_links"]} if "gain_over_links" in scores else {}
        yield _side_by_side("MRR of each model alone, and blended", {**parts, "blend": scores, **gain})
    if weights := scores.get("blend"):
        yield "Weights from validation  " + "  ".join(
            f"{name} {weight:g}" for name, weight in weights.items()
        )
    if groups := scores.get("by_missing_links"):
        yield _side_by_side("MRR by the missing links that an answer needs (queries)", groups, counted=True)


def print_scores(scores: Mapping[str, Any]) -> None:
    print_parts(score_parts(scores))
