"""The partial likelihood (Cox, JRSS B 34, 1972), with Efron's treatment of ties (JASA 72, 1977).

Of d events at one time, the l-th is taken from those at risk less l/d of each of the d. A row's weight is its number
of copies. Sums over the rows at risk only ever add: a running total that subtracted those who leave would lose every
digit where hazards differ as much as they do beside a boundary. So they run back from the last time, and with late
entry or many strata they go through a segment tree.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from verosim.arrays import Flags, Floats, Integers
from verosim.models.latent.sums import Summed
from verosim.numerics.jet import Jet
from verosim.numerics.objective import Evaluation
from verosim.numerics.sums import weighted_squares

_FEW_STRATA = 30
_LEAST_EVENTS = 5
"""Strata with fewer on average, such as matched pairs, give hazard ratios but no curves."""


class RiskSets:
    """Of one data set. There is one for each time at which a stratum has events, in the order of strata and times."""

    def __init__(self, times: Floats, is_event: Flags, entries: Floats, weights: Floats, strata: Integers) -> None:
        """A row is at risk after its entry, and up to its time."""
        self.is_event, self.weights = is_event, weights
        exits, entrances, self.strata, self.times = _ranges(times, is_event, entries, strata)
        count, edges = len(self.times), np.searchsorted(self.strata, np.arange(strata.max() + 2))
        self._ancestors: Any
        if len(edges) <= _FEW_STRATA and (entrances == edges[strata]).all():
            self._spells, self._ancestors = _one_hot(exits - 1, exits > entrances, count), _RunningTotals(edges)
        else:
            self._spells, self._ancestors = _segment_tree(entrances, exits, count)
        self.events = _one_hot(exits - 1, is_event, count).T
        self.deaths = self.events @ weights
        self.tied = np.flatnonzero(self.deaths > 1)
        self.tied_events = sparse.csr_array(self.events[self.tied])
        self.set_of_death = np.repeat(np.arange(count), self.deaths.astype(np.intp))
        earlier = np.arange(len(self.set_of_death)) - (np.cumsum(self.deaths) - self.deaths)[self.set_of_death]
        self.fractions = earlier / self.deaths[self.set_of_death]
        self.known_until = np.full(strata.max() + 1, -np.inf)
        """By stratum, the end of what its curve can tell: the last time, unless nobody was left by then."""
        np.maximum.at(self.known_until, strata, times)
        is_left = ~is_event & (times == self.known_until[strata])
        self.known_until[np.bincount(strata, is_left) == 0] = np.inf
        if len(self.known_until) > max(self.deaths.sum() / _LEAST_EVENTS, 1):
            self.known_until[:] = -np.inf

    def totals(self, values: Floats, weights: Floats | None = None) -> Floats:
        """For each set, the sum of its rows' values."""
        spells = self._spells
        if weights is not None:
            spells = sparse.csr_array(
                (weights.repeat(np.diff(spells.indptr)), spells.indices, spells.indptr), spells.shape
            )
        return np.asarray(self._ancestors @ (spells.T @ values))

    def accrued(self, values: Floats) -> Floats:
        """For each row, the sum of its sets' values."""
        return np.asarray(self._spells @ (self._ancestors.T @ values))

    def log_rank(self, levels: Integers) -> tuple[float, int]:
        """The statistic of the test that these groups of rows share their hazard, and its degrees of freedom."""
        members = self.weights[:, None] * (levels[:, None] == np.arange(levels.max() + 1))
        counts = self.totals(members)
        total = counts.sum(axis=1)
        shares, spread = counts / total[:, None], self.deaths * (total - self.deaths) / np.maximum(total - 1, 1)
        excess = self.is_event @ members - self.deaths @ shares
        variance = np.diag(spread @ shares) - (shares.T * spread) @ shares
        sizes, axes = np.linalg.eigh(variance)
        is_real = sizes > 1e-9 * self.deaths.sum()
        return float(((excess @ axes[:, is_real]) ** 2 / sizes[is_real]).sum()), int(is_real.sum())


class Hazards:
    """The risk sets at one point. All risks are relative to the highest."""

    def __init__(self, sets: RiskSets, logs: Floats, design: Floats | None = None) -> None:
        """`design` has the slopes of the rows' log-risks, by row and coordinate."""
        self.sets, self.logs, self.design = sets, logs, np.zeros((len(logs), 0)) if design is None else design
        self.highest = self.logs.max()
        self.risks = np.exp(self.logs - self.highest)
        weighted = sets.weights * self.risks
        self._total, tied = sets.totals(weighted), sets.tied_events * weighted
        self._mean = sets.totals(self.design, weighted)
        self._mean /= self._total[:, None]
        self._tied = tied @ self.design / self._total[sets.tied, None]
        tied_shares = np.zeros(len(self._total))
        tied_shares[sets.tied] = sets.tied_events @ weighted / self._total[sets.tied]
        self._stretch = 1 / (1 - sets.fractions * tied_shares[sets.set_of_death])

    def _summed(self, stretch: int, fraction: int) -> Floats:
        """Over the deaths of each set: these powers of its total over Efron's, and of l/d."""
        terms = self._stretch**stretch * self.sets.fractions**fraction
        return np.bincount(self.sets.set_of_death, terms, len(self._total))

    @cached_property
    def jumps(self) -> Floats:
        """Of the baseline's cumulative hazard, at each set."""
        return self._summed(1, 0) / self._total

    @cached_property
    def jump_variances(self) -> Floats:
        return np.asarray(self._summed(2, 0) / self._total**2)

    @cached_property
    def jump_slopes(self) -> Floats:
        """By set and coordinate."""
        return np.asarray(-self._moments(2, 0) / self._total[:, None])

    def _moments(self, stretch: int, fraction: int) -> Floats:
        found, tied = self._summed(stretch, fraction)[:, None] * self._mean, self.sets.tied
        found[tied] -= self._summed(stretch, fraction + 1)[tied, None] * self._tied
        return found

    @cached_property
    def expected(self) -> Floats:
        """Each row's cumulative hazard over its time at risk."""
        spared = self.sets.tied_events.T @ (self._summed(1, 1) / self._total)[self.sets.tied]
        return np.asarray(self.risks * (self.sets.accrued(self.jumps) - spared))

    @property
    def _log_denominators(self) -> Floats:
        """By set. Tied events share theirs evenly."""
        stretches = np.bincount(self.sets.set_of_death, np.log(self._stretch), len(self._total))
        return np.asarray(np.log(self._total) - stretches / self.sets.deaths)

    def shares(self) -> Floats:
        """Of the log-likelihood, for one copy of each row."""
        return np.asarray(self.sets.is_event * (self.logs - self.highest) - self.sets.events.T @ self._log_denominators)

    def evaluation(self, order: int) -> Evaluation:
        sets, size = self.sets, self.design.shape[1]
        gradient, hessian = np.zeros(size), np.zeros((size, size))
        if order:
            gradient = (sets.weights * (sets.is_event - self.expected)) @ self.design
        if order > 1:
            once, twice = (self._summed(2, fraction)[sets.tied, None] * self._tied for fraction in (1, 2))
            crossed = once.T @ self._mean[sets.tied]
            hessian = weighted_squares(self._mean, self._summed(2, 0)) - crossed - crossed.T + twice.T @ self._tied
            hessian -= weighted_squares(self.design, sets.weights * self.expected)
        value = (sets.weights * sets.is_event) @ (self.logs - self.highest) - sets.deaths @ self._log_denominators
        return Evaluation(np.asarray(value), gradient, hessian)

    def deviations(self) -> tuple[Floats, Floats]:
        """Each row's design less the mean of those at risk: averaged over its hazard, and at its own event.

        Its score is the second, less `expected` times the first.
        """
        sets = self.sets
        spared = sets.events.T @ (self._moments(2, 1) / self._total[:, None])
        met = self.risks[:, None] * (sets.accrued(-self.jump_slopes) - spared)
        usual = np.divide(met, self.expected[:, None], out=self.design.copy(), where=self.expected[:, None] > 0)
        at_event = sets.events.T @ (self._moments(1, 0) / sets.deaths[:, None])
        return self.design - usual, sets.is_event[:, None] * self.design - at_event

    def row_gradients(self) -> Floats:
        usual, at_event = self.deviations()
        return np.asarray(self.sets.weights[:, None] * (at_event - self.expected[:, None] * usual))


class Deaths(Summed):
    """The same likelihood for the engine of latent effects. Each death has one sum, of the risks that it came from."""

    def __init__(self, sets: RiskSets) -> None:
        self.sets, deaths = sets, np.arange(len(sets.fractions))
        self._of_sets = sparse.csr_array((np.ones(len(deaths)), (deaths, sets.set_of_death)))
        self._spared = sparse.csr_array(sparse.diags_array(sets.fractions) @ self._of_sets)

    def of_rows(self, linear: list[Floats]) -> list[Jet]:
        events, risks = self.sets.weights * self.sets.is_event, self.sets.weights * np.exp(linear[0])
        return [Jet(events * linear[0], {0: events}), Jet(risks, {0: risks}, {(0, 0): risks})]

    def totals(self, values: Floats) -> Floats:
        totals = self.sets.totals(values)[self.sets.set_of_death]
        return np.asarray(totals - self._spared @ (self.sets.events @ values) if self._spared.nnz else totals)

    def shared(self, values: Floats) -> Floats:
        accrued = self.sets.accrued(self._of_sets.T @ values)
        return np.asarray(accrued - self.sets.events.T @ (self._spared.T @ values) if self._spared.nnz else accrued)

    def of_units(self, sums: list[Floats]) -> Jet:
        return Jet(-np.log(sums[0]), {0: -1 / sums[0]}, {(0, 0): sums[0] ** -2})


def _ranges(
    times: Floats, is_event: Flags, entries: Floats, strata: Integers
) -> tuple[Integers, Integers, Integers, Floats]:
    """For each row, the end and the start of its run of risk sets; and each set's stratum and time."""
    grid, ranks = np.unique(times, return_inverse=True)
    width = len(grid) + 1
    exits, entrances = strata * width + ranks + 1, strata * width + np.searchsorted(grid, entries, "right")
    if (cells := width * (strata.max() + 1)) > 4 * len(times):
        keys = np.unique_counts(exits[is_event]).values
        ends = [np.searchsorted(keys, each, "right") for each in (exits, entrances)]
    else:
        has_events = np.bincount(exits, is_event, cells) > 0
        keys, passed = np.flatnonzero(has_events), has_events.cumsum()
        ends = [passed[exits], passed[entrances]]
    owners = keys // width
    return ends[0], ends[1], owners, grid[keys - owners * width - 1]


def _one_hot(columns: Integers, is_kept: Flags, count: int) -> sparse.csr_array:
    """A 1 in each of these rows."""
    starts = np.append(0, np.cumsum(is_kept))
    return sparse.csr_array((np.ones(starts[-1]), columns[is_kept], starts), (len(columns), count))


@dataclass(frozen=True)
class _RunningTotals:
    """The matrix that adds to each place all later ones of its run. The runs start at these edges."""

    edges: Integers
    step: int = -1

    @property
    def T(self) -> "_RunningTotals":
        return _RunningTotals(self.edges, -self.step)

    def __matmul__(self, values: Floats) -> Floats:
        found = np.empty(values.shape)
        for first, end in pairwise(self.edges.tolist()):
            np.cumsum(values[first:end][:: self.step], axis=0, out=found[first:end][:: self.step])
        return found


def _segment_tree(first: Integers, end: Integers, count: int) -> tuple[sparse.csr_array, sparse.csr_array]:
    """The nodes that make up each range from `first` to before `end`, and those that hold each of `count` places.

    Place i is the node count + i, and the node j holds the nodes 2j and 2j + 1.
    """
    low, high, spells, ancestors = first + count, end + count, [], []
    for level in range((2 * count).bit_length() + 1):
        left, right = (np.flatnonzero((low < high) & (each % 2 == 1)) for each in (low, high))
        spells += [(left, low[left]), (right, high[right] - 1)]
        low, high = (low + 1) // 2, high // 2
        # The node 0, above the root, is in no range.
        ancestors.append((np.arange(count), (np.arange(count) + count) >> level))

    def matrix(pairs: list[tuple[Integers, Integers]], rows: int) -> sparse.csr_array:
        places, nodes = np.concatenate(pairs, axis=1)
        return sparse.csr_array((np.ones(len(nodes)), (places, nodes)), (rows, 2 * count + 1))

    return matrix(spells, len(first)), matrix(ancestors, count)
