"""Points to search from, made from guesses at which rows belong to which state. They are the same on every run."""

from dataclasses import replace

import numpy as np
import pandas as pd

from verosim.arrays import Floats
from verosim.models.independent.starts import starting_points
from verosim.models.states.forward import Composition
from verosim.models.states.timeline import Timeline

_LEAK = 0.02
"""The share of a guessed state's weight that lies on all rows, so that none starts empty or on a single value."""
_NEIGHBOURS = 7
"""The slots over which a value is averaged, to find states that last but overlap."""
_SMALL_STATE = 0.03


def start_from(
    composition: Composition, timeline: Timeline, chances: Floats, stickiness: Floats | float = 0.0
) -> Floats:
    """The moment estimates for each table of chances by state and slot. `stickiness` adds to the chance of staying."""
    count, states, _ = chances.shape
    parts = []
    for emission in composition.emissions:
        pooled, weights = emission.pooled, chances[..., emission.slots(timeline.slots)].reshape(count * states, -1)
        if not weights.size:
            parts.append(np.tile(pooled.starts[0], (count, states)))
            continue
        rows = replace(emission.rows, weights=weights + 1e-9)
        starts, units = starting_points(pooled.structure, rows, pooled.covariates, pooled.basis.rotations)
        own = starts[0] * units / emission.units
        parts.append(np.where(np.isfinite(own), own, pooled.starts[0]).reshape(count, -1))
    moves = chances[..., :-1] @ chances[..., 1:].swapaxes(1, 2) + 1
    if composition.switching.is_chain:
        moves += np.eye(states) * moves.sum(axis=2, keepdims=True) * np.reshape(stickiness, (-1, 1, 1))
    parts += [composition.switching.constant(moves), initial_from(composition, timeline, chances)]
    return composition.cuts.coordinates(np.concatenate(parts, axis=1))


def initial_from(composition: Composition, timeline: Timeline, chances: Floats) -> Floats:
    """The coordinates of an estimated start, if any. Half a sequence more in each state keeps them finite."""
    counts = chances[..., timeline.is_start].sum(axis=2) + 0.5
    return composition.switching.own_initial.constant(counts[:, None])


def guessed_starts(composition: Composition, timeline: Timeline, numbers: range) -> Floats:
    """Start 0 cuts the first response into equal parts. The others cut some view of a response at random shares."""
    views, states = _views(composition, timeline), composition.states
    chances, stickiness = np.empty((len(numbers), states, len(timeline))), np.zeros(len(numbers))
    for place, number in enumerate(numbers):
        rng = np.random.default_rng(number)
        shares = rng.dirichlet(np.full(states, 2.0)) if number else np.full(states, 1 / states)
        if number % 6 == 4:
            shares[-(number // 6 % 2 == 0)] = _SMALL_STATE
        ranks = views[0 if number % 2 == 0 else (1 + number // 2) % len(views)]
        guess = np.searchsorted(np.cumsum(shares / shares.sum())[:-1], ranks)
        if number % 4 == 3 and states > 2:
            # Two states that differ only in another view.
            first = rng.integers(states - 1)
            is_pair = (guess == first) | (guess == first + 1)
            guess[is_pair] = first + (views[rng.integers(len(views))][is_pair] > 0.5)
        chances[place] = np.where(np.isnan(ranks), 1 / states, guess == np.arange(states)[:, None])
        chances[place] += _LEAK * (0.1 if number % 3 == 1 else 1) * chances[place].mean(axis=1, keepdims=True)
        stickiness[place] = rng.choice([0.0, 1.0, 5.0])
    return start_from(composition, timeline, chances, stickiness)


def _views(composition: Composition, timeline: Timeline) -> list[Floats]:
    """Ranks from 0 to 1 by slot: of each response, of its distance from the middle, and of their running means."""
    views = []
    for emission in composition.emissions:
        values, pooled = np.full(len(timeline), np.nan), emission.pooled
        own = emission.values[0] / emission.rows.trials_or_one[0]
        if pooled.sample.exposure is not None:
            own = own / pooled.sample.exposure[emission.rows.source[0]]
        values[emission.slots(timeline.slots)] = np.abs(own) if emission.family.support.circular else own
        level = pd.Series(values).rank(pct=True)
        found = [level, (level - 0.5).abs()]
        if composition.switching.is_chain:
            found += [each.rolling(_NEIGHBOURS, 1, center=True).mean() for each in found]
        if pooled.structure.columns and emission.family.has_moments and len(own):
            mean = emission.family.linked_mean(pooled.etas(pooled.starts[0], emission.rows.source))
            trend = pd.Series(np.broadcast_to(mean[0], len(own)), emission.slots(timeline.slots)).rank(pct=True)
            # States that differ in level about a trend, or in its slope.
            found += [level - trend, (level - 0.5) * (trend - 0.5)]
        views += [each.rank(pct=True, method="first").to_numpy() for each in found]
    return views
