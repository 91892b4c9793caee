"""Are the rows independent? `clusters` looks for labels whose rows resemble each other, and `serial` for neighbours."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from verosim.arrays import Floats, Integers
from verosim.datasets.clusters import LEAST_CLUSTERS, cluster_codes
from verosim.models.interface import Model
from verosim.models.predictive import Predictive, Residuals
from verosim.models.regression import Regression
from verosim.numerics.ranks import dense_ranks
from verosim.numerics.sums import Sums, shared_within

CLUSTERS, SERIAL = "clusters", "serial"
_LEAST_ROWS = 8
_NOTABLE_DESIGN_EFFECT = 1.2
"""The variance of a mean, against that of independent rows: intervals are then a tenth too narrow."""
_NOTABLE_CORRELATION = 0.1
_GLARING_SCORE = 3.3
"""A normal score that chance reaches once in a thousand times."""
_SORTED_SHARE = 0.7
"""Of the steps between rows that go one way. In a file sorted within groups of four it is 0.75; by chance, 0.5."""


class Independence:
    """The checks of this kind that apply to a batch of one. Other models than regressions have only `serial`."""

    def __init__(self, model: Model, fitted: Predictive) -> None:
        rows = fitted.rows
        self._labels: dict[str, Integers] = {}
        self._order: tuple[Integers, Floats] | None = None
        self.is_declared, self._has_serial = not isinstance(model, Regression), False
        if not fitted.family.has_tails or rows.width < _LEAST_ROWS:
            return
        if isinstance(model, Regression):
            self._labels = _unused_labels(model, fitted)
            if sequences := model.sample.sequences:
                self._order, self.is_declared = (sequences.numbers, sequences.times), True
        if model.frequencies is None:
            self._has_serial = self.is_declared or not _is_sorted(_values(fitted)[np.argsort(rows.source[0])])
            self._has_serial &= len(self.neighbours(rows.source[0])[0]) >= _LEAST_ROWS - 1
        self._fitted = fitted

    @property
    def names(self) -> list[str]:
        return [CLUSTERS] * bool(self._labels) + [SERIAL] * self._has_serial

    def neighbours(self, source: Integers) -> tuple[Integers, Integers]:
        """The places among these rows of each one that another follows, and of that other."""
        if self._order is None:
            order = np.argsort(source, kind="stable")
            return order[:-1], order[1:]
        numbers, times = (each[source] for each in self._order)
        order = np.lexsort((times, numbers))
        is_same = np.diff(numbers[order]) == 0
        return order[:-1][is_same], order[1:][is_same]

    def statistics(self, fitted: Predictive, residuals: Residuals | None) -> dict[str, Floats]:
        """Each for every member. That of `clusters` is the highest normal score of any column."""
        found = {}
        if self._labels:
            found[CLUSTERS] = np.max([each[0] for each in self._analyses(fitted).values()], axis=0)
        if self._has_serial and residuals:
            earlier, later = self.neighbours(fitted.rows.source[0])
            scores = residuals.scores - residuals.scores.mean(axis=1, keepdims=True)
            mean_square = np.vecdot(scores, scores) / scores.shape[1]
            found[SERIAL] = np.vecdot(scores[:, earlier], scores[:, later]) / (len(earlier) + 1) / mean_square
        return found

    def judged(self, name: str, statistic: float, count: int) -> tuple[bool, bool]:
        """Whether the misfit is big enough to matter, and whether it is beyond a cautious large-sample bound."""
        if name == SERIAL:
            # The order of a file need not be that of the observations, so only a declared one can fail.
            is_large = self.is_declared and abs(statistic) > _NOTABLE_CORRELATION
            return is_large, abs(statistic) > _GLARING_SCORE / np.sqrt(count)
        bound = -special.ndtri(special.ndtr(-_GLARING_SCORE) / len(self._labels))
        return self._most_alike[2] > _NOTABLE_DESIGN_EFFECT, statistic > bound

    @property
    def subjects(self) -> dict[str, tuple[str, float]]:
        """For `clusters`: the column whose rows are most alike, and their correlation, to show as the statistic."""
        return {CLUSTERS: self._most_alike[:2]} if self._labels else {}

    @cached_property
    def _most_alike(self) -> tuple[str, float, float]:
        analyses = self._analyses(self._fitted)
        name = max(analyses, key=lambda each: analyses[each][0][0])
        return name, float(analyses[name][1][0]), float(analyses[name][2][0])

    def _analyses(self, fitted: Predictive) -> dict[str, tuple[Floats, Floats, Floats]]:
        """A model's own random effects absorb what a coarser column does to the rows, so they are analysed too."""
        scores, found = fitted.expected_scores(), {}
        for name, labels in self._labels.items():
            best = np.array(_between_clusters(scores, labels[fitted.rows.source[0]]))
            for clusters, effects in fitted.effects:
                owners = shared_within(clusters, labels)
                if owners is not None and len(np.unique(owners)) < len(owners):
                    coarser = np.array(_between_clusters(effects, owners))
                    best = np.where(coarser[0] > best[0], coarser, best)
            found[name] = (best[0], best[1], best[2])
        return found


def _between_clusters(scores: Floats, clusters: Integers) -> tuple[Floats, Floats, Floats]:
    """A one-way analysis of variance: F as a normal score, the correlation within clusters, and the design effect."""
    clusters = dense_ranks(clusters)[0]
    sizes, rows = np.bincount(clusters), len(clusters)
    centred = scores - scores.mean(axis=1, keepdims=True)
    between = (Sums(clusters, len(sizes))(centred) ** 2 / sizes).sum(axis=1)
    above, below = len(sizes) - 1, rows - len(sizes)
    ratio = np.nan_to_num(between / above / (np.maximum(np.vecdot(centred, centred) - between, 1e-300) / below))
    # Paulson's approximation, which stays finite and ordered however far out the ratio is.
    root, one, other = np.cbrt(ratio), 2 / (9 * above), 2 / (9 * below)
    score = ((1 - other) * root - (1 - one)) / np.sqrt(one + other * root**2)
    typical = (rows - sizes @ sizes / rows) / above
    correlation = np.maximum((ratio - 1) / (ratio - 1 + typical), 0)
    return score, correlation, 1 + (sizes @ sizes / rows - 1) * correlation


def _unused_labels(model: Regression, fitted: Predictive) -> dict[str, Integers]:
    """The clusters of each column that repeats among these rows, and that is neither in the model nor the response."""
    source, found = fitted.rows.source[0], {}
    used = {*model.description.columns, *(name for each in model.cluster_counts for name in each.split(":"))}
    for name, column in model.sample.labels.items():
        codes = cluster_codes(column)
        count = len(pd.unique(codes[source]))
        if name not in used and LEAST_CLUSTERS <= count < len(source) and not _are_classes(codes[source], fitted):
            found[name] = codes
    return found


def _are_classes(codes: Integers, fitted: Predictive) -> bool:
    """Whether the labels only name ranges of the response, as small, medium and large do, or recode its values."""
    ranges = pd.Series(_values(fitted)).groupby(codes).agg(["min", "max"]).sort_values("min").to_numpy()
    covered = (ranges[:, 1] - ranges[:, 0] + fitted.family.discrete).sum()
    # Very distinct clusters do not overlap either, but they leave wide gaps between them.
    return bool((ranges[1:, 0] > ranges[:-1, 1]).all() and covered >= np.ptp(ranges) / 2)


def _values(fitted: Predictive) -> Floats:
    return np.asarray(np.where(np.isfinite(fitted.rows.lower), fitted.rows.lower, fitted.rows.upper)[0])


def _is_sorted(values: Floats) -> bool:
    """By the response, either way, as a whole or within groups."""
    steps = np.sign(np.diff(values))
    up, down = (steps > 0).sum(), (steps < 0).sum()
    return bool(max(up, down) > _SORTED_SHARE * (up + down))
