"""From a model and a prior to verified draws: importance sampling first, and Markov chains where that will not do."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from scipy import special

from verosim.arrays import Floats
from verosim.inference.posterior.angles import around, centres, periodic_places
from verosim.inference.posterior.density import Density
from verosim.inference.posterior.draws import Draws, Summary
from verosim.inference.posterior.hamiltonian import CHAINS, MOST_DIVERGENT, Hamiltonian
from verosim.inference.posterior.importance import Adaptation, Importance
from verosim.inference.posterior.priors import JointPrior
from verosim.inference.posterior.proposal import Proposal
from verosim.models.diagnosis import Diagnosis
from verosim.models.interface import Model
from verosim.numerics.curvature import Curvature
from verosim.numerics.newton import climb

LEAST_ESS = 4000
_MARGIN = 1.08
"""More draws than the effective sample size promises to need, as that is itself an estimate."""
_CHEAP_WORK = 4_000_000
_MOST_CHEAP_DRAWS = 40_000
"""A small model gets up to so many draws whatever it needs: its skewed tails gain most, and they cost nothing."""
_MODE_TOLERANCE = 1e-4
"""Of Newton's decrement. A hundredth of a standard deviation is near enough to centre a proposal."""
_PRIOR_DRAWS = 4000
_MOST_PRIOR_DRAWS = 400_000
_PRIOR_STARTS = 8
_CHEAP_SEARCH = 200
"""The work up to which those starts are tried even for a likelihood with one peak. Few data can leave several."""
_NEGLIGIBLE_MODE = 1e-4
"""A mode with less than this share of the probability, by Laplace's approximation, gets no component."""
_LEAST_CURVATURE = 1e-10
_RETRIES = 2
"""Of importance sampling, when more draws show a tail that the first ones missed."""
_MOST_SHORTFALL = 2.5
"""Where some quantity needs so many times the draws that the weights promised, a new proposal is the quicker way."""
_INTEGRAL_ERROR = 0.01
"""In the log-likelihood. It changes a draw's weight by 1%, which is less than the Monte Carlo error of any result."""
_TESTED_DRAWS = 40
_MOST_AT_LIMIT = 1e-3
_HOPELESS_R_HAT = 1.2


class Unverified(Exception):
    """No draws could be shown to come from the posterior."""

    def __init__(self, diagnosis: Diagnosis) -> None:
        self.diagnosis = diagnosis


@dataclass(frozen=True)
class Posterior:
    draws: Draws
    theta: Floats
    """With any latent effects."""
    values: Floats
    """A row for each draw: the coefficients, then the further quantities."""
    summary: Summary
    log_evidence: float
    evidence_mcse: float
    method: str
    model: Model
    """With the integral that was used."""
    pareto_k: float
    r_hat: float
    prior_draws: Floats


class Quantities(Protocol):
    @property
    def work(self) -> int:
        """About how many values one draw takes."""

    def __call__(self, theta: Floats) -> Floats:
        """A row of further quantities for each row of coordinates."""


@np.errstate(all="ignore")
def sample_posterior(
    model: Model,
    prior: JointPrior,
    rng: np.random.Generator,
    level: float = 0.95,
    quantities: Quantities | None = None,
    starts: Sequence[Floats] = (),
) -> Posterior:
    """Draws until every coefficient and quantity has LEAST_ESS. `starts` are further coordinates to seek modes from."""
    if model.faults:
        raise Unverified(model.faults[0])
    prior_draws, allowed_share = _allowed_prior_draws(prior, rng)
    density = Density.of(model, prior)
    believed = density.points_at(prior.coefficients.from_reported(prior_draws))
    proposal = _at_modes(density, believed, starts)
    # The approximation at the modes shows roughly how exact an integral must be, and the draws then confirm it.
    density = _exact_enough(density, density.theta(proposal.draw(rng, _TESTED_DRAWS)))
    while True:
        found = _sample(density, proposal, Proposal.around(believed), rng, level, quantities)
        finer = _exact_enough(density, found.theta[found.draws.resampled(rng, _TESTED_DRAWS)], 2 * _INTEGRAL_ERROR)
        if finer is density:
            break
        density = finer
    if found.draws.weights @ density.is_at_limit(found.draws.points) > _MOST_AT_LIMIT:
        raise Unverified(Diagnosis("posterior_at_limit"))
    mcse = np.sqrt(found.evidence_mcse**2 + (1 - allowed_share) / len(prior_draws))
    log_evidence = found.log_evidence - np.log(allowed_share) - prior.log_sorted_share
    return replace(found, log_evidence=log_evidence, evidence_mcse=mcse, prior_draws=density.values(believed))


def _sample(
    density: Density,
    proposal: Proposal,
    of_prior: Proposal,
    rng: np.random.Generator,
    level: float,
    quantities: Quantities | None,
) -> Posterior:
    model = density.model
    work = model.geometry.work * model.family.tail_cost(1.0) + (quantities.work if quantities else 0)
    cheap_draws = int(min(_CHEAP_WORK / (1 + work), _MOST_CHEAP_DRAWS))
    pilot_draws = max(Adaptation.pilot_draws(len(density.prior)), cheap_draws // 4)
    adaptation = Adaptation(Importance(density, proposal, rng, pilot_draws), of_prior)
    for most_shortfall in [_MOST_SHORTFALL] * _RETRIES + [np.inf] * _RETRIES:
        if found := _by_importance(adaptation.run(), cheap_draws, level, quantities, most_shortfall):
            return found
        if adaptation.best.is_reliable and most_shortfall < np.inf:
            adaptation.abandon_best()
    return _by_chains(adaptation.best, level, quantities)


def _exact_enough(density: Density, theta: Floats, tolerance: float = _INTEGRAL_ERROR) -> Density:
    """With an integral over the random effects that the next finer one confirms at nine in ten of these points."""
    model, theta = density.model, theta[np.isfinite(theta).all(axis=1)]
    members = np.zeros(len(theta), np.intp)
    while finer := model.finer():
        rough, fine = (each.objective(theta, members, order=0).value for each in (model, finer))
        if (np.abs(fine - rough) > tolerance).mean() <= 0.1:
            break
        model = finer
    return density if model is density.model else replace(density, model=model)


@np.errstate(all="ignore")
def _allowed_prior_draws(prior: JointPrior, rng: np.random.Generator) -> tuple[Floats, float]:
    """With their share of all draws: the prior is cut to possible correlations, and to cut points in order."""
    kept, tried = np.empty((0, len(prior))), 0
    while len(kept) < _PRIOR_DRAWS and tried < _MOST_PRIOR_DRAWS:
        drawn, tried = prior.draw(rng, _PRIOR_DRAWS), tried + _PRIOR_DRAWS
        free = prior.coefficients.from_reported(drawn)
        # A draw that has rounded to the end of its range says nothing of the others.
        theta = prior.coefficients.coordinates(np.where(np.isfinite(free), free, 0.0))
        is_allowed = ~np.isnan(theta).any(axis=1) & (np.diff(drawn[:, prior.ordered]) > 0).all(axis=1)
        kept = np.concatenate([kept, drawn[is_allowed]])
    if len(kept) <= 2 * len(prior):
        raise Unverified(Diagnosis("no_overlap"))
    return kept, len(kept) / tried


@np.errstate(all="ignore")
def _at_modes(density: Density, believed: Floats, starts: Sequence[Floats]) -> Proposal:
    """The normal approximation at each mode. A prior at odds with the data can make one, so its draws give starts."""
    model, geometry = density.model, density.model.geometry
    own = density.points_of(np.concatenate([*starts, *model.first_starts(np.zeros(1, np.intp))]))
    has_angle = any(each.is_angle for each in model.family.parameters)
    count = _PRIOR_STARTS * (geometry.may_have_peaks or has_angle or geometry.work <= _CHEAP_SEARCH)
    points = np.concatenate([own, np.median(believed, axis=0)[None], believed[:count]])
    found = climb(density, points, geometry.obstacles, _MODE_TOLERANCE)
    found = found.take(np.flatnonzero(np.isfinite(found.value)))
    if not len(found.value):
        raise Unverified(Diagnosis("no_overlap"))
    found = found.take(np.argsort(-found.value, kind="stable"))
    highest = found.take(np.zeros(1, np.intp))
    if model.is_unbounded(replace(highest, theta=density.theta(highest.theta)), np.zeros(1, np.intp))[0]:
        if all(each.is_default for each in density.prior.marginals.values() if each.limits[0] == 0):
            raise Unverified(Diagnosis("unbounded"))
        # A user's prior on the spread can make the posterior proper, though it has no mode.
        return Proposal.around(believed)

    curvature = Curvature.of(found.hessian)
    roots = curvature.directions / np.sqrt(np.maximum(curvature.sizes, _LEAST_CURVATURE))[:, None, :]
    masses = found.value + np.linalg.slogdet(roots)[1]
    kept = [0]
    for number in np.flatnonzero((masses > masses[0] + np.log(_NEGLIGIBLE_MODE)) & (curvature.values[:, 0] > 0)):
        gaps = np.linalg.solve(roots[kept], (found.theta[number] - found.theta[kept])[:, :, None])
        if (gaps**2).sum(axis=(1, 2)).min() > 1:
            kept.append(int(number))
    # Laplace's approximation of a mode's mass can be far out, so each gets draws enough to show its own.
    shares = 0.8 * special.softmax(masses[kept]) + 0.2 / len(kept)
    return Proposal(shares, found.theta[kept], roots[kept])


def _by_importance(
    importance: Importance, cheap_draws: int, level: float, quantities: Quantities | None, most_shortfall: float
) -> Posterior | None:
    if importance.is_reliable:
        wanted = int(max(cheap_draws, _MARGIN * LEAST_ESS / importance.efficiency))
        if wanted > importance.count:
            importance.extend(wanted - importance.count)
    return _run(importance, level, quantities, most_shortfall)


def _by_chains(importance: Importance, level: float, quantities: Quantities | None) -> Posterior:
    if not len(points := importance.draws.points):
        raise Unverified(Diagnosis("no_overlap"))
    rng = importance.rng
    start = importance.draws.resampled(rng, CHAINS) if importance.efficiency else rng.choice(len(points), CHAINS)
    chains = Hamiltonian(importance.density, importance.proposal, points[start], rng)
    while not chains.is_reliable:
        if chains.divergent_share > MOST_DIVERGENT:
            raise Unverified(Diagnosis("divergent", {"percent": round(100 * chains.divergent_share)}))
        if chains.count >= chains.most_draws or chains.r_hat > _HOPELESS_R_HAT:
            raise Unverified(Diagnosis("chains_disagree", {"r_hat": round(chains.r_hat, 3)}))
        chains.extend(min(chains.count, chains.most_draws - chains.count))
    if found := _run(chains, level, quantities):
        return found
    raise Unverified(Diagnosis("few_effective_draws", {"draws": chains.count}))


@np.errstate(all="ignore")
def _run(
    sampler: Importance | Hamiltonian, level: float, quantities: Quantities | None, most_shortfall: float = np.inf
) -> Posterior | None:
    """None if the sampler stops being reliable, or would need more than its most draws or so many times its own."""
    density, pieces, thetas = sampler.density, list[Floats](), list[Floats]()
    periodic, coefficients = periodic_places(density.model), density.prior.coefficients
    if len(periodic) and sampler.is_reliable:
        centre = centres(density.values(sampler.draws.points)[:, periodic], sampler.draws.weights)
    while sampler.is_reliable:
        fresh = sampler.draws.points[sum(map(len, pieces)) :]
        reported, theta = density.values(fresh), density.theta(fresh)
        if len(periodic):
            reported[:, periodic] = around(reported[:, periodic], centre)
            theta = coefficients.coordinates(coefficients.from_reported(reported))
        thetas.append(density.model.with_effects(theta, sampler.rng))
        pieces.append(np.hstack([reported, *([quantities(thetas[-1])] if quantities else [])]))
        values = np.concatenate(pieces)
        summary = sampler.draws.summary(values, level)
        if (least := min(np.nanmin(summary.ess), sampler.evidence_ess)) >= LEAST_ESS:
            diagnostics = sampler.pareto_k, sampler.r_hat
            return Posterior(
                sampler.draws,
                np.concatenate(thetas),
                values,
                summary,
                *sampler.log_evidence(),
                sampler.name,
                density.model,
                *diagnostics,
                np.empty(0),
            )
        if sampler.count >= sampler.most_draws or least * most_shortfall < LEAST_ESS:
            break
        wanted = min(_MARGIN * LEAST_ESS / least, 4) * sampler.count
        sampler.extend(int(min(wanted, sampler.most_draws)) - sampler.count)
    return None
