"""`kind: approximation`: a binomial's probabilities, exactly and approximately."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from verosim import families
from verosim.arrays import Floats
from verosim.datasets.sample import Sample
from verosim.families.distribution import Distribution
from verosim.inference.conjugate.distributions import Beta
from verosim.inference.conjugate.predictive import between, predictive_probability
from verosim.kinds.approximation import schema
from verosim.kinds.approximation.intervals import proportion_intervals
from verosim.kinds.interface import Context
from verosim.kinds.teaching.events import parse_events
from verosim.kinds.teaching.tables import GROUPS_DRAWN, by_group, whole_numbers
from verosim.kinds.teaching.totals import require_counts, totals
from verosim.language.events import Event
from verosim.study.approximation import ApproximationSettings
from verosim.tables.result import Result

RULE_OF_THUMB = 5


def validate(settings: ApproximationSettings, sample: Sample | None, context: Context) -> None:
    parse_events(settings.events, 0, settings.n, whole=True)
    if settings.p is None:
        require_counts(sample, proportion=True)


def run(settings: ApproximationSettings, sample: Sample | None, context: Context) -> Result:
    n = settings.n
    events = parse_events(settings.events, 0, n, whole=True)
    seen = totals(require_counts(sample, proportion=True)) if settings.p is None else None
    groups, p = (seen.groups, seen.count / seen.size) if seen else (("",), np.array([settings.p]))
    mean, sd = _moments(n, p)
    # Rounded, so that 100 × (1 - 0.95) counts as 5 and not as a hair above it.
    rarer = np.round(np.minimum(mean, n - mean), 9)
    summary = {"n": n, "p": p, "mean": mean, "sd": sd, "rule_of_thumb": rarer > RULE_OF_THUMB}
    summary["max_error"], summary["max_event_error"] = _max_errors(n, p)
    chances = [_chances(event, n, p) for event in events]
    intervals = {}
    if seen:
        summary |= {"successes": seen.count.astype(np.int64), "trials": seen.size.astype(np.int64)}
        belief = Beta(np.ones_like(p), np.ones_like(p)).updated(seen.count, seen.size)
        for event, block in zip(events, chances, strict=True):
            block["predictive"] = predictive_probability(belief, n, *event.whole_numbers())
        intervals = proportion_intervals(seen.count, seen.size, context.level)
    limits = [{"method": method, "lower": lower, "upper": upper} for method, (lower, upper) in intervals.items()]
    drawn = list(zip(groups[:GROUPS_DRAWN], p, strict=False))
    ends = [block[side] for block in chances for side in ("from", "to")]
    return Result.of(
        schema.Summary.of(by_group(groups, [summary])),
        schema.Probabilities.of(by_group(groups, chances)),
        schema.Intervals.of(by_group(groups, limits)),
        schema.Masses.of(pd.concat(_masses(n, each).assign(group=group) for group, each in drawn)),
        schema.Bell.of(pd.concat(_bell(n, each, ends).assign(group=group) for group, each in drawn)),
    )


def _binomial(n: int, p: Floats) -> Distribution:
    return Distribution(families.BUILT_IN["binomial"], {"p": p}, trials=n)


def _moments(n: int, p: Floats) -> tuple[Floats, Floats]:
    return n * p, np.sqrt(n * p * (1 - p))


def _z(x: Floats | float, n: int, p: Floats) -> Floats:
    mean, sd = _moments(n, p)
    with np.errstate(divide="ignore", invalid="ignore"):
        return (x - mean) / sd


def _normal_area(lower: Floats, upper: Floats) -> Floats:
    return between((special.ndtr(lower), special.ndtr(-lower)), (special.ndtr(upper), special.ndtr(-upper)))


def _chances(event: Event, n: int, p: Floats) -> dict[str, Any]:
    first, last = event.whole_numbers()
    # No count lies beyond 0 or n, so those two take the curve's whole tails, and `0 <= X <= 2` is `X <= 2`.
    lower, start = (event.lower, first - 0.5) if first > 0 else (-np.inf, -np.inf)
    upper, end = (event.upper, last + 0.5) if last < n else (np.inf, np.inf)
    z_lower, z_upper = _z(start, n, p), _z(end, n, p)
    binomial = _binomial(n, p)
    exact = binomial.probability(event)
    plain = _normal_area(_z(lower, n, p), _z(upper, n, p))
    return {
        "event": event.text,
        "exact": exact,
        # At p = 0 or 1 the normal curve has shrunk to the one possible count.
        "normal": np.where((p == 0) | (p == 1), exact, plain),
        "corrected": _normal_area(z_lower, z_upper),
        "poisson": Distribution(families.BUILT_IN["poisson"], {"mean": n * p}).probability(event),
        "z_lower": z_lower,
        "z_upper": z_upper,
        "from": start,
        "to": end,
        "opposite": binomial.cdf(first - 1) + binomial.sf(last),
    }


def _max_errors(n: int, p: Floats) -> tuple[Floats, Floats]:
    """The corrected curve's greatest error for an event X <= k, and for any event: the difference of two such errors.

    Over every count near the mean, or over an even choice of them where the error is smooth at that spacing.
    """
    distinct, position = np.unique(p, return_inverse=True)
    column = distinct[:, None]
    mean, sd = _moments(n, column)
    counts = np.clip(np.floor(mean) + np.round(np.maximum(sd, 1) * np.linspace(-3, 3, 121)), 0, n - 1)
    errors = _binomial(n, column).cdf(counts) - special.ndtr(_z(counts + 0.5, n, column))
    above, below = errors.max(axis=1, initial=0)[position], abs(errors.min(axis=1, initial=0))[position]
    return np.maximum(above, below), above + below


def _plausible(n: int, p: Floats) -> Floats:
    mean, sd = _moments(n, p)
    return whole_numbers(max(mean - 4 * sd - 1, 0), min(mean + 4 * sd + 1, n), 160)


def _masses(n: int, p: Floats) -> pd.DataFrame:
    x = _plausible(n, p)
    return pd.DataFrame({"x": x, "probability": np.exp(_binomial(n, p).log_density(x))})


def _bell(n: int, p: Floats, ends: list[float]) -> pd.DataFrame:
    """The normal curve, with a point at each event's ends so that its shading stops just there."""
    counts = _plausible(n, p)
    span = counts[0] - 1, counts[-1] + 1
    x = np.unique(np.clip(np.r_[np.linspace(*span, 200), ends], *span)) if 0 < p < 1 else np.empty(0)
    return pd.DataFrame({"x": x, "density": np.exp(-(_z(x, n, p) ** 2) / 2) / (_moments(n, p)[1] * np.sqrt(2 * np.pi))})
