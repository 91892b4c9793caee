"""A formula's design matrix. formulaic decides the terms and their coding once; the columns are filled in place."""

import re
from collections.abc import Callable
from functools import lru_cache, partial
from itertools import product
from math import prod
from typing import Any, NamedTuple

import formulaic  # type: ignore[import-untyped]
import numpy as np
import pandas as pd
from formulaic import transforms

from verosim.arrays import Floats
from verosim.errors import InputError, suggestion
from verosim.language.evaluation import evaluate_term
from verosim.language.formulas import Formula, Variable
from verosim.language.labels import label_of, quoted

MAX_COEFFICIENTS = 1_000
MAX_INTERACTION = 6
MAX_DESIGN_CELLS = 1_000_000_000

_TRANSFORMS = {
    "center": transforms.center,
    "scale": transforms.scale,
    "poly": transforms.poly,
    "bs": partial(transforms.basis_spline, extrapolation="extend"),
}

Columns = Callable[[int], Floats]
"""A variable's columns, made one at a time."""


class Part(NamedTuple):
    """One of the variables whose product is a term. `level` is empty for a plain number."""

    name: str
    level: str


class Design:
    """`matrix` has a row for each row of the frame and a column for each of `terms`, which is made of its `parts`."""

    def __init__(self, formula: Formula, frame: pd.DataFrame) -> None:
        self._codings = [_Coding(variable) for variable in formula.variables]
        columns = [coding.learn(frame) for coding in self._codings]
        blocks = [
            [(place, reduced, range(reduced, len(self._codings[place].labels))) for place, reduced in block]
            for block in _structure(formula.skeleton, tuple(coding.is_factor for coding in self._codings))
        ]
        _check_size(formula, sum(prod(len(kept) for *_, kept in block) for block in blocks), len(frame))

        self._products: list[list[tuple[int, int]]] = []
        self.terms: list[str] = []
        for block in blocks:
            # The first variable changes fastest, as in formulaic and R.
            for backwards in product(*(kept for *_, kept in reversed(block))):
                parts = [(*entry[:2], index) for entry, index in zip(block, reversed(backwards), strict=True)]
                self._products.append([(place, index) for place, _, index in parts])
                names = [self._codings[place].name(index, reduced) for place, reduced, index in parts]
                self.terms.append(":".join(names) or "Intercept")
        self.parts = [[self._codings[place].part(index) for place, index in each] for each in self._products]
        self.matrix = self._fill(columns, len(frame))

    def drop_intercept(self) -> None:
        """Factors keep their contrasts, for a model in which something else plays the intercept's role."""
        if self._products and not self._products[0]:
            del self._products[0], self.terms[0], self.parts[0]
            self.matrix = self.matrix[:, 1:]

    def at(self, frame: pd.DataFrame) -> Floats:
        """The matrix for other rows, with the levels, centres and knots of the original ones."""
        return self._fill([coding.apply(frame) for coding in self._codings], len(frame))

    def _fill(self, columns: list[Columns], rows: int) -> Floats:
        matrix = np.ones((rows, len(self.terms)), order="F")
        with np.errstate(all="ignore"):
            for column, parts in zip(matrix.T, self._products, strict=True):
                for place, index in parts:
                    column *= columns[place](index)
        return matrix


def _check_size(formula: Formula, width: int, rows: int) -> None:
    if width == 0:
        raise InputError(f'"{formula.text}" has no terms. Write ~ 1 for a constant.')
    if width > MAX_COEFFICIENTS:
        raise InputError(
            f'"{formula.text}" makes {width:,} coefficients, and the limit is {MAX_COEFFICIENTS:,}. '
            "Use fewer levels or interactions, or fit each group apart with by."
        )
    if width * rows > MAX_DESIGN_CELLS:
        raise InputError(
            f'"{formula.text}" makes {width:,} coefficients for {rows:,} rows, and the limit on their product is '
            f"{MAX_DESIGN_CELLS:,}. Use fewer terms, or fit each group apart with by."
        )


@lru_cache(maxsize=256)
def _structure(skeleton: str, are_factors: tuple[bool, ...]) -> list[list[tuple[int, bool]]]:
    """For each block of columns, its variables and whether each loses its baseline."""
    terms: Any = formulaic.Formula(skeleton)
    if len(terms) > MAX_COEFFICIENTS or any(len(term.factors) > MAX_INTERACTION for term in terms):
        raise InputError(
            f"a formula may have {MAX_COEFFICIENTS:,} terms, each crossing at most {MAX_INTERACTION} columns. "
            "Use fewer interactions."
        )
    toy = {f"x{place}": pd.Categorical([0, 1]) if factor else [0.0, 1.0] for place, factor in enumerate(are_factors)}
    spec = terms.get_model_matrix(pd.DataFrame(toy, index=[0, 1]), output="numpy", context={}).model_spec
    # With two levels a factor, each block has one column that names only the second level: x0[T.1]:x1[1]:x2.
    return [
        [(int(place), bool(reduced)) for place, reduced in re.findall(r"x(\d+)(\[T\.)?", name)]
        for name in spec.column_names
        if "[0]" not in name
    ]


class _Coding:
    """Turns one variable into columns, and remembers how."""

    def __init__(self, variable: Variable) -> None:
        self._variable = variable
        self._state: dict[str, Any] = {}
        self.is_factor = variable.transform == "C"
        self.labels = [""]

    def name(self, index: int, reduced: bool) -> str:
        label = self.labels[index]
        return f"{self._variable.name}[{'T.' * reduced}{label}]" if label else self._variable.name

    def part(self, index: int) -> Part:
        return Part(self._variable.name, self.labels[index])

    def learn(self, frame: pd.DataFrame) -> Columns:
        variable = self._variable
        variable.argument.check_labels(frame)
        if variable.transform in _TRANSFORMS:
            values = variable.argument.evaluate(frame)
            self._check_spread(values)
            columns = self._transformed(values)
            if variable.transform in ("poly", "bs"):
                self.labels = [str(index + 1) for index in range(len(columns))]
            return columns.__getitem__
        values = evaluate_term(variable.argument.tree, frame)
        self.is_factor |= isinstance(values, pd.Categorical)
        if not self.is_factor:
            return lambda _: values
        values = pd.Categorical(values)
        present = np.bincount(values.codes.astype(np.intp) + 1, minlength=len(values.categories) + 1)[1:] > 0
        self.labels = [label_of(level) for level in values.categories[present]]
        return self._indicators(values)

    def apply(self, frame: pd.DataFrame) -> Columns:
        if self.is_factor:
            values = pd.Categorical(evaluate_term(self._variable.argument.tree, frame)).remove_unused_categories()
            if unknown := [label for label in map(label_of, values.categories) if label not in self.labels]:
                advice = suggestion(unknown[0], self.labels) or f" Its levels are {quoted(self.labels)}."
                raise InputError(f'{self._variable.name} is never "{unknown[0]}" in the rows fitted.{advice}')
            return self._indicators(values)
        numbers = self._variable.argument.evaluate(frame)
        return (self._transformed(numbers) if self._variable.transform else [numbers]).__getitem__

    def _indicators(self, values: pd.Categorical) -> Columns:
        levels = np.array([*map(label_of, values.categories), ""], dtype=object)

        def indicator(index: int) -> Floats:
            by_code = (levels == self.labels[index]).astype(float)
            by_code[-1] = np.nan
            column: Floats = by_code[values.codes]
            return column

        return indicator

    def _transformed(self, values: Floats) -> list[Floats]:
        variable = self._variable
        with np.errstate(all="ignore"):
            made: Any = _TRANSFORMS[str(variable.transform)](values, **variable.options, _state=self._state)
        if isinstance(made, dict):
            return list(made.values())
        return list(np.asarray(made).reshape(len(values), -1).T)

    def _check_spread(self, values: Floats) -> None:
        """A transform reads all rows at once, so one bad value would spoil every row and hide its own."""
        variable = self._variable
        if not np.isfinite(values).all():
            raise InputError(f"{variable.name} is given a value that is not finite, such as the logarithm of 0.")
        needed = {"center": 1, "poly": variable.options.get("degree", 1) + 1}.get(str(variable.transform), 2)
        if len(pd.unique(values[:1000])) < needed and len(pd.unique(values)) < needed:
            raise InputError(f"{variable.name} needs at least {needed} different values. Use a simpler term.")
        if any(not values.min() < knot < values.max() for knot in variable.options.get("knots", ())):
            raise InputError(f"the knots of {variable.name} must lie between {values.min():g} and {values.max():g}.")
