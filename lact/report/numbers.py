"""Numeric predictions and their errors, as terminal tables."""

from collections.abc import Iterator, Mapping
from typing import Any

from lact.graph.dates import number_text
from lact.report.parts import Part, Table
from lact.report.tables import percent, print_parts, print_table
from lact.report.text import print_line

_CHAINS_SHOWN = 10
_BASES = {
    "traits": "It rests on no chain, but on what entities with such edges usually have.",
    "median": "It rests on no chain. This is the attribute's median.",
    "nothing": "It rests on nothing: no other value of this attribute was observed.",
}


def error_parts(scores: Mapping[str, Any]) -> Iterator[Part]:
    rivals = [name for name in ("median", "paper") if name in scores]
    measures = ("mae", "rmse")

    def row(name: str, errors: Mapping[str, Any]) -> list[str]:
        figures = (each[key] for each in (errors, *(errors[rival] for rival in rivals)) for key in measures)
        interval = percent(errors["coverage"]), number_text(errors["width"], 3)
        return [name, str(errors["count"]), *(number_text(figure, 3) for figure in figures), *interval]

    yield Table(
        f"Errors on the {scores['split']} values, beside those of the training median, with 90% intervals",
        [
            "attribute",
            "values",
            "MAE",
            "RMSE",
            *(f"{name} {key.upper()}" for name in rivals for key in measures),
            "covered %",
            "width",
        ],
        [*(row(*each) for each in scores["attributes"].items()), row("all, as shares of the range", scores)],
    )
    if scores["without_chains"]:
        yield f"{scores['without_chains']} of the predictions rest on no chain."
    if scores.get("note"):
        yield scores["note"]


def print_errors(scores: Mapping[str, Any]) -> None:
    print_parts(error_parts(scores))
    analysed = {name: errors for name, errors in scores["attributes"].items() if errors.get("key_chains")}
    if analysed:
        _print_analysis(analysed)


def _print_analysis(attributes: Mapping[str, Any]) -> None:
    print("\nKey chains, with their share of the weight")
    print_table(
        ["attribute", "chain", "%"],
        (
            [
                "" if place else name,
                " ".join([*map(_arrow, chain["path"]), chain["attribute"]]),
                percent(chain["weight"]),
            ]
            for name, errors in attributes.items()
            for place, chain in enumerate(errors["key_chains"])
        ),
        text_columns=2,
    )
    print("\nThe chief sources of the chains that the filter keeps, in %, beside a random choice")
    print_table(
        ["attribute", "source", "filter", "random"],
        (
            ["" if place else name, source, percent(shares["kept"]), percent(shares["retrieved"])]
            for name, errors in attributes.items()
            for place, (source, shares) in enumerate(
                sorted(errors["sources"].items(), key=lambda item: -item[1]["kept"])[:2]
            )
        ),
        text_columns=2,
    )


def print_prediction(result: Mapping[str, Any]) -> None:
    text = result["text"]
    interval = f"predicted; 90% interval {text['low']} to {text['high']}"
    print_line(f"{result['attribute']} of {result['label']}: {text['value']} ({interval})")
    if result["basis"] in _BASES:
        print(_BASES[result["basis"]])
    if result["applies"] is False:
        print("Entities like this one do not have the attribute, so the value may mean nothing.")
    if "given" in text:
        print(f"The graph gives {text['given']}.")
    if chains := result.get("chains"):
        print_table(
            ["chain", "source", "value", "estimate", "weight %"],
            (
                [
                    chain_text(result["label"], chain),
                    chain["attribute"],
                    chain["source_text"],
                    chain["estimate_text"],
                    percent(chain["weight"]),
                ]
                for chain in chains[:_CHAINS_SHOWN]
            ),
            text_columns=2,
        )
        if rest := chains[_CHAINS_SHOWN:]:
            share = percent(sum(chain["weight"] for chain in rest))
            print(f"{len(rest)} more chains carry {share}%. --json lists them.")


def chain_text(start: str, chain: Mapping[str, Any]) -> str:
    return " ".join([start, *(f"{_arrow(hop)} {hop['label']}" for hop in chain["path"])])


def _arrow(hop: Mapping[str, Any]) -> str:
    return f"<-{hop['relation']}-" if hop["inverse"] else f"-{hop['relation']}->"
