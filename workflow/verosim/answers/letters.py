"""Letters for a factor's levels: those that share one do not clearly differ, and `a` goes to the highest mean.

The method is Piepho's insert-and-absorb (Journal of Computational and Graphical Statistics 13, 2004).
"""

from functools import lru_cache
from string import ascii_letters

import numpy as np
import pandas as pd

_FACTOR = ["group", "model", "prior", "covariate", "parameter"]


def letters(answers: pd.DataFrame) -> pd.Series:
    """Of each margin among these answers. Two levels clearly differ where their pair does by every measure.

    A factor has none unless all its pairs were worked out.
    """
    answers = answers[[*_FACTOR, "topic", "measure", "level", "baseline", "estimate", "lower", "upper"]]
    if (margins := answers[answers["topic"] == "margin"].dropna(subset="estimate")).empty:
        return pd.Series(dtype="str")
    margins = margins.sort_values("estimate", ascending=False, kind="stable")
    factors = margins.groupby(_FACTOR, sort=False)
    places = margins[[*_FACTOR, "level"]].assign(factor=factors.ngroup(), place=factors.cumcount())
    pairs = answers[answers["topic"] == "pair"]
    null = (pairs["measure"] == "ratio").astype(float)
    # A ratio to a mean of 0 may have no interval, and the difference then decides.
    overlaps = (pairs["lower"] <= null) & (pairs["upper"] >= null)
    overlaps |= (null == 0) & ~(pairs["lower"] <= pairs["upper"])
    pairs = pairs[[*_FACTOR, "level", "baseline"]].assign(overlaps=overlaps).merge(places)
    pairs = pairs.merge(places.rename(columns={"level": "baseline", "place": "other"}))
    judged = pairs.groupby(["factor", "place", "other"], as_index=False)["overlaps"].any()
    ends, is_clear = judged[["place", "other"]].to_numpy(), ~judged["overlaps"].to_numpy(bool)
    levels, found = places.groupby("factor").indices, np.full(len(margins), "", object)
    for factor, own in judged.groupby("factor").indices.items():
        if len(own) == (count := len(levels[factor])) * (count - 1) // 2:
            found[levels[factor]] = _lettered(count, tuple(map(tuple, ends[own[is_clear[own]]].tolist())))
    return pd.Series(found, margins.index, "str")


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
