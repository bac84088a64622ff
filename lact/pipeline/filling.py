"""A graph's missing numbers as a file, or the given ones that it contradicts."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from lact.errors import LactError
from lact.graph.graph import VALUE
from lact.pipeline.estimating import Estimator
from lact.report.numbers import chain_text
from lact.store.sheets import write_sheet
from numeric.facts import Values
from numeric.suspects import broken_orders, outliers

log = logging.getLogger(__name__)

_FILLED = ("entity", "attribute", "value", "low", "high", "label", "evidence")
_SUSPECTS = ("entity", "attribute", "given", "estimate", "low", "high", "label", "why")


def fill_numeric(
    run: str | Path, output: str | Path, *, attributes: Sequence[str] = (), suspects: bool = False
) -> int:
    """Write the missing values as CSV, or with `suspects` the doubtful given ones. Returns how many."""
    path, estimator = Path(output), Estimator(run)
    if path.suffix.lower() != ".csv":
        raise LactError(f"The values are written as CSV, so {path} must end in .csv.")
    names, trained = estimator.graph.attributes, len(estimator.model.attributes)
    wanted = sorted(
        {names.resolve(name) for name in ([attributes] if isinstance(attributes, str) else attributes)}
    )
    if untrained := [names.ids[number] for number in wanted or range(len(names)) if number >= trained]:
        log.warning("The model was trained without %s, and leaves those out.", ", ".join(untrained))
    wanted = [number for number in wanted or range(trained) if number < trained]
    rows = list((_suspects if suspects else _filled)(estimator, wanted))
    write_sheet(path, _SUSPECTS if suspects else _FILLED, rows)
    log.info("Wrote %d %s to %s.", len(rows), "doubtful values" if suspects else "values", path)
    return len(rows)


def _estimates(estimator: Estimator, queries: Values) -> Iterator[tuple[list[Any], str, bool]]:
    """For each query: its cells up to the label, its main evidence, and whether its own value is far off."""
    forecaster, graph = estimator.forecaster("all", "all"), estimator.graph
    names = graph.valued_entities
    with tqdm(total=len(queries), unit=" values", leave=False, disable=None) as progress:
        for forecast, evidence in forecaster.batches(queries):
            own, order = evidence.queries, np.argsort(evidence.weights, kind="stable")
            weightiest = dict(zip(evidence.chains.query[order].tolist(), order.tolist(), strict=True))
            far = outliers(forecast, estimator.model.scales, own["attribute"], own["value"])
            for query, (entity, attribute, _) in enumerate(own.tolist()):
                numbers = (_cell(estimator, attribute, column[query]) for column in forecast[:3])
                why = (
                    "entities with such edges"
                    if estimator.model.attributes[attribute].shares[0]
                    else "the median"
                )
                if forecast.has_chains[query]:
                    chain = estimator.chain(forecaster, evidence, weightiest[query])
                    path = chain_text(names.labels[entity], chain)
                    why = f"{path}: {chain['attribute']} {chain['source_text']}"
                yield (
                    [names.ids[entity], graph.attributes.ids[attribute], *numbers, names.labels[entity]],
                    why,
                    far[query],
                )
            progress.update(len(own))


def _cell(estimator: Estimator, attribute: int, value: float, digits: int = 7) -> str | float:
    graph = estimator.graph
    return graph.value_text(attribute, value) if graph.is_date(attribute) else float(f"{value:.{digits}g}")


def _filled(estimator: Estimator, attributes: list[int]) -> Iterator[list[Any]]:
    for cells, why, _ in _estimates(estimator, estimator.forecaster("all", "all").missing(attributes)):
        yield [*cells, why]


def _suspects(estimator: Estimator, attributes: list[int]) -> Iterator[list[Any]]:
    facts, names = estimator.forecaster("all", "all").facts, estimator.graph.attributes.ids
    reasons = defaultdict(list)
    for first, second, entities in broken_orders(facts, estimator.model.scales):
        for entity in entities.tolist():
            for attribute in (first, second):
                reasons[entity, attribute].append(
                    f"its {names[second]} is below its {names[first]}, which is rare"
                )
    given = np.empty(len(facts.value), VALUE)
    given["entity"], given["attribute"], given["value"] = facts.entity, facts.attribute, facts.value
    given = given[np.isin(given["attribute"], attributes)]
    for (entity, attribute, value), (cells, why, far) in zip(
        given.tolist(), _estimates(estimator, given), strict=True
    ):
        if found := reasons.get((entity, attribute), []) + [f"it is far from the estimate, by {why}"] * int(
            far
        ):
            yield [*cells[:2], _cell(estimator, attribute, value, 17), *cells[2:], "; ".join(found)]
