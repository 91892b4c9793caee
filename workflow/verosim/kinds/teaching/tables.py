"""Tidy tables from arrays that hold one entry a group."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from verosim.arrays import Floats

GROUPS_DRAWN = 6


def by_group(groups: Sequence[str], blocks: Iterable[Mapping[str, Any]], columns: Sequence[str]) -> pd.DataFrame:
    """Each block gives one row a group. A group's rows come together; a column that no block has is empty."""
    frames = [pd.DataFrame({"group": list(groups), **block}) for block in blocks]
    return stacked([pd.concat(frames).sort_index(kind="stable")] if frames else [], ["group", *columns])


def stacked(frames: Sequence[pd.DataFrame], columns: Sequence[str]) -> pd.DataFrame:
    """One under another, with these columns even when there is none."""
    return (pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()).reindex(columns=list(columns))


def whole_numbers(least: float, most: float, at_most: int) -> Floats:
    """Every whole number that spans the range, or evenly spaced ones if there are too many."""
    first, last = int(np.floor(least)), int(np.ceil(most))
    return np.arange(first, last + 1, -(-(last - first + 1) // at_most))
