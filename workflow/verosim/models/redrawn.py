"""Simulated responses apart from the model that drew them, so that a part of them, or a copy, can be fitted."""

from dataclasses import replace

import numpy as np

from verosim.arrays import Floats, Integers
from verosim.datasets.sample import Sample
from verosim.errors import InputError
from verosim.models.independent.model import Independent
from verosim.models.mixed import integration
from verosim.models.mixed.model import Mixed
from verosim.models.regression import Regression
from verosim.models.rows import Rows

_NEAR_START = 2.0
_TEST_NODES = (5, 7, 9, 13, 19, 27, 39)
_TEST_TOLERANCE = 2e-3
"""Of an integral that only decides a test. Most of its error is the same with and without the effect."""


def drawn(model: Regression, theta: Floats, rng: np.random.Generator, count: int) -> Rows:
    """For a batch of one: a member for each data set, and a column for each observation, in the sample's order."""
    if not model.can_simulate:
        raise InputError(
            "new data cannot be simulated where values are only known to lie in intervals, or where the family can "
            "draw none."
        )
    rows = model.simulate(theta, rng, count).rows
    return columns_of(rows, np.argsort(rows.source[0], kind="stable"))


def columns_of(rows: Rows, columns: Integers) -> Rows:
    return rows.map(lambda each: np.take(each, columns, axis=1))


def with_response(sample: Sample, rows: Rows, member: int) -> Sample:
    """`rows` has a column for each of the sample's."""
    own = rows.member(member).map(lambda each: each[0])
    return replace(sample, lower=own.lower, upper=own.upper, strict=own.strict)


def side_by_side(model: Regression, responses: Rows, near: Floats | None) -> Regression | None:
    """The model over all these responses to its sample, or None if it takes one at a time.

    Where a point is given that they lie `near`, integrals are only as exact as a test needs.
    """
    own = columns_of(responses, model.rows.source[0])
    rows = replace(model.rows, lower=own.lower, upper=own.upper, strict=own.strict)
    if isinstance(model, Mixed) and near is not None:
        model = _for_tests(model, near)
    return model.over(rows) if isinstance(model, Independent | Mixed) else None


def _for_tests(model: Mixed, theta: Floats) -> Mixed:
    if model.nodes[0] == 1 or model.family.support.circular:
        return model

    def loglik(nodes: int) -> float:
        return float(replace(model, nodes=[nodes]).marginal(theta[None], np.zeros(1, np.intp), order=0).value[0])

    nodes, error = integration.enough([n for n in _TEST_NODES if n <= model.nodes[-1]], loglik, _TEST_TOLERANCE)
    # An sd that is truly 0 leaves no slope to follow back.
    start = theta[None] if np.abs(theta - model.starts[0]).max() < _NEAR_START else model.starts[0]
    return replace(model, nodes=[nodes], error=max(error, _TEST_TOLERANCE), starts=[start])
