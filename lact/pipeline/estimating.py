"""A run's numeric model: one prediction with its chains, or the errors on a split."""

from pathlib import Path
from typing import Any, Literal

import numpy as np

from lact.errors import LactError
from lact.graph.graph import SPLITS, VALUE, Graph, Observed, splits_in
from lact.graph.load import load_graph
from lact.pipeline.configure import configure
from lact.store.run import Run
from numeric.analysis import ChainTally
from numeric.boosted.stored import load_boosted
from numeric.facts import Floats, Values, by_attribute, gather_facts
from numeric.forecast import Forecaster
from numeric.prediction import Predictions
from numeric.published import published_for
from numeric.retrieval import NO_HOP
from numeric.scores import mae_and_rmse, normalised_errors, spans
from numeric.settings import NumericSettings
from numeric.stored import load_model


class Estimator:
    """A run with its numeric model, loaded once for many questions."""

    def __init__(self, run: str | Path, graph: Graph | None = None) -> None:
        """`graph` is the run's, if that is loaded already."""
        found = Run.find(run)
        inputs = found.inputs("numeric") if found else None
        if found is None or inputs is None:
            raise LactError(f"{run} is not a run with a numeric model. Make one with `lact numeric train`.")
        self.graph = graph = graph or load_graph(run)
        self.settings = configure(
            NumericSettings, {key: inputs[key] for key in NumericSettings.model_fields if key in inputs}
        )
        try:
            self.model = load_boosted(found.path("numeric"))
            self._paper = (
                None
                if self.settings.method == "boosted"
                else load_model(found.path("numeric"), self.settings)
            )
        except ValueError as error:
            raise LactError(f"The model in {found.path('numeric')} is damaged: {error}") from None
        self._trained, self._entities = len(self.model.attributes), graph.valued_entities
        self._forecasters: dict[tuple[Observed, Observed], Forecaster] = {}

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
        applies = None
        if asked < self._trained:
            forecaster = self.forecaster(edges, observed)
            ((forecast, batch),) = forecaster.batches(np.array([(number, asked, 0)], VALUE))
            value, low, high = (column[0] for column in forecast[:3])
            applies = given is not None or forecaster.applies(number, asked)
            if forecast.has_chains[0]:
                basis = "chains"
                chains = [self.chain(forecaster, batch, n) for n in np.argsort(-batch.weights, kind="stable")]
            else:
                basis = "traits" if self.model.attributes[asked].shares[0] else "median"
        else:
            others = graph.all_values(observed)
            others = others["value"][(others["attribute"] == asked) & (others["entity"] != number)]
            basis = "median" if len(others) else "nothing"
            low, value, high = np.quantile(
                others if len(others) else [0], [0.05, 0.5, 0.95], method="weibull"
            )
        shown = {"value": value, "low": low, "high": high} | ({} if given is None else {"given": given})
        return {
            **self._entity(number),
            "attribute": graph.attributes.ids[asked],
            "value": float(value),
            "interval": [float(low), float(high)],
            "text": {
                key: graph.value_text(asked, each, 15 if key == "given" else 6) for key, each in shown.items()
            },
            "applies": applies,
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
        forecaster = self.forecaster(self.settings.edges, "train")
        tally = ChainTally(forecaster.facts, self._trained) if key_chains else None
        predicted, low, high, has_chains = self._predict_all(forecaster, queries, tally)
        chainless, covered = has_chains == 0, (low <= queries["value"]) & (queries["value"] <= high)

        span = spans(graph.all_values(), len(names))
        scores: dict[str, Any] = normalised_errors(predicted, queries, span)
        scores |= {"count": len(queries), "without_chains": int(chainless.sum()), "split": split}
        scores |= {
            "coverage": float(covered.mean()),
            "width": float(((high - low) / span[queries["attribute"]]).mean()),
        }
        scores |= {"median": normalised_errors(baseline, queries, span), "attributes": {}}
        for attribute in np.unique(queries["attribute"]).tolist():
            own = queries["attribute"] == attribute
            scores["attributes"][names[attribute]] = {
                **mae_and_rmse((predicted - queries["value"])[own]),
                "count": int(own.sum()),
                "coverage": float(covered[own].mean()),
                "width": float(np.median((high - low)[own])),
                "without_chains": int(chainless[own].sum()),
                "median": mae_and_rmse((baseline - queries["value"])[own]),
                **(self._tallied(tally, attribute, key_chains) if tally else {}),
            }
        if split == "test" and (paper := published_for(graph)):
            scores |= {"paper": dict(zip(("mae", "rmse"), paper.average, strict=True)), "note": paper.note}
            for name, row in scores["attributes"].items():
                row["paper"] = dict(zip(("mae", "rmse"), paper.attributes[name], strict=True))
        return scores

    def held_out_predictions(self, queries: Values) -> Floats:
        """As `evaluate` makes them."""
        return self._predict_all(self.forecaster(self.settings.edges, "train"), queries, None)[0]

    def forecaster(self, edges: Observed, values: Observed) -> Forecaster:
        if (edges, values) not in self._forecasters:
            known = {"attributes": self._trained, "relations": int(self.model.relations[0])}
            facts = gather_facts(self.graph, edges=edges, values=values, **known)
            self._forecasters[edges, values] = Forecaster(self.model, self._paper, facts, self.settings)
        return self._forecasters[edges, values]

    def _predict_all(self, forecaster: Forecaster, queries: Values, tally: ChainTally | None) -> Floats:
        """Rows of value, low, high and whether chains bear it. An attribute that train lacks gets zeros."""
        table, waiting = np.zeros((4, len(queries))), np.flatnonzero(queries["attribute"] < self._trained)
        for forecast, batch in forecaster.batches(queries[waiting]):
            done, waiting = np.split(waiting, [len(batch.values)])
            table[:, done] = *forecast[:3], forecast.has_chains
            if tally:
                tally.add(batch)
        return table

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

    def chain(self, forecaster: Forecaster, batch: Predictions, number: int) -> dict[str, Any]:
        chains, facts, graph = batch.chains, forecaster.facts, self.graph
        steps = zip(chains.relations[number].tolist(), chains.entities[number, 1:].tolist(), strict=True)
        attribute, value = facts.attribute[chains.source[number]], float(facts.value[chains.source[number]])
        asked, estimate = batch.queries["attribute"][chains.query[number]], float(batch.estimates[number])
        return {
            "weight": float(batch.weights[number]),
            "estimate": estimate,
            "estimate_text": graph.value_text(asked, estimate),
            "path": [self._hop(hop) | self._entity(entity) for hop, entity in steps if hop != NO_HOP],
            "attribute": graph.attributes.ids[attribute],
            "source_value": value,
            "source_text": graph.value_text(attribute, value),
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
