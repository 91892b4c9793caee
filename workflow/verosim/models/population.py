"""The model that makes a planned study's data, at any rows.

A model learns some things from the rows that it is laid over: centres and knots, a smooth's curve, a baseline hazard.
Here they stay as the pilot or the design gave them. A formula that has any becomes one column of its values, beside its
random effects, series and fields, and the model of that column draws the data.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from verosim.arrays import ONLY, Floats, Integers
from verosim.datasets.sample import Sample
from verosim.families import EVERY
from verosim.families.base import Family
from verosim.families.exponential import Exponential
from verosim.language.formulas import Formula
from verosim.language.latent_terms import split_latent
from verosim.language.random_terms import split_random
from verosim.language.syntax import tokens_of
from verosim.models import redrawn
from verosim.models.build import model_of
from verosim.models.coefficients import Name
from verosim.models.recording import Censoring
from verosim.models.regression import Regression
from verosim.models.rows import Rows
from verosim.study.model_settings import ModelSettings, is_formula

_FURTHEST = 40.0
"""On the free scale: it stands for an sd of 0, or a correlation of ±1."""


def theta_of(model: Regression, values: Floats) -> Floats:
    """The coordinates of reported coefficients. Any values after the printed ones are those of its smooths' bases."""
    coefficients, count = model.coefficients, len(model.coefficients.printed)
    with np.errstate(all="ignore"):
        free = np.nan_to_num(coefficients.printed.from_reported(values[:count]), posinf=_FURTHEST, neginf=-_FURTHEST)
        theta = coefficients.coordinates(
            np.pad(np.append(free, values[count:]), (0, len(coefficients) - len(values)))[None]
        )[0]
    if len(values) > count:
        found, slopes = _curves_at(model, theta)
        theta[count:] += np.linalg.lstsq(slopes[:, count:], values[count:] - found)[0]
    return np.asarray(theta)


def _curves_at(model: Regression, theta: Floats) -> tuple[Floats, Floats]:
    """The coefficients that are not printed, and their gradients."""
    weights = np.eye(len(theta))[len(model.coefficients.printed) :]
    rows = np.arange(len(weights))
    return model.coefficients.combination(0 * rows, weights)(np.tile(theta, (len(rows), 1)), rows, order=1)[:2]


def with_stand_in(sample: Sample, family: Family) -> Sample:
    """With a response that any model of this family can be laid over, whatever was recorded."""
    support = family.support
    values = np.array(support.levels or support.scale.inverse(np.array([-0.5, 0.3, 0.8, -0.1, -0.7])))
    if support.is_count:
        values = support.lower + np.array([0.0, 1, 1, 0, 1])
    elif sample.rounded_to:
        values = np.ceil(values / sample.rounded_to) * sample.rounded_to
    response = np.resize(values, len(sample))
    return replace(sample, lower=response, upper=response, strict=None, above=None, below=None)


def has_learnt_terms(text: float | str) -> bool:
    formula = Formula(str(text)) if is_formula(text) else None
    return bool(formula and (formula.is_stateful or any(each.kind == "s" for each in formula.latent)))


def is_fitted_alone(settings: ModelSettings) -> bool:
    """Whether its effects need the sparse engine, which takes one data set at a time."""
    has_effects = settings.cluster_columns().keys() - {settings.unit}
    return bool(settings.latent_terms() or (has_effects and getattr(EVERY.get(settings.family), "kinds", ())))


@dataclass(frozen=True)
class Population:
    model: Regression
    """Laid over the pilot, or the design."""
    settings: ModelSettings
    fitted: Floats | None = None
    """The pilot's coordinates, where it has a curve or a baseline hazard."""
    baseline_median: float | None = None
    """Of a constant baseline hazard, in place of a pilot's."""

    @cached_property
    def curves(self) -> Floats:
        """The values of its smooths, which follow the printed ones."""
        has_any = self.fitted is not None and self.model.description.smooths
        return _curves_at(self.model, np.asarray(self.fitted))[0] if has_any else np.empty(0)

    def named(self, values: Floats) -> dict[Name, float]:
        """The printed ones. At another size, crossed factors may come in another order."""
        return dict(zip(self.model.coefficients.printed.names, values, strict=False))

    def drawn(self, values: Floats, sample: Sample, origins: Integers, rng: np.random.Generator, count: int) -> Rows:
        """Recorded as the sample's own response is. Its rows are copies of those `origins` of the model's sample."""
        formulas = [each for each in self.model.description.definitions if each.form == "formula"]
        if self.model.nuisance_size:
            return self._times(values, sample, origins, rng, count)
        learnt = {
            each.name: self._formula(each.name, values, sample) for each in formulas if has_learnt_terms(each.text)
        }
        columns = {each.text: [own.name for own in formulas if own.text == each.text] for each in formulas}
        frozen = {
            key: _beside(str(text), columns[str(text)])
            for key, text in self.settings.parameters.items()
            if has_learnt_terms(text)
        }
        given = self.named(values)
        return _drawn(sample, self.model.family, self.settings.model_copy(update=frozen), learnt, given, rng, count)

    def _formula(self, parameter: str, values: Floats, sample: Sample) -> Floats:
        """Summed row by row, so that equal rows have exactly equal values."""
        return np.asarray(
            (self.model.formula_weights(parameter, sample.covariates)[:, : len(values)] * values).sum(axis=1)
        )

    # With a baseline hazard.

    @cached_property
    def _baseline_row(self) -> Floats:
        """The weights of the row whose hazard no value changes: of each first level, and of each number's median."""
        weights = self.model.formula_weights(self.model.description.lead.name, self.model.sample.covariates)
        return np.where(np.isin(weights, (0, 1)).all(axis=0), 0, np.median(weights, axis=0))

    def _times(self, values: Floats, sample: Sample, origins: Integers, rng: np.random.Generator, count: int) -> Rows:
        """The cumulative hazard of the baseline that a row outlasts is exponential."""
        lead, plain = self.model.description.lead, Exponential()
        logs = self._formula(lead.name, values, sample) - self._baseline_row[: len(values)] @ values
        settings = ModelSettings.model_validate({"family": plain.name, "mean": _beside(lead.text, ["mean"])})
        given = {Name("mean", name.term): each for name, each in self.named(values).items()}
        rows = _drawn(with_stand_in(sample, plain), plain, settings, {"mean": -logs}, given, rng, count)
        if self.baseline_median:
            times = rows.lower * self.baseline_median / np.log(2)
            return replace(rows, lower=times, upper=times)
        knots, strata, curves = self._baselines
        times, entries = np.empty(rows.lower.shape), np.zeros(len(sample)) if sample.above is None else sample.above
        for stratum, curve in curves.items():
            own = strata[origins] == stratum
            times[:, own] = np.interp(
                np.interp(entries[own], knots, curve) + rows.lower[:, own], curve, knots, right=np.inf
            )
        is_censored = sample.lower != sample.upper
        limits = np.minimum(
            Censoring.of(sample.lower, is_censored, is_censored).apply(rng, times)[1], sample.lower.max()
        )
        return replace(
            Rows.of(sample),
            lower=np.minimum(times, limits),
            upper=np.where(times > limits, np.inf, times),
            strict=times > limits,
        )

    @cached_property
    def _baselines(self) -> tuple[Floats, Floats, dict[float, Floats]]:
        """The pilot's times of events, each row's stratum, and the baseline row's cumulative hazard in each."""
        model, sample, fitted = self.model, self.model.sample, self.fitted
        assert fitted is not None
        printed = model.coefficients.printed
        values = np.append(printed.free(fitted[None, : len(printed)], ONLY), self.curves)
        logs, strata = (each[0] for each in model.etas(fitted[None], np.arange(len(sample))[None]))
        own = self._formula(model.description.lead.name, values, sample) - self._baseline_row[: len(values)] @ values
        knots, family = np.unique(np.append(sample.lower[sample.lower == sample.upper], 0)), model.family_at(fitted)
        with np.errstate(divide="ignore"):
            curves = {
                stratum: -family.log_tails(knots, [np.array([log]), np.array([stratum])], np.ones(1))[1]
                for stratum, log in pd.Series(logs - own).groupby(strata).mean().items()
            }
        return knots, strata, curves


def _column(parameter: str) -> str:
    return f"true {parameter}".replace("`", "'")


def _beside(text: str, parameters: list[str]) -> str:
    """The formula with the columns of these parameters' values in place of its fixed terms and smooths."""
    others, latent = split_latent(tokens_of(text)[1:], text)
    terms = [f"`{_column(name)}`" for name in parameters] + [each.name for each in latent if each.kind != "s"]
    for effects, is_correlated, columns in split_random(others, text)[1]:
        written = " ".join(repr(each.text) if each.kind == "label" else each.text for each in effects)
        terms.append(f"({written} {'|' if is_correlated else '||'} `{'`:`'.join(columns)}`)")
    return "~ " + " + ".join(terms)


def _drawn(
    sample: Sample,
    family: Family,
    settings: ModelSettings,
    formulas: dict[str, Floats],
    given: dict[Name, float],
    rng: np.random.Generator,
    count: int,
) -> Rows:
    """Some parameters' `formulas` have these values in the rows, and all other coefficients are `given`."""
    covariates = sample.covariates.assign(**{_column(name): each for name, each in formulas.items()})
    model = model_of(replace(sample, covariates=covariates), family, settings)
    printed = model.coefficients.printed
    values = np.array([given.get(name, 0.0) for name in printed.names])
    for parameter, wanted in formulas.items():
        weights = model.formula_weights(parameter, covariates)[:, : len(values)]
        own = weights.any(axis=0)
        values[own] = np.linalg.lstsq(weights[:, own], wanted)[0]
    return redrawn.drawn(model, theta_of(model, values), rng, count)
