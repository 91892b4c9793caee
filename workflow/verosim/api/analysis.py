"""What a call from Python asked for, kept so that the workflow's page can be made when it is first shown."""

from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from verosim.datasets.sample import Sample
from verosim.datasets.select import select
from verosim.errors import InputError, Problem
from verosim.families.base import Family
from verosim.kinds.interface import Context


def context_of(level: float = 0.95, seed: int = 1) -> Context:
    """With the current folder, which a notebook may have left by the time that a result is shown."""
    if not 0 < level < 1:
        raise InputError(Problem("level", "must lie between 0 and 1, such as 0.95."))
    return Context(seed, level, Path.cwd())


@dataclass(frozen=True, eq=False)
class Analysis:
    settings: Any
    sample: Sample | None
    context: Context = field(default_factory=context_of)
    family: Family | None = None
    """Set by `verosim.fit`, whose one family may be a class that settings cannot name."""


def sample_of(frame: pd.DataFrame | None, settings: Any) -> Sample:
    """A copy of the chosen rows. Intervals and pages are made later, when the user may have edited the frame."""
    return deepcopy(select(frame, settings))
