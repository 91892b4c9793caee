"""An order of elimination for unknowns that lie on a map: nested dissection (George, SIAM J. Numer. Anal. 10, 1973).

The map is halved, and the fewest unknowns that part the halves come after both. Each half is then treated alike.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from verosim.arrays import Floats, Integers

_LEAF = 160
"""So many unknowns take less time as one dense block than as three."""


class Front(NamedTuple):
    """A dense square, of some unknowns and of the later ones that their elimination links: their border."""

    own: Integers
    border: Integers
    slots: Integers
    cells: Integers
    """Of the entries in its own columns: in the lower triangle of a square that lies column by column."""
    children: list[Integers]
    """For each front that leaves an update to this one, where its border lies here."""

    @property
    def width(self) -> int:
        return len(self.own) + len(self.border)


def fronts(unknowns: Integers, links: Integers, slots: Integers, places: Floats | None) -> list[Front]:
    """Children before their parent. `places` are by unknown and axis; without them there is one front."""
    parts = [(unknowns, 0)] if places is None else list(_parts(unknowns, links, places))
    order, ends = np.concatenate([own for own, _ in parts]), np.cumsum([len(own) for own, _ in parts])
    ranks = np.zeros(unknowns.max(initial=0) + 1, np.intp)
    ranks[order] = np.arange(len(order))
    one, other = ranks[links]
    earlier, later = np.append(np.minimum(one, other), ranks[order]), np.append(np.maximum(one, other), ranks[order])
    by_column, slots = np.argsort(earlier, kind="stable"), np.append(slots, order)
    runs = np.split(by_column, np.searchsorted(earlier[by_column], ends[:-1]))
    found, borders, in_front = [], list[Integers](), np.zeros(len(order), np.intp)
    for (own, children), end, run in zip(parts, ends, runs, strict=True):
        handed = [borders.pop() for _ in range(children)][::-1]
        linked = np.concatenate([later[run], *handed])
        border = np.unique(linked[linked >= end])
        width = len(own) + len(border)
        in_front[np.append(ranks[own], border)] = np.arange(width)
        cells = in_front[earlier[run]] * width + in_front[later[run]]
        found.append(Front(own, order[border], slots[run], cells, [in_front[each] for each in handed]))
        borders.append(border)
    return found


def _parts(unknowns: Integers, links: Integers, places: Floats) -> Iterator[tuple[Integers, int]]:
    """Each with its number of children."""
    if len(unknowns) <= _LEAF:
        yield unknowns, 0
        return
    own, sides = places[unknowns], np.empty(len(places), np.int8)
    sides[unknowns[np.argsort(own[:, own.std(axis=0).argmax()], kind="stable")]] = (
        np.arange(len(unknowns)) >= len(unknowns) // 2
    )
    cut = links[:, sides[links[0]] != sides[links[1]]]
    # LAPACK takes no empty block, so halves that nothing links are parted by any one unknown.
    separator = _least_cover(np.where(sides[cut[0]], cut[::-1], cut)) if cut.size else unknowns[:1]
    sides[separator] = 2
    halves = [side for side in (0, 1) if (sides[unknowns] == side).any()]
    link_sides = np.maximum(*sides[links])
    for side in halves:
        yield from _parts(unknowns[sides[unknowns] == side], links[:, link_sides == side], places)
    yield separator, len(halves)


def _least_cover(cut: Integers) -> Integers:
    """The fewest unknowns that touch all these links from left to right, by König's theorem."""
    (left, rows), (right, columns) = (np.unique(ends, return_inverse=True) for ends in cut)
    graph = sparse.csr_array((np.ones(len(rows), bool), (rows.astype(np.int32), columns.astype(np.int32))))
    partners = csgraph.maximum_bipartite_matching(graph)
    # What paths reach from the unmatched on the left, going right by any link and back by a matched one.
    is_left, is_right = ~np.isin(np.arange(len(left)), partners), np.zeros(len(right), bool)
    while len(reached := columns[is_left[rows] & ~is_right[columns]]):
        is_right[reached] = is_left[partners[reached]] = True
    return np.append(left[~is_left], right[is_right])
