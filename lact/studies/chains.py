"""ChainsFormer's experiments on its own parts, on one graph."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lact.report.parts import Chart, Part, Table
from lact.studies import published
from lact.studies.claims import Claim, Estimate, Findings, Scores
from lact.studies.numeric_lab import NumericLab

_ABLATIONS: dict[str, dict[str, Any]] = {
    "random filter": {"filter": "random"},
    "mean for an encoder": {"encoder": "mean"},
    "LSTM encoder": {"encoder": "lstm"},
    "no affine transfer": {"value_code": "none"},
    "logarithm for bits": {"value_code": "log"},
    "independent weights": {"weighting": "independent"},
    "direct prediction": {"projection": "direct"},
    "translation": {"projection": "translation"},
    "combined projection": {"projection": "combined"},
}
# The paper finds that these hardly matter, which is taken to mean a twentieth of the error.
_IDLE, _LITTLE = ("walks", "width"), 0.05


def lower_error(text: str, better: Scores, worse: Scores) -> Claim:
    return Claim(text, "MAE", Estimate.of(worse - better), 4, 1)


def error_table(lab: NumericLab, errors: Mapping[str, Scores], only_published: Sequence[str] = ()) -> Table:
    def paper(name: str) -> list[str]:
        if name not in published.ERRORS or lab.name not in published.NUMERIC_GRAPHS:
            return ["", ""]
        return [f"{each:.4f}" for each in published.ERRORS[name][published.NUMERIC_GRAPHS.index(lab.name)]]

    rows = [
        [name, f"{own.mean():.4f}", f"{np.sqrt(np.square(own).mean(1)).mean():.4f}", *paper(name)]
        for name, own in errors.items()
    ] + [[name, "", "", *paper(name)] for name in only_published]
    width = 5 if any(row[3] for row in rows) else 3
    headings = ["variant", "MAE", "RMSE", "the paper's MAE", "its RMSE"]
    return Table(f"Normalised errors on {lab.name}", headings[:width], [row[:width] for row in rows])


def ablations(lab: NumericLab) -> Findings:
    whole, others = lab.errors(), {name: lab.errors(**changes) for name, changes in _ABLATIONS.items()}
    return Findings(
        f"Ablations and projections on {lab.name} (ChainsFormer Tables VI and VII)",
        [lower_error(f"The model beats its variant: {name}", whole, own) for name, own in others.items()],
        [error_table(lab, {"ChainsFormer": whole} | others)],
    )


def hops(lab: NumericLab) -> Findings:
    errors = {
        (count, same): lab.errors(hops=count, same_attribute=same)
        for same in (True, False)
        for count in (1, 2, 3)
    }
    kinds = {True: "the same attribute", False: "any attribute"}
    series = {
        name: ((1, 2, 3), [errors[count, same].mean() for count in (1, 2, 3)]) for same, name in kinds.items()
    }
    return Findings(
        f"Hops and attributes on {lab.name} (ChainsFormer Figure 4)",
        [
            lower_error("Two hops beat one", errors[2, False], errors[1, False]),
            lower_error("Three hops beat two", errors[3, False], errors[2, False]),
            lower_error("Other attributes help", errors[3, False], errors[3, True]),
        ],
        [
            error_table(lab, {f"{count}-hop, {kinds[same]}": own for (count, same), own in errors.items()}),
            Chart("By the most hops", ("hops", "MAE"), series),
        ],
    )


def filters(lab: NumericLab) -> Findings:
    widths, spaces = sorted(lab.preset.filter_widths), ("hyperbolic", "euclidean", "random")
    errors = {
        (space, width): lab.errors(filter=space, filter_width=width) for space in spaces for width in widths
    }
    overall = {space: np.mean([errors[space, width] for width in widths], 0) for space in spaces}
    series = {space: (widths, [errors[space, width].mean() for width in widths]) for space in spaces}
    return Findings(
        f"Filters by dimension on {lab.name} (ChainsFormer Figure 7)",
        [
            *(
                lower_error(
                    f"The hyperbolic filter beats the {other} one", overall["hyperbolic"], overall[other]
                )
                for other in spaces[1:]
            ),
            lower_error(
                "The smallest hyperbolic filter beats the largest Euclidean one",
                errors["hyperbolic", widths[0]],
                errors["euclidean", widths[-1]],
            ),
        ],
        [
            error_table(lab, {f"{space}, {width}": own for (space, width), own in errors.items()}),
            Chart("By dimension", ("dimension", "MAE"), series, logarithmic="x"),
        ],
    )


def hyperparameters(lab: NumericLab) -> Findings:
    usual, claims = lab.errors(), []
    table: dict[str, Scores] = {}
    charts: list[Part] = []
    for name, given in lab.preset.sweeps.items():
        errors = {value: lab.errors(**{name: value}) for value in sorted(given)}
        least, most, chosen = min(errors), max(errors), getattr(lab.settings(), name)
        if name in _IDLE:
            change = Estimate.of(errors[most] - errors[least])
            room = change._replace(mean=_LITTLE * usual.mean() - abs(change.mean))
            claims.append(
                Claim(f"{name} hardly matters, from {least} to {most}", "MAE, within 5%", room, 4, 1)
            )
        else:
            claims.append(lower_error(f"{chosen} {name} beat {least}", usual, errors[least]))
        table |= {f"{name} {value}": own for value, own in errors.items()}
        charts.append(
            Chart(
                f"By {name}", (name, "MAE"), {name: (list(errors), [own.mean() for own in errors.values()])}
            )
        )
    return Findings(
        f"Hyperparameters on {lab.name} (ChainsFormer Figure 8)", claims, [error_table(lab, table), *charts]
    )
