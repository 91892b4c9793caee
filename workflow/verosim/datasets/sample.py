"""The rows that an analysis uses, as recorded."""

from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from verosim.arrays import Flags, Floats, Integers
from verosim.datasets.sequences import Sequences
from verosim.datasets.surroundings import Surroundings


@dataclass(frozen=True)
class Sample:
    """One entry a row, in the file's order, with nothing missing. None stands for a setting that is not used.

    The value lies from `lower` to `upper`: they are equal where it is exact (one shared array if all are), and
    infinite on an open side. Rounding is not applied here, as it depends on the family's support.
    """

    lower: Floats
    upper: Floats
    strict: Flags | None = None
    """Rows whose one finite limit is itself excluded: `<5`, `>30`, and those that `censored` marks."""
    trials: Floats | None = None
    weights: Floats | None = None
    """Positive whole numbers; a row of weight 0 did not occur."""
    exposure: Floats | None = None
    above: Floats | None = None
    below: Floats | None = None
    rounded_to: float | None = None
    covariates: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Columns named as the settings name them: float64, or categorical with the baseline first."""
    labels: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Categorical columns that sort the rows into clusters, or might. Only those that no model uses can have gaps."""
    unit: str = ""
    """Where the rows are visits, the column of `labels` that names their sites."""
    locations: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Times and coordinates at which neighbours might be alike: float64, with gaps."""
    surroundings: Surroundings = field(default_factory=Surroundings)
    groups: Integers | None = None
    """Each row's position in `group_names`; every group has rows."""
    group_names: tuple[str, ...] = ("",)
    sequences: Sequences | None = None
    lines: Integers | None = None
    """Each row's line in the file, for messages."""
    files: np.ndarray | None = None
    """Each row's file, in a stacked or shaped table."""
    dates: frozenset[str] = frozenset()
    """The covariates that are dates, held as days from 1970. `language.dates` turns them back."""
    notices: tuple[str, ...] = ()
    """What `verosim check` says of the way in which the rows were read."""
    response: str = "response"
    exposure_name: str = ""
    """The column or expression that gives the exposure."""
    response_labels: tuple[str, ...] = ()
    """For a response of labels, those that the values 1, 2, 3... stand for."""
    response_is_ordered: bool = True
    rows_read: int = 0
    rows_unselected: int = 0
    rows_incomplete: int = 0
    missing: dict[str, int] = field(default_factory=dict)
    """Of those incomplete rows, how many lack each column, most first. A row may lack several."""

    def __len__(self) -> int:
        return len(self.lower)

    def line_of(self, row: int) -> int | str:
        """What follows the word "line" in a message, in any language: `7`, or `7 (north.csv)`."""
        line = int(row + 1 if self.lines is None else self.lines[row])
        return line if self.files is None else f"{line} ({self.files[row]})"

    def places(self, rows: Integers) -> dict[str, Any]:
        """The same as the columns `line` and `file` of a table."""
        lines = rows + 1 if self.lines is None else self.lines[rows]
        return {"line": lines, "file": "" if self.files is None else self.files[rows].astype(object)}

    def censoring_counts(self) -> dict[str, int]:
        """Of all rows, of the censored ones, and of those among them with no upper limit. Weights count."""
        weights = np.ones(len(self)) if self.weights is None else self.weights
        counted = {"n": True, "censored": self.lower != self.upper, "right_censored": self.upper == np.inf}
        return {name: int((weights * rows).sum()) for name, rows in counted.items()}

    def sites(self, unit: str) -> Integers:
        """Of each row, numbered from 0. A label means another site in each group."""
        codes = self.labels[unit].array.codes.astype(np.intp)
        groups = 0 if self.groups is None else self.groups
        return np.asarray(pd.factorize(codes + groups * (codes.max() + 1), sort=True)[0])

    def shares(self) -> Floats:
        """What each row counts for in an average. A site counts the same however often it was visited."""
        weights = np.ones(len(self)) if self.weights is None else self.weights
        if not self.unit:
            return weights
        sites = self.sites(self.unit)
        return np.asarray(weights / np.bincount(sites)[sites])

    def take(self, rows: Integers | slice) -> "Sample":
        """These rows alone, as one group."""
        values = {each.name: getattr(self, each.name) for each in fields(self) if each.name != "groups"}
        taken: dict[str, Any] = {name: value[rows] for name, value in values.items() if isinstance(value, np.ndarray)}
        if self.upper is self.lower:
            taken["upper"] = taken["lower"]
        frames = ("covariates", "labels", "locations")
        taken |= {name: values[name].iloc[rows] for name in frames if len(values[name]) == len(self)}
        if self.sequences:
            taken["sequences"] = self.sequences.take(rows)
        return replace(self, groups=None, group_names=("",), **taken)

    def group_rows(self) -> list[Integers]:
        """The rows of each group, in the order of `group_names`."""
        if self.groups is None:
            return [np.arange(len(self))]
        return np.split(np.argsort(self.groups, kind="stable"), np.cumsum(np.bincount(self.groups))[:-1])
