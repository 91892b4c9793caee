"""One model of an analysis: a family, and what each of its parameters depends on."""

from typing import Literal, Self

from pydantic import ConfigDict, Field, FiniteFloat, StrictFloat, model_validator

from verosim.errors import Problems
from verosim.language.expressions import Expression
from verosim.language.formulas import formula_of
from verosim.language.latent_terms import LatentTerm
from verosim.study.base import Settings
from verosim.study.choice import Labels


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
    random: Labels = []
    """Let it vary at random between the labels of this column, or of each in a list. `a:b` combines two columns."""

    @property
    def groupings(self) -> list[tuple[str, ...]]:
        return [tuple(map(str.strip, each.split(":"))) for each in self.random]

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
    unit: str | None = None
    """For occupancy and nmixture: the column that names the site of each visit."""
    integration: Literal["auto", "laplace"] = "auto"
    """How random effects are integrated out. `laplace` is quicker and rougher, and reproduces glmmTMB."""

    @property
    def parameters(self) -> dict[str, float | str]:
        return self.__pydantic_extra__

    def references(self, key: str) -> set[str]:
        """The model's other parameters that this one's expression uses, as `sd: s * mean^k` uses the mean."""
        if not isinstance(text := self.parameters.get(key), str) or is_formula(text):
            return set()
        return Expression(text).bare_names & self.parameters.keys() - {key, *self.coefficients}

    def covariates(self) -> dict[str, str]:
        """The columns that the model reads, each with the key that first asks for it."""
        needed: dict[str, str] = {}
        problems = Problems()
        for key, text in self.parameters.items():
            if not isinstance(text, str):
                continue
            with problems.under(key):
                if is_formula(text):
                    formula = formula_of(text)
                    names = [
                        name for part in (formula, *(each.effects for each in formula.random)) for name in part.names
                    ]
                    names += [name for each in formula.latent for name in each.columns] + formula.strata
                else:
                    names = [
                        name
                        for name in Expression(text).names
                        if name not in {*self.coefficients, *self.references(key)}
                    ]
                needed = dict.fromkeys(names, key) | needed
        problems.raise_any()
        for name, coefficient in self.coefficients.items():
            if isinstance(coefficient, Coefficient) and coefficient.by:
                needed.setdefault(coefficient.by, f"coefficients.{name}.by")
        return needed

    def cluster_columns(self) -> dict[str, str]:
        """The columns whose labels tie its rows together, each with the key that first asks for it."""
        needed: dict[str, str] = {self.unit: "unit"} if self.unit else {}
        for key, text in self.parameters.items():
            if is_formula(text):
                formula = formula_of(str(text))
                groupings = [*(each.columns for each in formula.random), *(each.within for each in formula.latent)]
                needed = {name: key for columns in groupings for name in columns} | needed
        for name, coefficient in self.coefficients.items():
            if isinstance(coefficient, Coefficient):
                needed = {each: f"coefficients.{name}.random" for own in coefficient.groupings for each in own} | needed
        return needed

    def latent_terms(self) -> list[LatentTerm]:
        """Its smooths, series and fields."""
        return [term for text in self.parameters.values() if is_formula(text) for term in formula_of(str(text)).latent]

    def strata(self) -> list[str]:
        """The columns in whose combinations the baseline hazard differs."""
        return [name for text in self.parameters.values() if is_formula(text) for name in formula_of(str(text)).strata]

    def label_covariates(self) -> set[str]:
        names = {each.by for each in self.coefficients.values() if isinstance(each, Coefficient) and each.by}
        for text in self.parameters.values():
            if isinstance(text, str):
                names |= (formula_of(text) if is_formula(text) else Expression(text)).matched_names()
        return names | set(self.strata())
