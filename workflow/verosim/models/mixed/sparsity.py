"""Where each random effect stands in one long vector, so that the matrix of their curvatures is cheap to factorise.

A *cell* is the rows that share their cluster in every factor. A *component* is the cells that are linked through
shared clusters, so components are independent. The first factor, which has the most effects, is the *main* one: its
clusters meet only through the other factors', the *rest*. The vector holds the main effects by effect, component and
cluster, then the rest by component. Components are padded to one size with effects that no row has.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from verosim.arrays import Floats, Integers
from verosim.errors import InputError
from verosim.numerics.ranks import dense_ranks
from verosim.numerics.sparse_cholesky import Pattern
from verosim.numerics.sums import Sums

MAX_LINKED = 8_000
"""Effects that are left to a dense factor, of which a search holds several at once: 0.5 GB each."""
_MANY_LINKS, _SPARSE_SHARE = 100_000, 0.05
"""A sparse factor is about twenty times slower for each entry than a dense one, and has a fixed cost."""
_MOST_DENSE = 30_000_000
"""Numbers in the dense blocks of all components."""


def components_of(clusters: Sequence[Integers]) -> Integers:
    """Of each row, given its cluster in each factor."""
    if len(clusters) == 1:
        return clusters[0]
    offsets = np.cumsum([0, *(each.max() + 1 for each in clusters)])
    others = np.concatenate([each + offset for each, offset in zip(clusters[1:], offsets[1:], strict=False)])
    links = sparse.coo_array(
        (np.ones(len(others), bool), (np.resize(clusters[0], len(others)), others)), (offsets[-1],) * 2
    )
    return np.asarray(connected_components(links, directed=False)[1][clusters[0]])


class Sparsity:
    """For rows sorted by component, then by their cluster in each factor. `widths` counts each one's effects."""

    def __init__(self, components: Integers, clusters: Sequence[Integers], widths: Sequence[int]) -> None:
        is_new = np.append(True, np.any([each[1:] != each[:-1] for each in clusters], axis=0))
        self.first_rows = np.flatnonzero(is_new)
        lengths = np.diff(self.first_rows, append=len(is_new))
        self.cells = Sums(np.repeat(np.arange(len(lengths)), lengths), len(lengths))
        """From rows to cells."""
        component = dense_ranks(components[self.first_rows])[0]
        clusters = [each[self.first_rows] for each in clusters]
        places, sizes = _places(component, clusters, widths)
        if len(clusters) > 1:
            # One vast component among many tiny ones pads them all to its size, and they are better joined.
            joined = _places(0 * component, clusters, widths)
            if min(_storage(1, *joined[1]), _MOST_DENSE) < _storage(component.max() + 1, *sizes):
                component, (places, sizes) = 0 * component, joined
        self.components, self.width = int(component.max()) + 1, widths[0]
        self.main_size, self.rest_size = sizes
        """Of each component: the main factor's clusters, and the other factors' effects."""

        self.main_count = self.components * self.main_size
        main, self.rest_places = component * self.main_size + places[0], places[1:]
        self.main = Sums(main, self.main_count)
        """From cells to the main factor's clusters."""
        self.rest_first = self.width * self.main_count
        self.size = self.rest_first + self.components * self.rest_size
        rest = component * self.rest_size + self.rest_places
        self.index = np.concatenate([np.arange(self.width)[:, None] * self.main_count + main, self.rest_first + rest])
        """The place in the vector of each effect of each cell."""
        self.cell_components = component
        self._effects = Sums(self.index.ravel(), self.size)
        numbers = np.arange(self.components)
        in_vector = [*[np.repeat(numbers, self.main_size)] * self.width, np.repeat(numbers, self.rest_size)]
        self._components = Sums(np.concatenate(in_vector), self.components)
        self.shares = 1 / np.bincount(self.index.ravel())[self.index]
        """Weights that count each cluster once in a sum over cells."""
        self.links = Sums((main * self.rest_size + self.rest_places).ravel(), self.main_count * self.rest_size)
        self.rest_pairs = Sums(
            (rest[:, None] * self.rest_size + self.rest_places).ravel(), self.components * self.rest_size**2
        )

    @cached_property
    def rows_by_component(self) -> Sums:
        return Sums(self.cells.spread(self.cell_components), self.components)

    @cached_property
    def rows_by_cluster(self) -> Sums:
        return Sums(self.cells.spread(self.main.groups), self.main_count)

    @cached_property
    def pattern(self) -> Pattern | None:
        """Of each cell's pairs of effects, where so few clusters meet that a sparse factor is the better one."""
        links = self.main_count * self.rest_size
        is_sparse = self.components == 1 and links >= _MANY_LINKS and len(self.links.groups) <= _SPARSE_SHARE * links
        if not is_sparse and _storage(self.components, self.main_size, self.rest_size) <= _MOST_DENSE:
            return None
        rows, columns = np.triu_indices(len(self.index))
        pattern = Pattern(self.size, self.index[rows].ravel(), self.index[columns].ravel())
        check_linked(pattern.widest)
        return pattern

    def gather(self, vectors: Floats) -> Floats:
        """From (..., place) to (effect, ..., cell)."""
        return _effects_first(self._effects.spread(vectors), len(self.index))

    def collect(self, values: Floats) -> Floats:
        """The transpose of `gather`: each place's sum over its cells."""
        return self._effects(flattened(values, 1))

    def split(self, vectors: Floats) -> tuple[Floats, Floats]:
        """The main effects as (effect, ..., cluster), and the rest as (..., component, place)."""
        rest = vectors[..., self.rest_first :].reshape(*vectors.shape[:-1], self.components, self.rest_size)
        return _effects_first(vectors[..., : self.rest_first], self.width), rest

    def join(self, main: Floats, rest: Floats) -> Floats:
        main = flattened(main, 1)
        return np.concatenate([main, rest.reshape(*rest.shape[:-2], -1)], axis=-1) if self.rest_size else main

    def by_component(self, values: Floats) -> Floats:
        """The sums of vectors' entries within each component."""
        return self._components(values)

    def clusters_by_component(self, values: Floats) -> Floats:
        return np.asarray(values.reshape(*values.shape[:-1], self.components, self.main_size).sum(axis=-1))

    def at_places(self, values: Floats) -> Floats:
        """Each component's value at each of its places."""
        return self._components.spread(values)


def flattened(values: Floats, axes: int) -> Floats:
    """Moves the first axes to just before the last, and merges them with it."""
    moved = values.transpose(*range(axes, values.ndim - 1), *range(axes), -1)
    return moved.reshape(*moved.shape[: -axes - 1], -1)


def _effects_first(values: Floats, effects: int) -> Floats:
    """The inverse of `flattened` for one axis."""
    last = values.ndim - 1
    return values.reshape(*values.shape[:-1], effects, -1).transpose(last, *range(last), -1)


def _places(
    component: Integers, clusters: Sequence[Integers], widths: Sequence[int]
) -> tuple[Integers, tuple[int, int]]:
    """For each cell, the place in its component of its main cluster and of each other effect; and their numbers."""
    places, taken = [], np.zeros(component.max() + 1, np.intp)
    for number, (own, width) in enumerate(zip(clusters, widths, strict=True)):
        distinct, rank = np.unique(component * (own.max() + 1) + own, return_inverse=True)
        counts = np.bincount(distinct // (own.max() + 1))
        local = rank - (np.cumsum(counts) - counts)[component]
        if number:
            places += [taken[component] + local * width + each for each in range(width)]
            taken += counts * width
        else:
            places.append(local)
    return np.array(places), (int(places[0].max()) + 1, int(taken.max()))


def _storage(components: int, main_size: int, rest_size: int) -> int:
    return int(components) * rest_size * (main_size + rest_size)


def check_linked(core: int) -> None:
    if core > MAX_LINKED:
        raise InputError(
            f"its effects cross too much: {core:,} of them are all linked, and the limit is {MAX_LINKED:,}. "
            "Use coarser clusters, or fewer slopes."
        )
