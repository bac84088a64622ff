"""One thread that answers, taking together the requests that came while it was busy."""

import logging
import queue
import threading
from concurrent.futures import Future
from itertools import groupby
from typing import Any, NamedTuple

from lact.answer.explain import Asked
from lact.errors import BackendError, LactError
from lact.pipeline.oracle import Oracle
from lact.server.schema import MAX_WAITING

log = logging.getLogger(__name__)

_BATCH = 32


class _Job(NamedTuple):
    oracle: Oracle
    asked: Asked
    result: Future[dict[str, Any]]


class Batcher:
    def __init__(self) -> None:
        self._jobs = queue.Queue[_Job | None](MAX_WAITING)
        threading.Thread(target=self._work, name="answerer", daemon=True).start()

    def submit(self, oracle: Oracle, asked: Asked) -> Future[dict[str, Any]]:
        """Raises `queue.Full`. A request that is cancelled while it waits is never answered."""
        job = _Job(oracle, asked, Future())
        self._jobs.put_nowait(job)
        return job.result

    def close(self) -> None:
        self._jobs.put(None)

    def _work(self) -> None:
        while True:
            taken = [self._jobs.get()]
            while len(taken) < _BATCH and not self._jobs.empty():
                taken.append(self._jobs.get())
            wanted = [job for job in taken if job and job.result.set_running_or_notify_cancel()]
            for _, jobs in groupby(wanted, key=lambda job: id(job.oracle)):
                self._answer(list(jobs))
            if None in taken:
                return

    def _answer(self, jobs: list[_Job]) -> None:
        oracle = jobs[0].oracle
        try:
            results = oracle.ask_many([job.asked for job in jobs])
        except BackendError as error:
            self._fail(jobs, error)
        except Exception as error:
            if len(jobs) > 1:
                # One query's fault must not fail the others.
                for job in jobs:
                    self._answer([job])
            elif isinstance(error, LactError):
                self._fail(jobs, error)
            else:
                log.exception("Answering failed.")
                oracle.restart_backend()
                self._fail(
                    jobs, BackendError(f"The model failed ({type(error).__name__}), and is loaded again.")
                )
        else:
            for job, result in zip(jobs, results, strict=True):
                job.result.set_result(result)

    def _fail(self, jobs: list[_Job], error: Exception) -> None:
        for job in jobs:
            job.result.set_exception(error)
