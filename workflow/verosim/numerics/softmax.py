"""The mean of a softmax whose arguments are independent and normal, with the derivatives of its quadrature."""

from itertools import combinations_with_replacement

import numpy as np

from verosim.arrays import Floats
from verosim.numerics.jet import Jet
from verosim.numerics.quadrature import Rule

_VALUES = 1 << 15
"""Rows × nodes handled at once, so that they stay near the processor."""


def mean_log_odds(own: int, means: list[Jet], sds: list[Jet], rule: Rule) -> Jet:
    """Of the mean share of the argument `own`. The rule has a dimension for each argument."""
    rivals, weights = [each for each in range(len(means)) if each != own], np.exp(rule.log_weights)
    # Three variables move each rival's lead over `own`. Taken so, nothing cancels where the share is nearly 1.
    variables = [each for rival in rivals for each in (means[rival] - means[own], sds[rival], sds[own])]
    moves = [np.stack([np.ones(len(weights)), rule.nodes[rival], -rule.nodes[own]]) for rival in rivals]
    pairs = list(combinations_with_replacement(range(len(rivals)), 2)) if variables[0].first else []
    factors = [(moves[i][:, None] * moves[j] * weights).reshape(9, -1).T for i, j in pairs]

    centres, spreads = (np.stack([each.value.ravel() for each in jets])[:, :, None] for jets in (means, sds))
    count, step = centres.shape[1], max(_VALUES // len(weights), 1)
    chances, slopes, bends = (
        np.empty((len(means), count)),
        np.empty((len(rivals), count, 3)),
        np.empty((len(pairs), count, 9)),
    )
    for rows in (slice(first, first + step) for first in range(0, count, step)):
        shares = _shares(centres[:, rows], spreads[:, rows], rule.nodes[:, None])
        chances[:, rows] = shares @ weights
        for number, (i, j) in enumerate(pairs):
            if i == j:
                fall = shares[own] * shares[rivals[i]]
                slopes[i, rows], twice = -(fall @ (moves[i] * weights).T), 2 * fall
            bend = twice * shares[rivals[j]]
            bends[number, rows] = (bend - fall if i == j else bend) @ factors[number]

    first = {3 * i + a: slopes[i, :, a] for i, j in pairs if i == j for a in range(3)}
    second = {
        (3 * i + a, 3 * j + b): bends[n, :, 3 * a + b] for n, (i, j) in enumerate(pairs) for a, b in np.ndindex(3, 3)
    }
    chance, other = chances[own], chances[rivals].sum(axis=0)
    found = Jet(chance, first, {(a, b): each for (a, b), each in second.items() if a <= b})
    found = found.through(
        np.log(chance) - np.log(other), 1 / (chance * other), (chance - other) / (chance * other) ** 2
    )
    return found.map(lambda each: each.reshape(means[0].value.shape)).compose(variables)


def _shares(centres: Floats, spreads: Floats, nodes: Floats) -> Floats:
    """By argument, row and node. Rows with the same spreads need the nodes' exponentials only once."""
    offsets = nodes * (spreads[:, :1] if (spreads == spreads[:, :1]).all() else spreads)
    odds = np.exp(centres - centres.max(axis=0)) * np.exp(offsets - offsets.max(axis=0))
    odds *= 1 / odds.sum(axis=0)
    return np.asarray(odds)
