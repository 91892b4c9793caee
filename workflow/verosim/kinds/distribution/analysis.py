"""`kind: distribution`: a family at chosen values of its parameters."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from verosim.arrays import Floats
from verosim.datasets.sample import Sample
from verosim.errors import Problem, Problems
from verosim.families.base import Family
from verosim.families.distribution import Distribution
from verosim.kinds.distribution import schema
from verosim.kinds.interface import Context
from verosim.kinds.teaching.events import parse_events
from verosim.kinds.teaching.parameters import find_family, point_problems
from verosim.kinds.teaching.tables import whole_numbers
from verosim.language.events import Event
from verosim.study.distribution import DistributionSettings
from verosim.tables.result import Result

MOST_VALUES = 1000
TAIL = 1e-4


def run(settings: DistributionSettings, sample: Sample | None, context: Context) -> Result:
    family, events = validate(settings, sample, context)
    moments, curves, chances, drawn = [], [], [], []
    for number, given in enumerate(settings.values, 1):
        values = given | _own_parameters(family, given)
        member, named = Distribution(family, values, settings.trials), {"set": number} | values
        mean, variance = (member.mean(), member.variance()) if family.has_moments else (np.nan, np.nan)
        centre = {
            "expected": mean,
            "variance": variance,
            "standard_deviation": np.sqrt(variance),
            "median": member.quantile(0.5),
        }
        moments.append(named | {name: float(value) for name, value in centre.items()})
        x = _tabulated(member)
        curves.append(pd.DataFrame(named | {"x": x, "density": np.exp(member.log_density(x)), "cdf": member.cdf(x)}))
        chances += [named | {"event": each.text, "probability": float(member.probability(each))} for each in events]
        x = _plotted(member, events)
        drawn.append(pd.DataFrame({"set": number, "x": x, "density": np.exp(member.log_density(x))}))
    names = list(dict.fromkeys([*(name for each in settings.values for name in each), *values]))
    tabulated = pd.concat(curves, ignore_index=True)
    return Result.of(
        schema.Moments.of(moments, names),
        schema.Densities.of(tabulated[_has_density(family, tabulated.x)].drop(columns="cdf"), names),
        schema.Cdf.of(tabulated.drop(columns="density"), names),
        schema.Probabilities.of(chances, names),
        schema.Curves.of(pd.concat(drawn).assign(discrete=family.discrete)),
    )


def validate(settings: DistributionSettings, sample: Sample | None, context: Context) -> tuple[Family, list[Event]]:
    family = find_family(settings.family, context.folder)
    problems = Problems(
        each for at, given in enumerate(settings.values) for each in _problems(family, given, f"values.{at}")
    )
    if not family.has_tails:
        problems.append(Problem("family", f"{family.name} has no cdf, which this kind needs. Add one to its file."))
    if family.needs_trials != (settings.trials is not None):
        text = "is missing: a {} needs it." if family.needs_trials else "does not apply to a {}. Remove it."
        problems.append(Problem("trials", text.format(family.name)))
    with problems.under():
        events = parse_events(settings.events, *_support(family, settings.trials), whole=family.discrete)
    problems.raise_any()
    return family, events


def _by_shapes(family: Family, given: dict[str, float]) -> bool:
    return family.name == "beta" and set(given) == {"a", "b"}


def _own_parameters(family: Family, given: dict[str, float]) -> dict[str, float]:
    if not _by_shapes(family, given):
        return given
    return {"mean": given["a"] / (given["a"] + given["b"]), "precision": given["a"] + given["b"]}


def _problems(family: Family, given: dict[str, float], key: str) -> Iterator[Problem]:
    if _by_shapes(family, given):
        yield from (Problem(f"{key}.{name}", "must be above 0.") for name, value in given.items() if value <= 0)
        return
    yield from point_problems(family, given, key)
    for each in family.parameters:
        # At p = 0 a count is certain. At sd = 0 there is no density to show.
        if given.get(each.name) in (each.lower, each.upper) and not (
            family.discrete and each.name in ("p", "mean", "zero")
        ):
            ends = f"above {each.lower:g}" + (f" and below {each.upper:g}" if np.isfinite(each.upper) else "")
            yield Problem(f"{key}.{each.name}", f"must be {ends}.")


def _support(family: Family, trials: float | None) -> tuple[float, float]:
    return family.support.lower, (trials or 1) if family.has_trials else family.support.upper


def _has_density(family: Family, x: "pd.Series[float]") -> "pd.Series[bool]":
    """An open end of the support has none: a density may tend to 0 there, to a number, or to infinity."""
    return x.between(family.support.lower, family.support.upper, "left" if family.support.includes_lower else "neither")


def _range(member: Distribution, tail: float) -> tuple[float, float]:
    """All but the far tails, taken out to an end of the support where that is near."""
    least, most = member.quantile(np.array([tail, 1 - tail]))
    lower, upper = _support(member.family, float(member.trials))
    reach = max(most - least, 10 * member.family.discrete)
    return lower if least - lower <= reach else least, upper if upper - most <= reach else most


def _tabulated(member: Distribution) -> Floats:
    """Round values, as a printed table has them."""
    least, most = _range(member, TAIL)
    if member.family.discrete:
        return whole_numbers(least, most, MOST_VALUES + 1)
    decimals = -int(np.ceil(np.log10(max(most - least, 1e-12 * abs(most), 1e-290) / MOST_VALUES)))
    return np.round(
        whole_numbers(least * 10.0**decimals, most * 10.0**decimals, 2 * MOST_VALUES) / 10.0**decimals, decimals
    )


def _plotted(member: Distribution, events: list[Event]) -> Floats:
    least, most = _range(member, 10 * TAIL)
    if member.family.discrete:
        return whole_numbers(least, most, 100)
    # A long tail would squeeze the body of the curve against the axis.
    first, third = member.quantile(np.array([0.25, 0.75]))
    x = np.linspace(least, min(most, third + 6 * (third - first)), 302)[1:-1]
    return np.union1d(x, np.clip([end for event in events for end in (event.lower, event.upper)], x[0], x[-1]))
