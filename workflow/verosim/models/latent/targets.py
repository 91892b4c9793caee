"""Quantities at new points, as functions of a latent model's coordinates.

Those end in standard normals, which carry the effects' uncertainty: one for each wiggle, then one for each predictor
with sparse effects. A smooth is always at its fitted curve. Unless the points are located among the data's own times,
places and clusters, the other effects are averaged over: as for a new cluster or series, or any of the sampled places.
A posterior's draw has its own effects, in further columns, and needs no derivatives.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from verosim.arrays import Floats, Integers
from verosim.models.independent.inputs import Covariates
from verosim.models.independent.targets import Requests, linked_jet
from verosim.models.latent.conditional import Conditional, Given, Located, by_point
from verosim.models.latent.design import LatentDesign
from verosim.models.latent.effects import Effects
from verosim.models.mixed.averaged import Averaged, is_linear_in_mean
from verosim.models.quantities import Mean, Points, Quantity
from verosim.numerics import differences
from verosim.numerics.jet import Jet
from verosim.numerics.objective import Evaluation

_LEAST_VARIANCE = 1e-30
"""A square root has no derivative at 0."""


class Variable(NamedTuple):
    values: Floats
    """By request, and by the rows that it averages."""
    slopes: Floats
    """With an axis for the coordinates between those."""


def kriged(design: LatentDesign, term: Effects, theta: Floats, effects: Floats, frame: pd.DataFrame) -> Floats:
    """The mean and the variance of what a term adds to each row, at each point and given that point's effects."""
    at = design.terms[term]
    krigings = term.krigings(design.saturated(theta)[0][:, at.coordinates], frame)
    found = [(each.weights @ own[at.effects], each.variances) for each, own in zip(krigings, effects, strict=True)]
    return np.stack(found, axis=1)


class Predictors:
    """The linear predictors at some rows, and the variances of the effects that are still to be averaged over."""

    def __init__(self, design: LatentDesign, given: Given, points: Points) -> None:
        self.design, self.given = design, given
        self.frame = points.frame if points.is_located else pd.DataFrame(index=[0])
        """Where the rows lie among the effects. If that is not said, one row stands for all."""
        known = Covariates.of(design.fixed.structure, points.frame, points.exposure, new=True)
        inputs = known.inputs(np.arange(len(points.frame))[None], design.fixed.basis.rotations)
        self.linear, self.wiggly = design.columns_at(inputs, points.frame)
        self.located: dict[int, list[Effects]] = {}
        self.averaged: dict[Effects, Floats] = {}
        """With their loadings."""
        for term in design.sparse.terms:
            if term.is_located_by(self.frame) or term.shares is not None:
                self.located.setdefault(term.predictor, []).append(term)
            if not term.is_located_by(self.frame):
                self.averaged[term] = term.loadings(points.frame)
        self._last: tuple[Conditional, dict[int, Located]] | None = None
        self._last_drawn: dict[bytes, dict[Effects, Floats]] = {}

    def __call__(
        self, theta: Floats, members: Integers, source: Integers, is_of_rows: bool
    ) -> tuple[list[Variable], dict[int, Variable]]:
        """`source` has each request's rows. What is not known of located effects is an error of estimation, unless the
        quantity `is_of_rows`, whose spread it then adds to."""
        if theta.shape[1] > self.design.width:
            return self._at_draws(theta, source, is_of_rows)
        linear = [self._blank(theta, source) for _ in self.linear]
        for variable, (matrix, places) in zip(linear, self.linear, strict=True):
            variable.slopes[:, places] = matrix[source].swapaxes(1, 2)
            variable.values[:] = np.vecdot(matrix[source], theta[:, None, places])
        uncertain = {term.predictor for term in self.averaged} | (self.located.keys() if is_of_rows else set())
        variances = {predictor: self._blank(theta, source) for predictor in sorted(uncertain)}
        for term in self.averaged:
            self._add_variance(variances[term.predictor], term, theta, source)
        if self.wiggly or self.located:
            for at, conditional in by_point(self.given, theta[:, : self.design.searched], members):
                self._add_wiggles(linear, conditional, at, theta[at], source[at])
                for predictor, located in self._located(conditional).items():
                    own = variances[predictor] if is_of_rows else None
                    self._add_located(linear[predictor], own, located, predictor, at, theta[at], source[at])
        return linear, variances

    def _at_draws(
        self, theta: Floats, source: Integers, is_of_rows: bool
    ) -> tuple[list[Variable], dict[int, Variable]]:
        design, effects, variances = self.design, theta[:, self.design.width :], defaultdict[int, Any](float)
        linear = [np.vecdot(matrix[source], theta[:, None, places]) for matrix, places in self.linear]
        for predictor, border in self.wiggly.items():
            linear[predictor] += np.vecdot(border.matrix[source], effects[:, None, design.sparse.size + border.places])
        for term, (means, own) in self._kriged(theta).items():
            at = np.arange(len(theta))[:, None], source
            linear[term.predictor] += means[at]
            variances[term.predictor] += own[at]
        for term in (each for each in self.averaged if each.shares is not None):
            unsampled = term.unsampled_variances(theta[:, design.terms[term].coordinates])
            variances[term.predictor] += np.broadcast_to(unsampled[:, None], source.shape)
        for predictor in () if is_of_rows else list(variances):
            linear[predictor] += np.sqrt(variances.pop(predictor)) * theta[:, design.error_place(predictor), None]
        for term, loadings in self.averaged.items():
            own, loadings = effects[:, design.terms[term].effects], loadings[:, source]
            if term.shares is None:
                matrices = term.covariances(theta[:, design.terms[term].coordinates])
            else:
                linear[term.predictor] += (mean := own @ term.shares[:, None])
                matrices = ((own - mean) ** 2 @ term.shares)[:, None, None]
            variances[term.predictor] += np.einsum("arn,rab,brn->rn", loadings, matrices, loadings)
        no_slopes = np.zeros((len(theta), 0, source.shape[1]))
        spreads = {predictor: Variable(each, no_slopes) for predictor, each in sorted(variances.items())}
        return [Variable(each, no_slopes) for each in linear], spreads

    def _kriged(self, theta: Floats) -> dict[Effects, Floats]:
        """The rows are asked for one by one, at the same draws."""
        design, terms = self.design, [each for each in self.design.terms if each not in self.averaged]
        if terms and (key := theta[:, : design.printed].tobytes()) not in self._last_drawn:
            effects = theta[:, design.width :]
            self._last_drawn = {key: {each: kriged(design, each, theta, effects, self.frame) for each in terms}}
        return self._last_drawn[key] if terms else {}

    @staticmethod
    def _blank(theta: Floats, source: Integers) -> Variable:
        return Variable(np.zeros(source.shape), np.zeros((*theta.shape, source.shape[1])))

    def _add_variance(self, total: Variable, term: Effects, theta: Floats, source: Integers) -> None:
        at, loadings = self.design.terms[term].coordinates, self.averaged[term][:, source]
        places = np.arange(term.width)
        matrices = term.covariances(theta[:, at])
        changes = differences.slopes(
            matrices, term.covariances(differences.shifted(theta[:, at], places, True)), places
        )
        total.values[:] += np.einsum("arn,rab,brn->rn", loadings, matrices, loadings)
        total.slopes[:, at] = np.einsum("arn,crab,brn->rcn", loadings, changes, loadings)

    def _add_linearised(self, total: Variable, at: Integers, theta: Floats, values: Floats, slopes: Floats) -> None:
        """`slopes` are as `Conditional.slopes`, by request and row."""
        normals = slice(self.design.searched, slopes.shape[2])
        total.values[at] += values + np.vecdot(slopes[:, :, normals], theta[:, None, normals])
        total.slopes[at, : slopes.shape[2]] += slopes.swapaxes(1, 2)

    def _add_wiggles(
        self, linear: list[Variable], conditional: Conditional, at: Integers, theta: Floats, source: Integers
    ) -> None:
        for predictor, border in self.wiggly.items():
            columns, places, (straight, coordinates) = border.matrix[source], border.places, self.linear[predictor]
            slopes = columns @ conditional.slopes[self.design.sparse.size + places]
            slopes[:, :, self.design.searched :] += straight[source] @ conditional.shifts[coordinates]
            self._add_linearised(linear[predictor], at, theta, columns @ conditional.wiggles[places], slopes)

    def _located(self, conditional: Conditional) -> dict[int, Located]:
        if not self._last or self._last[0] is not conditional:
            found = {predictor: conditional.located(terms, self.frame) for predictor, terms in self.located.items()}
            self._last = conditional, found
        return self._last[1]

    def _add_located(
        self,
        linear: Variable,
        variance: Variable | None,
        located: Located,
        predictor: int,
        at: Integers,
        theta: Floats,
        source: Integers,
    ) -> None:
        source = source % len(self.frame)
        self._add_linearised(linear, at, theta, located.means[source], located.mean_slopes[source])
        if variance:
            variance.values[at] += located.variances[source]
            variance.slopes[at, : self.design.searched] += located.variance_slopes[source].swapaxes(1, 2)
        else:
            # One standard normal serves every point, so two points' means cannot be compared.
            place, errors = self.design.error_place(predictor), np.sqrt(located.variances[source])
            linear.values[at] += errors * theta[:, place, None]
            linear.slopes[at, place] = errors


@dataclass(frozen=True, eq=False)
class LatentTarget:
    """A `Target`. Its Hessian takes the predictors and the log spreads as linear, which is enough for steps."""

    predictors: Predictors
    requests: Requests
    members: Integers
    """Of each request."""
    quantity: Quantity

    def __call__(self, theta: Floats, which: Integers, *, order: int = 2) -> Evaluation:
        fixed, quantity, requests = self.predictors.design.fixed, self.quantity, self.requests
        is_mean = isinstance(quantity, Mean)
        linear, variances = self.predictors(theta, self.members[which], requests.source[which], not is_mean)
        if isinstance(quantity, Mean) and (quantity.typical or (list(variances) == [0] and is_linear_in_mean(fixed))):
            variances = {}
        sds = [np.sqrt(each.values + _LEAST_VARIANCE) for each in variances.values()]
        spreads = [
            Variable(sd, each.slopes / (2 * sd[:, None])) for sd, each in zip(sds, variances.values(), strict=True)
        ]
        variables, inputs = [*linear, *spreads], requests.inputs.pick(which)
        family = Averaged(fixed, inputs, list(variances), is_smooth=is_mean)
        scaled = [
            Variable(*(part / scale for part in each)) for each, scale in zip(variables, family.scales, strict=True)
        ]
        jet = linked_jet(quantity, family, [each.values for each in scaled], requests.trials[which], order)
        jet = jet if order > 1 else Jet(jet.value, jet.first)
        # A spread is searched as its logarithm.
        for number in (each for each in range(len(linear), len(scaled)) if (each, each) in jet.second):
            jet.second[number, number] = jet.second[number, number] + jet.first[number] / scaled[number].values
        inputs, whole = replace(inputs, designs=[each.slopes for each in scaled]), [slice(None)] * len(scaled)
        return requests.evaluation(jet, quantity.link(fixed.family), inputs, whole, np.ones((1, theta.shape[1])), which)
