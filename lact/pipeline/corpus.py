"""Instruction corpora."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from lact.answer.model import Model
from lact.corpus.draw import draw_queries
from lact.corpus.examples import ExampleWriter, Queries, Row, example_batches
from lact.corpus.prompter import Prompter
from lact.corpus.settings import CorpusSettings
from lact.corpus.templates import Templates
from lact.corpus.tokens import Codec
from lact.errors import LactError
from lact.graph.graph import OBSERVED_SPLITS, Observed, Split
from lact.graph.load import GraphSource, find_run, load_graph
from lact.pipeline.configure import configure, within_context
from lact.pipeline.queries import benchmark_cases
from lact.query.cases import read_cases
from lact.query.decompose import DIFFICULTIES
from lact.store.atomic import replacing
from lact.store.lines import write_rows


def build_corpus(
    graph: GraphSource,
    output: str | Path,
    *,
    queries: str | Path | None = None,
    split: Split | None = None,
    observed: Observed = "train",
    **options: Any,
) -> None:
    """Write JSON Lines if `output` has a suffix, and a `datasets` folder if not.

    `options` are those of `CorpusSettings`; on a trained run, prompts default to its model's.
    Held-out queries get no hidden edges, and their completions list only what the observed facts give.
    """
    output, run, graph = Path(output), find_run(graph), load_graph(graph)
    own = Model.find(str(run.folder)) if run and run.inputs("model") else None
    model = Model.find(options["model"], own) if options.get("model") else own
    inherited = {**model.prompting.model_dump(), **options, "model": model.name} if model else options
    settings = configure(CorpusSettings, inherited)
    settings = within_context(settings, model.base if model else settings.model)
    inherits_templates = model and not options.keys() & {"templates", "decompose", "style"}
    templates = (
        model.templates if model and inherits_templates else Templates.load(settings, settings.templates)
    )

    cases = read_cases(Path(queries), graph) if queries else []
    splits = {case.split or split or "train" for case in cases} or {split or "train"}
    if len(splits) > 1 or (split and splits != {split}):
        raise LactError(
            f"A corpus is of one split, but {queries} has {' and '.join(sorted(splits))} queries."
        )
    (split,) = splits
    groups: Sequence[Queries]
    if split == "train":
        if observed != "train":
            raise LactError(
                "Training examples are made from train alone. --observed is for held-out queries."
            )
        thirds = {level: (settings.examples + level - 1) // 3 for level in DIFFICULTIES}
        groups = (
            [[c.query for c in cases]]
            if cases
            else draw_queries(graph, settings.types, thirds, settings.seed)
        )
    else:
        if split in OBSERVED_SPLITS[observed]:
            raise LactError(
                f"--observed {observed} would put {split} facts in the prompts of {split} queries."
            )
        groups = [[case.query for case in cases or benchmark_cases(graph, run, split, None, settings.seed)]]

    prompter = Prompter(graph.vocabulary, graph.edges(observed), settings, templates, Codec(settings.model))
    batches = example_batches(ExampleWriter(prompter, settings, hide=split == "train"), groups)
    if output.suffix:
        write_rows(output, chain.from_iterable(batches))
    else:
        _write_folder(output, batches)


def _write_folder(output: Path, batches: Iterator[list[Row]]) -> None:
    from lact.corpus.dataset import is_dataset, write_dataset

    if output.exists() and any(output.iterdir()) and not is_dataset(output):
        raise LactError(f"{output} holds other files. Name a new folder, or a file that ends in .jsonl.")
    with replacing(output) as draft:
        draft.mkdir()
        write_dataset(draft, batches)
