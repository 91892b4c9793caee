"""Plain gradient ascent, kept step by step. It is here to be watched: the optimiser is in inference/."""

from collections.abc import Mapping

import numpy as np

from verosim.datasets.sample import Sample
from verosim.families.base import Family
from verosim.models.surface import link_gradient, log_likelihood

MAX_TRIES = 300
GROWTH = 1.2
SETTLED = 1e-10


def climb(sample: Sample, family: Family, start: Mapping[str, float]) -> list[dict[str, float]]:
    """The points passed, each with its `loglik`. Moves are made on the link scale, where no step leaves the range.

    The rate grows after a step that went up; a step that would not is tried again at half the rate.
    """

    def visit(position: Mapping[str, float]) -> dict[str, float]:
        with np.errstate(all="ignore"):
            point = {each.name: float(each.from_link(np.asarray(position[each.name]))) for each in family.parameters}
            height = log_likelihood(sample, family, {name: np.array([value]) for name, value in point.items()})
        return point | {"loglik": float(height[0])}

    def slope(step: Mapping[str, float]) -> Mapping[str, float]:
        return link_gradient(sample, family, {each.name: step[each.name] for each in family.parameters})

    position = {each.name: float(each.to_link(np.asarray(start[each.name]))) for each in family.parameters}
    path = [visit(position)]
    gradient = slope(path[0])
    rate = 1 / max(len(sample), *map(abs, gradient.values()))
    for _ in range(MAX_TRIES):
        moved = {name: value + rate * gradient[name] for name, value in position.items()}
        step = visit(moved)
        gain = step["loglik"] - path[-1]["loglik"]
        promised = rate * sum(each**2 for each in gradient.values())
        if not promised > SETTLED:
            break
        if gain > promised / 4:
            position, gradient, rate = moved, slope(step), rate * GROWTH
            path.append(step)
        else:
            rate /= 2
    return path
