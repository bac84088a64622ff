"""Instruction corpora."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from lact.answer.model import choose_model
from lact.corpus.draw import draw_queries
from lact.corpus.examples import ExampleWriter, Queries, Row, example_batches
from lact.corpus.prompter import Prompter
from lact.corpus.settings import CorpusSettings
from lact.corpus.templates import Templates
from lact.corpus.tokens import Codec
from lact.errors import LactError
from lact.graph.graph import Graph, Observed, Split, splits_in
from lact.graph.load import GraphSource, find_run, load_graph
from lact.launch import led_by_first
from lact.pipeline.configure import configure, within_context
from lact.pipeline.queries import benchmark_cases
from lact.query.cases import Case, read_cases
from lact.query.decompose import DIFFICULTIES
from lact.store.atomic import replacing
from lact.store.lines import write_rows
from lact.store.run import Run

if TYPE_CHECKING:
    from lact.links.stored import StoredLinks

log = logging.getLogger(__name__)


@led_by_first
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
    model = choose_model(run, options.get("model"))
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
    if split == "train" and observed != "train":
        raise LactError("Training examples are made from train alone. --observed is for held-out queries.")
    if split != "train":
        if split in splits_in(observed):
            raise LactError(f"--observed {observed} would put {split} facts in the prompts of their queries.")
        if settings.style == "grounded" and run and (run.inputs("links") or {}).get("all_facts"):
            raise LactError(
                f"This run's link model was fitted on all facts, so its prompts would give {split} away."
            )
        cases = cases or benchmark_cases(graph, run, split, None, settings.seed)
    thirds = {level: (settings.examples + level - 1) // 3 for level in DIFFICULTIES}
    with _link_stage(run, graph, settings) as links:
        codec = Codec(settings.model)
        if split == "train":
            batches = training_examples(graph, links, cases, settings, thirds, templates, codec)
        else:
            prompter = Prompter(graph.vocabulary, graph.edges(observed), settings, templates, codec)
            writer = ExampleWriter(prompter, settings, False, links.ranker(observed) if links else None)
            batches = example_batches(writer, [[case.query for case in cases]])
        if output.suffix:
            write_rows(output, chain.from_iterable(batches))
        else:
            _write_folder(output, batches)


def training_examples(
    graph: Graph,
    links: StoredLinks | None,
    cases: list[Case] | None,
    settings: CorpusSettings,
    counts: dict[int, int],
    templates: Templates,
    codec: Codec,
) -> Iterator[list[Row]]:
    """Of the given queries, or else of `counts` of each difficulty drawn from train. `links` grounds them."""
    practice, ranker = links.practice() if links else (None, None)
    groups: Sequence[Queries] = (
        [[case.query for case in cases]]
        if cases
        else draw_queries(graph, settings.types, counts, settings.seed, practice)
    )
    prompter = Prompter(graph.vocabulary, (practice or graph).edges("train"), settings, templates, codec)
    truth = graph.edges("train") if links else None
    return example_batches(ExampleWriter(prompter, settings, True, ranker, truth), groups)


@contextmanager
def _link_stage(run: Run | None, graph: Graph, settings: CorpusSettings) -> Iterator[StoredLinks | None]:
    if settings.style == "paper":
        yield None
        return
    from lact.links.stored import StoredLinks
    from lact.pipeline.fitting import fit_links

    with TemporaryDirectory() as scratch:
        if not (run and run.inputs("links")):
            log.info(
                "Fitting a link model for this corpus alone. To keep one, use `lact fit` and name its run."
            )
            run = Run(fit_links(graph, scratch))
        yield StoredLinks(run.path("links"), graph)


def _write_folder(output: Path, batches: Iterator[list[Row]]) -> None:
    from lact.corpus.dataset import is_dataset, write_dataset

    if output.exists() and any(output.iterdir()) and not is_dataset(output):
        raise LactError(f"{output} holds other files. Name a new folder, or a file that ends in .jsonl.")
    with replacing(output) as draft:
        draft.mkdir()
        write_dataset(draft, batches)
