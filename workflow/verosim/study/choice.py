"""The keys that choose data, shared by every kind that takes data."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, FiniteFloat, model_validator

from verosim.errors import InputError
from verosim.language.expressions import Expression
from verosim.language.labels import label_of
from verosim.study.base import Analysis, Settings

MAX_COUNT = 2**53


def _spelled(value: Any) -> Any:
    """YAML reads a label such as 2019, true or 2024-05-01 as something other than text."""
    return value if value is None or isinstance(value, list | dict | Settings) else label_of(value)


def as_list(value: Any) -> Any:
    """One item may be given without brackets."""
    return list(value) if isinstance(value, list | tuple) else [value]


def distinct(labels: list[str]) -> list[str]:
    if repeated := [label for label in set(labels) if labels.count(label) > 1]:
        raise ValueError(f'"{min(repeated)}" is listed twice. Remove one.')
    return labels


def _condition(text: str) -> str:
    try:
        names = Expression(text).names
    except InputError as error:
        raise ValueError(str(error)) from None
    if not names:
        raise ValueError(f'"{text}" uses no column. Put quotes around labels only, as in site == "north".')
    return text


Label = Annotated[str, Field(min_length=1), BeforeValidator(_spelled, json_schema_input_type=str | float | bool)]
Labels = Annotated[
    list[Label], BeforeValidator(as_list, json_schema_input_type=list[Label] | Label), AfterValidator(distinct)
]
Condition = Annotated[str, AfterValidator(_condition)]


class Observed(Settings):
    """One proportion."""

    successes: Annotated[int, Field(ge=0)]
    """How many trials succeeded."""
    trials: Annotated[int, Field(ge=1, le=MAX_COUNT)]
    """How many there were."""

    @model_validator(mode="after")
    def _successes_within_trials(self) -> Self:
        if self.successes > self.trials:
            raise ValueError(f"{self.successes} successes cannot come from {self.trials} trials. Check both numbers.")
        return self


class Interval(Settings):
    """A response known only to lie between two columns, both included. Equal limits are an exact value."""

    lower: Label
    """The column of lower limits. An empty cell leaves that side open."""
    upper: Label
    """The column of upper limits. An empty cell leaves that side open."""


class Truncation(Settings):
    """The values that could have been recorded at all. The limits themselves are excluded."""

    above: FiniteFloat | str | None = None
    """Only values above this number or column."""
    below: FiniteFloat | str | None = None
    """Only values below this number or column."""

    @model_validator(mode="after")
    def _leaves_values(self) -> Self:
        if self.above is None and self.below is None:
            raise ValueError("give above, below or both.")
        if isinstance(self.above, float) and isinstance(self.below, float) and self.above >= self.below:
            raise ValueError(f"no value is both above {self.above:g} and below {self.below:g}. Swap the limits.")
        return self


class DataAnalysis(Analysis):
    """An analysis of a response, from a data set or from one observed proportion."""

    data: str | None = None
    """The name of a data set."""
    observed: Observed | None = None
    """One proportion, in place of `data` and `response`."""
    response: Label | Interval | None = None
    """The column to model, or `{lower: A, upper: B}` for intervals. Cells such as `<0.5` are censored values."""
    trials: Label | None = None
    """The column that says out of how many each response was counted."""
    success: Label | None = None
    """The label of a two-label response that counts as 1."""
    where: Condition | None = None
    """Keep the rows that meet this condition, such as `km_day > 0`."""
    by: Labels = []
    """Repeat the analysis for each combination of these columns."""
    weights: Label | None = None
    """The column that says how many times each row occurred."""
    exposure: Label | None = None
    """The column, such as area or time, that multiplies the mean of a count."""
    censored: Condition | None = None
    """The rows, such as `status == 0`, whose true value is above the recorded one."""
    truncated: Truncation | None = None
    """Only values above or below a limit could have been recorded."""
    rounded_to: Annotated[FiniteFloat, Field(gt=0)] | None = None
    """Each exact value stands for this step around it: half below and half above."""

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        given = [key for key in _DATA_KEYS if getattr(self, key) not in (None, [])]
        faults = [
            f"{one} and {other} cannot both be set: {why}" for one, other, why in _RIVALS if {one, other} <= {*given}
        ]
        if self.observed and given:
            faults = [f"observed holds all the data, so remove {', '.join(given)}."]
        elif self.response is None and given:
            faults.append(f"{given[0]} needs response, the column to model.")
        if isinstance(self.response, Interval):
            faults += [f"{key} needs a response of one column." for key in ("censored", "success") if key in given]
        if faults:
            raise ValueError(" ".join(faults))
        return self

    def covariates(self) -> dict[str, str]:
        """The further columns that the analysis needs, each with the key that first asks for it."""
        return {}

    @property
    def seeks_clusters(self) -> bool:
        """Whether it looks for clusters in the columns that it does not use."""
        return False

    def label_covariates(self) -> set[str]:
        """Those of them that are treated as labels even if they hold numbers."""
        return set()


_DATA_KEYS = [key for key in DataAnalysis.model_fields if key not in (*Analysis.model_fields, "observed")]
_RIVALS = [
    ("trials", "exposure", "trials is for successes out of a total, exposure for counts per area or time."),
    ("trials", "rounded_to", "a count of successes is exact."),
    *(
        ("success", key, "with success, each row is a single trial that is 0 or 1.")
        for key in ("trials", "exposure", "censored", "truncated", "rounded_to")
    ),
]
