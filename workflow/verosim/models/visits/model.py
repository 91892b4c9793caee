"""Occupancy and abundance as a `Model`. Its rows are the visits, and its independent units the sites."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import special

from verosim.arrays import ONLY, Floats, Integers
from verosim.datasets.clusters import cluster_codes
from verosim.datasets.sample import Sample
from verosim.errors import InputError, Problem
from verosim.families.base import Eta, Family
from verosim.families.surveyed import Surveyed
from verosim.models.description import Description
from verosim.models.diagnosis import Diagnosis
from verosim.models.interface import Geometry, Model, Reference
from verosim.models.latent.sums import SummedTerms
from verosim.models.predictive import Errors, Predictive, Statistic
from verosim.models.quantities import Mean, Points, Quantity
from verosim.models.regression import CLUSTER_COLUMNS, Overall
from verosim.models.rows import Rows
from verosim.models.scores import Predictor, Scores
from verosim.models.special import Plain, Special, WithEffects, whole_scores, with_parameters
from verosim.models.visits.clusters import ClusteredLikelihood
from verosim.models.visits.likelihood import Likelihood, Sites
from verosim.numerics.composition import combined
from verosim.numerics.jet import Jet
from verosim.numerics.links import LOGIT, Link
from verosim.numerics.objective import Evaluation, Target
from verosim.numerics.ranks import dense_ranks
from verosim.study.model_settings import ModelSettings

HISTORIES = "histories"
MAX_SITE_TOTAL = 5000
"""The work of a site's likelihood grows with the square of its total count."""
_MISSED = 0.05
_MOST_CLASSES, _LEAST_EXPECTED = 8, 2.0
"""Sites are classed by their number of detections, and a class that is hardly expected counts as if it were."""
_GLARING_CHANCE = 1e-4
_MOST_QUADRATURE_WORK = 30_000
"""Visits times the nodes that an sd of 1 needs for each unit of its range."""


class Detection(Quantity):
    def link(self, family: Family) -> Link:
        return LOGIT

    def near(self, family: Family, centre: Eta, trials: Floats) -> Callable[[Eta], Floats]:
        return lambda eta: self.exact_jet(family, eta, False).value

    def exact_jet(self, family: Family, eta: Eta, derivatives: bool) -> Jet:
        return family.log_odds(1, eta, derivatives)


class Visits(Special):
    @classmethod
    def spelled_out(cls, sample: Sample, family: Family, settings: ModelSettings) -> ModelSettings:
        if not (unit := settings.unit):
            raise InputError(Problem("unit", f"{family.name} needs the column that names each visit's site."))
        super().spelled_out(sample, family, settings)
        sites = sample.sites(unit)
        if np.bincount(sites).max() < 2:
            raise InputError(Problem("unit", Diagnosis("one_visit", {"unit": unit}).message))
        if np.bincount(sites, sample.lower).max() > MAX_SITE_TOTAL and not family.has_trials:
            text = f"a {unit} may have a total count of at most {MAX_SITE_TOTAL:,}. Use negbinomial with (1 | {unit})."
            raise InputError(Problem("family", text))
        if problems := _unsteady(sample, settings, sites):
            raise InputError(*problems)
        # The key alone asks for a negative binomial, whose size is then a constant like any other.
        is_constant = "".join(str(settings.parameters.get("size")).split()) == "~1"
        kept = {key: each for key, each in settings.parameters.items() if not (is_constant and key == "size")}
        return with_parameters(settings, kept)

    @staticmethod
    def unfit_records(sample: Sample, family: Family) -> list[str]:
        if sample.trials is not None:
            return [f"{family.name} takes a row for each visit, and no trials."]
        return Special.unfit_records(sample, family)

    @staticmethod
    def describe(plain: Description, family: Family) -> Description:
        """What only detection depends on has no bearing on any prediction."""
        assert isinstance(family, Surveyed)
        columns = [name for name in plain.columns if {each.name for each in plain.using(name)} != {"detected"}]
        return replace(plain, columns=columns, mean_of=family.mean_of)

    @cached_property
    def sites(self) -> Integers:
        """Of each visit. A row of the sample that stands several times is one of so many copies of its site."""
        assert isinstance(self.family, Surveyed)
        source, sites = self.rows.source[0], self.sample.sites(self.family.unit)
        copies = np.arange(len(source)) - np.searchsorted(source, source)
        return dense_ranks(sites[source] * (copies.max() + 1) + copies)[0]

    @cached_property
    def likelihood(self) -> Likelihood:
        assert isinstance(self.family, Surveyed)
        inputs = self.fixed.covariates.inputs(self.rows.source, self.fixed.basis.rotations)
        return Likelihood(self.structure, self.family, self.fixed.basis, inputs, self.rows, self.sites)

    @cached_property
    def surveyed(self) -> Sample:
        """With the surroundings of whole sites. A visit's own date or observer is not its site's."""
        sample, around, sites = self.sample, self.sample.surroundings, self.sample.sites(self.likelihood.family.unit)

        def is_steady(column: pd.Series) -> bool:
            return bool(column.groupby(sites).nunique().max() <= 1)

        candidates = tuple(name for name in around.candidates if is_steady(sample.labels[name]))
        axes = tuple(
            each for each in around.axes if len(each.columns) > 1 or is_steady(sample.locations[each.columns[0]])
        )
        return replace(sample, surroundings=replace(around, candidates=candidates, axes=axes))

    @cached_property
    def frequencies_of_sites(self) -> Floats:
        return np.asarray(self.rows.weights[0, self.likelihood.firsts])

    @cached_property
    def trend_covariates(self) -> dict[str, Floats | None]:
        return self._trend_covariates([name for name in self.structure.columns if self.description.using(name)])

    def limit_diagnosis(self, free: Floats, theta: Floats) -> Diagnosis:
        lead, detected, *_ = self.etas(theta[None], self.rows.source)
        is_endless = (lead > 0) & (detected < special.logit(1e-4)) & np.isinf(free).any()
        if is_endless.any() and not self.family.has_trials:
            return Diagnosis("endless_abundance")
        return super().limit_diagnosis(free, theta)

    # What it says of the sites.

    def target(self, quantity: Quantity, points: Points, members: Integers) -> Target:
        frame = self.structure.completed(points.frame, self.sample.covariates)
        # A made-up time or place would say where the points lie.
        unsaid = [
            name for name in self.description.locators if not (name in points.frame or self.description.using(name))
        ]
        frame = frame.drop(columns=unsaid, errors="ignore")
        return super().target(quantity, replace(points, frame=frame), members)  # type: ignore[safe-super]

    def overall(self, members: Integers) -> dict[str, Overall]:
        """The means of the sites' states, of their highest counts and of the chance of detection."""
        rows, firsts, family = self.rows, self.likelihood.firsts, self.likelihood.family

        def mean(quantity: Quantity, at: Integers) -> Target:
            sample, weights = self.sample.take(rows.source[0, at]), rows.weights[:, at]
            frame = sample.covariates.reset_index(drop=True).reindex(range(len(at)))
            return self.target(quantity, Points(frame, None, sample.exposure, weights / weights.sum()), members)

        def visits_needed(log_odds_of_a_miss: Floats) -> Floats:
            return np.asarray(np.maximum(np.ceil(-np.log(_MISSED) / np.abs(special.log_expit(log_odds_of_a_miss))), 1))

        naive = np.average(self.likelihood.by_site(rows.lower[0], np.maximum), weights=self.frequencies_of_sites)
        detection = mean(Detection(), np.arange(rows.width))
        return {
            family.mean_of: Overall(mean(Mean(), firsts), Mean().link(family).inverse),
            f"naive_{family.mean_of}": Overall(_constant(naive), np.asarray, is_known=True),
            "detection": Overall(detection, special.expit),
            "visits_needed": Overall(combined(np.negative, [detection]), visits_needed),
            "sites": Overall(_constant(self.counts[0]), np.asarray, is_known=True),
        }

    def _states(self, theta: Floats) -> tuple[Floats, Floats]:
        """The mean and the variance of each site's N, given its visits. They are the log-sum's derivatives by log q."""
        sites = self.likelihood.at(list(map(Jet, self.etas(theta, self.rows.source))), ONLY).sites
        return sites.first[1][0], np.maximum(sites.second[1, 1][0], 0)

    def row_estimates(self, theta: Floats) -> tuple[Floats, Floats]:
        return self._states(theta)[0][None, self.sites], np.full((1, self.rows.width), np.nan)

    def cluster_effects(self, theta: Floats) -> dict[str, Any]:
        (mean, variance), unit = self._states(theta), self.likelihood.family.unit
        labels = np.asarray(self.sample.labels[unit].iloc[self.rows.source[0, self.likelihood.firsts]], object)
        names = {"parameter": self.description.lead.name, "factor": unit, "level": labels, "term": ""}
        states = pd.DataFrame(names | {"estimate": mean, "se": np.sqrt(variance)})
        found = pd.concat([states, pd.DataFrame(effects)]) if (effects := super().cluster_effects(theta)) else states
        return {name: found[name].to_numpy() for name in CLUSTER_COLUMNS}

    # Fresh data, and checks.

    @cached_property
    def _repeated(self) -> Self:
        """With each site as often as its weight."""
        weights = self.rows.weights[0].astype(np.intp)
        if (weights == 1).all():
            return self
        visits = np.repeat(np.arange(self.rows.width), weights)
        return self.over(replace(self.rows.map(lambda each: each[:, visits]), weights=np.ones((1, len(visits)))))

    def simulate(self, theta: Floats, rng: np.random.Generator, count: int) -> Self:
        model, state = self._repeated, self.likelihood.family.state
        etas, firsts = self.fresh_etas(theta, rng, count, model.rows.source), model.likelihood.firsts
        lead, detected, *others = (np.broadcast_to(each, (count, model.rows.width)) for each in etas)
        present = state.draw(rng, [each[:, firsts] for each in (lead, *others)], np.ones((1, 1)), (count, len(firsts)))
        counts = rng.binomial(np.minimum(present, 1e18).astype(np.int64)[:, model.sites], special.expit(detected))
        counts = np.minimum(counts, MAX_SITE_TOTAL).astype(float)
        return self.over(replace(model.rows, lower=counts, upper=counts))

    def predictive(self, theta: Floats, rng: np.random.Generator) -> Predictive:
        """A site's counts share its N. Whitened by their covariance, they have no correlation and a variance of 1."""
        if self._repeated is not self:
            return self._repeated.predictive(theta, rng)
        eta = [np.broadcast_to(each, (len(theta), self.rows.width)) for each in self.likely_etas(theta, rng)]
        by_site = self.likelihood.by_site
        (mean, variance), chance = self.family.moments(eta, np.ones(())), special.expit(eta[1])
        own = np.sqrt(np.maximum(mean * chance * special.expit(-eta[1]), 1e-12))
        errors, shared = (self.rows.lower - mean * chance) / own, chance * np.sqrt(variance) / own
        root = np.sqrt(1 + by_site(shared**2))
        errors -= shared * (by_site(shared * errors) / (root * (root + 1)))[:, self.sites]
        if self.family.has_trials:
            statistic = self._frequencies_of_detection(mean[:, self.likelihood.firsts], chance)
        else:
            spread = np.sqrt(np.mean(2 + 1 / np.maximum(mean * chance, 1e-12)) / self.rows.width)
            ratio = np.mean(errors**2, axis=1)
            statistic = Statistic(ratio, notable=1.1, glaring=1 + 5 * spread)
        return Errors.of(self.family, self.rows, eta, errors, {HISTORIES: statistic})

    def _frequencies_of_detection(self, present: Floats, chance: Floats) -> Statistic:
        """Pearson's statistic over its degrees of freedom, for the numbers of sites with 0, 1, 2... detections."""
        visit = np.argsort(self.likelihood.order) - self.likelihood.starts[self.sites]
        # By point, site and number of detections so far, were the site occupied.
        chances = np.zeros((*present.shape, visit.max() + 2))
        chances[:, :, 0] = 1
        for number in range(visit.max() + 1):
            sites = self.sites[visit == number]
            found = chances[:, sites] * chance[:, visit == number, None]
            chances[:, sites] += np.roll(found, 1, axis=2) - found
        expected = (present[:, :, None] * chances).sum(axis=1)
        expected[:, 0] += (1 - present).sum(axis=1)
        totals = self.likelihood.by_site(self.rows.lower).astype(np.intp)
        observed = np.array([np.bincount(each, minlength=expected.shape[1]) for each in totals])
        edges = np.unique(np.append(0, np.linspace(1, visit.max() + 1, _MOST_CLASSES - 1).round())).astype(np.intp)
        observed, expected = (np.add.reduceat(each, edges, axis=1) for each in (observed, expected))
        degrees = max(len(edges) - 3, 1)
        statistic = ((observed - expected) ** 2 / np.maximum(expected, _LEAST_EXPECTED)).sum(axis=1) / degrees
        return Statistic(statistic, notable=2.0, glaring=special.chdtri(degrees, _GLARING_CHANCE) / degrees)


class PlainVisits(Visits, Plain):
    @classmethod
    def built(cls, sample: Sample, family: Family, settings: ModelSettings) -> Self:
        plain, never_seen = (
            super().built(sample, family, settings),
            Diagnosis("never_seen", {"response": sample.response}),
        )
        return replace(plain, distinct=plain.rows, faults=plain.faults if sample.lower.any() else {0: never_seen})

    @property
    def objective(self) -> Likelihood:  # type: ignore[override]
        return self.likelihood

    @property
    def blocks(self) -> Integers:
        return self.sites

    def summed(self, rows: Rows) -> SummedTerms:
        likelihood = self.over(rows).likelihood
        return SummedTerms([Sites(likelihood, np.array([member])) for member in range(rows.members)], rows.width)

    @cached_property
    def geometry(self) -> Geometry:
        work = self.rows.width if self.faults else self.likelihood.width
        return Geometry(3 * work, may_have_peaks=True, separable=self.structure.separable)

    @cached_property
    def counts(self) -> Floats:
        return np.full(self.members, self.frequencies_of_sites.sum())

    @property
    def frequencies(self) -> Floats | None:
        return None if self.sample.weights is None else self.frequencies_of_sites

    @property
    def unit_of_rows(self) -> Integers:
        return self.sites

    def reference(self, members: Integers, gradient: Floats) -> Reference:
        return Model.reference(self, members, gradient)

    def separated_cells(self, free: Floats, theta: Floats) -> list[str] | None:
        return None

    def contributions(self, theta: Floats) -> tuple[Floats, Floats]:
        likelihood, weights = self.likelihood, self.frequencies_of_sites
        visits = likelihood.at(likelihood.etas(theta[None]), ONLY).visits
        return weights * likelihood.by_site(visits.value[0]), (weights * likelihood.gradients(visits)[0]).T

    def scores(self, theta: Floats) -> Scores:
        """An entry is a site. Its score is that of its state, and a remainder from what its visits detected."""
        likelihood = self.likelihood
        sites, parts, visits = likelihood.at(likelihood.etas(theta), np.arange(len(theta)))
        design, slopes = likelihood.gradients(parts[0]), sites.first[0]
        places = np.flatnonzero(design.any(axis=(0, 2)))
        lead = Predictor(places, design[:, places], slopes, -sites.second[0, 0])
        rest = whole_scores(likelihood.gradients(visits) - design * slopes[:, None])
        source, counts, _ = np.broadcast_arrays(
            self.rows.source[:, likelihood.firsts], self.frequencies_of_sites, slopes
        )
        found = Scores(self.surveyed, source, counts, [lead, rest], self.description.columns, np.ones(counts.shape))
        if not len(places):
            return replace(found, predictors=[rest], shifts=None)
        return replace(found, spread="binary" if self.family.has_trials else "tied")


@dataclass(frozen=True, eq=False)
class VisitsWithEffects(Visits, WithEffects):
    keeps_to_laplace: bool = field(default=False, kw_only=True)

    @classmethod
    def built(cls, fixed: Plain, settings: ModelSettings) -> Self:
        return replace(super().built(fixed, settings), keeps_to_laplace=settings.integration == "laplace")

    @cached_property
    def quadrature(self) -> ClusteredLikelihood | None:
        """For an occupancy's only random effect, if its formula has that term as a fixed one too."""
        design, likelihood = self.design, self.likelihood
        is_alone = design.clusters and design.searched == self.structure.size + 1 and design.predictors == [0]
        if self.keeps_to_laplace or not (self.family.has_trials and is_alone) or design.smooths:
            return None
        ((clusters,), (loadings,)), (matrix, places) = design.clusters[0].design, design.columns[0][0]
        direction, sites = np.zeros(self.structure.size), self.rows.source[0, likelihood.firsts]
        direction[places] = np.linalg.lstsq(matrix, loadings)[0]
        # A site's log-odds have an information of at most 1/4. The rest is for the poles of its chance.
        information = np.bincount(clusters[sites], self.frequencies_of_sites * loadings[sites] ** 2).max() / 4 + 1
        is_affordable = self.rows.width * np.sqrt(information) <= _MOST_QUADRATURE_WORK
        if not (is_affordable and np.allclose(matrix @ direction[places], loadings)):
            return None
        return ClusteredLikelihood(likelihood, clusters[sites], direction, information)

    def scores(self, theta: Floats) -> Scores | None:
        found = super().scores(theta)
        return found and replace(found, sample=self.surveyed)


def _constant(value: float) -> Target:
    return lambda theta, which, *, order=2: Evaluation(np.full(len(theta), value), 0 * theta, np.zeros((1, 1, 1)))


def _unsteady(sample: Sample, settings: ModelSettings, sites: Integers) -> list[Problem]:
    """All but detection is of the site, and so cannot change between its visits."""
    columns: list[tuple[str, str, Any]] = []
    for key, text in settings.parameters.items():
        own = with_parameters(settings, {key: text} if key != "detected" else {})
        columns += [(key, name, sample.covariates[name]) for name in own.covariates()]
        columns += [(key, name, cluster_codes(sample.labels[name])) for name in own.cluster_columns()]
    columns += [("unit", name, getattr(sample, name)) for name in ("weights", "exposure")]
    columns += [("unit", name, cluster_codes(sample.labels[name])) for name in sample.surroundings.declared]
    problems, first = [], np.unique(sites, return_index=True)[1][sites]
    for key, name, values in columns:
        if values is not None and len(rows := np.flatnonzero(np.asarray(values) != np.asarray(values)[first])):
            lines = f"lines {sample.line_of(first[rows[0]])} and {sample.line_of(rows[0])}"
            cause = (
                f"{name} differs between visits to one {settings.unit} ({lines}), whose state is taken not to change."
            )
            remedy = "Give it one value there" if key == "unit" else "Move it to detected, or use its mean there"
            if key == "unit" and name in sample.surroundings.declared:
                remedy = f"In place of clusters, add (1 | {name}) to detected"
            problems.append(Problem(key, f"{cause} {remedy}; or if these are separate seasons, make each a unit."))
    return problems
