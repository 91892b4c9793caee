"""One model of an analysis: a family, and what each of its parameters depends on."""

from typing import Literal, Self

from pydantic import ConfigDict, Field, FiniteFloat, StrictFloat, model_validator

from verosim.errors import InputError, Problem
from verosim.study.base import Settings


def is_formula(definition: float | str | None) -> bool:
    return isinstance(definition, str) and definition.lstrip().startswith("~")


class Coefficient(Settings):
    """A coefficient of an expression."""

    start: FiniteFloat
    """A rough value to search from."""
    min: FiniteFloat | None = None
    """The least it may be."""
    max: FiniteFloat | None = None
    """The most it may be."""
    by: str | None = None
    """A column: estimate one value for each of its levels."""

    @model_validator(mode="after")
    def _start_within_limits(self) -> Self:
        if (self.min is not None and self.start < self.min) or (self.max is not None and self.start > self.max):
            raise ValueError("start must lie from min to max.")
        if self.min is not None and self.min == self.max:
            raise ValueError("min must be below max. To fix a coefficient, write its value in the expression.")
        return self


class ModelSettings(Settings):
    """A family. Any further key is one of its parameters: a number (fixed), `~ formula` or an expression."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, StrictFloat | str] = Field(init=False)

    family: str
    """A built-in family's name, or `file.py:Name` for your own."""
    links: dict[str, Literal["identity", "log", "logit", "probit", "cloglog"]] = {}
    """Another link for a parameter's formula."""
    coefficients: dict[str, FiniteFloat | Coefficient] = {}
    """The unknowns of the expressions, each with a rough start."""

    @property
    def parameters(self) -> dict[str, float | str]:
        return self.__pydantic_extra__

    def covariates(self) -> dict[str, str]:
        """The columns that the model reads, each with the key that first asks for it."""
        from verosim.language.expressions import Expression
        from verosim.language.formulas import Formula

        needed: dict[str, str] = {}
        problems: list[Problem] = []
        for key, text in self.parameters.items():
            if not isinstance(text, str):
                continue
            try:
                if is_formula(text):
                    names = list(Formula(text).names)
                else:
                    names = [name for name in Expression(text).names if name not in self.coefficients]
                needed = dict.fromkeys(names, key) | needed
            except InputError as error:
                problems += error.under(key).problems
        if problems:
            raise InputError(*problems)
        for name, coefficient in self.coefficients.items():
            if isinstance(coefficient, Coefficient) and coefficient.by:
                needed.setdefault(coefficient.by, f"coefficients.{name}.by")
        return needed

    def label_covariates(self) -> set[str]:
        from verosim.language.expressions import Expression
        from verosim.language.formulas import Formula

        names = {each.by for each in self.coefficients.values() if isinstance(each, Coefficient) and each.by}
        for text in self.parameters.values():
            if isinstance(text, str):
                names |= (Formula(text) if is_formula(text) else Expression(text)).matched_names()
        return names
