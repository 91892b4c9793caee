"""Targets made of other targets."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from verosim.arrays import Floats, Integers
from verosim.numerics.jet import Jet
from verosim.numerics.objective import Evaluation, Target


def combined(function: Callable[..., Any], parts: Sequence[Target]) -> Target:
    """Function i is `function` of the parts' functions i, which it is given as jets."""

    def target(theta: Floats, which: Integers, *, order: int = 2) -> Evaluation:
        return _chained(function, [part(theta, which, order=order) for part in parts], theta.shape, order)

    return target


def among(function: Callable[..., Any], parts: Target, places: Integers) -> Target:
    """As `combined`, of the functions `places[i]` of a single target, which is called once for them all."""
    width = places.shape[1]

    def target(theta: Floats, which: Integers, *, order: int = 2) -> Evaluation:
        every = parts(np.tile(theta, (width, 1)), places[which].T.ravel(), order=order)
        runs = [slice(number * len(which), (number + 1) * len(which)) for number in range(width)]
        inner = [Evaluation(*(each if len(each) == 1 else each[run] for each in every)) for run in runs]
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


def tangent(value: Floats, gradient: Floats, origin: Floats) -> Target:
    """The planes that touch some functions at their `origin`: all that the delta method needs of them."""

    def target(theta: Floats, which: Integers, *, order: int = 2) -> Evaluation:
        rise = np.vecdot(theta - origin[which], gradient[which])
        return Evaluation(value[which] + rise, gradient[which], np.zeros((1, 1, 1)))

    return target
