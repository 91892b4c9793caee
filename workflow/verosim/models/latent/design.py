"""How a model's latent effects and coordinates are numbered, and what each adds to a row.

The effects are those with a sparse design, term by term, then the smooths' wiggles. The coordinates are the fixed
part's, the sparse terms', the smooths' slopes, and last the logarithms of the smoothing parameters.
"""

from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, combinations_with_replacement, pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, special

from verosim.arrays import Flags, Floats, Integers
from verosim.models.independent.inputs import Inputs
from verosim.models.independent.model import Independent
from verosim.models.independent.small_sample import is_normal_linear
from verosim.models.interface import Edge
from verosim.models.latent.border import Border
from verosim.models.latent.correlations import ExactField
from verosim.models.latent.effects import LEAST_SD, Clusters, Effects, Process
from verosim.models.latent.row_terms import RowTerms
from verosim.models.latent.smooths import Smooth
from verosim.models.latent.sums import Blocks, SummedTerms
from verosim.models.latent.vecchia import NeighbourField
from verosim.models.mixed.integration import is_exact
from verosim.models.rows import Rows
from verosim.numerics.sparse_cholesky import Pattern

_LEAST_NUGGET, _NEAR_LEAST = 1e-3, 3.0
_LITTLE_INFORMATION = 1.3
"""For each effect, in its predictor's unit: more than five binary rows have, or a count of mean 1."""


class Placed(NamedTuple):
    """Where a term's effects and its coordinates lie among all."""

    effects: slice
    coordinates: slice


class Columns(NamedTuple):
    """A dense part of one predictor's design, and the coordinates that it multiplies."""

    matrix: Floats
    places: Integers


class Pairing(NamedTuple):
    """Two of the sparse effects that bear on each row."""

    predictors: tuple[int, int]
    slots: Integers
    loadings: Floats
    """The product of theirs, in each row."""
    is_square: bool


@dataclass(frozen=True, eq=False)
class Sparse:
    """The terms with a sparse design. Unlike the smooths, they stay the same while a basis grows."""

    terms: list[Effects]
    block_of_rows: Integers | None = None
    """Where the likelihood links rows: see `sums.py`."""

    @cached_property
    def effects(self) -> list[slice]:
        return _runs(map(len, self.terms))

    @property
    def size(self) -> int:
        return sum(map(len, self.terms))

    @cached_property
    def _loadings(self) -> list[tuple[int, Integers, Floats]]:
        """For each effect on a row: its predictor, its number in each row, and what it adds."""
        return [
            (term.predictor, at.start + effects, loadings)
            for term, at in zip(self.terms, self.effects, strict=True)
            for effects, loadings in zip(*term.design, strict=True)
        ]

    @cached_property
    def matrices(self) -> dict[int, sparse.csr_array]:
        """Z, by predictor."""
        found: dict[int, sparse.csr_array] = {}
        for predictor, effects, loadings in self._loadings:
            part = sparse.csr_array((loadings, effects, np.arange(len(effects) + 1)), (len(effects), self.size))
            found[predictor] = found[predictor] + part if predictor in found else part
        return found

    @cached_property
    def entries(self) -> Integers:
        """Of the effects' precision, term after term."""
        own = (at.start + term.entries for term, at in zip(self.terms, self.effects, strict=True))
        return np.concatenate([np.zeros((2, 0), np.intp), *own], axis=1)

    @cached_property
    def counts(self) -> Floats:
        """How often each of those is in the matrix."""
        return np.where(np.equal(*self.entries), 1.0, 2.0)

    @cached_property
    def entry_runs(self) -> list[slice]:
        return _runs(term.entries.shape[1] for term in self.terms)

    @cached_property
    def _blocks(self) -> Blocks | None:
        return Blocks.of(self.block_of_rows, self.matrices) if self.terms and self.block_of_rows is not None else None

    @cached_property
    def blocks(self) -> Blocks | None:
        return self._blocks and replace(self._blocks, slots=self.pattern.slots[-self._blocks.entries.shape[1] :])

    @cached_property
    def pattern(self) -> Pattern:
        """Of Q + Z'WZ. Its given entries are Q's, then each row's for each pairing, then any blocks'."""
        pairs = (np.stack([one[1], other[1]]) for one, other in combinations_with_replacement(self._loadings, 2))
        blocks = [self._blocks.entries] if self._blocks else []
        rows, columns = np.concatenate([self.entries, *pairs, *blocks], axis=1)
        return Pattern(self.size, rows, columns, self._places)

    @property
    def _places(self) -> Floats | None:
        places = np.full((self.size, 3), np.nan)
        for term, at in zip(self.terms, self.effects, strict=True):
            if isinstance(term, Process) and (own := term.correlation.places) is not None:
                places[at] = np.pad(own - own.mean(axis=0), [(0, 0), (0, 3 - own.shape[1])]) / term.correlation.extent
        return None if np.isnan(places).all() else places

    @property
    def slots(self) -> Integers:
        """Of Q's entries."""
        return self.pattern.slots[: self.entries.shape[1]]

    @cached_property
    def pairings(self) -> list[Pairing]:
        pairs = list(combinations_with_replacement(self._loadings, 2))
        slots = [self.pattern.slots[run] for run in _runs((len(one[1]) for one, _ in pairs), len(self.slots))]
        return [
            Pairing((one[0], other[0]), own, one[2] * other[2], one is other)
            for (one, other), own in zip(pairs, slots, strict=True)
        ]

    @cached_property
    def _whole(self) -> sparse.csr_array:
        """Q on both sides of its diagonal, with the number of each entry, from 1, for its value."""
        rows, columns = self.entries
        numbers, is_apart = np.arange(1, len(rows) + 1), rows != columns
        places = np.append(rows, columns[is_apart]), np.append(columns, rows[is_apart])
        return sparse.csr_array((np.append(numbers, numbers[is_apart]), places), (self.size, self.size))

    def matrix(self, values: Floats) -> sparse.csr_array:
        """Q, from the values at its entries."""
        matrix = copy(self._whole)
        matrix.data = np.append(0, values).take(matrix.data)
        return matrix


@dataclass(frozen=True, eq=False)
class LatentDesign:
    fixed: Independent
    sparse: Sparse
    smooths: list[Smooth]
    summed: Callable[[Rows], SummedTerms] | None = None
    """The likelihood of given rows, unless they are independent."""

    @cached_property
    def terms(self) -> dict[Effects, Placed]:
        coordinates = _runs((term.width for term in self.sparse.terms), self.fixed.structure.size)
        return dict(zip(self.sparse.terms, map(Placed, self.sparse.effects, coordinates), strict=True))

    @property
    def printed(self) -> int:
        """How many of the first coordinates are those of coefficients that tables give."""
        return self.fixed.structure.size + sum(term.width for term in self.sparse.terms)

    @cached_property
    def slopes(self) -> dict[Smooth, slice]:
        return dict(zip(self.smooths, _runs((each.slopes for each in self.smooths), self.printed), strict=True))

    @property
    def searched(self) -> int:
        """How many coordinates come before the smoothing parameters."""
        return self.printed + sum(each.slopes for each in self.smooths)

    @cached_property
    def wiggles(self) -> dict[Smooth, Placed]:
        """The effects count from the first wiggle."""
        effects = _runs(each.penalties.shape[1] for each in self.smooths)
        coordinates = _runs((len(each.penalties) for each in self.smooths), self.searched)
        return dict(zip(self.smooths, map(Placed, effects, coordinates), strict=True))

    @property
    def wiggle_count(self) -> int:
        return sum(each.penalties.shape[1] for each in self.smooths)

    def places_of(self, smooth: Smooth) -> Integers:
        """Among a model's coefficients: its slopes, then its wiggles."""
        return np.append(np.r_[self.slopes[smooth]], self.searched + np.r_[self.wiggles[smooth].effects])

    def error_place(self, predictor: int) -> int:
        """A model's coordinate for what is not known of that predictor's sparse effects at a point."""
        return self.searched + self.wiggle_count + sorted(self.sparse.matrices).index(predictor)

    @property
    def width(self) -> int:
        """Of a model's coordinates: the searched ones, then the standard normals of `targets.py`."""
        return self.searched + self.wiggle_count + len(self.sparse.matrices)

    @cached_property
    def is_exact(self) -> bool:
        return is_exact(self.fixed.structure, self, self.fixed.rows)

    @cached_property
    def is_variational(self) -> bool:
        """Whether the rows say so little of each effect of a series or field that Laplace's approximation may fail."""
        processes = [each for each in self.processes if not each.keeps_to_laplace]
        if not processes or self.is_exact or self.summed or len(self.predictors) > 1 or self.fixed.faults:
            return False
        start = np.pad(self.fixed.starts[0][0], (0, self.searched))
        linear = [matrix @ start[places] for matrix, places in self.columns[0]]
        (own,), rows = self.predictors, RowTerms(self.fixed, self.fixed.rows)(linear, 0)
        information = abs(rows.second.get((own, own), np.zeros(1)).sum()) * self.units[own] ** 2
        return bool(information < _LITTLE_INFORMATION * max(map(len, processes)))

    @property
    def is_approximate(self) -> bool:
        return any(isinstance(each.correlation, NeighbourField) for each in self.processes)

    def with_fewer_neighbours(self, divisor: int) -> "LatentDesign":
        terms = list(self.sparse.terms)
        for process in self.processes:
            if isinstance(field := process.correlation, NeighbourField):
                rougher = NeighbourField(field.points, field.smoothness, field.neighbours // divisor)
                terms[terms.index(process)] = replace(process, correlation=rougher)
        return replace(self, sparse=replace(self.sparse, terms=terms))

    @cached_property
    def predictors(self) -> list[int]:
        """The predictors that have latent effects."""
        return sorted({term.predictor for term in self.sparse.terms} | {each.predictor for each in self.smooths})

    @cached_property
    def units(self) -> Floats:
        """Of each predictor."""
        return np.append(self.fixed.basis.units[0], 1)[[at.start for at in self.fixed.structure.slices]]

    @cached_property
    def _limits(self) -> Floats:
        limits = np.tile([[-np.inf], [np.inf]], self.printed)
        for term, at in self.terms.items():
            limits[:, at.coordinates] = term.limits(self.units[term.predictor])
        if self.nugget is not None:
            limits[0, self.nugget] = np.log(self._least_nugget * self.units[0])
        return limits

    @property
    def _least_nugget(self) -> float:
        """In its unit. Rounding grows with its precision over that of the steps from one effect to the next."""
        y = self.fixed.sample.lower
        steps = [np.diff(np.bincount(each.effects, y) / np.bincount(each.effects)).std() for each in self.processes]
        return max(_LEAST_NUGGET * min(1, min(steps) / y.std()), LEAST_SD / 10) if steps and y.std() else LEAST_SD

    def is_vanishing(self, theta: Floats) -> Flags:
        """By printed coordinate: whether it is the logarithm of an sd near its least."""
        return np.asarray(theta[: self.printed] < self._limits[0] + _NEAR_LEAST)

    @property
    def log_scales(self) -> tuple[int, ...]:
        """The coordinates that are logarithms of an sd or of a range."""
        return tuple(np.flatnonzero(np.isfinite(self._limits).any(axis=0)).tolist())

    def edges(self, is_restricted: bool) -> tuple[Edge, ...]:
        """A nugget or a process's sd can be 0, and a range 0 or infinite. A range has no bearing once its sd is 0.

        REML sees only differences within a single series or field, so there its sd can grow with its range.
        """
        edges = [] if self.nugget is None else [Edge(self.nugget, -1)]
        for term, (sd, reach) in self.processes.items():
            carried = (sd,) if is_restricted and term.is_single else ()
            edges += [Edge(sd, -1, (reach,)), Edge(reach, -1), Edge(reach, 1, carries=carried)]
        return tuple(edges)

    @cached_property
    def processes(self) -> dict[Process, Integers]:
        """With the places of their two coordinates."""
        return {term: np.r_[at.coordinates] for term, at in self.terms.items() if isinstance(term, Process)}

    @cached_property
    def lone_field(self) -> Process | None:
        """An exact field, if it is the only sparse term of independent rows."""
        fields = [each for each in self.processes if isinstance(each.correlation, ExactField)]
        return fields[0] if fields and len(self.terms) == 1 and not self.summed else None

    @property
    def clusters(self) -> list[Clusters]:
        return [term for term in self.terms if isinstance(term, Clusters)]

    @property
    def nugget(self) -> int | None:
        """The coordinate of a normal linear model's own noise, all of which its latent effects can take."""
        has_one = self.is_exact and is_normal_linear(self.fixed.structure)
        return self.fixed.structure.slices[1].start if has_one else None

    def saturated(self, theta: Floats) -> tuple[Floats, Floats, Floats]:
        """The coordinates as the likelihood sees them, with their first and second derivatives.

        A least sd is added in squares, and so is a longest range's inverse. A boundary is then still an asymptote, but
        one along which nothing is lost in rounding.
        """
        found, slopes, bends = theta.copy(), np.ones(theta.shape), np.zeros(theta.shape)
        for sign, limits in zip((1, -1), self._limits, strict=True):
            at = np.flatnonzero(np.isfinite(limits))
            inside = 2 * sign * (theta[..., at] - limits[at])
            found[..., at] += sign * np.logaddexp(0, -inside) / 2
            slopes[..., at] = special.expit(inside)
            bends[..., at] = 2 * sign * slopes[..., at] * special.expit(-inside)
        return found, slopes, bends

    @cached_property
    def columns(self) -> tuple[list[Columns], dict[int, Border]]:
        """At the sample's rows."""
        inputs = self.fixed.covariates.inputs(np.arange(len(self.fixed.sample))[None], self.fixed.basis.rotations)
        return self.columns_at(inputs, self.fixed.sample.covariates)

    def columns_at(self, inputs: Inputs, frame: pd.DataFrame) -> tuple[list[Columns], dict[int, Border]]:
        """By predictor: those of its coordinates, and if it has smooths, those of its wiggles."""
        linear, wiggly = list[Columns](), dict[int, Border]()
        for predictor, (design, at) in enumerate(zip(inputs.designs, self.fixed.structure.slices, strict=True)):
            matrix = np.ones((len(frame), 1)) if design is None else design[0].T
            parts, wiggles = [(matrix * self.fixed.basis.units[0, at], at)], []
            for smooth in (each for each in self.smooths if each.predictor == predictor):
                straight, bent = smooth.at(frame)
                parts.append((straight, self.slopes[smooth]))
                wiggles.append((bent, self.wiggles[smooth].effects))
            linear.append(Columns(np.vstack([own.T for own, _ in parts]).T, np.r_[*(at for _, at in parts)]))
            if wiggles:
                wiggly[predictor] = Border([bent for bent, _ in wiggles], np.r_[*(at for _, at in wiggles)])
        return linear, wiggly


def _runs(lengths: Iterable[int], first: int = 0) -> list[slice]:
    return [slice(*ends) for ends in pairwise(accumulate(lengths, initial=first))]
