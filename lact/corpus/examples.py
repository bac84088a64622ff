"""Corpus rows from queries, in parallel and in order."""

import logging
import multiprocessing
import os
import threading
import zlib
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from tqdm import tqdm

from lact.corpus.draw import Drawn
from lact.corpus.prompter import Prompter
from lact.corpus.settings import CorpusSettings
from lact.errors import LactError
from lact.parallel import cores, map_in_order
from lact.query.execute import compile_query
from lact.query.kernel import NO_VEIL, answers_of
from lact.query.shapes import type_of
from lact.query.text import write_query
from lact.query.tree import Query

log = logging.getLogger(__name__)

Row = dict[str, Any]
Queries = Drawn | list[Query]

_QUERIES_PER_TASK = 1000
_MAX_WORKERS = 32


@dataclass(frozen=True)
class ExampleWriter:
    prompter: Prompter
    settings: CorpusSettings
    hide: bool  # training examples hide edges; the prompts of held-out queries do not

    def row(self, query: Query) -> Row | None:
        """None if the example is over the token limit."""
        edges, program = self.prompter.edges, compile_query(query)
        text = write_query(query, self.prompter.vocabulary)
        answers = answers_of(edges, program, NO_VEIL)
        veil, hidden = NO_VEIL, answers[:0]
        if self.hide and self.settings.hidden_share:
            # Seeded by the query, so that an example is the same wherever it stands in a corpus.
            seed = zlib.crc32(text.encode(errors="replace"), self.settings.seed) << 20
            for draw in range(1 + self.settings.redraws):
                veil = (seed + draw, self.settings.hidden_share)
                hidden = answers[~_among(answers, answers_of(edges, program, veil))]
                if len(hidden):
                    break
        prompt = self.prompter.prompt(query, veil)
        if prompt is None:
            return None
        # Hiding an edge under a negation makes the facts prove an entity that is no answer.
        shown = prompt.proved[_among(prompt.proved, answers)]
        cap = self.settings.max_answers
        return {
            "prompt": prompt.text,
            "completion": self.prompter.completion(prompt, shown[:cap].tolist(), hidden[:cap].tolist(), cap),
            "query": text,
            "type": type_of(query),
            "difficulty": prompt.difficulty,
        }

    def rows(self, queries: Iterable[Query]) -> list[Row | None]:
        return [self.row(query) for query in queries]


def _among(entities: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    return np.searchsorted(ordered, entities, "right") > np.searchsorted(ordered, entities)


def example_batches(writer: ExampleWriter, groups: Sequence[Queries]) -> Iterator[list[Row]]:
    """The examples of the queries, without those over the token limit, which are counted in the log."""
    total = sum(map(len, groups))
    tasks = [
        group[start : start + _QUERIES_PER_TASK]
        for group in groups
        for start in range(0, len(group), _QUERIES_PER_TASK)
    ]
    kept = 0
    with tqdm(total=total, desc="corpus", unit=" examples", disable=None) as progress:
        for rows in _run(writer, tasks, min(cores(), _MAX_WORKERS, total // (5 * _QUERIES_PER_TASK))):
            fitting = [row for row in rows if row is not None]
            kept += len(fitting)
            progress.update(len(rows))
            yield fitting
    if not kept:
        raise LactError(f"No example fits in {writer.settings.max_tokens} tokens. Raise --max-tokens.")
    level = logging.INFO if kept == total else logging.WARNING
    log.log(level, "Wrote %d examples; %d were lost to the token limit.", kept, total - kept)


def _run(writer: ExampleWriter, tasks: list[Queries], workers: int) -> Iterator[list[Row | None]]:
    # The first task runs here, so that kernels are compiled once and not in every worker.
    yield from map(writer.rows, tasks if workers < 2 else tasks[:1])
    if workers >= 2:
        with ProcessPoolExecutor(workers, initializer=_start_worker, initargs=(writer,)) as pool:
            yield from map_in_order(pool, _work, tasks[1:], 2 * workers)


_worker_writer: ExampleWriter


def _start_worker(writer: ExampleWriter) -> None:
    global _worker_writer
    _worker_writer = writer
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """An orphaned worker would hold the run's lock for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _work(queries: Queries) -> list[Row | None]:
    return _worker_writer.rows(queries)
