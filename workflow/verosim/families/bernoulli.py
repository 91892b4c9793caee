"""Bernoulli: P(Y = y) = p^y (1 - p)^(1 - y), for y of 0 or 1. A binomial of one trial."""

from verosim.families.binomial import Binomial


class Bernoulli(Binomial):
    name = "bernoulli"
    needs_trials = False
