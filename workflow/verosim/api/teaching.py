"""Posteriors and binomial approximations from Python. The keywords are those of config.yaml."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from verosim.api.arguments import settings_from
from verosim.datasets.frames import OWN_FRAME
from verosim.datasets.select import select
from verosim.errors import InputError, Problem
from verosim.kinds.approximation import analysis as approximation
from verosim.kinds.interface import Context
from verosim.kinds.registry import kind_of
from verosim.study.approximation import ApproximationSettings
from verosim.study.posterior import PosteriorSettings


@dataclass(frozen=True)
class Posterior:
    posteriors: pd.DataFrame
    probabilities: pd.DataFrame
    contrasts: pd.DataFrame
    predictive: pd.DataFrame
    checks: pd.DataFrame


@dataclass(frozen=True)
class SampledPosterior:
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


@dataclass(frozen=True)
class Approximation:
    summary: pd.DataFrame
    probabilities: pd.DataFrame
    intervals: pd.DataFrame


def posterior(
    frame: pd.DataFrame | None = None, *, level: float = 0.95, seed: int = 1, **keys: Any
) -> Posterior | SampledPosterior:
    """Update `priors` with a frame's `response`, or with `observed`. Gives the tables of `kind: posterior`."""
    settings = settings_from(PosteriorSettings, _with_data(frame, keys))
    sample, context = select(frame, settings), _context(level, seed)
    if not settings.models:
        return Posterior(**kind_of(settings).analyser().run(settings, sample, context).tables)
    # Here, as the conjugate form should not wait for the samplers' libraries to load.
    from verosim.kinds.sampled_posterior.analysis import tables_and_draws

    return SampledPosterior(**tables_and_draws(settings, sample, context))


def approximate(frame: pd.DataFrame | None = None, *, level: float = 0.95, **keys: Any) -> Approximation:
    """The chances of `events` in `n` trials, from `p` or from data. Gives the tables of `kind: approximation`."""
    settings = settings_from(ApproximationSettings, _with_data(frame, keys))
    sample = select(frame, settings) if settings.p is None else None
    return Approximation(**approximation.run(settings, sample, _context(level)).tables)


def _with_data(frame: pd.DataFrame | None, keys: dict[str, Any]) -> dict[str, Any]:
    return keys if frame is None else keys | {"data": OWN_FRAME}


def _context(level: float, seed: int = 1) -> Context:
    if not 0 < level < 1:
        raise InputError(Problem("level", "must lie between 0 and 1, such as 0.95."))
    return Context(seed, level)
