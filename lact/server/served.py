"""The run that a server answers from, loaded again when a command changes it."""

import logging
import threading
from typing import Any

import numpy as np

from lact.errors import LactError
from lact.graph.completion import Completer
from lact.graph.edges import degrees
from lact.graph.load import GraphSource, find_run
from lact.graph.names import quote
from lact.pipeline.info import describe
from lact.pipeline.oracle import Oracle
from lact.pipeline.stages import CHECKPOINTS
from lact.query.text import write_word
from lact.store.run import STAGE_FILE

log = logging.getLogger(__name__)


class Loaded:
    def __init__(self, source: GraphSource, options: dict[str, Any]) -> None:
        self.oracle = Oracle(source, **options)
        graph = self.oracle.graph
        self.info = describe(graph) | {"models": self.oracle.models}
        self._completers = [
            (graph.relations, Completer(graph.relations, np.diff(graph.edges("all").relation_start[::2]))),
            (graph.attributes, Completer(graph.attributes, np.zeros(len(graph.attributes), int))),
            (graph.entities, Completer(graph.entities, degrees(graph.edges("all")))),
        ]
        self.oracle.warm_up(self.info["sample_queries"])

    def complete(self, typed: str, kind: str | None, count: int) -> list[dict[str, str]]:
        return [
            {
                **names.named(number),
                "kind": names.kind,
                "text": quote(names.handle(number))
                if names.kind == "entity"
                else write_word(names.short(number)),
            }
            for names, completer in self._completers
            if kind in (None, names.kind)
            for number in completer.complete(typed, count)
        ][:count]


class Served:
    def __init__(self, source: GraphSource, options: dict[str, Any]) -> None:
        self._source, self._options, self._run = source, options, find_run(source)
        self._lock, self._stamp = threading.Lock(), self._stamps()
        self._loaded = Loaded(source, options)

    def current(self) -> Loaded:
        with self._lock:
            if (stamp := self._stamps()) != self._stamp:
                self._stamp = stamp
                try:
                    self._loaded = Loaded(self._source, self._options)
                    log.info("Loaded the changed run.")
                except (LactError, OSError) as error:
                    log.warning(
                        "The run has changed and cannot be loaded, so the earlier one answers: %s", error
                    )
            return self._loaded

    def _stamps(self) -> list[tuple[int, int] | None]:
        stamps: list[tuple[int, int] | None] = []
        for stage in ("graph", *CHECKPOINTS) if self._run else ():
            try:
                status = (self._run.path(stage) / STAGE_FILE).stat()  # type: ignore[union-attr]
                stamps.append((status.st_ino, status.st_mtime_ns))
            except FileNotFoundError:
                stamps.append(None)
        return stamps
