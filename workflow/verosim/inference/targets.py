"""Targets made of other targets. Nothing here needs a maximum, so a posterior's draws can use them too."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from verosim.arrays import Floats, Integers
from verosim.models.interface import Model
from verosim.models.quantities import Points, Quantity
from verosim.numerics.jet import Jet
from verosim.numerics.links import LINKS, Link
from verosim.numerics.objective import Evaluation, Target, selected

_CROSSED_ROWS = 200_000
"""A model lays every point over every member. Members are taken so many at a time that this many rows result."""


@dataclass(frozen=True)
class Estimands:
    """Things to estimate: function i of the target is about the member `members[i]`."""

    members: Integers
    labels: dict[str, Any]
    """The columns that name them in a table: a value for each, or one for all."""
    target: Target
    link: Link = LINKS["identity"]
    """Its inverse turns the target into the number that tables give."""

    def __len__(self) -> int:
        return len(self.members)


def combined(function: Callable[..., Any], parts: Sequence[Target]) -> Target:
    """Function i is `function` of the parts' functions i, which it is given as jets."""

    def target(theta: Floats, which: Integers, *, order: int = 2) -> Evaluation:
        return _chained(function, [part(theta, which, order=order) for part in parts], theta.shape, order)

    return target


def paired(function: Callable[..., Any], parts: Target, one: Integers, other: Integers) -> Target:
    """As `combined`, of the functions `one[i]` and `other[i]` of a single target, which is called once for both."""

    def target(theta: Floats, which: Integers, *, order: int = 2) -> Evaluation:
        both = parts(np.concatenate([theta, theta]), np.concatenate([one[which], other[which]]), order=order)
        halves = slice(len(which)), slice(len(which), None)
        inner = [Evaluation(*(each if len(each) == 1 else each[half] for each in both)) for half in halves]
        return _chained(function, inner, theta.shape, order)

    return target


def _chained(function: Callable[..., Any], inner: list[Evaluation], shape: tuple[int, ...], order: int) -> Evaluation:
    jet = Jet.of(function(*(Jet.variable(each.value, number, order > 0) for number, each in enumerate(inner))))
    count, size = shape
    gradient, hessian = np.zeros((count, size)), np.zeros((count, size, size) if order > 1 else (1, 1, 1))
    for number, slope in jet.first.items():
        gradient += np.reshape(slope, (-1, 1)) * inner[number].gradient
        if order > 1:
            hessian += np.reshape(slope, (-1, 1, 1)) * inner[number].hessian
    for (i, j), bend in jet.second.items() if order > 1 else ():
        outer = (np.reshape(bend, (-1, 1)) * inner[i].gradient)[:, :, None] * inner[j].gradient[:, None, :]
        hessian += outer if i == j else outer + outer.swapaxes(1, 2)
    return Evaluation(jet.value + np.zeros(count), gradient, hessian)


def joined(parts: Sequence[Target], counts: Sequence[int]) -> Target:
    """The `counts[0]` functions of the first part, then those of the next."""
    if len(parts) == 1:
        return parts[0]
    ends = np.cumsum(counts)

    def target(theta: Floats, which: Integers, *, order: int = 2) -> Evaluation:
        count, size = theta.shape
        found = Evaluation(np.zeros(count), np.zeros((count, size)), np.zeros((count, *[size if order > 1 else 1] * 2)))
        homes = np.searchsorted(ends, which, side="right")
        for home in np.unique(homes):
            at = np.flatnonzero(homes == home)
            own = parts[home](theta[at], which[at] - (ends[home] - counts[home]), order=order)
            for whole, piece in zip(found[: order + 1], own, strict=False):
                whole[at] = piece
        return found

    return target


def at_own_points(model: Model, quantity: Quantity, points: Points, owners: Integers) -> Target:
    """Function i is the quantity at point i, under the member `owners[i]`. The owners are in rising order."""
    members, firsts = np.unique(owners, return_index=True)
    width = len(points.frame) // len(points)
    step = max(int(np.sqrt(_CROSSED_ROWS * len(members) / len(points.frame))), 1)
    edges, parts = [*firsts[::step].tolist(), len(owners)], []
    for number, (first, last) in enumerate(pairwise(edges)):
        own = members[number * step : (number + 1) * step]
        shares = None if points.shares is None else points.shares[first:last]
        frame = points.frame.iloc[first * width : last * width].reset_index(drop=True)
        places = np.searchsorted(own, owners[first:last]) * (last - first) + np.arange(last - first)
        parts.append(selected(model.target(quantity, Points(frame, shares=shares), own), places))
    return joined(parts, np.diff(edges).tolist())


def tangent(value: Floats, gradient: Floats, origin: Floats) -> Target:
    """The planes that touch some functions at their `origin`: all that the delta method needs of them."""

    def target(theta: Floats, which: Integers, *, order: int = 2) -> Evaluation:
        rise = np.vecdot(theta - origin[which], gradient[which])
        return Evaluation(value[which] + rise, gradient[which], np.zeros((1, 1, 1)))

    return target
