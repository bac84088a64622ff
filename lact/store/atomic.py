"""Files and folders that appear whole or not at all."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from lact.errors import LactError

_PREVIOUS = ".previous.partial"


@contextmanager
def exclusive(lock_file: Path, what: Path) -> Iterator[None]:
    """Hold `lock_file`, or refuse at once if another command does."""
    lock = FileLock(lock_file)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise LactError(f"Another command is writing {what}. Wait for it to finish.") from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def replacing(target: Path, *, resume_key: str | None = None) -> Iterator[Path]:
    """Yield a path to write a file or folder at, which becomes `target` if the block succeeds.

    With a `resume_key`, what an interrupted block wrote is handed to the next one with that key.
    """
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f"{target.name}.{resume_key or 'new'}.partial")
    lock_file = _lock_file(target)
    with exclusive(lock_file, target):
        try:
            if resume_key is None:
                remove(draft)
            yield draft
            if draft.is_dir() and target.exists():
                _swap(draft, target)
            else:
                draft.replace(target)
        finally:
            if resume_key is None:
                remove(draft)
            lock_file.unlink(missing_ok=True)


@contextmanager
def replacing_file(target: Path, *, resume_key: str | None = None) -> Iterator[Path]:
    """`replacing` for a path that the user named, which may turn out to be a folder or a device."""
    if target.exists() and not target.is_file():
        raise LactError(f"{target} is not a regular file. Name a file to write.")
    with replacing(target, resume_key=resume_key) as draft:
        yield draft


def _swap(draft: Path, target: Path) -> None:
    """The old folder is deleted only once the new one has its name."""
    old = target.with_name(target.name + _PREVIOUS)
    remove(old)
    try:
        target.rename(old)
        draft.rename(target)
    finally:
        if not target.exists():
            old.rename(target)
    remove(old)


def settle_swaps(folder: Path) -> None:
    """Put back a subfolder that a killed command had moved aside, or delete it if its successor is there."""
    for old in folder.glob(f"*{_PREVIOUS}"):
        target = old.with_name(old.name.removesuffix(_PREVIOUS))
        # If the lock is held, the command is alive.
        with suppress(LactError), exclusive(_lock_file(target), target):
            if old.exists() and not target.exists():
                old.rename(target)
            remove(old)


def _lock_file(target: Path) -> Path:
    return target.with_name(f".{target.name}.lock")


def remove(path: Path) -> None:
    """Delete a file or folder. A folder is renamed first, so that half of one is never found there."""
    if not path.is_dir():
        path.unlink(missing_ok=True)
        return
    discarded = path.with_name(f".{path.name}.discarded")
    shutil.rmtree(discarded, ignore_errors=True)
    shutil.rmtree(path.rename(discarded))
