"""Memory that a loop reuses from step to step."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

# mallopt(3). The usual values are where glibc's own adjustment of them ends.
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3
_USUAL_TRIM, _USUAL_MMAP = 64 << 20, 32 << 20


@contextmanager
def recycling() -> Iterator[None]:
    """glibc hands a step's tensors back to the system, which must zero every page again for the next."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_MMAP_THRESHOLD, _USUAL_MMAP)
    libc.mallopt(_TRIM_THRESHOLD, -1)
    try:
        yield
    finally:
        libc.mallopt(_TRIM_THRESHOLD, _USUAL_TRIM)
        libc.malloc_trim(0)
