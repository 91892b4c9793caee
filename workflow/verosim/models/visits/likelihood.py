"""The likelihood of a site's visits, as a finite sum.

The usual sum over the unknown number N has no end. The sum here is over M, the number of individuals that some visit
detected, which lies between the highest count and the total. With q the chance that an individual is always missed,

    L = Σ ways(m) P(M = m) (q / (1 - q))^m × Π (p / (1 - p))^y,

where M follows N's own family with its mean thinned by 1 - q, and ways(m) counts the ways in which visits with these
counts cover exactly m individuals. So there is no bound to choose, and an endless abundance costs nothing more.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import combinations_with_replacement, pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import special

from verosim.arrays import Floats, Integers
from verosim.families.surveyed import Surveyed
from verosim.models.independent.basis import Basis
from verosim.models.independent.inputs import Inputs
from verosim.models.independent.structure import Structure
from verosim.models.latent.sums import Summed
from verosim.models.rows import Rows
from verosim.numerics.jet import Jet
from verosim.numerics.objective import Evaluation

_VALUES_AT_ONCE = 1 << 19


@lru_cache(maxsize=1 << 14)
def log_ways(counts: tuple[int, ...], most: float) -> Floats:
    """For m from the highest count on. Their sum with binomial(N, m) is the product of binomial(N, y)."""
    logs = np.zeros(1)
    for count in filter(None, counts):
        new, covered = np.arange(count + 1), np.arange(min(len(logs) + count, most + 1), dtype=np.intp)
        splits = special.gammaln(new + 1) + special.gammaln(count - new + 1)
        earlier = sliding_window_view(np.pad(logs, count, constant_values=-np.inf), count + 1)[covered]
        logs = np.logaddexp.reduce(earlier - splits, axis=1)
        logs += special.gammaln(covered + 1) - special.gammaln(covered - count + 1)
    return logs[max(counts) :]


class Terms(NamedTuple):
    """Of the sums of some sites, one after another."""

    lengths: Integers
    detected: Floats
    log_ways: Floats


class AtPoints(NamedTuple):
    """Arrays are by point, and then by site or by visit. Derivatives of visits are by the linear predictors."""

    sites: Jet
    """Each site's log of the sum, by the first parameter, by log q, and by any further parameter."""
    parts: list[Jet]
    """What each visit adds to each of those variables."""
    visits: Jet
    """What each visit adds to the log-likelihood, and to its derivatives but for products of those of `parts`."""


@dataclass(frozen=True, eq=False)
class Likelihood:
    structure: Structure
    family: Surveyed
    basis: Basis
    inputs: Inputs
    rows: Rows
    sites: Integers
    """Of each visit."""

    @cached_property
    def order(self) -> Integers:
        """The visits, site by site."""
        return np.argsort(self.sites, kind="stable")

    @cached_property
    def starts(self) -> Integers:
        """Of each site, in that order."""
        return np.flatnonzero(np.diff(self.sites[self.order], prepend=-1))

    @cached_property
    def firsts(self) -> Integers:
        """Each site's first visit."""
        return self.order[self.starts]

    def by_site(self, values: Floats, combine: np.ufunc = np.add) -> Floats:
        return np.asarray(combine.reduceat(values.take(self.order, axis=-1), self.starts, axis=-1))

    @cached_property
    def _terms(self) -> list[Terms]:
        """By member."""
        found, edges = [], list(pairwise([*self.starts.tolist(), self.rows.width]))
        highest = self.by_site(self.rows.lower, np.maximum)
        for counts, least in zip(self.rows.lower[:, self.order].astype(np.intp).tolist(), highest, strict=True):
            logs = [log_ways(tuple(sorted(counts[first:end])), self.family.most) for first, end in edges]
            lengths = np.array(list(map(len, logs)))
            detected = np.arange(lengths.sum()) + np.repeat(least - np.cumsum(lengths) + lengths, lengths)
            found.append(Terms(lengths, detected, np.concatenate(logs)))
        return found

    @property
    def width(self) -> int:
        return self.rows.width + len(self._terms[0].detected)

    def of_sites(self, variables: list[Jet], which: Integers) -> Jet:
        """The log of each sum. Its derivatives are moments of its terms' own, under their shares of it."""
        lengths, detected, logs = map(np.concatenate, zip(*(self._terms[each] for each in which), strict=True))
        firsts, owners = np.cumsum(lengths) - lengths, np.repeat(np.arange(len(lengths)), lengths)
        lead, missed, *others = variables
        inner = [self.family.thinned(lead, missed), *others, Jet.of(missed - np.log(-np.expm1(missed)))]
        *eta, odds = (each.value.ravel()[owners] for each in inner)
        state = self.family.state
        term = state.log_density(state.prepare(detected, np.ones(1)), eta, bool(lead.first))
        logs = logs + term.value + detected * odds
        total = np.logaddexp.reduceat(logs, firsts)
        shares, shape = np.exp(logs - total[owners]), lead.value.shape
        shares /= np.add.reduceat(shares, firsts)[owners]

        def mean(values: Floats) -> Floats:
            return np.add.reduceat(shares * values, firsts).reshape(shape)

        slopes = term.first | {len(eta): detected} if lead.first else {}
        first = {number: mean(slope) for number, slope in slopes.items()}
        gaps = {number: slope - first[number].ravel()[owners] for number, slope in slopes.items()}
        pairs = combinations_with_replacement(sorted(slopes), 2)
        second = {(i, j): mean(gaps[i] * gaps[j] + term.second.get((i, j), 0)) for i, j in pairs}
        return Jet(total.reshape(shape), first, second).compose(inner)

    def of_visits(self, etas: list[Jet], which: Integers) -> list[Jet]:
        """Each visit's own term, then what it adds to each of its site's variables."""
        (lead, detected, *others), counts = etas, self.rows.lower[which]
        chance, is_first = special.expit(logit := detected.value), np.zeros(counts.shape)
        is_first[:, self.firsts] = 1
        missed = detected.through(special.log_expit(-logit), -chance, -chance * special.expit(-logit))
        parts = [detected * counts, lead * is_first, missed + 0 * is_first, *(each * is_first for each in others)]
        return list(map(Jet.of, parts))

    def at(self, etas: list[Jet], which: Integers, derivatives: bool = True) -> AtPoints:
        own, *parts = self.of_visits(etas, which)
        variables = [Jet.variable(self.by_site(each.value), number, derivatives) for number, each in enumerate(parts)]
        sites, value = self.of_sites(variables, which), own.value.copy()
        value[:, self.firsts] += sites.value
        slopes = {number: each[:, self.sites] for number, each in sites.first.items()} | {len(parts): 1.0}
        return AtPoints(sites, parts, Jet(value, slopes).compose([*parts, own]))

    def etas(self, theta: Floats, derivatives: bool = True) -> list[Jet]:
        return self.inputs.etas(self.structure, theta * self.basis.units, derivatives)

    def gradients(self, visits: Jet) -> Floats:
        """Of each site's sum of a function of its visits: by point, coordinate and site."""
        found = np.zeros((len(visits.value), self.structure.size, len(self.firsts)))
        for number, slope in visits.first.items():
            design, slope = self.inputs.designs[number], np.broadcast_to(slope, visits.value.shape)[:, None]
            found[:, self.structure.slices[number]] = self.by_site(slope if design is None else slope * design)
        return found * self.basis.units[:, :, None]

    def summed(self, at: AtPoints, weights: Floats, order: int) -> Evaluation:
        """Over the visits, whose `weights` are those of their sites."""
        (sites, parts, visits), size, units = at, self.structure.size, self.basis.units
        gradient, hessian = np.zeros((len(visits.value), size)), np.zeros((len(visits.value), size, size))
        self.inputs.accumulate(self.structure.slices, visits, weights, gradient, hessian)
        hessian *= units.T * units
        slopes = list(map(self.gradients, parts)) if order > 1 else []
        for (i, j), bend in sites.second.items() if slopes else ():
            product = (slopes[i] * (bend * weights[:, self.firsts])[:, None]) @ slopes[j].mT
            hessian += product if i == j else product + product.mT
        return Evaluation(np.vecdot(visits.value, weights), gradient * units, hessian)

    @np.errstate(all="ignore")
    def __call__(self, theta: Floats, which: Integers, *, order: int = 2, barrier: float = 0.0) -> Evaluation:
        count, size = theta.shape
        value, gradient, hessian = np.zeros(count), np.zeros((count, size)), np.zeros((count, size, size))
        step = max(_VALUES_AT_ONCE // (self.width * max(size, 1)), 1)
        for own in (slice(first, first + step) for first in range(0, count, step)):
            at = self.at(self.etas(theta[own], order > 0), which[own], order > 0)
            value[own], gradient[own], hessian[own] = self.summed(at, self.rows.weights, order)
        return self.basis.pinning_aliased(Evaluation(value, gradient, hessian), theta, which)


@dataclass(frozen=True, eq=False)
class Sites(Summed):
    """One member's likelihood, for the engine of latent effects."""

    likelihood: Likelihood
    which: Integers

    def of_rows(self, linear: list[Floats]) -> list[Jet]:
        etas = self.likelihood.inputs.parameters(self.likelihood.structure, [each[None] for each in linear], True)
        (own, *parts), weights = self.likelihood.of_visits(etas, self.which), self.likelihood.rows.weights
        return [_flat(own, weights), *(_flat(each, np.ones(weights.shape)) for each in parts)]

    def totals(self, values: Floats) -> Floats:
        return self.likelihood.by_site(values.T).T

    def shared(self, values: Floats) -> Floats:
        return values[self.likelihood.sites]

    def of_units(self, sums: list[Floats]) -> Jet:
        variables = [Jet.variable(each[None], number) for number, each in enumerate(sums)]
        weights = self.likelihood.rows.weights[:, self.likelihood.firsts]
        return _flat(self.likelihood.of_sites(variables, self.which), weights)


def _flat(jet: Jet, weights: Floats) -> Jet:
    """Of a batch of one, and weighted."""
    return jet.map(lambda each: np.ravel(each * weights))
