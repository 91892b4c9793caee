"""Ranks and orders of long arrays, by counting where that is quicker than sorting."""

from collections.abc import Iterable

import numpy as np

from verosim.arrays import Floats, Integers


def dense_ranks(values: Floats | Integers) -> tuple[Integers, int]:
    """Each value's place among the distinct values, and their number."""
    if values.dtype.kind == "i" and len(values) and values.min() >= 0 and values.max() < 4 * len(values):
        places = np.cumsum(np.bincount(values) > 0) - 1
        count = int(places[-1]) + 1
        return np.asarray(values if count == len(places) else places[values], np.intp), count
    distinct, ranks = np.unique(values, return_inverse=True)
    return ranks, len(distinct)


def lexical_order(keys: Iterable[Floats | Integers], size: int) -> Integers:
    """By the first key, then the next, and at last by position. Several times faster than `np.lexsort`, as keys after
    one without ties are not looked at, and none needs a stable sort."""
    code, codes = np.zeros(size, np.int64), 1
    for key in keys:
        ranks, count = dense_ranks(key)
        code, codes = code * count + ranks if codes > 1 else ranks, codes * count
        if count == size:
            return np.argsort(code)
        if codes * size >= 2**62:
            code, codes = dense_ranks(code)
    # With the position in its last bits, the code can be sorted itself, which is quicker than finding its order.
    bits = size.bit_length()
    code = code << bits
    code |= np.arange(size)
    code.sort()
    code &= (1 << bits) - 1
    return code
