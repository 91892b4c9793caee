"""Quantities for a new observation from a new cluster: the family averaged over the random effects."""

from collections.abc import Callable
from copy import copy
from typing import Any, NoReturn, Self

import numpy as np
from scipy import special

from verosim.arrays import Floats, Integers
from verosim.families.base import Eta, Parameter, Prepared
from verosim.families.categorical import Categorical
from verosim.families.probability import log_tails
from verosim.families.quantiles import Compound, quantile
from verosim.models.independent.inputs import Inputs
from verosim.models.independent.model import Independent
from verosim.models.independent.targets import Requests, linked_jet
from verosim.models.mixed.covariance import Covariance
from verosim.models.mixed.design import RandomDesign
from verosim.models.quantities import Mean, Points, Quantity
from verosim.numerics.jet import Jet
from verosim.numerics.links import LOGIT
from verosim.numerics.objective import Evaluation, Target
from verosim.numerics.quadrature import Rule, gauss_hermite, quasi_random, trapezoid

_NODES = (25, 15, 9, 5)
"""In each dimension, by the number of predictors that vary. A mean is smooth in the effects, and needs few."""
_TAIL_RULE = trapezoid(0.125, 7.5)
"""For the tails, where one predictor varies. It resolves rows that vary a tenth as much as their clusters do."""
_ROUGH_RULE = trapezoid(0.5, 6)
"""A fifth of those nodes, for the first steps towards a quantile. It is as exact where rows vary more than clusters."""
_NEGLIGIBLE_LOG = -50.0
"""Of a term against the largest. An exponential that underflows is many times slower."""
_LEAST_VARIANCE = 1e-30
"""A slope's effect vanishes where its covariate is 0, and a square root has no derivative there."""


def averaged_target(
    fixed: Independent,
    design: RandomDesign,
    covariance: Covariance,
    quantity: Quantity,
    points: Points,
    members: Integers,
) -> Target:
    structure, size = fixed.structure, fixed.structure.size
    requests, loadings = Requests(structure, fixed.basis, points, 0 * members), design.loadings_at(points.frame)
    units = np.pad(fixed.basis.units, ((0, 0), (0, len(covariance))), constant_values=1)
    varying = [] if isinstance(quantity, Mean) and quantity.typical else sorted(set(design.predictors))
    if isinstance(quantity, Mean) and varying == [0] and is_linear_in_mean(fixed):
        varying = []

    def target(theta: Floats, which: Integers, *, order: int = 2) -> Evaluation:
        inputs = requests.inputs.pick(which)
        linear = inputs.linear(structure, (theta * units)[:, :size])
        variables = [Jet.variable(each, number, order > 0) for number, each in enumerate(linear)]
        factor = covariance.factor_jets(theta[:, size:].T[:, :, None], order > 0, len(linear))
        variables += [_sd_of_offset(design, factor, loadings[:, requests.source[which]], each) for each in varying]
        family = Averaged(fixed, inputs, varying, is_smooth=isinstance(quantity, Mean))
        variables = [Jet.of(each / scale) for each, scale in zip(variables, family.scales, strict=True)]
        jet = linked_jet(quantity, family, [each.value for each in variables], requests.trials[which], order)
        inputs, slices = inputs.with_constants(structure.slices, len(covariance))
        return requests.evaluation(jet.compose(variables), quantity.link(fixed.family), inputs, slices, units, which)

    return target


def is_linear_in_mean(fixed: Independent) -> bool:
    """Whether the first predictor is the mean itself, so that its random effects average to nothing."""
    rule = fixed.structure.rules[0]
    return rule.form == "formula" and rule.link.name == "identity" and rule.parameter.equals == "mean"


def _sd_of_offset(design: RandomDesign, factor: dict[tuple[int, int], Any], loadings: Floats, predictor: int) -> Any:
    """Of all that the effects add to one predictor. No term spans two, so their offsets are independent."""
    weights: dict[int, Any] = {}
    for (row, column), entry in factor.items():
        if design.predictors[row] == predictor:
            weights[column] = weights.get(column, 0.0) + entry * loadings[row]
    return np.sqrt(sum(each * each for each in weights.values()) + _LEAST_VARIANCE)


class Averaged(Compound):
    """Its parameters are the linear predictors, then the standard deviation of each that varies, all over `scales`."""

    def __init__(self, fixed: Independent, inputs: Inputs, varying: list[int], is_smooth: bool) -> None:
        self.structure, self.base, self.inputs, self.varying = fixed.structure, fixed.family, inputs, varying
        self.name, self.support, self.has_trials = self.base.name, self.base.support, self.base.has_trials
        units = np.append(fixed.basis.units[0], 1)[[each.start for each in self.structure.slices]]
        self.scales = np.append(units, units[varying])
        # A log link asks `differentiate` for short steps.
        self.parameters = tuple(Parameter(str(number), "log") for number in range(len(self.scales)))
        if not varying:
            self.rule = Rule(np.zeros((0, 1)), np.zeros(1))
        elif len(varying) == 1 and not is_smooth:
            self.rule = _TAIL_RULE
        elif len(varying) <= len(_NODES):
            self.rule = gauss_hermite(*[_NODES[len(varying) - 1]] * len(varying))
        else:
            self.rule = quasi_random(len(varying))

    def _linear_at_nodes(self, eta: Eta, shape: tuple[int, ...]) -> list[Floats]:
        linear = [each * scale for each, scale in zip(eta, self.scales, strict=True)]
        count = len(self.structure.slices)
        for number, sd, nodes in zip(self.varying, linear[count:], self.rule.nodes, strict=True):
            linear[number] = linear[number] + sd * nodes.reshape(shape)
        return linear[:count]

    def _at_nodes(self, eta: Eta, *others: Floats) -> tuple[Eta, Floats]:
        """The base family's parameters with a first axis for the nodes, and the nodes' log-weights."""
        shape = (-1, *(1,) * max(map(np.ndim, (*eta, *others))))
        parameters = self.inputs.parameters(self.structure, self._linear_at_nodes(eta, shape))
        return [each.value for each in parameters], self.rule.log_weights.reshape(shape)

    def rough_quantile(self, q: Floats, eta: Eta, trials: Floats) -> Floats:
        if self.rule is _TAIL_RULE:
            rough = copy(self)
            rough.rule = _ROUGH_RULE
            return quantile(rough, q, eta, trials)
        linear = [each * scale for each, scale in zip(eta, self.scales, strict=True)][: len(self.structure.slices)]
        return quantile(self.base, q, [each.value for each in self.inputs.parameters(self.structure, linear)], trials)

    def selected(self, select: Callable[[Floats], Floats]) -> Self:
        own, values, offset = copy(self), self.inputs.values, self.inputs.offset
        values = {name: select(each) for name, each in values.items()}
        own.inputs = Inputs([], values, None if offset is None else select(offset))
        return own

    def log_odds(self, level: float, eta: Eta, derivatives: bool) -> Jet:
        """Of the average chance. Unless it is a category's, steps can be taken without its second derivatives."""
        if isinstance(self.base, Categorical):
            own = [Jet.variable(each, number, derivatives) * self.scales[number] for number, each in enumerate(eta)]
            count = len(self.structure.slices)
            sds = dict(zip(self.varying, own[count:], strict=True))
            return self.base.averaged_log_odds(level, own[:count], sds, self.rule)
        shape = (-1, *(1,) * np.ndim(eta[0]))
        own = self.inputs.parameters(self.structure, self._linear_at_nodes(eta, shape), derivatives)
        odds = self.base.log_odds(level, [each.value for each in own], derivatives)
        odds, weights = Jet(odds.value, odds.first).compose(own), np.exp(self.rule.log_weights).reshape(shape)
        chances, others = weights * special.expit(odds.value), special.expit(-odds.value)
        chance, other = chances.sum(axis=0), (weights * others).sum(axis=0)
        slopes = {number: each * chances * others / (chance * other) for number, each in odds.first.items()}
        for place, (number, nodes) in enumerate(
            zip(self.varying, self.rule.nodes, strict=True), len(self.structure.slices)
        ):
            slopes |= {place: slopes[number] * nodes.reshape(shape)} if number in slopes else {}
        first = {number: self.scales[number] * each.sum(axis=0) for number, each in slopes.items()}
        return Jet(np.log(chance) - np.log(other), first)

    def linked_mean(self, eta: Eta) -> Floats:
        own, log_weights = self._at_nodes(eta)
        linked = self.base.linked_mean(own)
        if not self.varying:
            return linked
        scale, signs = self.base.mean_scale.for_averages(linked[log_weights.argmax()])
        mean = np.einsum("k...,k...->...", np.exp(log_weights), scale.inverse(signs * linked))
        # A chance that underflows would spoil the derivatives of any average that it is part of.
        return signs * scale.forward(np.maximum(mean, np.finfo(float).tiny) if scale == LOGIT else mean)

    def moments(self, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        own, log_weights = self._at_nodes(eta, trials)
        (means, variances), weights = self.base.moments(own, trials), np.exp(log_weights)
        mean = (weights * means).sum(axis=0)
        return mean, (weights * (variances + (means - mean) ** 2)).sum(axis=0)

    def log_tails(self, y: Floats, eta: Eta, trials: Floats) -> tuple[Floats, Floats]:
        own, log_weights = self._at_nodes(eta, y)
        below, above = (_log_sum(each + log_weights) for each in log_tails(self.base, y, own, trials))
        return below, above

    def log_between(self, after: Floats, until: Floats, eta: Eta) -> Floats | None:
        own, log_weights = self._at_nodes(eta, after, until)
        found = self.base.log_between(after, until, own)
        return None if found is None else _log_sum(found + log_weights)

    def prepare(self, y: Floats, trials: Floats) -> Prepared:
        return self.base.prepare(y, trials)

    def log_density(self, data: Prepared, eta: Eta, derivatives: bool) -> Jet:
        own, log_weights = self._at_nodes(eta, *data)
        return Jet(_log_sum(self.base.log_density(data, own, False).value + log_weights))

    def draw(self, *arguments: Any) -> NoReturn:
        raise TypeError("an averaged family only predicts: a mixed model draws its clusters itself.")

    def starts(self, *arguments: Any) -> NoReturn:
        raise TypeError("an averaged family only predicts, and is never fitted.")


def _log_sum(logs: Floats) -> Floats:
    """Over the nodes. One that puts a parameter out of its range counts for nothing."""
    top = np.fmax.reduce(logs, axis=0, initial=-np.inf)
    with np.errstate(invalid="ignore"):
        shares = np.fmax(logs - top, _NEGLIGIBLE_LOG)
    return np.asarray(top + np.log(np.exp(shares, out=shares).sum(axis=0)))
