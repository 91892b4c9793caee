"""A latent model as a sampler sees it: its coefficients and its smooths' roughness, with the effects integrated out.

Each draw then gets effects of its own, from their distribution given the data at that point. That is exact for a normal
mean, and otherwise the normal approximation at their mode (Rue, Martino and Chopin, Journal of the Royal Statistical
Society B 71, 2009).
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import fields, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from verosim.arrays import Floats
from verosim.language.priors import Distribution
from verosim.models.clustering import Standardised
from verosim.models.coefficients import Name, Range
from verosim.models.latent.coefficients import LatentCoefficients, cluster_covariance
from verosim.models.latent.effects import Process
from verosim.models.latent.model import Latent
from verosim.models.mixed.clustering import standardised
from verosim.models.mixed.covariance import MixedCoefficients
from verosim.models.mixed.design import RandomDesign
from verosim.models.regression import Regression
from verosim.numerics.links import Link
from verosim.numerics.objective import Objective

_LOG_PRECISION = Link(
    "log_precision",
    0,
    np.inf,
    lambda sd: -2 * np.log(sd),
    lambda free: np.exp(-free / 2),
    lambda free: (-np.exp(-free / 2) / 2, np.exp(-free / 2) / 4),
)


class Sampled(Latent):
    """Its coordinates are the searched ones, then the logarithms of the smoothing parameters."""

    @classmethod
    def like(cls, model: Latent) -> Self:
        given = {each.name: getattr(model, each.name) for each in fields(model)}
        return replace(cls(**given), starts=[model.with_smoothness(model.starts[0])])

    @cached_property
    def coefficients(self) -> LatentCoefficients:  # type: ignore[override]
        return LatentCoefficients.of(self.design, self.conditional, dict(self._of_smooths()))

    def _of_smooths(self) -> Iterator[tuple[Name, Range]]:
        """A slope is for one sd of its covariate. An sd is that of what the wiggles add to a row, before any data."""
        for smooth in self.design.smooths:
            for axis in [*smooth.term.written_axes[::-1], ":".join(smooth.term.written_axes)][: smooth.slopes]:
                yield Name(smooth.parameter, smooth.name_of("slope", axis)), Range(width=smooth.unit)
        for smooth in self.design.smooths:
            for axis, size in zip(smooth.term.written_axes, smooth.unit_sds, strict=True):
                yield Name(smooth.parameter, smooth.name_of("sd", axis)), Range(_LOG_PRECISION, width=size)

    @cached_property
    def objective(self) -> Objective:
        return self.quadrature or replace(self._laplace, is_held=np.zeros(len(self.coefficients), bool))

    def formula_weights(self, parameter: str, frame: pd.DataFrame) -> Floats:
        return Regression.formula_weights(self, parameter, frame)

    def standardised(self, kept: Collection[int], units: Mapping[str, float]) -> Standardised:
        design, names, coefficients = self.design, self.coefficients.names, self.coefficients
        places, sizes, slopes = list[int](), dict[int, float](), dict[int, float]()
        if covariance := cluster_covariance(design.sparse.terms):
            shift = design.printed - len(covariance) - self.structure.size
            own = standardised(design.fixed, RandomDesign(covariance.terms), [each - shift for each in kept], units)
            assert isinstance(own.coefficients, MixedCoefficients)
            coefficients = LatentCoefficients.of(
                design, self.conditional, dict(self._of_smooths()), own.coefficients.covariance
            )
            places, sizes = [each + shift for each in own.places], {at + shift: each for at, each in own.sizes.items()}
        for place in (*(sd for sd, _ in design.processes.values()), *range(design.printed, len(names))):
            (slopes if design.printed <= place < design.searched else sizes)[place] = units[names[place].parameter]
        decays = {decay: _of_decay(process) for process, (_, decay) in design.processes.items()}
        return Standardised(coefficients, places, sizes, slopes, decays)

    def with_effects(self, theta: Floats, rng: np.random.Generator) -> Floats:
        design, effects = self.design, []
        for point in theta:
            mode = self._laplace.mode(point)
            precision, normals = mode.precision, rng.standard_normal(design.wiggle_count)
            sparse = precision.factor.draw(rng, 1)[:, 0] + precision.sparse_spread @ normals
            effects.append(mode.trial.effects + np.append(sparse, precision.border_spread @ normals))
        errors = rng.standard_normal((len(theta), design.width - design.searched))
        return np.hstack([theta[:, : design.searched], errors, effects])


def _of_decay(process: Process) -> Distribution:
    """Neither depends on the units. In a series, the correlation of two usual neighbours is uniform. A field's most
    likely halves somewhere between the usual distance to a neighbour and the length of the map."""
    correlation = process.correlation
    gap = float(np.median(correlation.gaps))
    if process.term.kind == "ar1":
        return Distribution("beta", (gap, 1.0))
    short, long = np.log(np.array([gap, correlation.extent]) / correlation.reach(0.5))
    return Distribution("lognormal", (float(short + long) / 2, max(float(long - short) / 4, 1.0)))
