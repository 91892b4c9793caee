"""The check `serial` along declared sequences or the file's order: are successive quantile residuals correlated?"""

import numpy as np

from verosim.arrays import Floats, Integers
from verosim.inference.assumptions import NOTABLE_CORRELATION
from verosim.models.interface import Model
from verosim.models.predictive import Predictive, Residuals

_LEAST_ROWS = 8
_GLARING_SCORE = 3.3
"""A normal score that chance reaches once in a thousand times."""
_SORTED_SHARE = 0.7
"""Of the steps between rows that go one way. In a file sorted within groups of four it is 0.75; by chance, 0.5."""


class Independence:
    """Of a batch of one."""

    def __init__(self, model: Model, fitted: Predictive) -> None:
        rows = fitted.rows
        self._order, self.is_declared, self.applies = model.sequence, model.is_in_sequence, False
        if fitted.family.has_tails and rows.width >= _LEAST_ROWS and model.frequencies is None:
            self.applies = self.is_declared or not _is_sorted(_values(fitted)[np.argsort(rows.source[0])])
            self.applies &= len(self.neighbours(rows.source[0])[0]) >= _LEAST_ROWS - 1

    def neighbours(self, source: Integers) -> tuple[Integers, Integers]:
        """The places among these rows of each one that another follows, and of that other."""
        if self._order is None:
            order = np.argsort(source, kind="stable")
            return order[:-1], order[1:]
        numbers, times = (each[source] for each in self._order)
        order = np.lexsort((times, numbers))
        is_same = np.diff(numbers[order]) == 0
        return order[:-1][is_same], order[1:][is_same]

    def statistic(self, fitted: Predictive, residuals: Residuals) -> Floats:
        """For every member."""
        earlier, later = self.neighbours(fitted.rows.source[0])
        scores = residuals.scores - residuals.scores.mean(axis=1, keepdims=True)
        mean_square = np.vecdot(scores, scores) / scores.shape[1]
        return np.asarray(np.vecdot(scores[:, earlier], scores[:, later]) / (len(earlier) + 1) / mean_square)

    def judged(self, statistic: float, count: int) -> tuple[bool, bool]:
        """Whether the misfit is big enough to matter, and whether it is beyond a cautious large-sample bound."""
        # The order of a file need not be that of the observations, so only a declared one can fail.
        is_large = self.is_declared and abs(statistic) > NOTABLE_CORRELATION
        return is_large, abs(statistic) > _GLARING_SCORE / np.sqrt(count)


def _values(fitted: Predictive) -> Floats:
    return np.asarray(np.where(np.isfinite(fitted.rows.lower), fitted.rows.lower, fitted.rows.upper)[0])


def _is_sorted(values: Floats) -> bool:
    """By the response, either way, as a whole or within groups."""
    steps = np.sign(np.diff(values))
    up, down = (steps > 0).sum(), (steps < 0).sum()
    return bool(max(up, down) > _SORTED_SHARE * (up + down))
