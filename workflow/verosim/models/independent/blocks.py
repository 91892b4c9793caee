"""Rows sorted by what they add to the log-likelihood: a density, one tail, or the probability of a range."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from verosim.arrays import Floats, Integers
from verosim.families.base import Eta, Family, Prepared
from verosim.families.probability import log_probability
from verosim.models.independent.basis import Basis
from verosim.models.independent.inputs import Covariates, Inputs
from verosim.models.independent.structure import Structure
from verosim.models.rows import Members, Rows, pick
from verosim.models.spans import Spans, ceiling_of, floor_of, window
from verosim.numerics.jet import Jet
from verosim.numerics.special import log_expit


@dataclass(frozen=True)
class Block:
    """Rows of one kind: exact ones have `data` and their value in `until`; others have one end or both."""

    weights: Floats
    """Negative for truncation, which divides by the chance of being recorded."""
    inputs: Inputs
    source: Integers
    trials: Floats
    data: Prepared | None = None
    after: Floats | None = None
    until: Floats | None = None
    has_padding: bool = False
    """Whether a member with no row of this kind is padded with rows of another."""

    def pick(self, members: Members, columns: slice) -> "Block":
        weights, trials, after, until = (
            pick(a, members, columns) for a in (self.weights, self.trials, self.after, self.until)
        )
        data = self.data and tuple(pick(each, members, columns) for each in self.data)
        inputs = self.inputs.pick(members, columns)
        return Block(weights, inputs, self.source, trials, data, after, until, self.has_padding)

    def log_terms(self, family: Family, eta: Eta, derivatives: bool = False) -> Jet:
        if self.data is not None:
            jet = family.log_density(self.data, eta, derivatives)
        else:
            jet = log_probability(family, self.after, self.until, eta, self.trials, derivatives)
        return jet.where(self.weights != 0, Jet(0.0)) if self.has_padding else jet

    def terms(self, structure: Structure, etas: list[Jet], derivatives: bool, barrier: float = 0.0) -> Jet:
        """Each row's term before its weight, with derivatives by the linear predictors."""
        jet = self.log_terms(structure.family, [each.value for each in etas], derivatives).compose(etas)
        if not barrier:
            return jet
        return Jet.of(jet + np.where(self.weights > 0, barrier / self.weights, 0.0) * _log_barrier(structure, etas))


def _log_barrier(structure: Structure, etas: list[Jet]) -> Jet:
    """Falls to -inf where a parameter reaches an end of its range."""
    terms = Jet(0.0)
    for rule, eta in zip(structure.rules, etas, strict=True):
        if rule.can_leave_range and rule.parameter.link == "log":
            terms = terms + eta
        elif rule.can_leave_range:
            log_spread = log_expit(eta.value) + log_expit(-eta.value)
            terms = terms + eta.through(log_spread, -np.tanh(eta.value / 2), -2 * np.exp(log_spread))
    return terms


def blocks_of(
    rows: Rows, family: Family, covariates: Covariates, basis: Basis, keys: list[Floats] | None, aligned: bool = False
) -> list[Block]:
    """`keys` are the covariates by which rows of equal truncation may be merged; None keeps them apart.

    If `aligned`, a column of a block is the same row for every member.
    """
    keep = Rows.masked if aligned else Rows.keep

    def block(part: Rows, data: Prepared | None = None, has_after: bool = False, has_until: bool = False) -> Block:
        inputs = covariates.inputs(part.source, basis.rotations)
        ends = part.lower if has_after else None, part.upper if has_until else None
        is_padded = len(part.weights) > 1 and not (part.weights if aligned else part.weights.any(axis=1)).all()
        return Block(part.weights, inputs, part.source, part.trials_or_one, data, *ends, is_padded)

    def ranges(part: Rows) -> Iterator[Block]:
        bounded_below = part.lower > floor_of(family)
        bounded_above = part.upper < ceiling_of(family, part.trials_or_one)
        for has_after, has_until in ((True, True), (True, False), (False, True)):
            wanted = (bounded_below == has_after) & (bounded_above == has_until) & (part.weights != 0)
            if wanted.any():
                yield block(keep(part, wanted), None, has_after, has_until)

    spans = Spans.of(rows, family)
    plain = Rows(spans.after, spans.until, rows.weights, rows.source, rows.trials)
    blocks: list[Block] = []
    if spans.exact.any():
        exact = keep(replace(plain, lower=spans.until), spans.exact)
        blocks.append(block(exact, family.prepare(exact.upper, exact.trials_or_one), has_until=True))
    if not spans.exact.all():
        blocks += ranges(replace(plain, weights=rows.weights * ~spans.exact))
    if rows.above is not None or rows.below is not None:
        after, until, weights = np.broadcast_arrays(*window(rows, family), -rows.weights)
        recordable = Rows(after, until, weights, rows.source, rows.trials)
        blocks += ranges(recordable if keys is None else recordable.collapsed(keys))
    return blocks
