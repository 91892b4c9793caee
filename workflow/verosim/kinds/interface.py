"""What a kind of analysis offers to the runner, and what it is given."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

from verosim.figures.chart import Chart
from verosim.site.page import Page
from verosim.study.base import Analysis
from verosim.tables.schema import Published, Schema

# The rules read the registry, and a run with nothing to do must not import pandas.
if TYPE_CHECKING:
    from verosim.datasets.sample import Sample
    from verosim.families.base import Family
    from verosim.tables.result import Result
    from verosim.wording.report import Report

Settings = TypeVar("Settings", bound=Analysis)
Settings_contra = TypeVar("Settings_contra", bound=Analysis, contravariant=True)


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


class Analyser(Protocol[Settings_contra]):
    """A kind's module `analysis`."""

    def validate(self, settings: Settings_contra, sample: Sample | None, context: Context) -> None:
        """Raise an InputError for whatever can be known to be wrong without running."""

    def run(self, settings: Settings_contra, sample: Sample | None, context: Context) -> Result: ...


class Divider(Protocol[Settings_contra]):
    """Runs a large analysis as several jobs. Merged, their parts are what `Analyser.run` gives."""

    def count_parts(self, settings: Settings_contra, sample: Sample, context: Context) -> int: ...

    def run_part(self, settings: Settings_contra, sample: Sample, context: Context, part: int, parts: int) -> Any:
        """Anything that can be pickled."""

    def merge(self, settings: Settings_contra, sample: Sample, context: Context, parts: list[Any]) -> Result: ...


class Kind(ABC, Generic[Settings]):
    """The stages of one kind.

    Each method imports its own stage, so that a job loads only what it runs: Matplotlib alone takes longer
    to import than most analyses take.
    """

    settings: type[Settings]
    schemas: Sequence[type[Schema]]

    @property
    def tables(self) -> list[str]:
        """The names of its CSV files."""
        return [each.NAME for each in self.schemas if issubclass(each, Published)]

    @abstractmethod
    def analyser(self) -> Analyser[Settings]: ...

    def divider(self) -> Divider[Settings] | None:
        """None for a kind that always runs as one job."""
        return None

    @abstractmethod
    def charts(self, report: Report[Settings]) -> dict[str, Chart]: ...

    @abstractmethod
    def page(self, report: Report[Settings]) -> Page: ...
