"""The functions of an expression that make labels, or take them apart."""

import re
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from verosim.arrays import Floats, Integers
from verosim.language.labels import label_of, label_order

# After a letter, as in week-1 and week.1, a hyphen or a point only separates.
_NUMBER = re.compile(r"(?:(?<![^\W_])[-−])?(?:\d+(?:[.,]\d+)?|(?<!\w)\.\d+)")
_MAY_BE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")


def number_in(label: str) -> float:
    """NaN unless it holds just one, which reads just one way."""
    found = [text.replace("−", "-") for text in _NUMBER.findall(label)]
    return (
        float(found[0].replace(",", ".")) if len(found) == 1 and not _MAY_BE_THOUSANDS.fullmatch(found[0]) else np.nan
    )


def classes(values: Floats, breaks: list[float]) -> pd.Categorical:
    """Each holds its upper limit, as in R."""
    limits = [label_of(limit) for limit in breaks]
    labels = [f"<= {limits[0]}", *(f"({low}, {high}]" for low, high in pairwise(limits)), f"> {limits[-1]}"]
    codes = np.where(np.isnan(values), -1, np.searchsorted(breaks, values))
    return pd.Categorical.from_codes(np.atleast_1d(codes), pd.Index(labels, dtype="str"), ordered=True)


def chosen(holds: Floats, one: Any, other: Any) -> pd.Categorical:
    """A column's levels keep their order, and new labels follow them."""
    sides = [coded(one), coded(other)]
    kept = [label for value in (one, other) if isinstance(value, pd.Categorical) for label in value.categories]
    added = sorted({label for _, labels in sides for label in labels}, key=label_order)
    levels = pd.Index(list(dict.fromkeys([*kept, *added])), dtype="str")
    first, second = (np.append(levels.get_indexer(labels), -1)[codes] for codes, labels in sides)
    return pd.Categorical.from_codes(np.select([holds == 1, holds == 0], [first, second], -1), levels)


def pasted(values: list[Any], between: str) -> pd.Categorical:
    """Missing where any part is. The levels follow those of the first part, then those of the second."""

    def joined(left: tuple[Integers, list[str]], right: tuple[Integers, list[str]]) -> tuple[Integers, list[str]]:
        width = len(right[1])
        is_known = (left[0] >= 0) & (right[0] >= 0)
        codes, pairs = pd.factorize(np.where(is_known, left[0] * width + right[0], np.nan), sort=True)
        return codes, [left[1][pair // width] + between + right[1][pair % width] for pair in map(int, pairs)]

    codes, labels = reduce(joined, map(coded, values))
    places, levels = pd.factorize(pd.Index(labels, dtype="str"))
    return pd.Categorical.from_codes(np.append(places, -1)[codes], levels)


def coded(value: Any) -> tuple[Integers, list[str]]:
    """Labels or numbers as places among their distinct labels, with -1 for a missing one."""
    factor = value if isinstance(value, pd.Categorical) else pd.Categorical(np.atleast_1d(value))
    return factor.codes.astype(np.int64), [label_of(label) for label in factor.categories]
