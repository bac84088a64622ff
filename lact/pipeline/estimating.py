"""A run's numeric model: one prediction with its chains, or the errors on a split."""

from pathlib import Path
from typing import Any, Literal

import numpy as np

from lact.errors import LactError
from lact.graph.graph import SPLITS, VALUE, Observed, splits_in
from lact.graph.load import load_graph
from lact.pipeline.configure import configure
from lact.store.run import Run
from numeric.analysis import ChainTally
from numeric.facts import Floats, Values, by_attribute, gather_facts
from numeric.prediction import Predictions, Predictor
from numeric.published import published_for
from numeric.retrieval import NO_HOP
from numeric.scores import mae_and_rmse, normalised_errors, spans
from numeric.settings import NumericSettings
from numeric.stored import load_model


class Estimator:
    """A run with its numeric model, loaded once for many questions."""

    def __init__(self, run: str | Path) -> None:
        found = Run.find(run)
        inputs = found.inputs("numeric") if found else None
        if found is None or inputs is None:
            raise LactError(f"{run} is not a run with a numeric model. Make one with `lact numeric train`.")
        self.graph = graph = load_graph(run)
        self.settings = configure(
            NumericSettings, {key: inputs[key] for key in NumericSettings.model_fields if key in inputs}
        )
        try:
            self._model = load_model(found.path("numeric"), self.settings)
        except ValueError as error:
            raise LactError(f"The model in {found.path('numeric')} is damaged: {error}") from None
        self._trained = len(self._model.scaling.middle)
        self._entities = graph.valued_entities
        self._predictors: dict[tuple[Observed, Observed], Predictor] = {}

    def predict(
        self, entity: str, attribute: str, *, explain: bool = False, observed: Observed | None = None
    ) -> dict[str, Any]:
        """What `lact numeric predict --json` prints. The value that is asked for is never a source.

        By default a held-out value is predicted as `evaluate` predicts it, and any other from all facts.
        """
        graph = self.graph
        number, asked = self._entities.resolve(entity), graph.attributes.resolve(attribute)
        own = {
            s: v["value"][(v["entity"] == number) & (v["attribute"] == asked)]
            for s, v in graph.values.items()
        }
        split = next((split for split in SPLITS if len(own[split])), None)
        edges: Observed
        if observed is None and split in ("valid", "test"):
            edges, observed = self.settings.edges, "train"
        else:
            edges = observed = observed or "all"
        given = float(own[split][0]) if split and split in splits_in(observed) else None

        chains: list[dict[str, Any]] = []
        if asked < self._trained:
            predictor = self._predictor(edges, observed)
            (batch,) = predictor.batches(np.array([(number, asked, 0)], VALUE))
            value, basis = batch.values[0], "chains" if len(batch.weights) else "median"
            chains = [self._chain(predictor, batch, n) for n in np.argsort(-batch.weights, kind="stable")]
        else:
            others = graph.all_values(observed)
            others = others["value"][(others["attribute"] == asked) & (others["entity"] != number)]
            value, basis = (np.median(others), "median") if len(others) else (0, "nothing")
        return {
            **self._entity(number),
            "attribute": graph.attributes.ids[asked],
            "value": float(value),
            "basis": basis,
            "chain_count": len(chains),
            "given": given,
            "observed": {"values": observed, "edges": edges},
            **({"chains": chains} if explain else {}),
        }

    def evaluate(self, *, split: Literal["valid", "test"] = "test", key_chains: int = 0) -> dict[str, Any]:
        """What `lact numeric eval --json` prints. `key_chains` lists so many patterns for each attribute."""
        graph = self.graph
        if split not in ("valid", "test") or key_chains < 0:
            raise LactError("The split must be valid or test, and the number of key chains 0 or more.")
        queries, names = graph.values[split], graph.attributes.ids
        if not len(queries):
            raise LactError(f"The graph has no {split} values to score. They go in numeric/{split}.tsv.")
        medians = [np.median(v) if len(v) else 0.0 for v in by_attribute(graph.values["train"], len(names))]
        baseline = np.array(medians)[queries["attribute"]]
        predictor = self._predictor(self.settings.edges, "train")
        tally = ChainTally(predictor.facts, self._trained) if key_chains else None
        predicted, chainless = self._predict_all(predictor, queries, tally)

        span = spans(graph.all_values(), len(names))
        scores: dict[str, Any] = normalised_errors(predicted, queries, span)
        scores |= {"count": len(queries), "without_chains": int(chainless.sum()), "split": split}
        scores |= {"median": normalised_errors(baseline, queries, span), "attributes": {}}
        for attribute in np.unique(queries["attribute"]).tolist():
            own = queries["attribute"] == attribute
            scores["attributes"][names[attribute]] = {
                **mae_and_rmse((predicted - queries["value"])[own]),
                "count": int(own.sum()),
                "without_chains": int(chainless[own].sum()),
                "median": mae_and_rmse((baseline - queries["value"])[own]),
                **(self._tallied(tally, attribute, key_chains) if tally else {}),
            }
        if split == "test" and (paper := published_for(graph)):
            scores |= {"paper": dict(zip(("mae", "rmse"), paper.average, strict=True)), "note": paper.note}
            for name, row in scores["attributes"].items():
                row["paper"] = dict(zip(("mae", "rmse"), paper.attributes[name], strict=True))
        return scores

    def _predictor(self, edges: Observed, values: Observed) -> Predictor:
        if (edges, values) not in self._predictors:
            facts = gather_facts(
                self.graph,
                edges=edges,
                values=values,
                attributes=self._trained,
                relations=self._model.relations,
            )
            self._predictors[edges, values] = Predictor(self._model, facts)
        return self._predictors[edges, values]

    def _predict_all(
        self, predictor: Predictor, queries: Values, tally: ChainTally | None
    ) -> tuple[Floats, Any]:
        """The predictions, and which rest on no chain. An attribute that train lacks is predicted as 0."""
        predicted, chainless = np.zeros(len(queries)), np.ones(len(queries), bool)
        waiting = np.flatnonzero(queries["attribute"] < self._trained)
        for batch in predictor.batches(queries[waiting]):
            done, waiting = np.split(waiting, [len(batch.values)])
            predicted[done], chainless[done[batch.chains.query]] = batch.values, False
            if tally:
                tally.add(batch)
        return predicted, chainless

    def _tallied(self, tally: ChainTally, attribute: int, count: int) -> dict[str, Any]:
        names, patterns = self.graph.attributes.ids, tally.patterns[attribute]
        total = patterns.total()
        return {
            "key_chains": [
                {"path": list(map(self._hop, path)), "attribute": names[source], "weight": weight / total}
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

    def _chain(self, predictor: Predictor, batch: Predictions, number: int) -> dict[str, Any]:
        chains, facts = batch.chains, predictor.facts
        steps = zip(chains.relations[number].tolist(), chains.entities[number, 1:].tolist(), strict=True)
        return {
            "weight": float(batch.weights[number]),
            "estimate": float(batch.estimates[number]),
            "path": [self._hop(hop) | self._entity(entity) for hop, entity in steps if hop != NO_HOP],
            "attribute": self.graph.attributes.ids[facts.attribute[chains.source[number]]],
            "source_value": float(facts.value[chains.source[number]]),
        }

    def _hop(self, directed: int) -> dict[str, Any]:
        return {"relation": self.graph.relations.ids[directed >> 1], "inverse": bool(directed & 1)}

    def _entity(self, number: int) -> dict[str, Any]:
        return {"entity": self._entities.ids[number], "label": self._entities.labels[number]}


def predict_numeric(
    run: str | Path, entity: str, attribute: str, *, explain: bool = False, observed: Observed | None = None
) -> dict[str, Any]:
    """Predict one value. To predict several, keep an `Estimator`."""
    return Estimator(run).predict(entity, attribute, explain=explain, observed=observed)


def evaluate_numeric(
    run: str | Path, *, split: Literal["valid", "test"] = "test", key_chains: int = 0
) -> dict[str, Any]:
    """The errors of a run's numeric model on held-out values."""
    return Estimator(run).evaluate(split=split, key_chains=key_chains)
