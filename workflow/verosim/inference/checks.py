"""Does the model fit? Most statistics are compared with the same statistic of refits to the model's own draws."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from verosim.arrays import Floats, Integers
from verosim.datasets.sample import Sample
from verosim.families.base import Family
from verosim.inference.assumptions import SERIAL, Assumption, assumptions
from verosim.inference.bootstrap import MAX_BOOTSTRAP_ROWS, Bootstrap, Refits
from verosim.inference.fits import Fits
from verosim.inference.independence import Independence
from verosim.inference.influence import Outliers, outliers
from verosim.inference.lack_of_fit import TREND, LackOfFit
from verosim.models.interface import Geometry
from verosim.models.predictive import Predictive, Residuals
from verosim.policy import Policy

CHECK_REFITS = 199
LEAST_CHECK_REFITS = 39
_CENSORED_ROW = 12
"""What it costs, in exact rows, where a tail's derivatives are differences of a costly function."""
_LARGE_SAMPLE = 1000
_ONE_ROW = 1.5
"""A lone zero is an outlier, and no sign of extra zeros."""
_TWO_SIDED = ("dispersion", "serial")


def affordable_refits(
    sample: Sample, families: list[Family], sizes: Sequence[int], integrals: Sequence[float], policy: Policy
) -> int:
    """`sizes` are the models' numbers of coefficients, and `integrals` what random effects multiply their work by."""
    groups = len(sample.group_names)
    rows = len(sample) if sample.weights is None else sample.weights.sum()
    trials = 1.0 if sample.trials is None else float(sample.trials.max())
    censored = _CENSORED_ROW * float(np.mean(sample.lower != sample.upper))
    per_row = sum(
        (family.tail_cost(trials) + censored * family.has_costly_tails) * each
        for family, each in zip(families, integrals, strict=True)
    ) + sum((size // 40) ** 2 for size in sizes)
    # However small, a group's refits cost about as much as those of 50 rows.
    cost = max(rows, 50 * groups) * per_row + groups * sum(map(Geometry.decomposing, sizes))
    if not refits_within(cost, policy):
        return 0
    # What else makes a row slow shortens the checks, but never leaves them without p-values.
    slowness = float(np.mean([_slowness(sample, family) for family in families]))
    return refits_within(cost * slowness, policy) or LEAST_CHECK_REFITS


def refits_within(cost: float, policy: Policy) -> int:
    """Of so many rows' work each. None, if they would be too few for a p-value."""
    refits = int(min(policy.check_work / cost, CHECK_REFITS))
    return refits if refits >= LEAST_CHECK_REFITS else 0


def _slowness(sample: Sample, family: Family) -> float:
    """The derivatives of a count's tails are differences, and truncation needs them in every row."""
    is_truncated = sample.above is not None or sample.below is not None
    with_tails = is_truncated + family.discrete * float(np.mean(sample.lower != sample.upper))
    return family.density_cost + _CENSORED_ROW * with_tails * (family.discrete or family.has_costly_tails)


@dataclass(frozen=True)
class Check:
    check: str
    statistic: float
    p_value: float
    verdict: str
    p_adjusted: float
    refits: int
    column: str


COLUMNS = [each.name for each in fields(Check)]


@dataclass(frozen=True)
class Observed:
    """A fit's own statistics, and what is needed to judge them."""

    names: list[str]
    statistics: Floats
    is_large: list[bool]
    """Whether each misfit is big enough to matter."""
    is_glaring: list[bool]
    """Whether each is beyond a cautious large-sample bound, for when there are no refits."""
    count: int
    assumptions: Sequence[Assumption] = ()
    """The checks that need no refits."""
    outliers: Outliers | None = None


class Checker:
    """The checks that apply to one member's fit."""

    @np.errstate(all="ignore")
    def __init__(self, fits: Fits, member: int, seed: int, only: str | None = None) -> None:
        model, rng = fits.model.member(member), np.random.default_rng([seed, 0, 1])
        self.family, self.size = model.family, int(model.sizes[0])
        self.residuals: Residuals | None = None
        self.names, self.observed = list[str](), Observed([], np.empty(0), [], [], 0)
        if model.counts[0] <= self.size or not 2 <= model.counts[0] <= MAX_BOOTSTRAP_ROWS:
            return
        fitted = model.predictive(fits.maxima.theta[member : member + 1], rng)
        self.fitted, self.lack_of_fit, self.independence = fitted, LackOfFit(model, fitted), Independence(model, fitted)
        self.independence.applies &= fitted.statistics is None
        tested = [] if only else assumptions(fits, member)
        self._correlation = next((each.statistic for each in tested if each.check == SERIAL), 0.0)
        if self.independence.is_declared:
            tested = [each for each in tested if each.check != SERIAL or not self.independence.applies]
        elif any(each.check == SERIAL for each in tested):
            # A column of times says more than the file's order.
            self.independence.applies = False
        applicable = [*self.lack_of_fit.names, *self._applicable(fitted)]
        self.names = [name for name in applicable if only in (None, name)]
        if self._needs_residuals:
            self.residuals = fitted.residuals(rng, by_value=True)
        if self.names:
            self.observed = self._observe(fitted)
        self.observed = replace(self.observed, assumptions=tested, outliers=None if only else outliers(fits, member))

    @property
    def neighbours(self) -> tuple[Integers, Integers] | None:
        """The places of the residuals that follow each other, if those are checked."""
        return self.independence.neighbours(self.fitted.rows.source[0]) if SERIAL in self.names else None

    @property
    def _needs_residuals(self) -> bool:
        return "ks" in self.names or SERIAL in self.names

    def _applicable(self, fitted: Predictive) -> list[str]:
        if fitted.statistics is not None:
            return list(fitted.statistics)
        family, rows, count = self.family, fitted.rows, int(fitted.rows.weights.sum())
        is_counted = family.support.is_count and rows.rounded_to is None and bool((rows.lower == rows.upper).all())
        is_counted &= not family.has_trials or bool(rows.trials_or_one.max() > 1)
        is_whole = rows.above is None and rows.below is None
        names = ["dispersion"] * (is_counted and is_whole and family.has_moments)
        if family.has_tails:
            names += ["zeros"] * (is_counted and rows.above is None)
            names += [SERIAL] * self.independence.applies
            names += ["ks", "cvm", "ad"] * (count >= 3)
        return names

    def _observe(self, fitted: Predictive) -> Observed:
        rows, count = fitted.rows, fitted.rows.width
        values = dict(zip(self.names, self._statistics(fitted, self.residuals)[0], strict=True))
        zeros, distance = float((rows.lower == 0).sum()), values.get("ks", 0)
        extra_zeros = zeros * (1 - 1 / values["zeros"]) if zeros and "zeros" in values else 0
        dispersion = values.get("dispersion", 1)
        judged = {
            "dispersion": (not 1 / 1.2 < dispersion < 1.2, abs(dispersion - 1) > 5 * self._dispersion_sd(fitted)),
            "zeros": (
                values.get("zeros", 0) > 1.1 and extra_zeros > max(_ONE_ROW, 0.01 * count),
                extra_zeros > 3 * np.sqrt(zeros),
            ),
            "ks": (distance > 0.03, distance > 1.95 / np.sqrt(count)),
            "cvm": (values.get("cvm", 0) / count > 3e-4, values.get("cvm", 0) > 1.17),
            "ad": (values.get("ad", 0) / count > 2e-3, values.get("ad", 0) > 6),
        }
        judged |= {
            name: self.lack_of_fit.judged(values.get(name, 0), count, self._correlation)
            for name in self.lack_of_fit.names
        }
        judged[SERIAL] = self.independence.judged(values.get(SERIAL, 0), count)
        for name, (own, notable, glaring) in (fitted.statistics or {}).items():
            judged[name] = own[0] > notable, own[0] > glaring
        is_large, is_glaring = ([bool(judged[name][side]) for name in self.names] for side in (0, 1))
        return Observed(self.names, np.array(list(values.values())), is_large, is_glaring, count)

    def _dispersion_sd(self, fitted: Predictive) -> float:
        """From the kurtosis of a negative binomial of the same moments, which rare or clumped counts make large."""
        if "dispersion" not in self.names:
            return np.inf
        mean, variance = fitted.moments()
        spread = np.where(variance > 0, 2 + 1 / variance + 6 * np.maximum(variance - mean, 0) / mean**2, 0)
        return float(np.sqrt(spread.mean() / (fitted.rows.width - self.size)))

    @np.errstate(all="ignore")
    def of_refits(self, bootstrap: Bootstrap, refits: Refits) -> Floats:
        """The statistics of each refit that did not fail. Resampled rows are not the model's draws, and give none."""
        if not self.names or not bootstrap.model.can_simulate:
            return np.empty((0, len(self.names)))
        fitted = refits.draws.predictive(refits.theta, refits.rng)
        residuals = fitted.residuals(refits.rng) if self._needs_residuals else None
        return np.asarray(self._statistics(fitted, residuals)[refits.status != "failed"])

    def _statistics(self, fitted: Predictive, residuals: Residuals | None) -> Floats:
        rows, count, found = fitted.rows, fitted.rows.width, self.lack_of_fit.statistics(fitted, residuals)
        found |= {name: each.values for name, each in (fitted.statistics or {}).items()}
        if "dispersion" in self.names:
            mean, variance = fitted.moments()
            found["dispersion"] = np.where(variance > 0, (rows.lower - mean) ** 2 / variance, 0).sum(axis=1) / (
                count - self.size
            )
        if "zeros" in self.names:
            chance = fitted.tails(np.zeros((1, 1)))[0]
            found["zeros"] = (rows.lower == 0).mean(axis=1) / np.maximum(chance.mean(axis=1), 1e-300)
        if residuals and SERIAL in self.names:
            found[SERIAL] = self.independence.statistic(fitted, residuals)
        if residuals:
            below, above = np.sort(residuals.below, axis=1), np.sort(residuals.above, axis=1)
            middles = (np.arange(count) + 0.5) / count
            gaps = below - middles
            found["ks"] = np.abs(gaps).max(axis=1) + 0.5 / count
            found["cvm"] = np.vecdot(gaps, gaps) + 1 / (12 * count)
            found["ad"] = -count - 2 * np.vecdot(np.log(below) + np.log(above), middles)
        return np.stack([found[name] for name in self.names], axis=1)


@np.errstate(all="ignore")
def judge(observed: Observed, refitted: Floats, level: float) -> list[Check]:
    """A check fails if its misfit is large, and significant even allowing for the number of checks made."""
    raw = adjusted = np.full(len(observed.names), np.nan)
    refitted = refitted[~np.isnan(refitted).any(axis=1)]
    # With fewer, not even the most extreme misfit could have a two-sided p-value at the level.
    if has_refits := 2 / (len(refitted) + 1) <= 1 - level + 1e-12 and bool(observed.names):
        raw, adjusted = _p_values(observed.names, np.vstack([observed.statistics, refitted]))
    checks = []
    for place, name in enumerate(observed.names):
        if has_refits:
            is_certain, is_suspect = (each[place] <= 1 - level + 1e-12 for each in (adjusted, raw))
            otherwise = "pass"
        else:
            is_certain = is_suspect = observed.is_glaring[place]
            otherwise = "pass" if observed.count >= _LARGE_SAMPLE else "untested"
        verdict = "fail" if is_certain and observed.is_large[place] else "minor" if is_suspect else otherwise
        statistic, count = observed.statistics[place], len(refitted) * has_refits
        checks.append(Check(name, statistic, raw[place], verdict, adjusted[place], count, ""))
    checks += judge_assumptions(observed.assumptions, len(observed.names), level)
    if any(each.check == SERIAL and each.verdict == "fail" for each in checks):
        # Correlated residuals wander, and the refits' do not: only a glaring drift is then proof of a wrong shape.
        for place, name in enumerate(observed.names):
            if name.startswith(TREND) and checks[place].verdict == "fail" and not observed.is_glaring[place]:
                checks[place] = replace(checks[place], verdict="minor")
    return checks


def judge_assumptions(tested: Sequence[Assumption], others: int, level: float) -> list[Check]:
    """By Bonferroni's adjustment, for these and for so many other checks."""
    checks = []
    for name, statistic, p_value, is_large, column in tested:
        adjusted = min(p_value * (others + len(tested)), 1)
        verdict = "fail" if adjusted <= 1 - level and is_large else "minor" if p_value <= 1 - level else "pass"
        checks.append(Check(name, statistic, p_value, verdict, adjusted, 0, column))
    return checks


def _p_values(names: list[str], statistics: Floats) -> tuple[Floats, Floats]:
    """For the first row, ranked among all. The adjusted one ranks it against each row's most extreme check."""
    count = len(statistics)
    chances = np.empty(statistics.shape)
    for place, name in enumerate(names):
        values = statistics[:, place]
        ordered, tie = np.sort(values), 1e-7 * np.abs(np.nan_to_num(values, posinf=0)) + 1e-9
        chance = (count - np.searchsorted(ordered, values - tie)) / count
        if name in _TWO_SIDED:
            chance = np.minimum(2 * np.minimum(chance, np.searchsorted(ordered, values + tie, side="right") / count), 1)
        chances[:, place] = chance
    # Every check has a most extreme row. Among those, the one that lies furthest out counts as the more extreme.
    distance = np.fmax(_tail_distance(statistics), _tail_distance(-statistics) * np.isin(names, _TWO_SIDED))
    extremity = np.maximum(chances, 2 / count) - np.tanh(distance / 10) / (2 * count)
    adjusted = (extremity.min(axis=1)[:, None] <= extremity[0]).mean(axis=0)
    return chances[0], np.maximum(adjusted, chances[0])


def _tail_distance(statistics: Floats) -> Floats:
    """How far each lies in the upper tail of its column, in that tail's own scale: about -log p, whatever the skew."""
    near, far = np.quantile(statistics, [0.75, 0.95], axis=0, method="nearest")
    return np.asarray(np.nan_to_num(np.maximum(statistics - near, 0) / (far - near), posinf=0))


def run_checks(fits: Fits, member: int, refits: int, seed: int, level: float, only: str | None = None) -> list[Check]:
    checker = Checker(fits, member, seed, only)
    blocks = [np.empty((0, len(checker.names)))]
    if refits and checker.names and (bootstrap := Bootstrap(fits, member, seed)).model.can_simulate:
        blocks += [checker.of_refits(bootstrap, block) for _, block in bootstrap.blocks(refits)]
    return judge(checker.observed, np.concatenate(blocks), level)
