"""Sequences of states: the most likely one, and random ones."""

import numpy as np

from verosim.arrays import Floats, Integers
from verosim.models.states import scan
from verosim.models.states.forward import filtered
from verosim.models.states.likelihood import Likelihood


def most_likely_path(likelihood: Likelihood, theta: Floats) -> Integers:
    """Viterbi's: a state for each slot, at one point of a batch of one."""
    best, pointers = np.zeros((1, likelihood.composition.states)), []
    for run in filtered(likelihood.composition, likelihood.runs, theta[None], np.zeros(1, np.intp)):
        log_moves = np.log(run.matrices)
        sums = scan.best_sums(best, log_moves + run.log_emitted[:, None])
        pointers.append((sums[:, :, None, :-1] + log_moves).argmax(axis=1))
        best = sums[..., -1]
    backwards = scan.followed(best.argmax(axis=1), np.concatenate(pointers, axis=2)[..., ::-1])
    return backwards[0, -2::-1]


def random_paths(likelihood: Likelihood, theta: Floats, rng: np.random.Generator, count: int) -> Integers:
    """By draw and slot."""
    paths = [np.zeros((count, 1), np.intp)]
    for run in likelihood.runs:
        thresholds = likelihood.composition.matrices(theta[None], run, 0)[0].cumsum(axis=2)[:, :, :-1]
        successors = (rng.random((count, 1, 1, len(run))) > thresholds).sum(axis=2)
        paths.append(scan.followed(paths[-1][:, -1], successors)[:, 1:])
    return np.concatenate(paths[1:], axis=1)
