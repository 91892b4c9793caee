"""What a kind of analysis offers to the runner, and what it is given."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from verosim.errors import InputError

# The rules read the registry, and a run with nothing to do must not import pandas.
if TYPE_CHECKING:
    from verosim.datasets.sample import Sample
    from verosim.families.base import Family
    from verosim.tables.result import Result


@dataclass(frozen=True)
class Context:
    """The study's settings that bear on one analysis."""

    seed: int = 1
    """This analysis's own seed, derived from the study's seed and the analysis's name."""
    level: float = 0.95
    folder: Path = Path()
    """Where a user's family file is looked for."""
    families: Mapping[str, Family] = field(default_factory=dict)
    """Those that were given in Python as classes, by name."""
    parts: Mapping[str, Result] = field(default_factory=dict)
    """For an analysis of several responses, the result of each."""


def required(sample: Sample | None) -> Sample:
    if sample is None:
        raise InputError("give data and response, or observed: {successes: 8, trials: 10}.")
    return sample


class Analyser(Protocol):
    """A kind's module `analysis`. One that can run as several jobs also has a `SPLITTER`."""

    def validate(self, settings: Any, sample: Sample | None, context: Context) -> object:
        """Raise an InputError for whatever can be known to be wrong without running."""

    def run(self, settings: Any, sample: Sample | None, context: Context) -> Result: ...
