"""Letters for a factor's levels: those that share one do not clearly differ, and `a` goes to the highest mean.

The method is Piepho's insert-and-absorb (Journal of Computational and Graphical Statistics 13, 2004).
"""

import math
from collections import defaultdict
from functools import lru_cache
from string import ascii_letters
from typing import Any

import numpy as np
import pandas as pd

_FACTOR = ["group", "model", "prior", "covariate", "parameter"]


def letters(answers: pd.DataFrame) -> pd.Series:
    """Of each margin among these answers. Two levels clearly differ where their pair does by every measure.

    A factor has none unless all its pairs were worked out.
    """
    answers = answers.take(np.flatnonzero(answers["topic"].isin(["margin", "pair"])))
    factors = zip(*(answers[name].tolist() for name in _FACTOR), strict=True)
    rows = answers[["level", "baseline", "measure", "estimate", "lower", "upper"]].itertuples()
    margins, overlaps = defaultdict[Any, list[Any]](list), defaultdict[Any, dict[Any, bool]](dict)
    for factor, row in zip(factors, rows, strict=True):
        if row.measure:
            pair = row.level, row.baseline
            overlaps[factor][pair] = overlaps[factor].get(pair, False) or _overlaps(row)
        elif not math.isnan(row.estimate):
            margins[factor].append(row)
    found = dict[Any, str]()
    for factor, own in margins.items():
        own.sort(key=lambda row: -row.estimate)
        places = {row.level: place for place, row in enumerate(own)}
        pairs = {(places[a], places[b]): each for (a, b), each in overlaps[factor].items() if {a, b} <= places.keys()}
        differing = tuple(sorted(pair for pair, overlap in pairs.items() if not overlap))
        is_complete = 0 < len(pairs) == math.comb(len(own), 2)
        lettered = _lettered(len(own), differing) if is_complete else [""] * len(own)
        found |= {row.Index: each for row, each in zip(own, lettered, strict=True)}
    return pd.Series(found, dtype="str")


def _overlaps(pair: Any) -> bool:
    """With no effect. A ratio to a mean of 0 may have no interval, and the difference then decides."""
    if pair.measure == "ratio":
        return bool(pair.lower <= 1 <= pair.upper)
    return bool(pair.lower <= 0 <= pair.upper or not pair.lower <= pair.upper)


@lru_cache(maxsize=256)
def _lettered(count: int, differing: tuple[tuple[int, int], ...]) -> list[str]:
    """Levels are numbered from the highest. With too few letters in the alphabet, none has any."""
    sets = [frozenset(range(count))]
    for pair in differing:
        kept = [each for each in sets if not each.issuperset(pair)]
        parted = [each - {level} for each in sets if each.issuperset(pair) for level in pair]
        sets = kept + [each for each in parted if not any(each <= other for other in kept)]
        if len(sets) > len(ascii_letters) ** 2:
            break
    if len(sets) > len(ascii_letters):
        return [""] * count
    lettered = list(zip(ascii_letters, sorted(sets, key=sorted), strict=False))
    return ["".join(letter for letter, levels in lettered if level in levels) for level in range(count)]
