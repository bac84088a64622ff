"""LACT's experiments on how a model is tuned."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from lact.query.shapes import OOD_TYPES, TYPES
from lact.report.parts import Chart, Table
from lact.store.lines import read_rows
from lact.studies import published
from lact.studies.claims import Claim, Estimate, Findings
from lact.studies.language_lab import Answered, LanguageLab, measured

Variants = Mapping[str, list[list[Answered]]]

_MEASURES = ("accuracy", "MRR", "easy F1")
_VARIANTS: dict[str, dict[str, Any]] = {
    "tuned": {"decompose": False, "order": "shuffled"},
    "decomposition": {"order": "shuffled"},
    "curriculum": {"decompose": False},
    "both": {},
}
_LAST_SHARE = 0.2


def main_runs(lab: LanguageLab, **changes: Any) -> list[Path]:
    return [lab.tuned(lab.preset.graph, seed=seed, **changes) for seed in range(lab.preset.seeds)]


def ablation(lab: LanguageLab) -> Findings:
    more = {"examples": lab.examples_for_equal_tokens(lab.preset.graph, decompose=False)}
    runs = {
        name: main_runs(lab, **own, **(more if "decompose" in own else {})) for name, own in _VARIANTS.items()
    }
    found = {"untuned": [lab.answers(runs["tuned"][0], model=lab.preset.training["model"])]}
    found |= {name: list(map(lab.answers, own)) for name, own in runs.items()}
    comparisons = {
        "Tuning helps": ("tuned", "untuned"),
        "Decomposition helps": ("decomposition", "tuned"),
        "The curriculum helps, with decomposition": ("both", "decomposition"),
        "The curriculum helps, without it": ("curriculum", "tuned"),
        "Both beat plain tuning": ("both", "tuned"),
    }
    claims = [
        claim for text, pair in comparisons.items() for claim in _compared(text, found, *pair, "accuracy")
    ]
    for text, key, better, worse in (
        ("Decomposition lowers the loss", "loss", "decomposition", "tuned"),
        ("The curriculum lowers the loss on hard queries", "loss_hard", "both", "decomposition"),
    ):
        drop = [
            [_last_loss(a, key) - _last_loss(b, key)] for a, b in zip(runs[worse], runs[better], strict=True)
        ]
        claims.append(Claim(text, "training loss at the end", Estimate.of(np.array(drop)), 3, 1))
    budgets = [[name, f"{fmean(map(lab.tokens, own)):,.0f}"] for name, own in runs.items()]
    return Findings(
        "Decomposition and curriculum (LACT Tables 2 and 3, Figure 2)",
        claims,
        [
            _summary(found),
            _by_type(found, "accuracy", published.ABLATION),
            Table(
                f"Tokens of training, for each of {lab.preset.seeds} seeds", ["variant", "tokens"], budgets
            ),
            "The loss counts the steps, which are easy, so a lower one need not mean better answers.",
            _loss_chart("Training loss", "loss", runs, ("tuned", "decomposition")),
            _loss_chart("Training loss on hard queries", "loss_hard", runs, ("decomposition", "both")),
        ],
    )


def scaling(lab: LanguageLab) -> Findings:
    preset, graph = lab.preset, lab.preset.scaling_graph
    base, examples = preset.training["model"], preset.training["examples"]
    shares = {share: f"{share:.0%} of the data" for share in sorted(preset.data_shares)}
    runs = {name: lab.tuned(graph, model=name) for name in (base, preset.larger_model, *preset.base_models)}
    runs |= {name: lab.tuned(graph, examples=round(examples * share)) for share, name in shares.items()}
    found = {name: [lab.answers(run)] for name, run in runs.items()}
    claims = _compared("A larger model does better", found, preset.larger_model, base, "MRR")
    claims += _compared("More data does better", found, base, shares[min(shares)], "MRR") if shares else []
    for name in preset.base_models:
        found[untuned := f"{name}, untuned"] = [lab.answers(runs[name], model=name)]
        claims += _compared(f"The method suits another base, {name}", found, name, untuned, "MRR")
    sizes = dict(sorted((shares | {1.0: base}).items()))
    series = {
        measure: (list(sizes), [100 * np.nanmean(measured(found[name], measure)) for name in sizes.values()])
        for measure in _MEASURES
    }
    return Findings(
        "Base models, model size and data size (LACT Table 4, Figure 4)",
        claims,
        [
            _summary(found),
            _by_type(found, "MRR", published.BASE_MODELS),
            Chart("By data size", ("share of the examples", "%"), series),
        ],
    )


def unseen_types(lab: LanguageLab) -> Findings:
    seeds = [[each for each in lab.answers(run) if each.case.type in OOD_TYPES] for run in main_runs(lab)]
    right, types = measured(seeds, "steps"), np.array([each.case.type for each in seeds[0]])
    rows = [
        [name, Estimate.of(right[:, types == name]).text(), str(published.UNSEEN[name][1])]
        for name in OOD_TYPES
    ]
    return Findings(
        "Decomposition of unseen types (LACT Table 5)",
        [
            Claim(
                "Over 95% of unseen types are decomposed correctly",
                "right steps, above 95",
                Estimate.of(right - 0.95),
            )
        ],
        [Table("Queries whose steps are right, word for word, in %", ["type", "ours", "the paper"], rows)],
    )


def transfer(lab: LanguageLab) -> Findings:
    home, away = lab.tuned(lab.preset.scaling_graph), lab.tuned(lab.preset.other_graph)
    at_home, moved = f"tuned on {lab.preset.scaling_graph}", f"tuned on {lab.preset.other_graph}"
    found = {at_home: [lab.answers(home)], moved: [lab.answers(home, model=str(away))]}
    claims = [
        Claim(
            "Tuning on another graph costs under 5 points",
            f"{measure}, above that loss",
            Estimate.of(measured(found[moved], measure) - measured(found[at_home], measure) + 0.05),
        )
        for measure in ("accuracy", "easy F1")
    ]
    note = (
        "The paper tunes on FB15k and tests on FB15k-237, with a drop of under 5%. FB15k's training split "
        "holds test triples of FB15k-237, so lact refuses that pair."
    )
    return Findings(
        "Training on one graph and testing on another (LACT Figure 5)", claims, [_summary(found), note]
    )


def _compared(text: str, found: Variants, better: str, worse: str, measure: str) -> list[Claim]:
    """By the paper's measure, and by reading known answers off the prompt, which is learned first."""
    return [
        Claim(text, name, Estimate.of(measured(found[better], name) - measured(found[worse], name)))
        for name in (measure, "easy F1")
    ]


def _summary(found: Variants) -> Table:
    rows = [
        [name, *(Estimate.of(measured(own, each)).text() for each in _MEASURES)]
        for name, own in found.items()
    ]
    return Table("Means over the queries, in %", ["variant", *_MEASURES], rows)


def _by_type(found: Variants, measure: str, paper: Mapping[str, Sequence[float]]) -> Table:
    rows = []
    for name, seeds in found.items():
        scores, types = measured(seeds, measure), np.array([each.case.type for each in seeds[0]])
        rows.append([name, *(Estimate.of(scores[:, types == each]).text().split()[0] for each in TYPES)])
    rows += [[f"the paper: {name}", *map(str, figures)] for name, figures in paper.items()]
    return Table(f"By type: {measure} in %", ["variant", *TYPES], rows)


def _losses(run: Path, key: str) -> tuple[list[float], list[float]]:
    rows = [row for _, row in read_rows(run / "model" / "log.jsonl") if key in row]
    return [row["epoch"] for row in rows], [row[key] for row in rows]


def _last_loss(run: Path, key: str) -> float:
    moments, losses = _losses(run, key)
    return fmean(
        loss for moment, loss in zip(moments, losses, strict=True) if moment >= moments[-1] - _LAST_SHARE
    )


def _loss_chart(title: str, key: str, runs: Mapping[str, list[Path]], names: Sequence[str]) -> Chart:
    series = {name: _losses(runs[name][0], key) for name in names}
    return Chart(f"{title}, first seed", ("share of training", "loss"), series)
