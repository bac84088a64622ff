"""The processes of `accelerate launch` or `torchrun`: the first leads, and shares out work to the others.

They talk over a gloo group of their own, so training keeps its choice of back end and its timeouts.
"""

import os
import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta
from functools import cache, wraps
from typing import Any

from lact.errors import LactError

_VARIABLES = (
    *("RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE"),
    *("GROUP_", "ROLE_", "MASTER_", "TORCHELASTIC_", "ACCELERATE_"),
)
# A process that dies closes its sockets, so waiting for a live one needs no real limit.
_PATIENCE, _JOINING = timedelta(days=20), timedelta(minutes=15)


def world_size() -> int:
    return int(os.environ.get("WORLD_SIZE", "1"))


def local_rank() -> int:
    return int(os.environ.get("LOCAL_RANK", "0"))


def local_size() -> int:
    return int(os.environ.get("LOCAL_WORLD_SIZE", "1"))


def is_first_process() -> bool:
    return os.environ.get("RANK", "0") == "0"


@contextmanager
def unlaunched(*, own_gpu: bool) -> Iterator[None]:
    """Hide the launch from a process started here, which would try to join it."""
    before = dict(os.environ)
    if own_gpu and local_size() > 1:
        visible = before.get("CUDA_VISIBLE_DEVICES")
        os.environ["CUDA_VISIBLE_DEVICES"] = (
            visible.split(",")[local_rank()] if visible else str(local_rank())
        )
    for name in before:
        if name.startswith(_VARIABLES):
            del os.environ[name]
    try:
        yield
    finally:
        os.environ.pop("CUDA_VISIBLE_DEVICES", None)
        os.environ.update(before)


@cache
def _store() -> Any:
    from torch.distributed import rendezvous

    return next(rendezvous("env://", timeout=_PATIENCE))[0]


class _Team:
    def __init__(self) -> None:
        from torch.distributed import PrefixStore, ProcessGroupGloo

        rank, store = int(os.environ["RANK"]), _store()
        # The launcher's store outlives a team, and a process too.
        launch = f"lact/{os.environ.get('TORCHELASTIC_RESTART_COUNT')}"
        own = PrefixStore(f"{launch}/{store.add(f'{launch}/teams of {rank}', 1)}", store)
        try:
            own.set(f"joined {rank}", "")
            own.wait([f"joined {each}" for each in range(world_size())], _PATIENCE if rank else _JOINING)
            self._group: Any = ProcessGroupGloo(own, rank, world_size(), _PATIENCE)
        except RuntimeError as error:
            raise LactError(
                f"Every process of a launch must make this call, and some did not: {error}"
            ) from None

    def send(self, message: object, rank: int) -> None:
        import torch

        data = torch.frombuffer(bytearray(pickle.dumps(message)), dtype=torch.uint8)
        for part in (torch.tensor([len(data)]), data):
            self._transfer(self._group.send, part, rank)

    def receive(self, rank: int) -> Any:
        import torch

        self._transfer(self._group.recv, size := torch.zeros(1, dtype=torch.int64), rank)
        self._transfer(self._group.recv, data := torch.empty(int(size), dtype=torch.uint8), rank)
        return pickle.loads(data.numpy().data)

    def disband(self) -> None:
        del self._group

    def _transfer(self, operation: Any, data: Any, rank: int) -> None:
        try:
            operation([data], rank, 0).wait()
        except RuntimeError:
            raise LactError(f"Process {rank} of the launch stopped. The same command continues.") from None


_team: ContextVar[_Team | None] = ContextVar("team", default=None)


def led_by_first[**Arguments, Result](verb: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Every process calls the result. The first runs `verb`, the others help it, and all return its value."""

    @wraps(verb)
    def together(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        if world_size() == 1 or _team.get():
            return verb(*arguments, **options)
        team = _Team()
        mark = _team.set(team)
        try:
            if not is_first_process():
                return _help(team)
            result = verb(*arguments, **options)
            for rank in range(1, world_size()):
                team.send((None, result), rank)
            return result
        finally:
            _team.reset(mark)
            team.disband()

    return together


def _help(team: _Team) -> Any:
    while True:
        work, given = team.receive(0)
        if work is None:
            return given
        for result in work(given):
            team.send(result, 0)


def share_out[Task, Result](
    work: Callable[[Sequence[Task]], Iterator[Result]], tasks: Sequence[Task]
) -> Iterator[Result]:
    """`work(tasks)`, which gives a result for each. Within `led_by_first`, the processes take turns."""
    team = _team.get()
    size = min(world_size(), len(tasks)) if team else 1
    if team is None or size < 2:
        yield from work(tasks)
        return
    for rank in range(1, size):
        team.send((work, tasks[rank::size]), rank)
    own = work(tasks[::size])
    for number in range(len(tasks)):
        yield team.receive(number % size) if number % size else next(own)
