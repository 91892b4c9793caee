"""The ways of looking for a maximum, on one set of rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from verosim.arrays import Floats
from verosim.datasets.sample import Sample
from verosim.families.base import Family
from verosim.kinds.likelihood.ascent import climb
from verosim.kinds.teaching.optima import Optimum
from verosim.models.surface import contributions, log_likelihood
from verosim.study.likelihood import LikelihoodSettings, grid_shapes

Columns = dict[str, Any]
# An ascent that ends this near the optimiser's log-likelihood has arrived.
ARRIVED = 1e-5
# Past this, each point of a figure is costly.
MANY_ROWS = 100_000


@dataclass
class Exploration:
    """Each method gives columns for a table: arrays, or single values that stand for a whole column."""

    settings: LikelihoodSettings
    family: Family
    sample: Sample
    fit: Optimum

    @cached_property
    def estimate(self) -> dict[str, float]:
        return {name: limits[0] for name, limits in self.fit.limits.items()}

    @cached_property
    def chosen(self) -> Columns:
        return {each.name: np.array([at[each.name] for at in self.settings.at]) for each in self.family.parameters}

    def points(self) -> Columns:
        return self._evaluated(self.chosen)

    def optimum(self) -> Columns:
        return {"method": "mle", "status": self.fit.diagnosis.status, "loglik": self.fit.loglik, **self.estimate}

    def intervals(self) -> Columns:
        limits = np.transpose(list(self.fit.limits.values()))
        return {"parameter": list(self.estimate), **dict(zip(("estimate", "lower", "upper"), limits, strict=True))}

    def grids(self) -> list[Columns]:
        axes = self.settings.grid
        if not self.estimate and len(axes) < len(self.family.parameters):
            return []
        return [self._grid(shape) for shape in grid_shapes(axes)]

    def best_of(self, grid: Columns) -> Columns:
        top = np.nan_to_num(grid["loglik"], nan=-np.inf).argmax()
        best = {name: values[top] if np.ndim(values) else values for name, values in grid.items()}
        outside = any(
            not axis.start <= self.estimate.get(name, axis.start) <= axis.to
            for name, axis in self.settings.grid.items()
        )
        return best | {"method": "grid", "status": "outside" if outside else "ok", "error": self._distance(best)}

    def ascent(self) -> tuple[Columns, Columns]:
        """The path, and its end."""
        path = climb(self.sample, self.family, self._start())
        arrived = self.fit.loglik - path[-1]["loglik"] < ARRIVED
        end = {"method": "ascent", "status": "ok" if arrived else "unfinished", "error": self._distance(path[-1])}
        steps = {name: np.array([step[name] for step in path]) for name in path[0]}
        return steps | {"step": np.arange(len(path))}, path[-1] | end

    def shares(self, listed: int) -> Columns:
        """Each of the first rows' log-likelihood at each point. Any further rows share one entry, numbered NaN."""
        shares = contributions(self.sample.take(slice(listed)), self.family, self.chosen)
        numbers = np.arange(1.0, shares.shape[1] + 1)
        if listed < len(self.sample):
            rest = log_likelihood(self.sample.take(slice(listed, None)), self.family, self.chosen)
            shares, numbers = np.column_stack([shares, rest]), np.append(numbers, np.nan)
        points = {name: np.repeat(values, len(numbers)) for name, values in self.chosen.items()}
        return points | {"row": np.tile(numbers, len(shares)), "loglik": shares.ravel()}

    def curve(self, names: Sequence[str]) -> Columns:
        """For figures: the grid's range, with further points around the maximum however sharp it is."""
        points = (150, 40)[len(names) - 1] // (3 if len(self.sample) > MANY_ROWS else 1)
        axes = {}
        for name in names:
            near = self._near(name)
            axis = self.settings.grid.get(name)
            span = (axis.start, axis.to) if axis else near
            values = np.r_[np.linspace(*span, points), np.linspace(*near, points), self.estimate[name]]
            axes[name] = np.unique(np.clip(values[np.isfinite(values)], *span))
        columns = self._over(axes)
        return columns | {"drop": self.fit.loglik - columns["loglik"]}

    def _near(self, name: str) -> tuple[float, float]:
        """About twice the interval, within the parameter's range."""
        parameter = next(each for each in self.family.parameters if each.name == name)
        ends = np.array(self.fit.limits[name])
        finite = ends[np.isfinite(ends)]
        finite = finite if len(finite) else parameter.from_link(np.zeros(1))
        width = np.ptp(finite) or max(abs(finite[0]), 1)
        return max(finite.min() - width / 2, parameter.lower), min(finite.max() + width / 2, parameter.upper)

    def _start(self) -> dict[str, float]:
        """The first of `at`, or else the grid's centre, or else 0 on the link scale: whichever is off the limits."""
        start = {}
        for each in self.family.parameters:
            axis = self.settings.grid.get(each.name)
            offered = [*self.chosen[each.name][:1], *([(axis.start + axis.to) / 2] if axis else [])]
            inside = [value for value in offered if each.lower < value < each.upper]
            start[each.name] = inside[0] if inside else float(each.from_link(np.asarray(0.0)))
        return start

    def _grid(self, shape: tuple[int, ...]) -> Columns:
        sized = zip(self.settings.grid.items(), shape, strict=True)
        axes = {name: np.linspace(axis.start, axis.to, points) for (name, axis), points in sized}
        return self._over(axes) | {"points": prod(shape)}

    def _over(self, axes: Mapping[str, Floats]) -> Columns:
        mesh = {
            name: values.ravel() for name, values in zip(axes, np.meshgrid(*axes.values(), indexing="ij"), strict=True)
        }
        return self._evaluated(self.estimate | mesh)

    def _evaluated(self, points: Columns) -> Columns:
        return points | {"loglik": log_likelihood(self.sample, self.family, points)}

    def _distance(self, point: Mapping[str, float]) -> float:
        """The greatest difference from the optimiser's estimate in any parameter."""
        return max((abs(point[name] - value) for name, value in self.estimate.items()), default=np.nan)
