"""A file as bytes or text, compressed or not."""

import io
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any

from xopen import xopen

from lact.errors import LactError

MAX_LINE, _BLOCK = 1 << 22, 1 << 16


class _Unpacked(io.RawIOBase):
    def __init__(self, path: Path, file: IO[bytes]) -> None:
        self._path, self._file = path, file

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            data = self._file.read(len(buffer))
        except Exception as error:  # Each decompressor has a kind of its own.
            raise LactError(f"{self._path} is damaged or cut short: {error}") from None
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._file.close()
        super().close()


def open_bytes(path: Path) -> io.BufferedReader:
    # Looking into a pipe would use up its start.
    if path.is_file():
        with path.open("rb") as file:
            if file.read(24) == b"version https://git-lfs.":
                raise LactError(f"{path}:1: this is a Git LFS pointer, and not the data. Run `git lfs pull`.")
    return io.BufferedReader(_Unpacked(path, xopen(path, "rb", threads=0)), _BLOCK)


def text_blocks(path: Path, *, newline: str | None = None, longest: int = -1) -> Iterator[str]:
    """Runs of whole lines of UTF-8. A line that goes on for `longest` characters past a run is cut."""
    with io.TextIOWrapper(open_bytes(path), "utf-8-sig", newline=newline) as text:
        try:
            while block := text.read(_BLOCK) + text.readline(longest):
                yield block
        except UnicodeDecodeError:
            raise LactError(f"{path} is not UTF-8 text. Save it with the UTF-8 encoding.") from None


def lines_of(path: Path) -> Iterator[str]:
    """With their line ends as they are, for a table's reader."""
    return chain.from_iterable(_blocks_of_lines(path))


def _blocks_of_lines(path: Path) -> Iterator[list[str]]:
    count = 0
    for block in text_blocks(path, newline="", longest=MAX_LINE):
        count += len(lines := io.StringIO(block, newline="").readlines())
        if len(lines[-1]) >= MAX_LINE:
            raise LactError(f"{path}:{count}: a line may have up to {MAX_LINE:,} characters.")
        yield lines
