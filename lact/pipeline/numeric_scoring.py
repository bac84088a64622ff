"""A numeric model's errors on held-out values, and the chains that it relies on there."""

from typing import Any, Literal

import numpy as np

from lact.errors import LactError
from lact.graph.graph import Graph
from numeric.analysis import ChainTally
from numeric.facts import Floats, Values, by_attribute
from numeric.forecast import Forecaster
from numeric.published import published_for
from numeric.scores import mae_and_rmse, normalised_errors, spans


def numeric_scores(
    graph: Graph, forecaster: Forecaster, split: Literal["valid", "test"], key_chains: int
) -> dict[str, Any]:
    if split not in ("valid", "test") or key_chains < 0:
        raise LactError("The split must be valid or test, and the number of key chains 0 or more.")
    queries, names = graph.values[split], graph.attributes.ids
    if not len(queries):
        raise LactError(f"The graph has no {split} values to score. They go in numeric/{split}.tsv.")
    medians = [np.median(v) if len(v) else 0.0 for v in by_attribute(graph.values["train"], len(names))]
    baseline = np.array(medians)[queries["attribute"]]
    tally = ChainTally(forecaster.facts, len(forecaster.model.attributes)) if key_chains else None
    predicted, low, high, has_chains = predict_all(forecaster, queries, tally)
    chainless, covered = has_chains == 0, (low <= queries["value"]) & (queries["value"] <= high)

    span = spans(graph.all_values(), len(names))
    scores: dict[str, Any] = {
        **normalised_errors(predicted, queries, span),
        "count": len(queries),
        "without_chains": int(chainless.sum()),
        "split": split,
        "coverage": float(covered.mean()),
        "width": float(((high - low) / span[queries["attribute"]]).mean()),
        "median": normalised_errors(baseline, queries, span),
        "attributes": {},
    }
    for attribute in np.unique(queries["attribute"]).tolist():
        own = queries["attribute"] == attribute
        scores["attributes"][names[attribute]] = {
            **mae_and_rmse((predicted - queries["value"])[own]),
            "count": int(own.sum()),
            "coverage": float(covered[own].mean()),
            "width": float(np.median((high - low)[own])),
            "without_chains": int(chainless[own].sum()),
            "median": mae_and_rmse((baseline - queries["value"])[own]),
            **(_tallied(graph, tally, attribute, key_chains) if tally else {}),
        }
    if split == "test" and (paper := published_for(graph)):
        scores |= {"paper": dict(zip(("mae", "rmse"), paper.average, strict=True)), "note": paper.note}
        for name, row in scores["attributes"].items():
            row["paper"] = dict(zip(("mae", "rmse"), paper.attributes[name], strict=True))
    return scores


def predict_all(forecaster: Forecaster, queries: Values, tally: ChainTally | None = None) -> Floats:
    """Rows of value, low, high and whether chains bear it. An attribute that train lacks gets zeros."""
    table = np.zeros((4, len(queries)))
    waiting = np.flatnonzero(queries["attribute"] < len(forecaster.model.attributes))
    for forecast, batch in forecaster.batches(queries[waiting]):
        done, waiting = np.split(waiting, [len(batch.values)])
        table[:, done] = *forecast[:3], forecast.has_chains
        if tally:
            tally.add(batch)
    return table


def named_hop(graph: Graph, directed: int) -> dict[str, Any]:
    return {"relation": graph.relations.ids[directed >> 1], "inverse": bool(directed & 1)}


def _tallied(graph: Graph, tally: ChainTally, attribute: int, count: int) -> dict[str, Any]:
    names, patterns = graph.attributes.ids, tally.patterns[attribute]
    total = patterns.total()
    return {
        "key_chains": [
            {
                "path": [named_hop(graph, hop) for hop in path],
                "attribute": names[source],
                "weight": weight / total,
            }
            for (path, source), weight in patterns.most_common(count)
        ],
        "sources": {
            names[source]: {
                "retrieved": float(tally.retrieved[attribute, source] / total),
                "kept": float(tally.kept[attribute, source] / total),
            }
            for source in (np.flatnonzero(tally.retrieved[attribute]) if total else ())
        },
    }
