"""A quantity at chosen points, as a function of the coordinates."""

from collections.abc import Callable

import numpy as np

from verosim.arrays import Floats, Integers
from verosim.families.base import Eta, Family
from verosim.families.numerical import differentiate
from verosim.models.independent.basis import Basis
from verosim.models.independent.inputs import Covariates, Inputs, total
from verosim.models.independent.structure import Structure
from verosim.models.quantities import Points, Quantity
from verosim.models.rows import ONE, pick
from verosim.numerics.jet import Jet
from verosim.numerics.links import Link
from verosim.numerics.objective import Evaluation, Target


def linked_jet(quantity: Quantity, family: Family, eta: Eta, trials: Floats, order: int) -> Jet:
    """The quantity on its link scale, with derivatives by the family's parameters."""
    eta = [np.broadcast_to(each, trials.shape) for each in eta]
    if exact := quantity.exact_jet(family, eta, order > 0):
        return exact
    function: Callable[[Eta], Floats] = quantity.near(family, eta, trials)
    if not order:
        return Jet(function(eta))
    unit = quantity.unit(family, eta, trials)
    return differentiate(function, eta, family, unit, stacks=quantity.stacks(family), order=order)


class Requests:
    """One for each member and point, in that order. Arrays are by request and by the rows that it averages."""

    def __init__(self, structure: Structure, basis: Basis, points: Points, members: Integers) -> None:
        self.members, self.basis = np.repeat(members, len(points)), basis
        self.source = np.tile(np.arange(len(points.frame)).reshape(len(points), -1), (len(members), 1))
        rotations = [pick(each, self.members, slice(None)) for each in basis.rotations]
        self.inputs = Covariates.of(structure, points.frame, points.exposure, new=True).inputs(self.source, rotations)
        self.trials = np.ones(self.source.shape) if points.trials is None else points.trials[self.source]
        self.shares = None if points.shares is None else np.tile(points.shares, (len(members), 1))

    def evaluation(
        self, jet: Jet, link: Link, inputs: Inputs, slices: list[slice], units: Floats, which: Integers
    ) -> Evaluation:
        """From each row's linked quantity, with derivatives by the predictors, to each request's by coordinates."""
        shares, signs = ONE, np.ones(len(which))
        if self.shares is not None:
            shares = self.shares[which]
            link, signs = link.for_averages(total(jet.value, shares))
            jet = link.natural(Jet.of(jet * signs[:, None]) if (signs < 0).any() else jet)
        size = units.shape[1]
        if not jet.first:
            value = total(jet.value, shares)
            linked = value if self.shares is None else signs * link.forward(value)
            return Evaluation(linked, np.zeros((len(which), size)), np.zeros((1, 1, 1)))
        gradient, hessian = np.zeros((len(which), size)), np.zeros((len(which), size, size))
        inputs.accumulate(slices, jet, shares, gradient, hessian)
        found = Evaluation(total(jet.value, shares), gradient * units, hessian * units[:, :, None] * units[:, None, :])
        if self.shares is None:
            return found
        outer = link.linked(Jet.variable(found.value, 0))
        return found.through(signs * outer.value, signs * outer.first[0], signs * outer.second[0, 0])


def target_of(structure: Structure, basis: Basis, quantity: Quantity, points: Points, members: Integers) -> Target:
    requests, family = Requests(structure, basis, points, members), structure.family

    def target(theta: Floats, which: Integers, *, order: int = 2) -> Evaluation:
        inputs, units = requests.inputs.pick(which), pick(basis.units, requests.members[which], slice(None))
        etas = inputs.etas(structure, theta * units, order > 0)
        jet = linked_jet(quantity, family, [each.value for each in etas], requests.trials[which], order).compose(etas)
        return requests.evaluation(jet, quantity.link(family), inputs, structure.slices, units, which)

    return target
