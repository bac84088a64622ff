"""The command line of a recipe: train with its settings, then print the score table."""

import atexit
import logging
import os
import shlex
import sys
from collections.abc import Mapping
from contextlib import nullcontext
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter, validators

import lact
from lact.cli.shell import FLAT, DryRun, Output, Overwrite, given, launch, new_app
from lact.corpus.settings import SMALL_MODEL
from lact.corpus.tokens import context_length
from lact.errors import LactError
from lact.launch import is_first_process, unlaunched
from lact.parallel import cores
from lact.pipeline.configure import configure, read_config
from lact.report.plans import print_plan
from lact.train.settings import TrainSettings

log = logging.getLogger(__name__)

CPU_OVERRIDES = f"--model {SMALL_MODEL} --lora --batch-size 8 --max-tokens 384 --examples 1680 --per-type 100"
GPU_OVERRIDES = f"--model {SMALL_MODEL} --lora --examples 150000 --per-type 1000"

_POSITIVE = Parameter(validator=validators.Number(gte=1))


def run_recipe(benchmark: str, paper: Mapping[str, Any]) -> None:
    """`paper` holds the recipe's `TrainSettings`. A config file wins over them, and options over both."""

    def recipe(
        *,
        graph: str = benchmark,
        output: Output = Path("runs", benchmark),
        config: Path | None = None,
        overwrite: Overwrite = False,
        dry_run: DryRun = False,
        score: bool = True,
        observed: Literal["train", "train+valid"] = "train+valid",
        per_type: Annotated[int | None, _POSITIVE] = None,
        backend: Literal["auto", "transformers", "vllm"] = "auto",
        tensor_parallel: Annotated[int, _POSITIVE] = 1,
        settings: Annotated[TrainSettings | None, FLAT] = None,
    ) -> None:
        """
        Parameters
        ----------
        graph
            The graph's name or folder.
        output
            The run's folder. The same command continues an interrupted run.
        config
            A YAML file of settings.
        score
            Score the model after training, and write its report.
        observed
            The facts that test prompts show. The paper's baselines infer from train.
        per_type
            The most test queries of each type. By default all official ones, or 200 sampled.
        backend
            What answers the test queries.
        tensor_parallel
            GPUs that vLLM spreads the model over.
        """
        overrides = read_config(config) | given(settings)
        if dry_run:
            if is_first_process():
                print_plan(lact.plan_training(graph, **{**paper, **overrides}))
            return
        _check_feasible(configure(TrainSettings, {**paper, **overrides}).model, overrides)
        if backend == "vllm" and find_spec("vllm") is None:
            raise LactError("--backend vllm needs lact's vllm extra.")
        scoring = [str(output), "--observed", observed, "--backend", backend]
        scoring += [
            "--tensor-parallel",
            str(tensor_parallel),
            *(["--per-type", str(per_type)] if per_type else []),
        ]
        lact.fine_tune(graph, output, overwrite=overwrite, **{**paper, **overrides})
        if score and (is_first_process() or tensor_parallel == 1):
            if observed == "train+valid":
                log.info(
                    "Inferring from train + valid, as the paper does. Published baselines use train alone."
                )
            with unlaunched(own_gpu=False) if tensor_parallel > 1 else nullcontext():
                _become_lact_report(scoring)

    changes = ", ".join(f"{name.replace('_', '-')} {value}" for name, value in paper.items())
    app = new_app(Path(sys.argv[0]).name, f"LACT on {benchmark}. In place of the defaults below: {changes}.")
    app.default(recipe)
    launch(app)


def _check_feasible(model: str, overrides: Mapping[str, Any]) -> None:
    import torch

    on_gpu = torch.cuda.is_available()
    # The launcher gives a process one thread unless told otherwise.
    launcher = "accelerate launch" + ("" if on_gpu else f" --num_cpu_threads_per_process {cores()}")
    advice = f"{launcher} {shlex.quote(sys.argv[0])} {GPU_OVERRIDES if on_gpu else CPU_OVERRIDES}"
    if not on_gpu and not {"model", "examples"} <= overrides.keys():
        raise LactError(
            "There is no GPU, and the paper's settings take 80 A100-hours. "
            f"On a CPU, set --model and --examples. These overrides run on two cores:\n  {advice}"
        )
    try:
        context_length(model)
    except LactError as error:
        raise LactError(
            f"{error}\nA gated model such as LLaMA-2 needs its licence accepted on huggingface.co and "
            f"`hf auth login`. These overrides need neither:\n  {advice}"
        ) from None


def _become_lact_report(arguments: list[str]) -> None:
    """A new process has the GPU's memory back."""
    log.info("lact report %s", shlex.join(arguments))
    atexit._run_exitfuncs()  # Trackers upload what they hold.
    os.execv(sys.executable, [sys.executable, "-m", "lact.cli.main", "report", *arguments])
