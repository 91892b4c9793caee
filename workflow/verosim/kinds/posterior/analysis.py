"""`kind: posterior` with `family`: conjugate updates of a proportion or a Poisson mean."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from verosim import families
from verosim.arrays import Floats
from verosim.datasets.sample import Sample
from verosim.errors import Problem, Problems
from verosim.inference.checks import Check, affordable_refits, run_checks
from verosim.inference.conjugate.contrasts import order_probabilities
from verosim.inference.conjugate.distributions import Belief, Beta, Gamma
from verosim.inference.conjugate.predictive import between, predictive
from verosim.inference.conjugate.priors import from_moments, from_range
from verosim.kinds.interface import Context
from verosim.kinds.posterior import schema
from verosim.kinds.teaching.events import parse_events
from verosim.kinds.teaching.optima import batches
from verosim.kinds.teaching.tables import GROUPS_DRAWN, by_group
from verosim.kinds.teaching.totals import Totals, group_sums, require_counts, row_sizes, totals
from verosim.language.events import Event
from verosim.policy import Policy
from verosim.study.posterior import PosteriorSettings, Prior
from verosim.tables.result import Result

MOST_GROUPS_PAIRED = 50
MOST_PREDICTED_VALUES = 101


def run(settings: PosteriorSettings, sample: Sample | None, context: Context) -> Result:
    sample, priors, events = validate(settings, sample, context)
    seen, form = totals(sample), _form(settings)
    posteriors = {name: prior.updated(seen.count, seen.size) for name, prior in priors.items()}
    constant = _log_constants(sample, form)
    summaries = [
        {"prior": name, "count": seen.count.astype(np.int64), "size": seen.size}
        | _summary(priors[name], posterior, constant, context.level)
        for name, posterior in posteriors.items()
    ]
    chances = [
        {"prior": name, "event": event.text, "probability": between(each.tails(event.lower), each.tails(event.upper))}
        for name, each in posteriors.items()
        for event in events
    ]
    size = settings.n or float(np.quantile(row_sizes(sample), 0.5, method="higher"))
    return Result.of(
        schema.Posteriors.of(by_group(seen.groups, summaries)),
        schema.Probabilities.of(by_group(seen.groups, chances)),
        schema.Contrasts.of(pd.concat(_contrasts(seen, each).assign(prior=name) for name, each in posteriors.items())),
        schema.Predictive.of(
            pd.concat(_predictive(seen, each, size).assign(prior=name) for name, each in posteriors.items())
        ),
        schema.Checks.of(_checks(sample, form, context)),
        schema.Curves.of(_curves(seen, form, priors, events)),
        schema.Priors.of(_prior_curves(priors)),
    )


def _form(settings: PosteriorSettings) -> type[Belief]:
    return Gamma if settings.family == "poisson" else Beta


def validate(
    settings: PosteriorSettings, sample: Sample | None, context: Context
) -> tuple[Sample, dict[str, Belief], list[Event]]:
    form, priors, events = _form(settings), {}, []
    problems = Problems()
    for name, prior in settings.conjugate_priors.items():
        with problems.under(f"priors.{name}"):
            priors[name] = form(*map(np.asarray, _parameters(form, prior)))
    with problems.under():
        events = parse_events(settings.events, 0, form.UPPER, whole=False)
    for event in events:
        if event.lower == event.upper:
            text = f'"{event.text}" is a single value, which has probability 0 whatever the data. Give a range.'
            problems.append(Problem(f"events.{settings.events.index(event.text)}", text))
    with problems.under():
        counts = require_counts(sample, proportion=form is Beta)
    problems.raise_any()
    return counts, priors, events


def _parameters(form: type[Belief], prior: Prior) -> tuple[float, float]:
    match prior:
        case Prior(a=float(a), b=float(b)):
            return a, b
        case Prior(mean=float(mean), sd=float(sd)):
            return from_moments(form, mean, sd)
    assert prior.between and prior.mass
    return from_range(form, prior.between[0], prior.between[1], prior.mass)


def _log_constants(sample: Sample, form: type[Belief]) -> Floats:
    """The part of each group's log-likelihood that the parameter does not enter."""
    counts, sizes = sample.lower, row_sizes(sample)
    if form is Beta:
        return group_sums(sample, -np.log1p(sizes) - special.betaln(counts + 1, sizes - counts + 1))
    return group_sums(sample, special.xlogy(counts, sizes) - special.gammaln(counts + 1))


def _summary(prior: Belief, posterior: Belief, log_constant: Floats, level: float) -> dict[str, Any]:
    before = {"a": prior.a, "b": prior.b, "mode": prior.mode(), "mean": prior.mean(), "sd": prior.sd()}
    return {
        **{f"prior_{name}": float(value) for name, value in before.items()},
        **{"a": posterior.a, "b": posterior.b, "mean": posterior.mean(), "mode": posterior.mode()},
        **dict(zip(("lower", "upper"), posterior.interval(level), strict=True)),
        **dict(zip(("hdi_lower", "hdi_upper"), posterior.densest_interval(level), strict=True)),
        "sd": posterior.sd(),
        "log_evidence": log_constant + posterior.log_constant() - prior.log_constant(),
    }


def _contrasts(seen: Totals, posterior: Belief) -> pd.DataFrame:
    """Every pair, both ways round. With very many groups, only the pairs that hold the first."""
    count, names = len(seen.groups), np.array(seen.groups, dtype=object)
    if count <= MOST_GROUPS_PAIRED:
        first, second = np.triu_indices(count, 1)
    else:
        first, second = np.zeros(count - 1, dtype=int), np.arange(1, count)
    less, greater = order_probabilities(posterior[first], posterior[second])
    group, against = np.r_[first, second], np.r_[second, first]
    table = pd.DataFrame({"group": names[group], "against": names[against], "probability": np.r_[greater, less]})
    return table.iloc[np.lexsort((against, group))]


def _predictive(seen: Totals, posterior: Belief, size: float) -> pd.DataFrame:
    """The probability of each plausible count, or of evenly spaced ones if there are too many."""
    new = predictive(posterior[:, None], size)
    mean, reach = new.mean(), 7 * np.sqrt(new.variance()) + 3
    first, last = np.floor(np.maximum(mean - reach, 0)), np.ceil(np.minimum(mean + reach, size * posterior.UPPER))
    if size * posterior.UPPER < MOST_PREDICTED_VALUES:
        first, last = np.zeros_like(first), np.full_like(last, size)
    values = first + np.ceil((last - first + 1) / MOST_PREDICTED_VALUES) * np.arange(MOST_PREDICTED_VALUES)
    group = np.nonzero(values <= last)[0]
    values = values[values <= last]
    chance = np.exp(predictive(posterior[group], size).log_density(values))
    names = np.array(seen.groups, dtype=object)[group]
    return pd.DataFrame({"group": names, "n": size, "value": values.astype(np.int64), "probability": chance})


def _checks(sample: Sample, form: type[Belief], context: Context) -> pd.DataFrame:
    found: dict[int, list[Check]] = {}
    # Single trials cannot be overdispersed.
    if form is Gamma or sample.trials is not None:
        family = families.BUILT_IN["poisson" if form is Gamma else "binomial"]
        refits = affordable_refits(sample, [family], [1], [1], Policy())
        for groups, fits in batches(sample, family):
            # On a boundary, as when every count is 0, the model has no variance to compare with.
            for member in np.flatnonzero(fits.maxima.is_peak).tolist():
                found[groups[member]] = run_checks(fits, member, refits, context.seed, context.level, only="dispersion")
    rows = [
        (sample.group_names[group], each.check, each.statistic, each.p_value, each.verdict)
        for group in sorted(found)
        for each in found[group]
    ]
    return pd.DataFrame(rows, columns=["group", "check", "statistic", "p_value", "verdict"])


def _curves(seen: Totals, form: type[Belief], priors: dict[str, Belief], events: list[Event]) -> pd.DataFrame:
    """Densities over the range that the data point to, widened towards the priors but never dwarfed by them."""
    count, size = seen.count[:GROUPS_DRAWN, None], seen.size[:GROUPS_DRAWN, None]
    # A flat prior turns the likelihood into a density without changing its shape.
    likelihood = form(np.asarray(1.0), np.asarray(float(form is Beta))).updated(count, size)
    posteriors = {name: prior.updated(count, size) for name, prior in priors.items()}
    spans = np.concatenate([np.hstack(each.interval(0.9995)) for each in (likelihood, *posteriors.values())])
    believed = np.array([prior.interval(0.9995) for prior in priors.values()])
    margin = np.ptp(spans) / 2
    least = np.clip(believed.min(), spans.min() - margin, spans.min())
    most = np.clip(believed.max(), spans.max(), spans.max() + margin)
    ends = np.clip([end for event in events for end in (event.lower, event.upper)], least, most)
    x = np.unique(np.r_[np.linspace(least, most, 200), np.linspace(spans[:, 0], spans[:, 1], 40).ravel(), ends])
    frames = [
        pd.DataFrame({"group": group, "prior": name, "x": x}).assign(
            before=np.exp(priors[name].log_density(x)),
            likelihood=np.exp(likelihood[row].log_density(x)),
            after=np.exp(posterior[row].log_density(x)),
        )
        for row, group in enumerate(seen.groups[:GROUPS_DRAWN])
        for name, posterior in posteriors.items()
    ]
    return pd.concat(frames, ignore_index=True)


def _prior_curves(priors: dict[str, Belief]) -> pd.DataFrame:
    frames = []
    for name, prior in priors.items():
        x = np.linspace(*prior.interval(0.9995), 202)[1:-1]
        if isinstance(prior, Beta) and np.ptp(x) > 0.1:
            x = np.union1d(x, np.linspace(0, 1, 101))
        frames.append(pd.DataFrame({"prior": name, "x": x, "density": np.exp(prior.log_density(x))}))
    return pd.concat(frames, ignore_index=True)
