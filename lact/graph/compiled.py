"""What compiled kernels share: their decorators, random numbers and hash tables."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

kernel = njit(cache=True, nogil=True, error_model="numpy")
# For helpers of inner loops, which neither make nor return an array. Counting references to the arrays
# that they are passed would cost more than their work.
inlined = njit(cache=True, nogil=True, error_model="numpy", forceinline=True, _nrt=False)


@inlined
def mix(seed: int, number: int) -> int:
    """A well-spread non-negative number from two others (the SplitMix64 finaliser)."""
    x = np.uint64(seed) + (np.uint64(number) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int(np.int64((x ^ (x >> np.uint64(31))) >> np.uint64(1)))


@inlined
def slot_of(table: NDArray[np.int64], key: int) -> int:
    """Where a well-spread, non-zero key is or belongs, in a hash table of 2^n slots that holds some zeros.

    Numba's own sets and dictionaries are several times slower.
    """
    slot = key & (len(table) - 1)
    while table[slot] != 0 and table[slot] != key:
        slot = (slot + 1) & (len(table) - 1)
    return slot
