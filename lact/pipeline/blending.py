"""The weights that validation gave a language model beside the link model, as a stage of a run."""

import json
import logging
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass, replace

from tqdm import tqdm

from lact.answer.answerer import Answerer
from lact.answer.blend import Blend, fit_blend
from lact.errors import LactError
from lact.graph.graph import Graph
from lact.links.trials import sample_trials
from lact.store.run import Run

log = logging.getLogger(__name__)

_FILE = "blend.json"


@dataclass(frozen=True)
class StoredBlend:
    run: Run
    stage: str

    @property
    def fitted_on(self) -> int | None:
        """Validation queries of each type."""
        return (self.run.inputs(self.stage) or {}).get("per_type")

    def load(self) -> Blend:
        """A model that validation has not weighed gets no weight."""
        path = self.run.path(self.stage) / _FILE
        try:
            return Blend(**{name: float(value) for name, value in json.loads(path.read_bytes()).items()})
        except FileNotFoundError:
            return Blend()
        except (ValueError, TypeError, AttributeError) as error:
            raise LactError(f"{path} is damaged: {error}") from None

    def fit(self, answerer: Answerer, graph: Graph, per_type: int) -> Blend:
        """`answerer` has both models, and observes train."""
        trials = sample_trials(graph, "valid", per_type, seed=1)
        with redirect_stdout(sys.stderr):
            answers = replace(answerer, scores_candidates=True).answer([trial.query for trial in trials])
            outcomes = list(
                tqdm(answers, "blending", len(trials), unit=" queries", smoothing=0, disable=None)
            )
        opinions = [outcome.reply.opinion for outcome in outcomes if outcome.reply]
        blend = fit_blend(trials, [outcome.parts["links"] for outcome in outcomes], opinions)
        with self.run.writing(self.stage, {"per_type": per_type}) as folder:
            (folder / _FILE).write_text(json.dumps(blend._asdict()))
        verdict = "improves on" if any(blend) else "gets no weight beside"
        log.info("On %d validation queries, the language model %s the link model.", len(trials), verdict)
        return blend
