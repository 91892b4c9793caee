"""The data's distribution beside the fitted one, as small tables to draw from."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from verosim.answers.engine import Engine
from verosim.answers.questions import Survey
from verosim.arrays import Flags, Floats, Integers
from verosim.datasets.sample import Sample
from verosim.families.probability import log_probability
from verosim.families.support import TURN, Support, just_below
from verosim.inference.fits import Fits
from verosim.kinds.fit import schema
from verosim.kinds.modelled.observations import Values, evenly, subsample
from verosim.language.labels import label_of
from verosim.models.predictive import Predictive, Residuals
from verosim.models.regression import Regression
from verosim.models.rows import ONE, Rows
from verosim.models.spans import window
from verosim.models.survival import kaplan_meier, life_table, turnbull
from verosim.tables.schema import Schema

MAX_LEVEL_CURVES = 24
_MIXED_ROWS = 300
_LINE_POINTS = 120
_ADJUSTED_STEPS = 60
_STEPS = 400
_TURNBULL_COST = 40
_RISK_TIMES = 6
_MOST_BINS = 40
_LEAST_SECTORS = 12

Columns = dict[str, Any]


class Display(Values):
    """With their bins and cumulative curves, and those of a fit."""

    def __init__(self, sample: Sample, supports: Sequence[Support], most_rows: float) -> None:
        """So many rows stand for all in a curve."""
        super().__init__(sample, supports)
        self.most_rows = most_rows

    @property
    def _curve_rows(self) -> float:
        return self.most_rows if self._is_survival else self.most_rows / _TURNBULL_COST

    @property
    def is_thinned(self) -> bool:
        return len(self.sample) > self._curve_rows

    @cached_property
    def edges(self) -> Floats:
        """Each bin is above one edge and up to the next."""
        least, most, step = self.shown.min(), self.shown.max(), self.sample.rounded_to
        count = int(np.clip(2 * self.weights.sum() ** (1 / 3), 4, _MOST_BINS))
        if self.is_circular:
            return self._sectors(count)
        if self.in_proportions:
            return np.append(-1e-9, np.linspace(0, 1, 11)[1:])
        if self.is_discrete and step is None:
            top = np.quantile(self.shown, 0.995, method="higher") if most - least > _MOST_BINS else most + 1
            top = top if self.sample.trials is None else min(top, self.sample.trials[0])
            first = 0 if least <= (top - least) / 2 + 2 else least
            width = max(np.ceil((top - first + 1) / _MOST_BINS), 1)
            # Zero keeps a bar of its own, as a check counts the zeros.
            return np.union1d([first - 1], np.arange(first - (first > 0), top + width, width))
        if self.is_skewed:
            edges = np.geomspace(max(least, (step or 0) / 2), most, count + 1)
        else:
            edges = (
                np.linspace(least, most, count + 1)
                if least < most
                else least + np.array([-0.5, 0.5]) * (abs(least) or 1)
            )
        if step is None:
            return np.append(np.nextafter(edges[0], -np.inf), edges[1:])
        # Edges between the recordable values, so that no bin gets an extra one by chance.
        if self.is_skewed:
            places = np.unique(np.round((edges - least) / step)[1:]) + 0.5
            return np.asarray(np.append(max(least - step / 2, step / 4), least + places * step))
        span = (most - least) / step
        width = np.ceil((span + 1) / count)
        edges = least + (np.arange(0, span + width + 0.5, width) - 0.5) * step
        return np.asarray(np.ceil(edges) - 1 if self.is_discrete else edges)

    @cached_property
    def line(self) -> Floats:
        """Where fitted curves are evaluated."""
        edges, upper = self.edges, self.sample.upper
        last = 0 if self.in_proportions else upper.max(where=np.isfinite(upper), initial=edges[-1])
        if self.is_discrete and not self.in_proportions:
            return np.unique(np.linspace(max(edges[0], 0), last, _LINE_POINTS).round())
        return (np.geomspace if self.is_skewed else np.linspace)(edges[0], max(edges[-1], last), _LINE_POINTS)

    def _sectors(self, count: int) -> Floats:
        """Edges round the whole circle. For rounded angles, each sector holds equally many recordable ones."""
        count, step = max(count, _LEAST_SECTORS), self.sample.rounded_to
        if step is None:
            return np.linspace(just_below(-np.pi), np.pi, count + 1)
        classes = max(round(TURN / step), 1)
        count = min((each for each in range(1, _MOST_BINS) if classes % each == 0), key=lambda each: abs(each - count))
        count = count if count >= min(_LEAST_SECTORS / 2, classes) else _LEAST_SECTORS
        last = self.shown.max() + ((np.pi - self.shown.max()) // step + 0.5) * step
        return np.linspace(last - TURN, last, count + 1)

    @cached_property
    def _is_survival(self) -> bool:
        """Whether Kaplan and Meier's estimate applies: each value is exact, or only known to be above a limit."""
        is_waiting = self.is_exact | (self.sample.upper == np.inf)
        return bool(self.is_exact.all() or (self.sample.below is None and is_waiting.all()))

    @cached_property
    def _times(self) -> Floats:
        """A count of at least 4 is only known to exceed 3."""
        strict = self.sample.strict
        return np.asarray(self.shown - (self.is_discrete & ~self.is_exact & (True if strict is None else ~strict)))

    def empirical_cdf(self) -> Columns:
        picked = subsample(len(self.sample), self._curve_rows)
        part, weights, is_exact = self.sample.take(picked), self.weights[picked], self.is_exact[picked]
        if self._is_survival:
            values = self._times[picked]
            x, survival = kaplan_meier(values, is_exact, weights, None if is_exact.all() else part.above)
            method, probability = "empirical" if is_exact.all() else "kaplan-meier", 1 - survival
        else:
            lower = np.where(is_exact | self.is_discrete, part.lower, np.nextafter(part.lower, np.inf))
            upper = part.upper
            if part.strict is not None:
                lower, upper = np.where(
                    part.strict, np.nextafter([lower, upper], [[np.inf], [-np.inf]]), [lower, upper]
                )
            x, probability = turnbull(lower, upper, weights, part.above, part.below)
            method, x, probability = "turnbull", x[np.isfinite(x)], probability[np.isfinite(x)]
        kept = evenly(len(x), _STEPS)
        return {"model": "", "method": method, "x": x[kept], "probability": probability[kept]}

    @np.errstate(all="ignore")
    def by_level(self, fits: Fits[Regression] | None, factors: list[str], level: float) -> Iterator[Columns]:
        """For censored data, the curve of all rows and of each factor's levels: the data's own, or else a fit's."""
        if (self.is_exact.all() and not any(each.is_waiting for each in self.supports)) or not (
            fits is None or fits.model.family.has_tails
        ):
            return
        covariates = self.sample.covariates
        pairs = [str(name) for name in covariates if name not in factors and covariates[name].nunique() == 2]
        for factor in [
            "",
            *factors,
            *(name for name in pairs if not fits or name in fits.model.description.covariates),
        ]:
            codes, levels = pd.factorize(covariates[factor] if factor else np.full(len(self.sample), ""), sort=True)
            for code, name in enumerate(levels[:MAX_LEVEL_CURVES]):
                own = codes == code
                columns: Columns = {"factor": factor, "level": label_of(name), "method": "", "is_censored": False}
                columns |= dict.fromkeys(("lower", "upper", "at_risk"), np.nan)
                if fits:
                    yield columns | {"x": self.line, "probability": _Mixture(fits, self, own).cdf(self.line)}
                elif self._is_survival:
                    yield columns | self._life_table(own, level)
                else:
                    part = Display(self.sample.take(np.flatnonzero(own)), self.supports, self.most_rows)
                    yield columns | part.empirical_cdf() | {"method": "turnbull"}

    def adjusted(self, survey: Survey, engine: Engine, two_valued: Collection[str]) -> Iterator[Columns]:
        """With a baseline hazard and several covariates: each level's curve, were all rows given that level."""
        model, times = survey.model, np.unique(self.sample.lower[self.is_exact])
        covariates, times = model.description.covariates, times[evenly(len(times), _ADJUSTED_STEPS)]
        for name in covariates if model.nuisance_size and len(covariates) > 1 else ():
            if name not in {*survey.grid.factors, *two_valued}:
                continue
            if len(cells := survey.grid.cells([name])) <= MAX_LEVEL_CURVES and survey.can_average(cells):
                (found,) = engine.answer([survey.chances_by(name, times)])
                columns = {"factor": name, "method": "adjusted", "is_censored": False, "at_risk": np.nan}
                columns |= {key: found[key] for key in ("level", "lower", "upper")}
                yield columns | {"x": np.repeat(times, len(cells)), "probability": found["estimate"]}

    def _life_table(self, chosen: Flags, level: float) -> Columns:
        """At the times of these rows, and at round times, which have the number at risk and are those of all levels."""
        times, above = self._times, self.sample.above
        start = min(times.min(), 0)
        least_step = (times.max() - start) / _RISK_TIMES or 1.0
        step = min(
            each for each in np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(least_step)) if each >= least_step
        )
        ticks = step * np.arange(np.ceil(start / step), times.max() // step + 1)
        seen = np.unique(times[chosen])
        x = np.unique([start, *ticks, *seen[evenly(len(seen), _STEPS)]])
        entries = None if above is None else above[chosen]
        at_risk, *curve = life_table(times[chosen], self.is_exact[chosen], self.weights[chosen], entries, x, level)
        survival, lower, upper = np.where(x <= seen[-1], curve, np.nan)
        found = {"model": "", "method": "kaplan-meier", "x": x, "at_risk": np.where(np.isin(x, ticks), at_risk, np.nan)}
        found |= {"probability": 1 - survival, "lower": 1 - upper, "upper": 1 - lower}
        return found | {"is_censored": np.isin(x, times[chosen & ~self.is_exact])}

    @np.errstate(all="ignore")
    def fitted(self, fits: Fits[Regression]) -> list[tuple[type[Schema], Columns]]:
        if fits.model.description.processes and not fits.model.family.discrete:
            return []  # Given its effects, such a model may have no noise left to draw.
        mixture, edges, found = _Mixture(fits, self), self.edges, list[tuple[type[Schema], Columns]]()
        x = self.line
        if not fits.model.family.discrete:
            inner = x[~np.isclose(x[:, None], self.masses, rtol=0, atol=np.finfo(float).tiny).any(axis=1)]
            found.append(
                (schema.Density, {"x": inner, "density": mixture.density(inner) / self._share_off_masses(mixture)})
            )
        if not fits.model.family.has_tails:
            return found
        found.append((schema.Cdf, {"method": "", "x": x, "probability": mixture.cdf(x)}))
        if self.is_exact.all():
            places = np.maximum(np.searchsorted(edges, self.shown) - 1, 0)
            observed = np.bincount(places, self.weights * ~np.isin(self.shown, self.masses), len(edges))[
                : len(edges) - 1
            ]
            # The first bin of a logarithmic axis holds the rounded zeros too.
            reached = mixture.cdf(np.append(0, edges[1:]) if self.shown.min() == 0 and self.is_skewed else edges)
            left = edges[:-1] + 1 if self.is_discrete and not self.in_proportions else edges[:-1]
            bins: Columns = {
                "left": np.maximum(left, 0) if self.shown.min() >= 0 else left,
                "right": edges[1:],
                "observed": observed,
            }
            bins |= {"expected": np.diff(reached) * self.weights.sum(), "scale": "log" if self.is_skewed else "linear"}
            found.append((schema.Bins, bins))
        return found

    def _share_off_masses(self, mixture: "_Mixture") -> float:
        """A histogram leaves out the point masses, so its curves are densities given the other values."""
        if not (self.masses and mixture.family.has_tails):
            return 1.0
        half, ends = (self.sample.rounded_to or 0) / 2, np.array(self.masses)
        return float(1 - (mixture.cdf(ends + half) - mixture.cdf(just_below(ends - half))).sum())


class _Mixture:
    """The fitted distribution averaged over the rows, or over a spread of them where they are many."""

    def __init__(self, fits: Fits[Regression], display: Display, chosen: Flags | None = None) -> None:
        """`chosen` marks the rows of the sample to average over, if not all."""
        model, self.in_proportions = fits.model, display.in_proportions
        self.family = model.family_at(fits.maxima.theta[0])
        rows = model.distinct
        if chosen is not None:
            kept = chosen[rows.source[0]]
            rows = rows.map(lambda each: each[:, kept])
        if rows.width > display.most_rows:
            rows = rows.map(lambda each: each[:, subsample(rows.width, display.most_rows)])
        # What was observed plays no part, so rows of equal covariates merge.
        nothing = np.zeros(rows.source.shape)
        above, below = rows.above, rows.below
        if not display.is_exact.all():
            # The curves of censored data undo each row's truncation, and are conditional on the widest limits alone.
            above, below = (
                None if each is None else nothing + widest(each) for each, widest in ((above, np.min), (below, np.max))
            )
        rows = Rows(nothing, nothing, rows.weights, rows.source, rows.trials, None, above, below)
        rows = rows.collapsed(model.keys, always=True)
        eta = [np.broadcast_to(each, rows.source.shape) for each in model.etas(fits.maxima.theta, rows.source)]
        picked, self.shares = np.arange(rows.width), rows.weights[0] / rows.weights.sum()
        if rows.width > _MIXED_ROWS:
            order = np.argsort(eta[0][0], kind="stable")
            picked = order[np.searchsorted(np.cumsum(self.shares[order]), (np.arange(_MIXED_ROWS) + 0.5) / _MIXED_ROWS)]
            self.shares = np.full(_MIXED_ROWS, 1 / _MIXED_ROWS)
        self.rows, self.eta = rows.map(lambda each: each[:, picked]), [each[:, picked] for each in eta]

    def cdf(self, x: Floats) -> Floats:
        y = x[:, None] * (self.rows.trials_or_one * (1 + 1e-12) if self.in_proportions else ONE)
        return np.asarray(
            np.broadcast_to(Predictive(self.family, self.rows, self.eta).tails(y)[0], (len(x), len(self.shares)))
            @ self.shares
        )

    def density(self, x: Floats) -> Floats:
        family, trials, y = self.family, self.rows.trials_or_one, x[:, None]
        after, until = window(self.rows, family)
        logs = family.log_density(family.prepare(y, trials), self.eta, False).value
        if self.rows.above is not None or self.rows.below is not None:
            logs = logs - log_probability(family, after, until, self.eta, trials).value
        return np.asarray(np.where((y > after) & (y < until), np.exp(logs), 0) @ self.shares)


def residual_plots(
    residuals: Residuals, neighbours: tuple[Integers, Integers] | None
) -> Iterator[tuple[type[Schema], Columns]]:
    scores = residuals.scores[0]
    count = len(scores)
    # Evenly in normal scores, so that the tails are shown whole.
    reach = special.ndtri(1 - 0.5 / count)
    ranks = (
        np.arange(count)
        if count <= _STEPS
        else np.unique((special.ndtr(np.linspace(-reach, reach, _STEPS)) * count).astype(np.intp))
    )
    yield schema.Qq, {"theoretical": special.ndtri((ranks + 0.5) / count), "residual": np.sort(scores)[ranks]}
    if neighbours:
        earlier, later = (each[subsample(len(each), 2 * _STEPS)] for each in neighbours)
        yield schema.Lags, {"previous": scores[earlier], "current": scores[later]}
