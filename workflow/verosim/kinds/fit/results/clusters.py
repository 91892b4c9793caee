"""A mixed model's clusters in natural units: the range of their means, and each one's fit beside its own data."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from verosim.answers.means import centres
from verosim.answers.reference_grid import ReferenceGrid, cell_names
from verosim.arrays import Integers
from verosim.inference.fits import Fits
from verosim.inference.restricted import restricted
from verosim.kinds.fit import schema
from verosim.kinds.modelled.observations import MAX_OBSERVATIONS, Values, drawn_rows, evenly, subsample
from verosim.models.clustering import Clustering
from verosim.models.regression import Regression
from verosim.tables.schema import Schema

MAX_DRAWN_CLUSTERS = 24
_MOST_CELLS = 8
"""Of the model's factors within one cluster. Each takes a colour."""
_LINE_POINTS = 30
_IMAGINED_CLUSTERS = 2000

Rows = Iterator[tuple[type[Schema], dict[str, Any]]]


@np.errstate(all="ignore")
def cluster_tables(
    fits: Fits[Regression], grid: ReferenceGrid, display: Values, name: str, level: float
) -> list[tuple[type[Schema], Any]]:
    """Of the centre of that `name`. Nothing for a model without random effects, or a response not on a line."""
    if not fits.model.cluster_counts or not name or display.is_circular:
        return []
    if (clustering := fits.model.clustering((restricted(fits) or fits).maxima.theta)) is None:
        return []
    clusters = _Clusters(fits.model, clustering, grid, name)
    return [*clusters.ranges(level), *(() if fits.model.family.support.levels else clusters.lines(display))]


class _Clusters:
    def __init__(self, model: Regression, clustering: Clustering, grid: ReferenceGrid, name: str) -> None:
        self.model, self.clustering, self.grid = model, clustering, grid
        self.name, self.quantity = name, centres(model)[name]

    def ranges(self, level: float) -> Rows:
        """In the first cell and at the medians."""
        cell = self.grid.cells(self.grid.factors).head(1)
        frame = self.grid.completed(cell.iloc[np.zeros(_IMAGINED_CLUSTERS, np.intp)])
        for factor in self.clustering.factors:
            imagined = self.clustering.imagined(self.quantity, factor, frame)
            low, high = np.quantile(imagined, [(1 - level) / 2, (1 + level) / 2], method="hazen")
            place = {"factor": factor, "quantity": self.name, "cell": cell_names(cell)}
            yield schema.ClusterRanges, place | {"low": low, "high": high}

    def lines(self, display: Values) -> Rows:
        """For the first factor, whose clusters are the finest. Of many, some from the lowest to the highest."""
        sample, clustering = self.model.sample, self.clustering
        ranks = evenly(len(clustering.levels), MAX_DRAWN_CLUSTERS)
        # Rounded, so that equal effects keep their order on every machine.
        drawn = np.argsort(clustering.modes.astype(np.float32), kind="stable")[ranks]
        members = [np.flatnonzero(clustering.clusters == each) for each in drawn]
        along = self._covariate()
        frames = [self._points(rows, along) for rows in members]
        if max(map(len, frames)) > _MOST_CELLS * (_LINE_POINTS if along else 1):
            return
        for cluster, rows, frame in zip(drawn, members, frames, strict=True):
            estimate, typical = clustering.within(self.quantity, frame, rows)
            place = {"cluster": cluster, "factor": clustering.factors[0], "level": clustering.levels[cluster]}
            columns = {"covariate": along, "quantity": self.name, "x": frame[along].to_numpy() if along else np.nan}
            columns |= {"estimate": estimate, "typical": typical}
            yield schema.ClusterLines, place | columns | {"cell": cell_names(frame[self._own(self.grid.factors)])}
            rows = rows[drawn_rows(sample.take(rows))]
            part = sample.take(rows[subsample(len(rows), MAX_OBSERVATIONS // len(drawn))])
            data = Values(part, display.supports).observations(self.grid)
            data = {key: data[key] for key in ("value", "side", "weight", "trials")}
            data["cell"] = cell_names(part.covariates[own]) if (own := self._own(self.grid.factors)) else ""
            data |= {"x": part.covariates[along].to_numpy() if along else np.nan, "is_whole": len(part) == len(rows)}
            yield schema.ClusterObservations, data | {"cluster": cluster}

    def _own(self, names: list[str]) -> list[str]:
        return [each for each in names if each in self.model.description.columns]

    def _covariate(self) -> str:
        """A number that varies within most clusters, if there is one; by preference one with a random slope."""
        columns = self.model.sample.covariates
        varying = [
            name
            for name in self._own(self.grid.numbers)
            if columns[name].groupby(self.clustering.clusters).nunique().gt(1).mean() > 0.5
        ]
        return min(varying, key=lambda name: name not in self.clustering.sloped, default="")

    def _points(self, rows: Integers, along: str) -> pd.DataFrame:
        """Each of the cluster's cells, over its range of one number, with the other numbers at its own medians."""
        own = ReferenceGrid(self.model.sample, self.grid.factors, [rows])
        cells = own.cells(self._own(own.factors))
        if not along:
            return own.completed(cells)
        least, *_, most = own.spreads[along][:, 0]
        x = np.tile(np.linspace(least, most, _LINE_POINTS), len(cells))
        return own.completed(cells.iloc[np.repeat(np.arange(len(cells)), _LINE_POINTS)], **{along: x})
