"""Posteriors by brute force on a grid, to compare the samplers with."""

import numpy as np
import pandas as pd
import pytest
import verosim
from scipy import special


def sampled(columns, model, prior=None, **keys):
    """One model under one prior, without the predictive check unless it is asked for."""
    keys = {"response": "y", "checks": False} | keys | ({"priors": {"mine": prior}} if prior else {})
    return verosim.posterior(pd.DataFrame(columns), models={"m": model}, **keys)


class Grid:
    """`log_density` is of likelihood × prior, and takes an array for each of the axes, which need not be even."""

    def __init__(self, log_density, *axes):
        self.axes = axes
        cells = np.prod(np.meshgrid(*map(np.gradient, axes), indexing="ij"), axis=0)
        logs = log_density(*np.meshgrid(*axes, indexing="ij")) + np.log(cells)
        self.log_evidence = special.logsumexp(logs)
        self.masses = np.exp(logs - self.log_evidence)

    def share_below(self, axis, value):
        masses = np.moveaxis(self.masses, axis, 0).reshape(len(self.axes[axis]), -1).sum(axis=1)
        return np.interp(value, self.axes[axis], np.cumsum(masses) - masses / 2)

    def assert_matches(self, found):
        """Within four Monte Carlo errors of 4,000 draws."""
        assert found.models.status.tolist() == ["ok"]
        assert found.coefficients.ess.min() >= 4000
        assert found.evidence.log_evidence[0] == pytest.approx(self.log_evidence, abs=0.05)
        for axis, row in enumerate(found.coefficients.itertuples()):
            assert self.share_below(axis, [row.lower, row.upper]) == pytest.approx([0.025, 0.975], abs=0.01)
            assert self.share_below(axis, row.median) == pytest.approx(0.5, abs=0.032)
