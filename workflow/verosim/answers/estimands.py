"""Questions about a model, in a form that any engine can answer."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from verosim.answers.multiplicity import Multiplicity, Single
from verosim.arrays import Floats, Integers
from verosim.numerics.composition import among
from verosim.numerics.objective import Target, selected

Value = Literal["coefficient", "mean", "category", "curve", "margin", "prediction", "derived", "event", "overall"]
Comparison = Literal["pair", "effect", "claim"]
Priority = Literal["asked", "table", "aside"]
"""What a user asked for, or a finding rests on; what a table lists unasked; or what no sentence quotes."""


class Setting(NamedTuple):
    """A covariate at a value: a factor's label, or a number."""

    name: str
    value: str | float


class Change(NamedTuple):
    covariate: str
    level: str | float
    baseline: str | float


@dataclass(frozen=True)
class Label:
    """What is estimated. Each field is one value for all the estimands, or an array with a value for each."""

    topic: Value | Comparison
    quantity: Any = ""
    """`mean`, `median`, `q0.05`, an event, or a derived quantity's name."""
    measure: str = ""
    """The scale of a comparison: `difference`, `ratio`, `odds_ratio`, `hazard_ratio` or `link`. Empty for a value."""
    subject: str = ""
    """What a comparison is of: see `Effect.subject`."""
    parameter: Any = ""
    term: Any = ""
    covariate: str = ""
    level: Any = ""
    baseline: Any = ""
    """The covariate's two values that are compared. A margin or a point of a curve has only the first."""
    step: float = np.nan
    """For a straight line, the increase that the estimate is for."""
    across: Any = ()
    """Of an interaction: a `Change` in each further covariate, between which the first one's effect is compared."""
    at: Any = ()
    """A `Setting` for each covariate that is held. Any other is averaged over the rows, or has no bearing."""
    cell: Any = ""
    """How tables name those values; or of a fit's coefficient, its baseline."""

    def is_of(self, topic: str, covariate: str, measure: str = "", parameter: str = "", subject: str = "") -> bool:
        if (self.topic, self.covariate, self.measure, self.subject) != (topic, covariate, measure, subject):
            return False
        return bool(np.all(self.parameter == parameter))

    def take(self, rows: Integers) -> "Label":
        arrays = {each.name: getattr(self, each.name) for each in fields(self)}
        taken: dict[str, Any] = {name: each[rows] for name, each in arrays.items() if isinstance(each, np.ndarray)}
        return replace(self, **taken)


@dataclass(frozen=True, eq=False)
class Functions:
    """Smooth functions of a model's coordinates. Function i is about the member `members[i]`; these are in order."""

    members: Integers
    build: Callable[[Integers], Target]
    """The target of some of them, given in rising order. Each may hold a copy of the design, so none is kept."""
    rows: int = 1
    """How many rows each averages."""

    @staticmethod
    def of(members: Integers, target: Target, rows: int = 1) -> "Functions":
        return Functions(members, partial(selected, target), rows)

    def __len__(self) -> int:
        return len(self.members)

    @cached_property
    def keys(self) -> list[Hashable]:
        """Those that are equal stand for the same function."""
        return [object() for _ in range(len(self))]


@dataclass(frozen=True, eq=False)
class Estimands:
    """Each is one of the functions, or combines several. It ranges over the whole real axis, and 0 is no effect."""

    label: Label
    functions: Functions
    places: Integers
    """By estimand, the functions that it is made of."""
    natural: Callable[[Floats], Floats] = np.asarray
    """From that axis to the numbers that tables give. Estimands run along the last axis."""
    combine: Callable[..., Any] | None = None
    """Of those functions, as jets. None where there is one."""
    multiplicity: Multiplicity = field(default_factory=Single)
    priority: Priority = "table"
    is_tested: bool = False
    is_known: bool = False
    """Whether it is of the data alone, with no error to trace."""
    is_angle: bool = False
    """Whether a whole turn more or less means the same."""
    band_points: int = 0
    """If not 0, each run of so many lies along a curve, whose intervals are to hold together."""
    corners: tuple[pd.DataFrame, ...] = ()
    """Of comparisons: the cells that are compared, row by row, with the `level` first and the `baseline` second."""
    repeats: Integers | None = None
    """Where several rows of a table share an estimand: that of each row. The label is then of the rows."""

    @staticmethod
    def of(label: Label, functions: Functions, natural: Callable[[Floats], Floats], **more: Any) -> "Estimands":
        """One for each of the functions."""
        return Estimands(label, functions, np.arange(len(functions))[:, None], natural, **more)

    def __len__(self) -> int:
        return len(self.places)

    @property
    def members(self) -> Integers:
        return self.functions.members[self.places[:, 0]]

    def take(self, rows: Integers) -> "Estimands":
        """Of comparisons, whose `natural` is the same for all."""
        corners = tuple(each.iloc[rows] for each in self.corners)
        return replace(self, label=self.label.take(rows), places=self.places[rows], corners=corners)

    def target(self, rows: Integers) -> Target:
        """Of these estimands alone."""
        needed, places = np.unique(self.places[rows], return_inverse=True)
        return self.made_of(self.functions.build(needed), places.reshape(len(rows), -1))

    def made_of(self, parts: Target, places: Integers) -> Target:
        return among(self.combine, parts, places) if self.combine else selected(parts, places[:, 0])


def objects(values: Any) -> Any:
    """A flat array of Python objects. NumPy would make tuples of one length into a further axis."""
    return np.fromiter(values, object)
