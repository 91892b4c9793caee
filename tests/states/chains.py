import numpy as np


def chain(rng, rows, stays=(10, 5)):
    """Two states, numbered from 0, with these mean stays."""
    states = np.arange(rows) % 2
    return np.repeat(states, rng.geometric(1 / np.array(stays)[states]))[:rows]
