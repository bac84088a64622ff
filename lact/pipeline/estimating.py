"""A run's numeric model, and its predictions with their chains."""

from pathlib import Path
from typing import Any, Literal

import numpy as np

from lact.errors import LactError
from lact.graph.graph import SPLITS, VALUE, Graph, Observed, splits_in
from lact.graph.load import load_graph
from lact.pipeline.configure import configure
from lact.pipeline.numeric_scoring import named_hop, numeric_scores
from lact.store.run import Run
from numeric.boosted.stored import load_boosted
from numeric.facts import gather_facts
from numeric.forecast import Forecaster
from numeric.prediction import Predictions
from numeric.retrieval import NO_HOP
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
        return numeric_scores(self.graph, self.held_out_forecaster, split, key_chains)

    @property
    def held_out_forecaster(self) -> Forecaster:
        """It knows the training values alone."""
        return self.forecaster(self.settings.edges, "train")

    def forecaster(self, edges: Observed, values: Observed) -> Forecaster:
        if (edges, values) not in self._forecasters:
            known = {"attributes": self._trained, "relations": int(self.model.relations[0])}
            facts = gather_facts(self.graph, edges=edges, values=values, **known)
            self._forecasters[edges, values] = Forecaster(self.model, self._paper, facts, self.settings)
        return self._forecasters[edges, values]

    def chain(self, forecaster: Forecaster, batch: Predictions, number: int) -> dict[str, Any]:
        chains, facts, graph = batch.chains, forecaster.facts, self.graph
        steps = zip(chains.relations[number].tolist(), chains.entities[number, 1:].tolist(), strict=True)
        attribute, value = facts.attribute[chains.source[number]], float(facts.value[chains.source[number]])
        asked, estimate = batch.queries["attribute"][chains.query[number]], float(batch.estimates[number])
        return {
            "weight": float(batch.weights[number]),
            "estimate": estimate,
            "estimate_text": graph.value_text(asked, estimate),
            "path": [named_hop(graph, hop) | self._entity(entity) for hop, entity in steps if hop != NO_HOP],
            "attribute": graph.attributes.ids[attribute],
            "source_value": value,
            "source_text": graph.value_text(attribute, value),
        }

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
