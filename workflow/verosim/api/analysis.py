"""What a call from Python asked for, kept so that the workflow's page can be made when it is first shown."""

from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from verosim.datasets.sample import Sample
from verosim.datasets.select import select
from verosim.inference.intervals import check_level
from verosim.kinds.interface import Context


def context_of(level: float = 0.95, seed: int = 1) -> Context:
    """With the current folder, which a notebook may have left by the time that a result is shown."""
    check_level(level)
    return Context(seed, level, Path.cwd())


@dataclass(frozen=True, eq=False)
class Analysis:
    settings: Any
    sample: Sample | None
    context: Context = field(default_factory=context_of)


def sample_of(frame: pd.DataFrame | None, settings: Any) -> Sample:
    """A copy of the chosen rows. Intervals and pages are made later, when the user may have edited the frame."""
    return deepcopy(select(frame, settings))
