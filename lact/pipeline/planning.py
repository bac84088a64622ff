"""What a training run would take, from a small sample of its corpus. Nothing is written."""

from collections import defaultdict
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch

from lact.answer.model import Model
from lact.corpus.settings import SMALL_MODEL
from lact.corpus.templates import Templates
from lact.corpus.tokens import Codec
from lact.errors import LactError
from lact.graph.load import GraphSource, find_run, load_graph
from lact.launch import world_size
from lact.links.stored import StoredLinks
from lact.pipeline.configure import configure, read_config, within_context
from lact.pipeline.corpus import training_examples
from lact.query.cases import read_cases
from lact.train.budget import GPU_COUNTS, examples_per_pass, step_memory
from lact.train.curriculum import examples_needed
from lact.train.packing import can_pack
from lact.train.settings import PAPER, TrainSettings
from lact.train.skeleton import paper_skeleton, skeleton_of

_SAMPLE = 200  # of each difficulty


def plan_training(
    graph: GraphSource, *, queries: str | Path | None = None, config: str | Path | None = None, **options: Any
) -> dict[str, Any]:
    """The examples, tokens, steps and memory of `fine_tune` with the same options."""
    settings, notes = configure(TrainSettings, read_config(config) | options), []
    try:
        name = Model.find(settings.model).name
        skeleton, codec, settings = skeleton_of(name), Codec(name), within_context(settings, name)
    except LactError:
        if settings.model != PAPER["model"]:
            raise
        skeleton, codec = paper_skeleton(), Codec(SMALL_MODEL)
        notes.append(f"{settings.model} cannot be loaded, so tokens are counted as {SMALL_MODEL} does.")
    run, loaded = find_run(graph), load_graph(graph)
    grounded = settings.style == "grounded"
    links = StoredLinks(run.path("links"), loaded) if grounded and run and run.inputs("links") else None
    if grounded and not links:
        notes.append("There is no link model yet, so the sample's prompts lack its guesses, and are shorter.")
    cases = read_cases(Path(queries), loaded) if queries else []
    counts = examples_needed(settings.model_copy(update={"examples": len(cases) or settings.examples}))
    sample = {level: min(count, _SAMPLE) for level, count in counts.items()}
    templates = Templates.load(settings, settings.templates)
    cases = cases[:: len(cases) // (3 * _SAMPLE) + 1]
    lengths = defaultdict(list)
    for row in chain.from_iterable(
        training_examples(loaded, links, cases, settings, sample, templates, codec)
    ):
        scored = len(codec.encode_completion(row["completion"]))
        lengths[row["difficulty"]].append((len(codec.encode_prompt(row["prompt"])) + scored, scored))
    if any(len(lengths[level]) < count for level, count in sample.items()) and not cases:
        notes.append("The sample fell short of some difficulty, so training may get fewer examples.")
    tokens, scored_tokens = np.sum(
        [counts[level] * np.mean(own, 0) for level, own in lengths.items() if own], 0
    )
    longest, longest_scored = np.max(list(chain.from_iterable(lengths.values())), 0).tolist()
    packed = can_pack(skeleton, settings.max_tokens)

    def memory(gpus: int) -> dict[str, int]:
        examples = examples_per_pass(settings, gpus, packed=packed)
        sizes = examples * longest, examples * longest_scored
        shards = 1 if settings.zero3 is False else gpus
        needed = step_memory(skeleton, settings, *sizes, shards=shards, bf16=settings.precision != "fp32")
        return {"gpus": gpus, **needed._asdict()}

    if not torch.cuda.is_available() and settings.precision == "auto":
        notes.append("Memory is for bf16. A CPU without it needs about twice as much.")
    return {
        "examples": sum(counts.values()),
        "tokens": round(tokens),
        "completion_tokens": round(scored_tokens),
        "steps": sum(counts.values()) // settings.batch_size,
        "weights": skeleton.num_parameters(),
        "memory": [
            memory(gpus) for gpus in sorted({*GPU_COUNTS, world_size()}) if settings.batch_size % gpus == 0
        ],
        "notes": notes,
    }
