"""The keys of the steps that lead from a raw table to the analysed one."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from verosim.language.aggregates import Summary
from verosim.language.expressions import Expression
from verosim.study.base import Settings
from verosim.study.choice import Condition, Label, Labels, as_list

MAX_STEPS = 100


def _expression(text: str) -> str:
    return Expression(text).text


def _as_pairs(value: Any) -> Any:
    is_plain = not isinstance(value, dict) and all(isinstance(name, str | int) for name in as_list(value))
    return {name: name for name in as_list(value)} if is_plain else value


Columns = Annotated[Labels, Field(min_length=1)]
Computed = Annotated[Label, AfterValidator(_expression)]
Keys = Annotated[
    dict[Label, Label],
    Field(min_length=1),
    BeforeValidator(_as_pairs, json_schema_input_type=dict[str, str] | list[str] | str),
]


class Longer(Settings):
    """Stacks columns that stand side by side, so that each of their cells gets a row."""

    columns: Columns | None = None
    """The columns to stack. In a name, `*` stands for any text: `"week *"`."""
    names: Label = "name"
    """The new column that says which of them a row came from."""
    values: Label | Annotated[dict[Label, Columns], Field(min_length=1)] = "value"
    """The new column of their cells. Or, in place of `columns`, several sets: `{seen: "det*", date: "date*"}`."""

    @model_validator(mode="after")
    def _columns_once(self) -> Self:
        if isinstance(self.values, dict) == (self.columns is not None):
            raise ValueError('give either columns, or several sets under values, as in {seen: "det*", date: "date*"}.')
        return self


class Wider(Settings):
    """Puts rows side by side, with a column for each label."""

    names: Label
    """The column whose labels name the new columns."""
    values: Columns
    """The column that fills them. With several, a new column is named like `height week 1`."""
    by: Columns | None = None
    """The columns that tell the new rows apart, and the only others that are kept. By default all the others."""


class Join(Settings):
    """Adds to each row the columns of its match in another data set."""

    other: str = Field(alias="with")
    """The other data set, which has one row for each key."""
    by: Keys
    """The columns that must agree, or `{name here: name there}`."""
    columns: Columns | None = None
    """The columns to add. By default all."""
    unmatched: Literal["keep", "drop"] | None = None
    """What to do with rows that have no match. By default they stop the run."""


class Summarise(Settings):
    """One row for each group. Any further key is a new column, such as `height: mean(height)` or `pots: count()`."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, str]

    by: Labels = []
    """The columns whose labels make the groups."""

    @property
    def summaries(self) -> dict[str, str]:
        return self.__pydantic_extra__

    @model_validator(mode="after")
    def _summaries_read(self) -> Self:
        if not [Summary(text) for text in self.summaries.values()]:
            raise ValueError("give a summary, such as height: mean(height) or rows: count().")
        return self


class NumberRows(Settings):
    """Numbers the rows 1, 2, 3... in the table's order, as when each is a day and no column says which."""

    into: Label
    """The new column."""
    within: Labels = []
    """The columns whose labels each start again from 1."""


class Step(Settings):
    """Exactly one of these. Each works on what the step before it left."""

    longer: Longer | None = None
    """Stack columns."""
    wider: Wider | None = None
    """Put rows side by side."""
    compute: Annotated[dict[Label, Computed], Field(min_length=1)] | None = None
    """New or changed columns, each with its expression. One may use those before it."""
    number_rows: NumberRows | None = None
    """Add a column that counts the rows."""
    join: Join | None = None
    """Add the columns of another data set."""
    filter: Condition | None = None
    """Keep the rows that meet this condition."""
    summarise: Summarise | None = None
    """Reduce each group to one row."""

    @model_validator(mode="after")
    def _one_action(self) -> Self:
        if sum(value is not None for _, value in self) != 1:
            raise ValueError(f"a step is one of {', '.join(type(self).model_fields)}. Start each with its own dash.")
        return self

    @property
    def action(self) -> str:
        return next(key for key, value in self if value is not None)
