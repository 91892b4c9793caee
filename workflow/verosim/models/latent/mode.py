"""The most likely latent effects at one point, by Newton's method."""

from copy import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from verosim.arrays import Floats
from verosim.models.latent.border import Border
from verosim.models.latent.curvature import Precision, RowDesign, ordered
from verosim.models.latent.design import Columns, LatentDesign
from verosim.models.latent.row_terms import RowTerms
from verosim.models.latent.sums import Linked, between_rows
from verosim.models.mixed.expansion import Bends
from verosim.models.rows import Rows
from verosim.numerics.jet import Jet
from verosim.numerics.quadrature import gauss_hermite
from verosim.numerics.sparse_cholesky import Factor

_TOLERANCE = 1e-15
"""Of the decrement. The determinant changes in proportion to the mode's error, its square root."""
_ROUNDING = 1e-9
"""Below this decrement, for each effect, a step is taken on trust, and one that gains nothing ends the search."""
_CONTRACTION, _WIDE_CONTRACTION = 1e-3, 0.1
"""A factor from an earlier point serves for as long as each step shrinks the decrement so much. The second is for one
that is dear."""
_WIDE = 600
_VAGUE, _NEXT_TO_NONE = 1e-2, 1e-10
"""The precision of a linear coordinate that is integrated out. With none at all, a level of zeros would have no mode.
For a normal mean only an empty cell needs one."""
_MOST_STEPS, _MOST_HALVINGS = 100, 30
_RULE = gauss_hermite(15)
_NODES, _WEIGHTS = _RULE.nodes[0], np.exp(_RULE.log_weights)


class Integrand:
    """A model's rows and their design: all that stays the same from point to point."""

    def __init__(self, design: LatentDesign, rows: Rows) -> None:
        self.design, self.terms = design, design.summed(rows) if design.summed else RowTerms(design.fixed, rows)
        source = slice(None) if rows is design.fixed.rows else rows.source[0]
        linear, wiggly = design.columns
        self.linear = [Columns(matrix[source], places) for matrix, places in linear]
        self.effects = RowDesign(
            {predictor: matrix[source] for predictor, matrix in design.sparse.matrices.items()},
            [
                each._replace(slots=each.slots[source], loadings=each.loadings[source])
                for each in design.sparse.pairings
            ],
            wiggly if isinstance(source, slice) else {key: each.at_rows(source) for key, each in wiggly.items()},
            design.sparse.blocks and design.sparse.blocks.at_rows(source),
        )
        self.first_wiggle = design.sparse.size
        self.integrated = np.zeros(0, np.intp)
        """The coordinates to which further effects, after the wiggles, are added."""
        self._transposes = {predictor: matrix.T for predictor, matrix in self.effects.sparse.items()}
        self._last_prior: tuple[bytes, Prior] | None = None
        self._wider: dict[tuple[int, ...], Integrand] = {}

    @property
    def is_dear(self) -> bool:
        """Whether a factor takes as long as several steps."""
        has_many_rows = any(each.is_piecewise for each in self.effects.border.values())
        return has_many_rows or self.design.sparse.pattern.widest > _WIDE

    @property
    def varying(self) -> set[int]:
        """The predictors to which the effects add."""
        return self.effects.sparse.keys() | self.effects.border.keys()

    def prior(self, theta: Floats) -> "Prior":
        key = theta[self.design.fixed.structure.size :].tobytes()
        if not self._last_prior or self._last_prior[0] != key:
            self._last_prior = key, Prior.of(self, theta)
        return self._last_prior[1]

    @property
    def size(self) -> int:
        return self.first_wiggle + self.design.wiggle_count + len(self.integrated)

    @property
    def vague(self) -> Floats:
        """The precisions of those further effects."""
        return np.full(len(self.integrated), _NEXT_TO_NONE if self.design.is_exact else _VAGUE)

    def integrating(self, predictors: list[int]) -> "Integrand":
        """With these predictors' coordinates integrated out too, as REML has them."""
        key = tuple(each for each in predictors if not np.isin(self.linear[each].places, self.integrated).any())
        if key and key not in self._wider:
            self._wider[key] = self._widened(key)
        return self._wider.get(key, self)

    def _widened(self, predictors: tuple[int, ...]) -> "Integrand":
        wider, border = copy(self), dict(self.effects.border)
        for predictor in predictors:
            matrix, coordinates = self.linear[predictor]
            own = border.get(predictor, Border([], coordinates[:0]))
            places = wider.size - self.first_wiggle + np.arange(len(coordinates))
            if len(coordinates):
                border[predictor] = own.widened(matrix, places)
            wider.integrated = np.append(wider.integrated, coordinates)
        wider.effects, wider._last_prior, wider._wider = self.effects._replace(border=border), None, {}
        return wider

    def fixed_part(self, theta: Floats) -> list[Floats]:
        return [matrix @ theta[places] for matrix, places in self.linear]

    def shifted(self, linear: list[Floats], effects: Floats) -> list[Floats]:
        """The linear predictors with these effects added."""
        varying = self.varying
        return [each + self.added(n, effects) if n in varying else each for n, each in enumerate(linear)]

    def added(self, predictor: int, effects: Floats) -> Floats:
        """What they add to one predictor, for a vector or for each column of a matrix."""
        matrix, border = self.effects.sparse.get(predictor), self.effects.border.get(predictor)
        parts = [] if matrix is None else [matrix @ effects[: self.first_wiggle]]
        parts += [border.times(effects[self.first_wiggle + border.places])] if border else []
        return sum(parts[1:], parts[0]) if parts else np.zeros((self.terms.width, *effects.shape[1:]))

    def to_effects(self, slopes: dict[int, Floats]) -> Floats:
        """From each row's derivatives by its predictors to the sum's by the effects."""
        found = np.zeros(self.size)
        for predictor, transpose in self._transposes.items():
            found[: self.first_wiggle] += transpose @ slopes[predictor]
        for predictor, border in self.effects.border.items():
            found[self.first_wiggle + border.places] = border.sums(slopes[predictor])
        return found


@dataclass(frozen=True, eq=False)
class Prior:
    """The effects' distribution at one point."""

    values: Floats
    """At the entries of the sparse terms' precision."""
    matrix: sparse.csr_array
    border: Floats
    """The precisions of the wiggles, and of any further effects."""
    log_determinant: float

    @staticmethod
    def of(integrand: Integrand, theta: Floats) -> "Prior":
        design = integrand.design
        parts = [term.precision(theta[at.coordinates]) for term, at in design.terms.items()]
        values = np.concatenate([[], *(each.values for each in parts)])
        wiggles = np.concatenate([[], *(each.precision(theta[at.coordinates]) for each, at in design.wiggles.items())])
        log_determinant = sum(each.log_determinant for each in parts) + float(np.log(wiggles).sum())
        return Prior(values, design.sparse.matrix(values), np.append(wiggles, integrand.vague), log_determinant)

    def times(self, effects: Floats) -> Floats:
        first = self.matrix.shape[0]
        return np.append(self.matrix @ effects[:first], self.border * effects[first:])

    def in_slots(self, design: LatentDesign) -> Floats:
        values = np.zeros(design.sparse.pattern.count)
        values[design.sparse.slots] = self.values
        return values


@dataclass(frozen=True, eq=False)
class Trial:
    """Some effects, and the joint log-density there, without the prior's constant."""

    effects: Floats
    linear: list[Floats]
    rows: Jet
    value: float
    gradient: Floats


@dataclass(frozen=True, eq=False)
class Joint:
    """The density of one member's rows and of the effects, at one point."""

    integrand: Integrand
    theta: Floats
    member: int = 0
    barrier: float = 0.0
    variances: Floats | None = None
    """Of each row's one varying predictor, if its term is to be averaged over them: see `variational.py`."""

    @cached_property
    def prior(self) -> Prior:
        return self.integrand.prior(self.theta)

    @cached_property
    def _fixed_part(self) -> list[Floats]:
        return self.integrand.fixed_part(self.theta)

    def rows(self, linear: list[Floats]) -> Jet:
        if self.variances is None:
            return self.integrand.terms(linear, self.member, self.barrier)
        (predictor,), sds, nodes, weights = self.integrand.varying, np.sqrt(self.variances), _NODES, _WEIGHTS
        moved = [each + np.outer(nodes, sds) if number == predictor else each for number, each in enumerate(linear)]
        rows = self.integrand.terms(moved, self.member, self.barrier)
        first = {predictor: weights @ each for predictor, each in rows.first.items()}
        second = {pair: weights @ each for pair, each in rows.second.items()}
        # By Stein's identity. This one is twice the slope by the variance, however rough the rule is.
        second[predictor, predictor] = (weights * nodes) @ rows.first[predictor] / sds
        return Jet(weights @ rows.value, first, second)

    def at(self, effects: Floats) -> Trial:
        linear, pull = self.integrand.shifted(self._fixed_part, effects), self.prior.times(effects)
        rows = self.rows(linear)
        value = float(rows.value.sum() - effects @ pull / 2)
        return Trial(effects, linear, rows, value, self.integrand.to_effects(rows.first) - pull)

    def precision(self, bends: Bends) -> Precision:
        design, values = self.integrand.design, self.prior.in_slots(self.integrand.design)
        for each in self.integrand.effects.pairings:
            if (bend := bends.get(ordered(*each.predictors))) is not None:
                np.subtract.at(values, each.slots, bend * each.loadings)
        if (blocks := self.integrand.effects.blocks) and isinstance(bends, Linked):
            values -= np.bincount(blocks.slots, blocks.curvatures(bends), len(values))
        return Precision.of(self.integrand.effects, Factor(design.sparse.pattern, values), bends, self.prior.border)

    def mode(self, start: Floats, nearby: Precision | None = None) -> "Mode":
        """Raises LinAlgError if there is none to be found. The precision at a `nearby` point saves a factor."""
        trial, size = self.at(start), self.integrand.size
        if not np.isfinite(trial.value + trial.gradient.sum()):
            trial = self.at(np.zeros(size))
        precision = nearby.with_prior(self.prior.border) if nearby else None
        is_current, is_exact, previous = False, False, np.inf
        contraction = _WIDE_CONTRACTION if self.integrand.is_dear else _CONTRACTION
        for _ in range(_MOST_STEPS):
            if precision is None:
                (precision, is_exact), is_current = self._for_steps(trial.rows.second), True
            step = precision.solve(trial.gradient)
            if not np.isfinite(decrement := float(step @ trial.gradient)):
                break
            is_over = decrement < _TOLERANCE or previous / 2 < decrement < _ROUNDING * size
            if is_over and is_current:
                if not is_exact:
                    break
                return Mode(self, trial, precision)
            if not is_current and (is_over or decrement > contraction * previous):
                precision = None
                continue
            moved = self._step(trial, step, on_trust=decrement < _ROUNDING * size)
            is_current = is_current and self._are_alike(trial.rows.second, moved.rows.second)
            trial, previous = moved, decrement
        raise np.linalg.LinAlgError

    def mode_beside(self, known: "Mode") -> "Mode":
        """A tiny move from a known mode, one step leaves an error that is the square of that move."""
        trial = self.at(known.trial.effects)
        trial = self.at(trial.effects + known.precision.solve(trial.gradient))
        return Mode(self, trial, self.precision(trial.rows.second))

    def _for_steps(self, bends: Bends) -> tuple[Precision, bool]:
        """With whether it is exact. Far from the mode a row may curve upwards."""
        try:
            return self.precision(bends), True
        except np.linalg.LinAlgError:
            return self.concave_precision(bends), False

    def concave_precision(self, bends: Bends) -> Precision:
        """As if every row curved down, along each predictor alone. Linked rows may curve only all together."""
        ones, sizes = np.ones(self.integrand.terms.width), {}
        for predictor in self.integrand.varying:
            own = bends.get((predictor, predictor), 0 * ones)
            together = own + between_rows(bends, {predictor: ones}).get(predictor, 0)
            sizes[predictor, predictor] = -np.maximum(np.abs(own), np.abs(together))
        return self.precision(sizes)

    def _step(self, trial: Trial, step: Floats, on_trust: bool) -> Trial:
        for halvings in range(_MOST_HALVINGS):
            moved = self.at(trial.effects + step / 2**halvings)
            if (on_trust or moved.value >= trial.value) and np.isfinite(moved.value + moved.gradient.sum()):
                return moved
        raise np.linalg.LinAlgError

    def _are_alike(self, one: Bends, other: Bends) -> bool:
        """In all that the precision reads of them, as they are for a normal mean."""
        read = (pair for pair in one if set(pair) <= self.integrand.varying)
        return not isinstance(one, Linked) and all(np.array_equal(one[pair], other[pair]) for pair in read)


@dataclass(frozen=True, eq=False)
class Mode:
    joint: Joint
    trial: Trial
    precision: Precision
