"""What a graph holds, and what an import did, for a reader."""

import shlex
from collections.abc import Mapping
from typing import Any

from lact.report.tables import print_table
from lact.report.text import print_line

_SHOWN = 40


def print_counts(info: Mapping[str, Any]) -> None:
    print(
        f"{info['entities']:,} entities, {info['relations']:,} relations, {info['attributes']:,} attributes"
    )
    rows = ([kind, *(f"{count:,}" for count in info[kind].values())] for kind in ("triples", "values"))
    print_table(["", *info["triples"]], rows)
    if info["official_queries"]:
        print(f"Official queries: {', '.join(info['official_queries'])}")


def print_info(info: Mapping[str, Any], graph: str) -> None:
    print_counts(info)
    for kind, count, columns in (
        ("relation", "triples", ("head", "tail")),
        ("attribute", "values", ("entity", "value")),
    ):
        if rows := info[f"{kind}_examples"]:
            print()
            cells = ([row["name"], *(str(row[key]) for key in columns), f"{row[count]:,}"] for row in rows)
            print_table([kind, f"example {columns[0]}", columns[1], count], cells, text_columns=3)
    print("\nTry:")
    for query in info["sample_queries"]:
        print_line(f"  lact ask {shlex.quote(graph)} {shlex.quote(query)}")


def print_import(report: Mapping[str, Any], graph: str) -> None:
    for source in report["sources"]:
        print_line(f"Read {source['source']}: {source['rows']:,} rows of {source['layout']}")
        columns = [f"{name} ({role})" for name, role in source["columns"].items()]
        if columns:
            more = f" and {len(columns) - _SHOWN} more" if len(columns) > _SHOWN else ""
            print_line(f"  Columns: {', '.join(columns[:_SHOWN])}{more}")
    for remark in report["remarks"]:
        example = f" ({remark['example']})" if remark["example"] else ""
        print_line(f"{remark['action'].capitalize()} {remark['count']:,}: {remark['what']}{example}")
    if "added" in report:
        print("Added " + ", ".join(f"{count:,} {name}" for name, count in report["added"].items()))
    print_counts(report)
    folder = shlex.quote(graph)
    for refit in report.get("refits", ()):
        print(f"A refit of the {refit['model']} is due: {refit['why']}. With its earlier options, run:")
        print_line(f"  lact {refit['command']} {folder} -o {folder} --overwrite")
    if report.get("refits") == []:
        print("No refit is due.")
