"""Posteriors and binomial approximations from Python."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Unpack

import pandas as pd

from verosim.api.analysis import Analysis, context_of, sample_of
from verosim.api.arguments import Data, Factors, as_frame, documented, settings_from
from verosim.api.display import Tables
from verosim.api.keys import ApproximationKeys, PosteriorKeys
from verosim.datasets.frames import OWN_FRAME
from verosim.kinds.approximation import analysis as approximation
from verosim.kinds.registry import kind_of
from verosim.study.approximation import ApproximationSettings
from verosim.study.posterior import PosteriorSettings


@dataclass(frozen=True, repr=False)
class Posterior(Tables):
    """The tables of a conjugate posterior."""

    _MAIN_TABLES = ("posteriors",)

    posteriors: pd.DataFrame
    probabilities: pd.DataFrame
    contrasts: pd.DataFrame
    predictive: pd.DataFrame
    checks: pd.DataFrame


@dataclass(frozen=True, repr=False)
class SampledPosterior(Tables):
    """The tables of the posteriors of models."""

    _MAIN_TABLES = ("coefficients",)

    findings: pd.DataFrame
    models: pd.DataFrame
    coefficients: pd.DataFrame
    priors: pd.DataFrame
    evidence: pd.DataFrame
    effects: pd.DataFrame
    margins: pd.DataFrame
    pairs: pd.DataFrame
    derived: pd.DataFrame
    predictions: pd.DataFrame
    probabilities: pd.DataFrame
    checks: pd.DataFrame
    draws: pd.DataFrame
    """4,000 draws of equal weight from each posterior: group, model, prior, and a column for each coefficient."""


@dataclass(frozen=True, repr=False)
class Approximation(Tables):
    _MAIN_TABLES = ("probabilities",)

    summary: pd.DataFrame
    probabilities: pd.DataFrame
    intervals: pd.DataFrame


@documented(
    PosteriorSettings,
    priors='The priors, by name. With `models`, each gives coefficients distributions, as in `{"rho": "beta(1, 1)"}`.\n'
    "With `family`, each has `a` and `b`, or `mean` and `sd`, or `between` and `mass`.",
)
def posterior(
    frame: Data | None = None,
    *,
    level: float = 0.95,
    seed: int = 1,
    factors: Factors = None,
    **keys: Unpack[PosteriorKeys],
) -> Posterior | SampledPosterior:
    """Update priors with data. Gives a `SampledPosterior` for `models`, and an exact `Posterior` for `family`."""
    settings = settings_from(PosteriorSettings, _with_data(frame, keys))
    sample, context = sample_of(as_frame(frame, factors), settings), context_of(level, seed)
    asked = Analysis(settings, sample, context)
    if not settings.models:
        return Posterior(**kind_of(settings).analyser().run(settings, sample, context).tables).of(asked)
    # Here, as the conjugate form should not wait for the samplers' libraries to load.
    from verosim.kinds.sampled_posterior.analysis import PosteriorPlan

    plan = PosteriorPlan(settings, sample, context, for_pages=False)
    plan.check()
    done = [plan.do(task) for task in plan.tasks]
    result = plan.finish(done)
    draws = pd.concat(
        [pd.DataFrame(columns=["group", "model", "prior"]), *(each.draws for each in done)], ignore_index=True
    )
    return SampledPosterior(**result.tables, draws=draws).of(asked, result)


@documented(ApproximationSettings, p="The chance of success. Leave it out to estimate it from `observed` or the frame.")
def approximate(frame: Data | None = None, *, level: float = 0.95, **keys: Unpack[ApproximationKeys]) -> Approximation:
    """Find binomial probabilities, exactly and by the normal and Poisson approximations. Gives an `Approximation`."""
    settings = settings_from(ApproximationSettings, _with_data(frame, keys))
    sample = sample_of(as_frame(frame), settings) if settings.p is None else None
    asked = Analysis(settings, sample, context_of(level))
    return Approximation(**approximation.run(settings, sample, asked.context).tables).of(asked)


def _with_data(frame: Data | None, keys: Mapping[str, Any]) -> Mapping[str, Any]:
    return keys if frame is None else {**keys, "data": OWN_FRAME}
