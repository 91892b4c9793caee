"""All that an analysis asks of one model besides its coefficients, as columns of values at any draws."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd

from verosim.arrays import Floats
from verosim.errors import InputError
from verosim.inference.derived import derived
from verosim.inference.margins import measures
from verosim.inference.predictions import Questions, points_of
from verosim.inference.reference_grid import ReferenceGrid
from verosim.inference.solving import solved
from verosim.inference.targets import Estimands
from verosim.kinds.sampled_posterior import schema
from verosim.language.labels import label_of
from verosim.models.quantities import Mean
from verosim.models.regression import Regression
from verosim.numerics.objective import Target
from verosim.study.posterior import PosteriorSettings
from verosim.tables.schema import Schema

MOST_LEVELS = 100
MOST_PAIRED_LEVELS = 12
"""A factor with more has only the pairs that hold its first level."""
MOST_COMPARISONS = 100
"""Of one covariate, over all the values of those it interacts with."""
_MOST_AVERAGED_ROWS = 100_000
"""Over all the cells of one covariate, unless that is no more than `_MOST_PASSES` over the data: some seconds."""
_MOST_PASSES = 8
_CHUNK_VALUES = 30_000
_SUMMARY_WORK = 40
"""A quantity's summary costs about as much as so many rows of a likelihood."""
_SOLVE_WORK = 300
"""`solved` looks for its crossing among about so many points."""
_ONLY = np.zeros(1, np.intp)

Cell = dict[str, Any]


@dataclass(frozen=True)
class Answer:
    """One row of a table. Its value is a source's, or compares two sources."""

    table: type[Schema]
    labels: dict[str, str]
    source: int
    against: int | None = None

    def values(self, sources: Sequence[Floats]) -> Floats:
        if self.against is None:
            return sources[self.source]
        compare = np.divide if self.labels["measure"] == "ratio" else np.subtract
        return np.asarray(compare(sources[self.source], sources[self.against]))


class Asked:
    """The `Quantities` of a posterior: a column for each source, then one for each answer that compares two."""

    def __init__(self, model: Regression, settings: PosteriorSettings, questions: Questions) -> None:
        self.model, self.grid, self.work = model, ReferenceGrid.of(model), 0
        self._sources: list[Callable[[Floats], Floats]] = []
        self._margins: dict[frozenset[tuple[str, Any]], int] = {}
        self.left_out: list[str] = []
        """The covariates whose margins or effects would be too many, or too much work."""
        self.answers = [*self._of_covariates(), *self._derived(settings), *self._predictions(questions)]
        self._compared = [each for each in self.answers if each.against is not None]
        self.work += _SUMMARY_WORK * (len(self._sources) + len(self._compared))

    def __call__(self, theta: Floats) -> Floats:
        sources = [each(theta) for each in self._sources]
        return np.reshape([*sources, *(each.values(sources) for each in self._compared)], (-1, len(theta))).T

    def columns(self) -> Iterator[tuple[Answer, int]]:
        compared = iter(range(len(self._sources), len(self._sources) + len(self._compared)))
        return ((each, each.source if each.against is None else next(compared)) for each in self.answers)

    def is_angle(self, answer: Answer) -> bool:
        """Whether a whole turn more or less means the same. Along a number, a direction may really go round."""
        is_of_levels = answer.table in (schema.Margins, schema.Pairs)
        is_of_levels |= answer.labels.get("covariate") in self.grid.factors
        is_mean = answer.table is schema.Predictions and answer.labels["quantity"] == "mean"
        return self.model.family.support.circular and (is_of_levels or is_mean)

    def _source(self, target: Target, number: int, natural: Callable[[Floats], Floats], rows: int = 1) -> int:
        """`rows` is how many the target computes at one point."""

        def values(theta: Floats) -> Floats:
            pieces = np.array_split(theta, min(-(-len(theta) * rows // _CHUNK_VALUES), len(theta)))
            return natural(np.concatenate([target(each, np.full(len(each), number), order=0).value for each in pieces]))

        self._sources.append(values)
        self.work += rows
        return len(self._sources) - 1

    def _margin(self, cell: Cell) -> int:
        """Each has a target of its own, so that no design is copied for each draw."""
        if (key := frozenset(cell.items())) not in self._margins:
            columns = {
                name: pd.Categorical([value]) if isinstance(value, str) else [value] for name, value in cell.items()
            }
            points = self.grid.averaged(pd.DataFrame(columns), self.model.structure.columns)
            target, natural = self.model.target(Mean(), points, _ONLY), partial(Mean().natural, self.model.family)
            self._margins[key] = self._source(target, 0, natural, len(points.frame))
        return self._margins[key]

    def _of_covariates(self) -> Iterator[Answer]:
        model = self.model
        if not Mean().applies_to(model.family):
            return
        ways = measures(Mean().link(model.family))
        for name in model.structure.columns:
            partners = _partners(model, name)
            values, within = self._values(name, _is_curved(model, name)), [self._values(each) for each in partners]
            if len(values) > MOST_LEVELS or not self._is_affordable([name], len(values)):
                self.left_out.append(name)
                continue
            if name in self.grid.factors:
                yield from self._of_factor(name, values, ways)
            count = len(values) * int(np.prod([len(each) for each in within], dtype=float))
            if count > MOST_COMPARISONS or not self._is_affordable([name, *partners], count):
                self.left_out.append(name)
                continue
            for others, value, measure in product(product(*within), values[1:], ways):
                cell = dict(zip(partners, others, strict=True))
                labels = {
                    "covariate": name,
                    "level": label_of(value),
                    "against": label_of(values[0]),
                    "measure": measure,
                }
                labels["within"] = ", ".join(f"{key} = {label_of(each)}" for key, each in cell.items())
                yield Answer(
                    schema.Effects, labels, self._margin(cell | {name: value}), self._margin(cell | {name: values[0]})
                )

    def _of_factor(self, name: str, levels: list[Any], ways: list[str]) -> Iterator[Answer]:
        sources = {label_of(level): self._margin({name: level}) for level in levels}
        for level, source in sources.items():
            yield Answer(schema.Margins, {"factor": name, "level": level}, source)
        pairs = list(combinations(sources, 2))[: None if len(levels) <= MOST_PAIRED_LEVELS else len(levels) - 1]
        for (against, level), measure in product(pairs, ways):
            labels = {"factor": name, "level": level, "against": against, "measure": measure}
            yield Answer(schema.Pairs, labels, sources[level], sources[against])

    def _values(self, name: str, is_curved: bool = False) -> list[Any]:
        """A factor's levels; a number's two quartiles, or its ends if those are equal; a curve's quartiles and ends."""
        if name in self.grid.factors:
            return list(self.grid.cells([name])[name])
        least, first, middle, third, most = self.grid.spreads[name][:, 0].tolist()
        if is_curved:
            return sorted({least, first, middle, third, most})
        return [first, third] if first < third else sorted({least, most})

    def _is_affordable(self, fixed: list[str], cells: int) -> bool:
        rows = cells * self.grid.breadth(fixed, self.model.structure.columns)
        return rows <= max(_MOST_AVERAGED_ROWS, _MOST_PASSES * len(self.model.sample))

    def _derived(self, settings: PosteriorSettings) -> Iterator[Answer]:
        wanted: list[tuple[Estimands | None, int]]
        wanted = [(derived(self.model, name, text, _ONLY), 1) for name, text in settings.derived.items()]
        if solve := settings.solve:
            wanted += [
                (solved(self.model, self.grid, solve.covariate, each, _ONLY), _SOLVE_WORK) for each in solve.mean
            ]
        for found, rows in wanted:
            for number in range(len(found) if found else 0):
                assert found
                labels = {key: str(np.broadcast_to(each, len(found))[number]) for key, each in found.labels.items()}
                yield Answer(schema.Derived, labels, self._source(found.target, number, found.link.inverse, rows))

    def _predictions(self, questions: Questions) -> Iterator[Answer]:
        """Without covariates the mean is given unasked."""
        model = self.model
        if not questions and model.structure.columns:
            return
        for point, point_name in zip(questions.points or [{}], questions.point_names, strict=True):
            # The whole sample has been validated, so only a group that lacks the point's level is passed over.
            with suppress(InputError):
                points = points_of(model.sample, replace(questions, points=[point]), model.structure.columns)
                for name, quantity in questions.quantities.items():
                    if quantity.applies_to(model.family):
                        trials = points.trials[0] if questions and name == "mean" and points.trials is not None else 1
                        natural = partial(_scaled, partial(quantity.natural, model.family), trials)
                        source = self._source(model.target(quantity, points, _ONLY), 0, natural, _SUMMARY_WORK)
                        yield Answer(schema.Predictions, {"point": point_name, "quantity": name}, source)


def _scaled(natural: Callable[[Floats], Floats], factor: float, linked: Floats) -> Floats:
    return factor * natural(linked)


def _crossings(model: Regression) -> Iterator[list[set[str]]]:
    """For each formula, the covariates that each of its terms reads."""
    for rule in model.structure.rules:
        if rule.formula:
            reads = {each.name: each.argument.names for each in rule.formula.variables}
            terms = model.structure.predictors[rule.predictor].parts
            yield [{column for part in parts for column in reads.get(part.name, ())} for parts in terms]


def _partners(model: Regression, name: str) -> list[str]:
    """The covariates that share a term with this one. In an expression, any may."""
    found = {column for terms in _crossings(model) for term in terms if name in term for column in term}
    return [
        each for each in model.structure.columns if each != name and (model.structure.is_nonlinear or each in found)
    ]


def _is_curved(model: Regression, name: str) -> bool:
    """Whether the mean may rise and fall with a number: in an expression, or with several terms of its own."""
    return model.structure.is_nonlinear or any(terms.count({name}) > 1 for terms in _crossings(model))
