"""A latent model's coefficients: the fixed ones, each series' and field's, the clusters', and those never printed."""

from dataclasses import dataclass

import numpy as np

from verosim.arrays import Floats, Integers
from verosim.models.coefficients import Coefficients, Name, Range
from verosim.models.latent.conditional import Given, by_point
from verosim.models.latent.design import LatentDesign
from verosim.models.latent.effects import Clusters, Effects, Process
from verosim.models.mixed.covariance import Covariance, MixedCoefficients
from verosim.numerics.links import LOG, Link
from verosim.numerics.objective import Evaluation, Target


def _log_range(rho: Floats) -> Floats:
    return -np.log(-np.log(rho))


def _rho(log_range: Floats) -> Floats:
    return np.exp(-np.exp(-log_range))


def _rho_slopes(log_range: Floats) -> tuple[Floats, Floats]:
    slope = np.exp(-log_range - np.exp(-log_range))
    return slope, slope * np.expm1(-log_range)


RHO = Range(Link("loglog", 0, 1, _log_range, _rho, _rho_slopes))
"""The correlation one unit of time apart."""


def process_names(process: Process) -> list[Name]:
    decay = "rho" if process.term.kind == "ar1" else "range"
    return [Name(process.parameter, f"{each}({process.name})") for each in ("sd", decay)]


def cluster_covariance(terms: list[Effects]) -> Covariance:
    return Covariance([each.term for each in terms if isinstance(each, Clusters)])


def extended(first: Coefficients, names: list[Name], ranges: list[Range]) -> Coefficients:
    """With further coefficients, each of which is its own coordinate."""
    count, matrix = len(first), np.eye(len(first) + len(names))[None]
    matrix[:, :count, :count] = first.matrix
    own = [(slice(place, place + 1), each) for place, each in enumerate(ranges, count)]
    return Coefficients(
        first.names + names, first.ranges + own, matrix, np.pad(first.aliased, ((0, 0), (0, len(names))))
    )


@dataclass(frozen=True)
class LatentCoefficients(Coefficients):
    known: Coefficients
    design: LatentDesign
    given: Given

    @staticmethod
    def of(
        design: LatentDesign, given: Given, last: dict[Name, Range], covariance: Covariance | None = None
    ) -> "LatentCoefficients":
        """`last` come after the clusters', whose `covariance` may be another than the design's."""
        known = design.fixed.coefficients
        for process in design.processes:
            decay = RHO if process.term.kind == "ar1" else Range(LOG)
            known = extended(known, process_names(process), [Range(LOG), decay])
        if covariance := covariance or cluster_covariance(design.sparse.terms):
            known = MixedCoefficients.of(known, covariance)
        every = extended(known, list(last), list(last.values()))
        return LatentCoefficients(every.names, every.ranges, every.matrix, every.aliased, known, design, given)

    @property
    def printed(self) -> Coefficients:
        return self.known

    def free(self, theta: Floats, members: Integers) -> Floats:
        return np.hstack([self.known.free(theta[:, : len(self.known)], members), theta[:, len(self.known) :]])

    def jacobian(self, theta: Floats, members: Integers) -> Floats:
        own = self.known.jacobian(theta[:, : len(self.known)], members)
        jacobian = np.tile(self.matrix, (len(own), 1, 1))
        jacobian[:, : len(self.known), : len(self.known)] = own
        return jacobian

    def coordinates(self, free: Floats, member: int = 0) -> Floats:
        return np.hstack([self.known.coordinates(free[:, : len(self.known)], member), free[:, len(self.known) :]])

    def target(self, members: Integers, places: Integers) -> Target:
        count, plain = len(self.known), Coefficients.target(self, members, places)
        if not isinstance(self.known, MixedCoefficients):
            return plain
        known = self.known.target(members, np.minimum(places, count - 1))

        def target(theta: Floats, which: Integers, *, order: int = 2) -> Evaluation:
            value, gradient, _ = plain(theta, which)
            size = theta.shape[1] if order else count
            hessian, at = np.zeros((len(theta), size, size)), np.flatnonzero(places[which] < count)
            value[at], gradient[at, :count], hessian[at, :count, :count] = known(
                theta[at, :count], which[at], order=order
            )
            return Evaluation(value, gradient, hessian)

        return target

    def combination(self, members: Integers, weights: Floats) -> Target:
        """The weights in the places of the wiggles' standard normals are those of the wiggles themselves."""
        normals = slice(self.design.searched, self.design.searched + self.design.wiggle_count)
        of_wiggles, others = weights[:, normals], weights.copy()
        others[:, normals] = 0
        linear = super().combination(members, others)
        if not of_wiggles.any():
            return linear

        def target(theta: Floats, which: Integers, *, order: int = 2) -> Evaluation:
            found = linear(theta, which)
            # Further columns are a posterior draw's effects, or else the errors of a baseline hazard.
            if theta.shape[1] > self.design.width and not self.design.fixed.nuisance_size:
                return found._replace(
                    value=found.value + np.vecdot(of_wiggles[which], theta[:, -of_wiggles.shape[1] :])
                )
            for at, conditional in by_point(self.given, theta[:, : normals.start], members[which]):
                own = of_wiggles[which[at]]
                slopes = own @ conditional.slopes[self.design.sparse.size :]
                slopes[:, normals] += weights[which[at], : normals.start] @ conditional.shifts
                found.value[at] += own @ conditional.wiggles + np.vecdot(slopes[:, normals], theta[at, normals])
                found.gradient[at, : normals.stop] += slopes
            return found

        return target
