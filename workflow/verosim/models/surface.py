"""The log-likelihood at chosen values of constant parameters."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from verosim.arrays import Floats
from verosim.datasets.sample import Sample
from verosim.errors import InputError
from verosim.families.base import Eta, Family
from verosim.families.distribution import in_the_limit
from verosim.models.independent.basis import Basis
from verosim.models.independent.blocks import blocks_of
from verosim.models.independent.inputs import Covariates
from verosim.models.independent.likelihood import Likelihood
from verosim.models.independent.structure import Structure
from verosim.models.rows import Rows
from verosim.models.spans import Spans

MAX_SURFACE_POINTS = 4_000_000


def _etas(family: Family, values: Mapping[str, Any]) -> list[Floats]:
    names = [each.name for each in family.parameters]
    if set(values) != set(names):
        raise InputError(f"a {family.name} needs values of {', '.join(names)}, and of nothing else.")
    if np.prod(np.broadcast_shapes(*(np.shape(each) for each in values.values())), dtype=float) > MAX_SURFACE_POINTS:
        raise InputError(f"a surface may have at most {MAX_SURFACE_POINTS:,} points.")
    etas = [each.to_link(values[each.name]) for each in family.parameters]
    for parameter, eta in zip(family.parameters, etas, strict=True):
        if np.isnan(eta).any():
            raise InputError(f"{parameter.name} must lie from {parameter.lower:g} to {parameter.upper:g}.")
    return list(np.broadcast_arrays(*etas))


def _on_link_scale(sample: Sample, family: Family, by_row: bool = False) -> Likelihood | None:
    """The likelihood whose coordinates are the parameters' link values; None if some row is impossible."""
    structure = Structure.of(family, None, sample.covariates)
    keys = [] if sample.exposure is None else [sample.exposure]
    rows = Rows.of(sample) if by_row else Rows.of(sample).collapsed(keys, always=True)
    if Spans.of(rows, family).impossible.any():
        return None
    basis = Basis([None] * structure.size, np.ones((1, structure.size)), np.zeros((1, structure.size), bool))
    covariates = Covariates.of(structure, sample.covariates, sample.exposure)
    return Likelihood(structure, basis, blocks_of(rows, family, covariates, basis, None if by_row else keys))


@np.errstate(all="ignore")
def log_likelihood(sample: Sample, family: Family, values: Mapping[str, Any]) -> Floats:
    """One value a point. The parameters' arrays broadcast, and may reach their limits."""
    etas, likelihood = _etas(family, values), _on_link_scale(sample, family)
    if likelihood is None:
        return np.full(etas[0].shape, -np.inf)

    def evaluate(eta: Eta) -> Floats:
        theta = np.stack([each.ravel() for each in eta], axis=1)
        return likelihood(theta, np.zeros(len(theta), int), order=0).value.reshape(etas[0].shape)

    found = in_the_limit(evaluate, etas)
    return np.where(np.isnan(found), -np.inf, found)


@np.errstate(all="ignore")
def contributions(sample: Sample, family: Family, values: Mapping[str, Any]) -> Floats:
    """Each row's share of the log-likelihood, weight included, by point and row."""
    etas, likelihood = [each.ravel() for each in _etas(family, values)], _on_link_scale(sample, family, by_row=True)
    if likelihood is None:
        return np.full((len(etas[0]), len(sample)), -np.inf)
    return in_the_limit(lambda eta: likelihood.by_row(np.stack(eta, axis=1), np.arange(len(sample)), False)[0], etas)


@np.errstate(all="ignore")
def link_gradient(sample: Sample, family: Family, values: Mapping[str, float]) -> dict[str, float]:
    """The log-likelihood's slope by each parameter's link value."""
    likelihood, theta = _on_link_scale(sample, family), np.array([_etas(family, values)])
    slopes = np.nan * theta[0] if likelihood is None else likelihood(theta, np.zeros(1, int)).gradient[0]
    return {parameter.name: float(slope) for parameter, slope in zip(family.parameters, slopes, strict=True)}
