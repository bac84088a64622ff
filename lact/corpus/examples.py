"""Corpus rows from queries, in parallel and in order."""

import logging
import multiprocessing
import os
import sys
import threading
import zlib
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

from tqdm import tqdm

from lact.corpus.draw import Drawn
from lact.corpus.prompter import Prompter
from lact.corpus.settings import CorpusSettings
from lact.errors import LactError
from lact.evidence.guesses import Guess, best_guesses
from lact.graph.edges import Edges, among
from lact.launch import local_size, share_out
from lact.links.ranking import Ranker
from lact.parallel import cores, map_in_order
from lact.query.execute import compile_query, execute
from lact.query.kernel import NO_VEIL, answers_of
from lact.query.shapes import type_of
from lact.query.text import write_query
from lact.query.tree import Query

log = logging.getLogger(__name__)

Row = dict[str, Any]
Queries = Drawn | list[Query]

_QUERIES_PER_TASK = 1000
_MAX_WORKERS = 32
# Forked workers share the graph, and do not run the caller's script again. Elsewhere forking is unsafe.
_PROCESSES = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")


@dataclass(frozen=True)
class ExampleWriter:
    prompter: Prompter
    settings: CorpusSettings
    hide: bool  # training examples hide edges; the prompts of held-out queries do not
    # Of a grounded corpus. It ranks over the prompter's edges, which lack the hidden ones among `truth`.
    ranker: Ranker | None = None
    truth: Edges | None = None

    def rows(self, queries: Iterable[Query]) -> list[Row | None]:
        """None for an example that is over the token limit."""
        if self.ranker is None:
            return [self._row(query, []) for query in queries]
        rows, queries, count = [], list(queries), self.settings.guesses
        for query, trace in zip(queries, self.ranker.trace(queries), strict=True):
            known = execute(query, self.ranker.edges)
            ranking = self.ranker.ranking(trace, known, count)
            rows.append(self._row(query, best_guesses(trace, self.ranker.edges, ranking, known, count)))
        return rows

    def _row(self, query: Query, guesses: list[Guess]) -> Row | None:
        edges, program = self.prompter.edges, compile_query(query)
        text = write_query(query, self.prompter.vocabulary)
        answers = answers_of(self.truth or edges, program, NO_VEIL)
        veil, hidden = NO_VEIL, answers[:0]
        if self.truth:
            hidden = answers[~among(answers, answers_of(edges, program, NO_VEIL))]
        elif self.hide and self.settings.hidden_share:
            # Seeded by the query, so that an example is the same wherever it stands in a corpus.
            seed = zlib.crc32(text.encode(errors="replace"), self.settings.seed) << 20
            for draw in range(1 + self.settings.redraws):
                veil = (seed + draw, self.settings.hidden_share)
                hidden = answers[~among(answers, answers_of(edges, program, veil))]
                if len(hidden):
                    break
        prompt = self.prompter.prompt(query, veil, guesses)
        if prompt is None:
            return None
        # Hiding an edge under a negation makes the facts prove an entity that is no answer.
        shown = prompt.proved[among(prompt.proved, answers)]
        cap = self.settings.max_answers
        return {
            "prompt": prompt.text,
            "completion": self.prompter.completion(prompt, shown[:cap].tolist(), hidden.tolist(), cap),
            "query": text,
            "type": type_of(query),
            "difficulty": prompt.difficulty,
        }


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
        for rows in share_out(partial(_run, writer), tasks):
            fitting = [row for row in rows if row is not None]
            kept += len(fitting)
            progress.update(len(rows))
            yield fitting
    if not kept:
        raise LactError(f"No example fits in {writer.settings.max_tokens} tokens. Raise --max-tokens.")
    level = logging.INFO if kept == total else logging.WARNING
    log.log(level, "Wrote %d examples; %d were lost to the token limit.", kept, total - kept)


def _run(writer: ExampleWriter, tasks: Sequence[Queries]) -> Iterator[list[Row | None]]:
    worth = sum(map(len, tasks)) // (5 * _QUERIES_PER_TASK)
    # The link model has threads of its own, which a forked worker must not inherit.
    workers = 1 if writer.ranker else min(cores() // local_size(), _MAX_WORKERS, worth)
    # The first task runs here, so that kernels are compiled once and not in every worker.
    yield from map(writer.rows, tasks if workers < 2 else tasks[:1])
    if workers >= 2:
        with ProcessPoolExecutor(workers, _PROCESSES, _start_worker, (writer,)) as pool:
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
