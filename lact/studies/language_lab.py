"""Tuned models and their scores on each query. Studies share them, and none is made twice."""

import json
import logging
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lact.answer.predictions import read_predictions
from lact.corpus.dataset import read_dataset
from lact.corpus.tokens import Codec
from lact.errors import LactError
from lact.graph.graph import Observed
from lact.graph.load import load_graph
from lact.metrics import Prediction, easy_f1, hard_ranks, reciprocal_rank
from lact.pipeline.configure import configure
from lact.pipeline.evaluation import answer_and_score
from lact.pipeline.fitting import fit_links
from lact.pipeline.planning import plan_training
from lact.pipeline.stages import CHECKPOINTS
from lact.pipeline.training import fine_tune
from lact.query.cases import Case, easy_and_hard
from lact.store.run import Run, key_of
from lact.studies.claims import Scores
from lact.studies.presets import Preset
from lact.train.settings import TrainSettings, parse_shares

log = logging.getLogger(__name__)

# As in the paper.
OBSERVED: Observed = "train+valid"
_TOKEN_SAMPLE = 2000


class Answered(NamedTuple):
    case: Case
    prediction: Prediction
    easy: set[int]
    hard: set[int]

    def measure(self, name: str) -> float:
        _, prediction, easy, hard = self
        if name == "easy F1":
            return easy_f1(prediction, easy, hard) if easy else np.nan
        if name == "steps":
            return np.nan if prediction.decomposed is None else prediction.decomposed
        if not hard:
            return np.nan
        return reciprocal_rank(*self[1:]) if name == "MRR" else len(hard_ranks(*self[1:])) / len(hard)


def measured(seeds: list[list[Answered]], name: str) -> Scores:
    return np.array([[each.measure(name) for each in seed] for seed in seeds], float)


@dataclass
class LanguageLab:
    folder: Path
    preset: Preset
    launcher: str | None

    def tuned(self, graph: str, **changes: Any) -> Path:
        options = configure(TrainSettings, self.preset.training | changes).model_dump(mode="json")
        run = self.folder / "runs" / key_of({"graph": load_graph(graph).fingerprint, **options})
        # Checkpoints are the last thing that a finished training clears away.
        if Run.find(run) and Run(run).inputs("model") and not (run / CHECKPOINTS["model"]).exists():
            return run
        log.info("Tuning on %s with %s.", graph, changes or "the preset's settings")
        if self.launcher:
            run.parent.mkdir(parents=True, exist_ok=True)
            # YAML reads 3e-06 as text, which the settings take too.
            (config := run.with_suffix(".json")).write_text(json.dumps(options))
            self._launch("lact.cli.main", "train", graph, "-o", run, "--config", config)
        else:
            fine_tune(graph, run, **options)
        return run

    def linked(self, graph: str) -> Path:
        return fit_links(graph, self.folder / "runs" / f"links-{load_graph(graph).fingerprint}")

    def examples_for_equal_tokens(self, graph: str, **changes: Any) -> int:
        """As many as have the tokens of the preset's own examples, in whole steps for each stage."""
        plans = [plan_training(graph, **self.preset.training | own) for own in ({}, changes)]
        settings = configure(TrainSettings, self.preset.training)
        unit = settings.batch_size * len(parse_shares(settings.shares))
        return unit * max(round(plans[1]["examples"] * plans[0]["tokens"] / plans[1]["tokens"] / unit), 1)

    def tokens(self, run: Path) -> float:
        """In a run's corpus."""
        corpus, codec = read_dataset(run / "corpus"), Codec(str(run / "model"))
        rows = corpus[:: len(corpus) // _TOKEN_SAMPLE + 1]
        return float(
            len(corpus) * np.mean(list(map(codec.length, rows["prompt"], rows["completion"], strict=True)))
        )

    def answers(self, run: Path, **options: Any) -> list[Answered]:
        """To the test queries of the run's graph, which are the same for each run on it."""
        per_type, options = self.preset.per_type, self.preset.answering | options
        if self.launcher:
            given = options | {"observed": OBSERVED, "per_type": per_type}
            flags = [_flag(name, value) for name, value in given.items() if value is not None]
            self._launch("lact.cli.evaluate", run, *flags)
        oracle, cases, path, _ = answer_and_score(run, observed=OBSERVED, per_type=per_type, **options)
        graph = oracle.graph
        return [
            Answered(case, prediction, *(set(each.tolist()) for each in easy_and_hard(case, graph)))
            for case, prediction, _ in read_predictions(path, cases, graph)
        ]

    def _launch(self, module: str, *arguments: object) -> None:
        """A process of its own gives the GPUs back when it ends."""
        command = [*shlex.split(self.launcher or ""), "-m", module, *map(str, arguments)]
        if subprocess.run(command, stdout=subprocess.DEVNULL).returncode:
            raise LactError(f"This command failed: {shlex.join(command)}")


def _flag(name: str, value: object) -> str:
    name = name.replace("_", "-")
    return f"--{'' if value else 'no-'}{name}" if isinstance(value, bool) else f"--{name}={value}"
