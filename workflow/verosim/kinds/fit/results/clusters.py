"""A mixed model's clusters in natural units: the range of their means, and each one's fit beside its own data."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from verosim.answers.means import centres
from verosim.answers.reference_grid import ReferenceGrid, cell_names
from verosim.arrays import Floats, Integers
from verosim.inference.fits import Fits
from verosim.inference.restricted import restricted
from verosim.kinds.fit import schema
from verosim.kinds.modelled.observations import MAX_OBSERVATIONS, Values, subsample
from verosim.models.independent.targets import Requests, linked_jet
from verosim.models.mixed.effects import Factor
from verosim.models.mixed.model import Mixed
from verosim.models.quantities import Points
from verosim.tables.schema import Schema

MAX_DRAWN_CLUSTERS = 24
_MOST_CELLS = 8
"""Of the model's factors within one cluster. Each takes a colour."""
_LINE_POINTS = 30
_IMAGINED_CLUSTERS = 2000
_ONLY = np.zeros(1, np.intp)

Rows = Iterator[tuple[type[Schema], dict[str, Any]]]


@np.errstate(all="ignore")
def cluster_tables(
    fits: Fits, grid: ReferenceGrid, display: Values, name: str, level: float
) -> list[tuple[type[Schema], Any]]:
    """Of the centre of that `name`. Nothing for a model without random effects, or a response not on a line."""
    if not isinstance(fits.model, Mixed) or not name or display.is_circular:
        return []
    clusters = _Clusters(restricted(fits) or fits, grid, name)
    return [*clusters.ranges(level), *(() if fits.model.family.support.levels else clusters.lines(display))]


class _Clusters:
    def __init__(self, fits: Fits, grid: ReferenceGrid, name: str) -> None:
        assert isinstance(fits.model, Mixed)
        self.model, self.design, self.theta, self.grid = fits.model, fits.model.design, fits.maxima.theta, grid
        self.name, self.quantity = name, centres(fits.model)[name]
        self.owners = [term.factor for term in self.design.terms for _ in term.names]
        """The factor of each effect."""

    def _centre(self, frame: pd.DataFrame, offsets: Floats) -> Floats:
        """At these covariates, with each effect's row of `offsets` added to its linear predictor."""
        model, structure = self.model, self.model.structure
        inputs = Requests(structure, model.fixed.basis, Points(frame), _ONLY).inputs
        theta = self.theta[:, : structure.size] * model.fixed.basis.units
        linear = inputs.linear(structure, np.repeat(theta, len(frame), axis=0))
        for predictor, offset in zip(self.design.predictors, offsets, strict=True):
            linear[predictor] = linear[predictor] + offset[:, None]
        etas = [each.value for each in inputs.parameters(structure, linear)]
        linked = linked_jet(self.quantity, model.family, etas, np.ones((len(frame), 1)), order=0).value
        return np.asarray(self.quantity.natural(model.family, linked)[:, 0])

    def ranges(self, level: float) -> Rows:
        """In the first cell and at the medians, over a Latin hypercube of clusters: exact if one predictor varies."""
        cell = self.grid.cells(self.grid.factors).head(1)
        frame = self.grid.completed(cell.iloc[np.zeros(_IMAGINED_CLUSTERS, np.intp)])
        root = self.model.coefficients.covariance.factor(self.theta[:, self.model.structure.size :])[:, :, 0]
        weights, predictors = self.design.loadings_at(frame.head(1)) * root, np.array(self.design.predictors)
        scores = special.ndtri((np.arange(_IMAGINED_CLUSTERS) + 0.5) / _IMAGINED_CLUSTERS)
        for factor in self.design.factors:
            offsets, rng = np.zeros((len(predictors), _IMAGINED_CLUSTERS)), np.random.default_rng(0)
            for predictor, first in zip(*np.unique(predictors, return_index=True), strict=True):
                own = (predictors == predictor) & [each is factor for each in self.owners]
                offsets[first] = np.linalg.norm(weights[own].sum(axis=0)) * rng.permutation(scores)
            low, high = np.quantile(self._centre(frame, offsets), [(1 - level) / 2, (1 + level) / 2], method="hazen")
            place = {"factor": factor.name, "quantity": self.name, "cell": cell_names(cell)}
            yield schema.ClusterRanges, place | {"low": low, "high": high}

    def lines(self, display: Values) -> Rows:
        """For the first factor, whose clusters are the finest. Of many, some from the lowest to the highest."""
        sample, factor = self.model.sample, self.design.factors[0]
        modes = [each[0] for each in self.model.conditional(self.theta).effects]
        ranks = np.unique(np.linspace(0, len(factor.levels) - 1, MAX_DRAWN_CLUSTERS).round().astype(np.intp))
        # Rounded, so that equal effects keep their order on every machine.
        drawn = np.argsort(modes[0].astype(np.float32), kind="stable")[ranks]
        members = [np.flatnonzero(factor.clusters == each) for each in drawn]
        along = self._covariate(factor)
        frames = [self._points(rows, along) for rows in members]
        if max(map(len, frames)) > _MOST_CELLS * (_LINE_POINTS if along else 1):
            return
        for cluster, rows, frame in zip(drawn, members, frames, strict=True):
            # Another factor's effect belongs to the cluster only if all its rows share it.
            effects = [
                mode[each[rows[0]]] * (np.ptp(each[rows]) == 0)
                for mode, each in zip(modes, self.design.clusters, strict=True)
            ]
            offsets = self.design.loadings_at(frame) * np.array(effects)[:, None]
            place = {"cluster": cluster, "factor": factor.name, "level": factor.levels[cluster]}
            columns = {"covariate": along, "quantity": self.name, "x": frame[along].to_numpy() if along else np.nan}
            columns |= {"estimate": self._centre(frame, offsets), "typical": self._centre(frame, 0 * offsets)}
            yield schema.ClusterLines, place | columns | {"cell": cell_names(frame[self._own(self.grid.factors)])}
            part = sample.take(rows[subsample(len(rows), MAX_OBSERVATIONS // len(drawn))])
            data = Values(part, display.supports).observations(self.grid)
            data = {key: data[key] for key in ("value", "side", "weight", "trials")}
            data["cell"] = cell_names(part.covariates[own]) if (own := self._own(self.grid.factors)) else ""
            data |= {"x": part.covariates[along].to_numpy() if along else np.nan, "is_whole": len(part) == len(rows)}
            yield schema.ClusterObservations, data | {"cluster": cluster}

    def _own(self, names: list[str]) -> list[str]:
        return [each for each in names if each in self.model.structure.columns]

    def _covariate(self, factor: Factor) -> str:
        """A number that varies within most clusters, if there is one; by preference one with a random slope."""
        columns = self.model.sample.covariates
        varying = [
            name
            for name in self._own(self.grid.numbers)
            if columns[name].groupby(factor.clusters).nunique().gt(1).mean() > 0.5
        ]
        designs = [term.design for term in self.design.terms if term.factor is factor]
        sloped = {part.name for design in designs for parts in design.parts for part in parts}
        return min(varying, key=lambda name: name not in sloped, default="")

    def _points(self, rows: Integers, along: str) -> pd.DataFrame:
        """Each of the cluster's cells, over its range of one number, with the other numbers at its own medians."""
        own = ReferenceGrid(self.model.sample, self.grid.factors, [rows])
        cells = own.cells(self._own(own.factors))
        if not along:
            return own.completed(cells)
        least, *_, most = own.spreads[along][:, 0]
        x = np.tile(np.linspace(least, most, _LINE_POINTS), len(cells))
        return own.completed(cells.iloc[np.repeat(np.arange(len(cells)), _LINE_POINTS)], **{along: x})
