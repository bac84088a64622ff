"""The largest few of many numbers."""

import numpy as np
from numpy.typing import NDArray

from lact.graph.compiled import kernel
from lact.graph.edges import Ints

Floats = NDArray[np.float32]


@kernel
def largest(values: Floats, count: int) -> Ints:
    """The positions of the `count` largest, largest first, and the earlier first among equals."""
    count = min(count, len(values))
    if count <= 0:
        return np.empty(0, np.int32)
    # The maxima of some disjoint lanes, found in one vectorised pass, bound the last to be kept.
    lanes = values[: 4 * count].copy()
    for start in range(len(lanes), len(values) - len(lanes) + 1, len(lanes)):
        stretch = values[start : start + len(lanes)]
        for lane in range(len(lanes)):
            lanes[lane] = stretch[lane] if stretch[lane] > lanes[lane] else lanes[lane]
    bound = np.partition(lanes, len(lanes) - count)[len(lanes) - count]
    found, kept, equal = np.empty(len(values), np.int32), 0, 0
    for position, value in enumerate(values):
        if value >= bound and (value > bound or equal < count):
            found[kept] = position
            kept, equal = kept + 1, equal + (value == bound)
    return found[:kept][np.argsort(-values[found[:kept]], kind="mergesort")[:count]]
