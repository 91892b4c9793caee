"""The log-likelihood of any mixed model, with its random effects integrated out."""

from collections.abc import Iterator
from copy import copy

import numpy as np

from verosim.arrays import Floats, Integers
from verosim.models.independent.model import Independent
from verosim.models.mixed import integration
from verosim.models.mixed.covariance import Covariance
from verosim.models.mixed.dense import DenseHessian
from verosim.models.mixed.design import RandomDesign
from verosim.models.mixed.expansion import Expansion
from verosim.models.mixed.laplace import laplace_gradient, working_hessian
from verosim.models.mixed.mode import Mode, ModeSearch
from verosim.models.mixed.nodes import Moments, Nodes, spans_of
from verosim.models.mixed.piece import Piece
from verosim.models.mixed.turns import Turns
from verosim.models.rows import ONE, Rows
from verosim.numerics import differences
from verosim.numerics.objective import Evaluation
from verosim.numerics.quadrature import Rule, gauss_hermite

_VALUES = 1 << 16
"""Nodes × points × rows handled at once, so that the temporary arrays stay near the processor."""
_SEARCHED_VALUES = 1 << 18
"""The same for the modes, whose search is many small steps."""
_ARRAYS_OF_ROWS = 4
"""About so many values are held for each row and point during that search."""
_PIECE_ROWS = 1 << 15
_LEAST_PIECE_ROWS = 1 << 9
_RECENT_POINTS = 64
_USUAL_IMAGES = 5
"""Of each node, where effects wrap around a circle."""
_LEAST_WORKING_ROWS = 200
"""With fewer, the exact Hessian is as quick, and the working one is a poor guide."""
_LAPLACE_TOLERANCE = 1e-15
"""Of the mode's decrement. The determinant changes in proportion to the mode's error, which is its square root."""
_QUADRATURE_TOLERANCE = 1e-8
"""Nodes need only be near the mode."""


class Marginal:
    """An `Objective`. With one node it is Laplace's approximation, which is exact for a normal linear model.

    Each search for a mode starts from the one found at the nearest of that member's recent points. That saves time
    and changes no result by more than the tolerance.
    """

    def __init__(
        self,
        fixed: Independent,
        design: RandomDesign,
        covariance: Covariance,
        rows: Rows,
        nodes: int,
        is_drawn: bool = False,
    ) -> None:
        """If it `is_drawn` from, values need not agree with derivatives to the last digits."""
        self.fixed, self.covariance, self.size = fixed, covariance, fixed.structure.size
        self.nodes, self._dimensions = nodes, design.widths[0]
        self.has_analytic_hessian = nodes > 1 and len(design.factors) == 1
        self.turns = Turns.of(fixed.structure, design) if self.has_analytic_hessian else None
        self._centres_roughly = is_drawn and self.has_analytic_hessian and not self.turns
        self._images = _USUAL_IMAGES if self.turns else 1
        size = int(np.clip(_VALUES // self.count, _LEAST_PIECE_ROWS, _PIECE_ROWS)) // self._images
        self.pieces = [Piece(fixed, design, each) for each in _pieces(rows, design.components, size)]
        self._recent = [_Recent(rows.members, self.size + len(covariance), each.sparsity.size) for each in self.pieces]
        self.units = np.append(fixed.basis.units[0], np.ones(len(covariance)))
        self._dense: DenseHessian | None = None
        self._by_differences = np.arange(0 if self.has_analytic_hessian else self.size + len(covariance))
        """The coordinates whose rows of the Hessian are differences of the gradient."""
        self.constants = np.zeros(rows.members)
        """What each member's log-likelihood has beside these rows' terms."""
        self._bends_by_laplace = False
        """Whether that gradient is Laplace's, without the nodes."""
        self._ceilings = np.full(len(self.units), np.inf)
        """Of the coordinates. Past them the likelihood is level."""
        if self.turns:
            self._ceilings[self.size + np.flatnonzero(covariance.is_diagonal)] = self.turns.greatest_log_sds
        self._predictor_units = self.units[[each.start for each in fixed.structure.slices]]

    @property
    def rule(self) -> Rule | None:
        return gauss_hermite(*[self.nodes] * self._dimensions) if self.nodes > 1 else None

    @property
    def count(self) -> int:
        """Of the nodes, in all dimensions."""
        return len(self.rule.log_weights) if self.rule else 1

    @property
    def is_sparse(self) -> bool:
        return any(piece.sparsity.pattern for piece in self.pieces)

    def with_nodes(self, nodes: int) -> "Marginal":
        """Another quadrature, which shares these pieces and starts from their modes."""
        other = copy(self)
        other.nodes = nodes
        return other

    def for_searches(self) -> "Marginal":
        """The same values and gradients, and if that is much quicker, a Hessian that is only good for taking steps."""
        piece, *others = self.pieces
        is_dense = not others and piece.width >= _LEAST_WORKING_ROWS and DenseHessian.suits(piece.sparsity)
        has_costly_nodes = self.rule and not self.has_analytic_hessian and self.fixed.counts[0] >= _LEAST_WORKING_ROWS
        if not (is_dense or has_costly_nodes):
            return self
        other = copy(self)
        other._bends_by_laplace = True
        if is_dense:
            other._dense = DenseHessian(piece.sparsity, self.covariance)
            # A spread's coefficients change every row's curvature, which the working model takes as given.
            lead = self.fixed.structure.slices[piece.predictors[0]]
            other._by_differences = np.delete(np.arange(self.size), lead)
        return other

    def __call__(self, theta: Floats, which: Integers, *, order: int = 2, barrier: float = 0.0) -> Evaluation:
        if not self._thins_nodes:
            return self._evaluate(theta, which, order, barrier)
        # Points that need as many nodes then come together.
        rising = np.argsort(theta[:, self.size + np.flatnonzero(self.covariance.is_diagonal)[-1]])
        found = self._evaluate(theta[rising], which[rising], order, barrier)
        as_given = np.argsort(rising)
        return Evaluation(*(each[as_given] for each in found))

    @property
    def _thins_nodes(self) -> bool:
        """Differences of gradients need the same nodes at neighbouring points."""
        can_spare = self._dimensions > 1 and self.nodes > integration.FEWEST_NODES
        return can_spare and self.has_analytic_hessian and not self.turns

    def _evaluate(self, theta: Floats, which: Integers, order: int, barrier: float) -> Evaluation:
        (count, size), places = theta.shape, self._by_differences[: None if order > 1 else 0]
        value, gradient, hessian = self.constants[which], np.zeros((count, size)), np.zeros((count, size, size))
        changes, is_inside = np.zeros((len(places), count, size)), theta < self._ceilings
        theta = np.minimum(theta, self._ceilings)
        for number in range(len(self.pieces)):
            for points, search, mode in self._searches(
                number, theta, which, barrier, self._centres_roughly and not order
            ):
                logs, moments = [], []
                for run in self._nodes(search, mode, order > 0):
                    logs.append(run.log_integrals)
                    if order and self.has_analytic_hessian:
                        slopes, bends = run.derivatives(self.covariance, theta[points][run.points, self.size :], order)
                        gradient[points][run.points] += slopes
                        hessian[points][run.points] += bends
                    elif order:
                        moments.append(run.moments())
                value[points] += _log_integrals(search, mode, logs).sum(axis=1)
                if order and not self.has_analytic_hessian:
                    nodes = Moments.joined(moments) if moments else None
                    expansion = search.expansion(mode, self._predictor_units, 2 if len(places) else 1)
                    slopes = self._laplace_gradient(theta[points], search, mode, nodes, expansion)
                    gradient[points] += slopes
                    if order > 1 and self._dense:
                        own = (points, slice(self.size, None))
                        hessian[points] = working_hessian(self._dense, search, mode, theta[own], gradient[own])
                    if len(places):
                        if nodes and self._bends_by_laplace:
                            slopes = self._laplace_gradient(theta[points], search, mode, None, expansion)
                        changes[:, points] += self._moved_gradients(theta[points], search, mode, expansion) - slopes
        gradient *= self.units
        hessian *= np.outer(self.units, self.units)
        if self.turns:
            gradient, hessian = gradient * is_inside, hessian * is_inside[:, None] * is_inside[:, :, None]
        if len(places):
            hessian[:, places] = hessian[:, :, places] = 0
            hessian += differences.hessian_from(0 * gradient, changes * self.units, places)
        return self.fixed.basis.pinning_aliased(Evaluation(value, gradient, hessian), theta, which)

    def by_component(self, theta: Floats) -> Floats:
        """The first member's log-likelihood, by point and component."""
        theta = np.minimum(theta, self._ceilings)
        parts = [np.empty((len(theta), piece.sparsity.components)) for piece in self.pieces]
        for number, part in enumerate(parts):
            for points, search, mode in self._searches(number, theta, np.zeros(len(theta), int), 0.0):
                logs = [run.log_integrals for run in self._nodes(search, mode, False)]
                part[points] = _log_integrals(search, mode, logs)
        return np.concatenate(parts, axis=1)

    def modes(self, theta: Floats, which: Integers) -> Iterator[tuple[slice, ModeSearch, Mode]]:
        """For every piece, and every run of the points."""
        for number in range(len(self.pieces)):
            yield from self._searches(number, theta, which, 0.0)

    def _searches(
        self, number: int, theta: Floats, which: Integers, barrier: float, is_near_enough: bool = False
    ) -> Iterator[tuple[slice, ModeSearch, Mode]]:
        piece, recent = self.pieces[number], self._recent[number]
        places = np.hstack(
            [theta[:, : self.size], self.covariance.factor(theta[:, self.size :])[*self.covariance.entries].T]
        )
        tolerance = _QUADRATURE_TOLERANCE if self.has_analytic_hessian else _LAPLACE_TOLERANCE
        for first in range(0, len(theta), step := self._points_at_once(piece)):
            points = slice(first, first + step)
            members = which[points]
            search = self._search(piece, theta[points], members, barrier)
            start = self.turns.best_start(search) if self.turns else recent.nearest(members, places[points])
            mode = search.centre(start) if is_near_enough else search.run(start, tolerance)
            is_found = np.isfinite(mode.log_density).all(axis=1)
            recent.add(members[is_found], places[points][is_found], mode.effects[is_found])
            yield points, search, mode

    def _points_at_once(self, piece: Piece) -> int:
        sparsity = piece.sparsity
        blocks, links = len(sparsity.index) * sparsity.index.size, sparsity.main_count * sparsity.rest_size
        # Around a circle, each search starts from the best of a grid.
        starts = self._images * self.count if self.turns else 1
        return max(_SEARCHED_VALUES // (_ARRAYS_OF_ROWS * starts * piece.width + 2 * blocks + links), 1)

    def _search(self, piece: Piece, theta: Floats, members: Integers, barrier: float) -> ModeSearch:
        own = theta * self.units
        linear = piece.inputs.linear(piece.structure, own[:, : self.size])
        return ModeSearch(piece, linear, self.covariance.factor(own[:, self.size :])[..., None], members, barrier)

    def _nodes(self, search: ModeSearch, mode: Mode, derivatives: bool) -> Iterator[Nodes]:
        """For every run of the points, unless there is no rule."""
        if not self.rule:
            return
        images = self.turns.images(search, mode) if self.turns else None
        orders, first = np.full((self._dimensions, len(search.members)), self.nodes), 0
        if self._thins_nodes:
            orders = integration.by_dimension(self.nodes, spans_of(search, mode, self._predictor_units))
        while first < len(search.members):
            most = np.maximum.accumulate(orders[:, first:], axis=1)
            values = most.prod(axis=0) * np.arange(1, most.shape[1] + 1) * self._images * search.piece.width
            step = max(int((values <= _VALUES).sum()), 1)
            yield Nodes(
                search, mode, slice(first, first + step), gauss_hermite(*most[:, step - 1]), derivatives, images
            )
            first += step

    def _laplace_gradient(
        self, theta: Floats, search: ModeSearch, mode: Mode, nodes: Moments | None, expansion: Expansion
    ) -> Floats:
        slices, gradient = self.fixed.structure.slices, np.zeros(theta.shape)
        rows, excess = laplace_gradient(search, mode, nodes, expansion)
        search.piece.inputs.accumulate(slices, rows, np.ones((1, search.piece.width)), gradient, ONE)
        gradient[:, self.size :] = self.covariance.gradient(theta[:, self.size :], excess)
        return gradient

    def _moved_gradients(self, theta: Floats, search: ModeSearch, mode: Mode, expansion: Expansion) -> Floats:
        """A small step along each coordinate: by coordinate, then point."""
        (count, size), found = theta.shape, []
        has_nodes = self.rule and not self._bends_by_laplace
        step = max(self._points_at_once(search.piece) // count, 1)
        for first in range(0, len(self._by_differences), step):
            points = differences.shifted(theta, self._by_differences[first : first + step])
            moved = self._search(search.piece, points, np.resize(search.members, len(points)), search.barrier)
            beside, continued = moved.beside(search, mode, expansion)
            nodes = Moments.joined([run.moments() for run in self._nodes(moved, beside, True)]) if has_nodes else None
            found.append(self._laplace_gradient(points, moved, beside, nodes, continued))
        return np.concatenate(found).reshape(-1, count, size)


class _Recent:
    """Each member's last points and their modes. One member alone may be on many profiles at once."""

    def __init__(self, members: int, coordinates: int, effects: int) -> None:
        kept = int(np.clip(_VALUES // effects, 1, _RECENT_POINTS)) if members == 1 else 1
        self.points, self.modes = np.zeros((members, kept, coordinates)), np.zeros((members, kept, effects))
        self._added = 0

    def nearest(self, members: Integers, points: Floats) -> Floats:
        return np.asarray(
            self.modes[members, np.abs(self.points[members] - points[:, None]).sum(axis=2).argmin(axis=1)]
        )

    def add(self, members: Integers, points: Floats, modes: Floats) -> None:
        slots = (self._added + np.arange(len(members))) % self.modes.shape[1]
        self.points[members, slots], self.modes[members, slots] = points, modes
        self._added += len(members)


def _log_integrals(search: ModeSearch, mode: Mode, by_nodes: list[Floats]) -> Floats:
    """By point and component, from those over the main factor at each run of points. With none, it is Laplace's."""
    if not by_nodes:
        return mode.log_density - mode.precision.log_determinant / 2
    rest = (search.sparsity.split(mode.effects)[1] ** 2).sum(axis=-1) + mode.precision.rest_log_determinant
    return np.asarray(search.sparsity.clusters_by_component(np.concatenate(by_nodes)) - rest / 2)


def _pieces(rows: Rows, components: Integers, size: int) -> Iterator[Rows]:
    """Runs of about `size` rows that split no component."""
    firsts = np.flatnonzero(np.diff(components[rows.source[0]], prepend=-1))
    cuts = firsts[np.unique(firsts // size, return_index=True)[1]]
    for first, end in zip(cuts, [*cuts[1:], rows.width], strict=True):
        yield rows.map(lambda each, own=slice(first, end): each[:, own])  # type: ignore[misc]
