"""Tidy tables from arrays that hold one entry a group."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from verosim.arrays import Floats

GROUPS_DRAWN = 6


def by_group(groups: Sequence[str], blocks: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    """Each block gives one row a group. A group's rows come together."""
    frames = [pd.DataFrame({"group": list(groups), **block}) for block in blocks]
    return pd.concat(frames).sort_index(kind="stable") if frames else pd.DataFrame()


def whole_numbers(least: float, most: float, at_most: int) -> Floats:
    """Every whole number that spans the range, or evenly spaced ones if there are too many."""
    first, last = int(np.floor(least)), int(np.ceil(most))
    return np.arange(first, last + 1, -(-(last - first + 1) // at_most))
