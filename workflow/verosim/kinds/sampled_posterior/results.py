"""Does one task: samples a posterior, and makes its rows of every table."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from verosim.answers.claims import SIDES, Answered
from verosim.answers.derived import spellings
from verosim.answers.draws import AtDraws, DrawsEngine
from verosim.answers.engine import Answers, Engine, answers_to
from verosim.answers.estimands import Estimands, Label
from verosim.answers.questions import Survey
from verosim.answers.reference_grid import ReferenceGrid
from verosim.answers.scales import OnMean
from verosim.arrays import ONLY, Floats
from verosim.errors import InputError
from verosim.inference.assumptions import assumptions
from verosim.inference.checks import judge_assumptions
from verosim.inference.estimation import estimate
from verosim.inference.fits import Fits
from verosim.inference.intervals import coefficient_intervals
from verosim.inference.posterior.assignment import places_named, prior_of
from verosim.inference.posterior.priors import JointPrior
from verosim.inference.posterior.replication import PredictiveCheck, replicate, replicates_for
from verosim.inference.posterior.sampling import LEAST_ESS, Posterior, Unverified, sample_posterior
from verosim.inference.robust.widening import Widening
from verosim.kinds.modelled import schema as shared
from verosim.kinds.modelled.answering import Recorder, add_cells
from verosim.kinds.modelled.collector import Collector
from verosim.kinds.modelled.latent import latent_tables
from verosim.kinds.modelled.observations import Values
from verosim.kinds.sampled_posterior import schema
from verosim.kinds.sampled_posterior.densities import densities
from verosim.kinds.sampled_posterior.events import condition_of
from verosim.kinds.sampled_posterior.workload import Task, Workload
from verosim.models.build import for_sampling
from verosim.models.diagnosis import Diagnosis
from verosim.models.regression import Regression
from verosim.tables.schema import Schema

_REPLICATED_CHECKS = 4
"""About so many others are made, for which those of the fit's residuals must allow."""
_MAPPED_DRAWS = 100
_UNSAMPLED = {"integration": "", "method": "", "draws": 0, "ess": np.nan, "pareto_k": np.nan, "r_hat": np.nan}


@dataclass
class Done:
    tables: Collector = field(default_factory=Collector)
    draws: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Of equal weight, for a caller in Python."""


class Tabulator:
    def __init__(self, workload: Workload, task: Task) -> None:
        self.workload, self.task, self.level, self.rng = workload, task, workload.context.level, workload.rng(task)
        self.is_drawn = workload.for_pages and not task.group
        self.done = Done()
        self.recorder = Recorder(self.done.tables, np.array([task.group]), task.model, task.prior)

    @cached_property
    def model(self) -> Regression:
        return self.workload.model(self.task)

    @cached_property
    def for_sampling(self) -> Regression:
        return for_sampling(self.model)

    @cached_property
    def grid(self) -> ReferenceGrid:
        return ReferenceGrid(self.model.sample, self.workload.factors)

    @cached_property
    def fits(self) -> Fits:
        """What the data alone say."""
        return estimate(self.model, self.level, self.workload.policy)

    @cached_property
    def _likeliest(self) -> Fits:
        """The same without intervals, for its residuals."""
        return estimate(self.model, policy=self.workload.policy)

    def _add(self, table: type[Schema], data: Any) -> None:
        if len(frame := pd.DataFrame(data)):
            self.recorder.add(table, {str(name): column.to_numpy() for name, column in frame.items()}, 0)

    @np.errstate(all="ignore")
    def run(self) -> Done:
        self._add_data()
        try:
            faults = self.model.faults
        except InputError:
            # The whole sample has been validated, so only a group that is too small for its formula ends here.
            faults = {0: Diagnosis("too_few")}
        try:
            if faults:
                raise Unverified(faults[0])
            self._sample()
        except Unverified as error:
            self._add_model(error.diagnosis)
        return self.done

    def _add_data(self) -> None:
        """Once for each group, by its first task."""
        workload, task = self.workload, self.task
        if task[1:3] == workload.tasks[0][1:3]:
            sample = workload.sample.take(workload.group_rows[task.group])
            grid = ReferenceGrid(sample, workload.factors)
            add_cells(self.done.tables, self.recorder.groups, grid)
            if self.is_drawn:
                observations = Values(sample, workload.values.supports).observations(grid)
                self.done.tables.add(shared.Observations, observations, group=task.group)

    def _sample(self) -> None:
        workload, model = self.workload, self.model
        given = workload.settings.coefficient_priors[self.task.prior]
        if workload.sample.groups is not None:
            _check_baselines(self.for_sampling, workload.wholes[self.task.model], list(given))
        sizes, starts = self._from_fit()
        prior = prior_of(self.for_sampling, given, sizes)
        affordable = workload.affordable(len(model.sample))
        survey = Survey(model, self.grid, ONLY, affordable, workload.steps, workload.effects_at)
        centres = [each for each in survey.cell_means(model) if self._is_wanted(each)]
        wanted = [*workload.asked.estimands(model, self.grid, ONLY), *survey.effects(every_measure=True)]
        wanted += survey.margins_and_pairs()
        # Beside covariates, the centre of each cell is only drawn, and need not hold up the sampler.
        sampled = AtDraws(wanted if model.description.covariates else wanted + centres)
        centres += survey.overall(model)
        posterior = sample_posterior(self.for_sampling, prior, self.rng, self.level, sampled, starts)

        found = {"integration": model.integration, "method": posterior.method, "draws": len(posterior.theta)}
        found |= {"ess": np.nanmin(posterior.summary.ess), "pareto_k": posterior.pareto_k, "r_hat": posterior.r_hat}
        self._add_model(Diagnosis(), **found)
        evidence = {"log_evidence": posterior.log_evidence, "mcse": posterior.evidence_mcse}
        self._add(schema.Evidence, [evidence | {"measure": str(model.measures[0])}])
        self._add_coefficients(prior, posterior)
        engine = DrawsEngine(posterior, self.level, sampled, self.rng.spawn(1)[0], self._likeliest)
        self._add_answers(survey, engine, wanted, centres)
        self.recorder.shortcuts(sorted(Widening.of(self._likeliest).shortcuts))
        self._add_checks(posterior)

    def _is_wanted(self, centre: Estimands) -> bool:
        if self.model.description.covariates:
            return self.is_drawn and centre.label.quantity == self.workload.centres[self.task.model]
        return centre.label.topic == "category" or centre.label.quantity in (
            "mean",
            self.workload.centres[self.task.model],
        )

    def _from_fit(self) -> tuple[Floats | None, list[Floats]]:
        """For an expression, whose starts may be rough: the size of each coefficient, and a start near the mode."""
        if not self.model.geometry.is_nonlinear or not len(self.fits.usable):
            return None, []
        sizes = np.abs(self.fits.estimates[0]) + np.nan_to_num(self.fits.standard_errors[0], posinf=0)
        return np.where(np.isfinite(sizes), sizes, 0.0), [self.fits.maxima.theta]

    def _add_model(self, diagnosis: Diagnosis, **found: object) -> None:
        sample, rows = self.workload.sample, self.workload.group_rows[self.task.group]
        facts = {
            "family": self.workload.families[self.task.model].name,
            "n": len(rows) if sample.weights is None else int(sample.weights[rows].sum()),
        }
        outcome = {key: getattr(diagnosis, key) for key in ("status", "reason", "message")}
        self._add(schema.Models, [facts | outcome | _UNSAMPLED | found])
        self.recorder.diagnoses([diagnosis])

    def _add_coefficients(self, prior: JointPrior, posterior: Posterior) -> None:
        model = posterior.model
        names, size = pd.DataFrame(model.coefficients.names), len(model.coefficients)
        summary = {key: each[:size] for key, each in posterior.summary._asdict().items()}
        self._add(schema.Coefficients, names.assign(**summary))
        stated = pd.DataFrame([_stated(prior, place) for place in range(size)])
        lower, median, upper = np.quantile(
            posterior.prior_draws, [(1 - self.level) / 2, 0.5, (1 + self.level) / 2], axis=0
        )
        self._add(schema.Priors, names.join(stated).assign(lower=lower, upper=upper))
        if (is_given := (stated["source"] == "given").to_numpy()).any():
            self._add_conflicts(names, is_given, np.stack([median, lower, upper]))
        if len(aliased := np.flatnonzero(model.coefficients.aliased[0])):
            note = Diagnosis("from_prior_alone", {"terms": [model.coefficients.names[place] for place in aliased]})
            self.recorder.diagnoses([], [[note]])
        if self.is_drawn:
            self._add(schema.Densities, densities(model, prior, posterior))
        if not self.workload.for_pages:
            kept = posterior.values[posterior.draws.resampled(self.rng.spawn(1)[0], LEAST_ESS), :size]
            place = {
                "group": self.workload.sample.group_names[self.task.group],
                "model": self.task.model,
                "prior": self.task.prior,
            }
            self.done.draws = pd.DataFrame(place | dict(zip(map(str, model.coefficients.names), kept.T, strict=True)))

    def _add_conflicts(self, names: pd.DataFrame, is_given: Any, believed: Floats) -> None:
        """Where the likeliest value and the prior's median lie further apart than both their spreads explain."""
        if not len(self.fits.usable):
            return
        # A fit has no intervals for the coefficients of smooths, which come last.
        found, count = np.full((3, len(names)), np.nan), len(self.model.coefficients.printed)
        found[0, :count] = self.fits.estimates[0, :count]
        found[1:, :count] = coefficient_intervals(self.fits, self.level)[:, 0, :count]
        estimates, lower, upper = found
        is_above = estimates > believed[0]
        reach = np.hypot(
            np.where(is_above, lower, upper) - estimates, np.where(is_above, believed[2], believed[1]) - believed[0]
        )
        is_apart = (lower > believed[2]) | (upper < believed[1]) | (np.abs(estimates - believed[0]) > reach)
        self._add(schema.Conflicts, names.assign(estimate=estimates, lower=lower, upper=upper)[is_given & is_apart])

    def _add_answers(
        self, survey: Survey, engine: DrawsEngine, wanted: list[Estimands], centres: list[Estimands]
    ) -> None:
        workload, model, recorder = self.workload, self.model, self.recorder
        recorder.answers([engine.coefficients(workload.tested(model.coefficients.names))])
        answered = list(zip(wanted + centres, engine.answer(wanted + centres), strict=True))
        recorder.answers(_with_means(survey, engine, answered))
        recorder.claims(workload, survey, engine, answered)
        recorder.clusters(model)
        if self.is_drawn:
            recorder.curves(workload, model, self.grid, engine)
            display, centre = Values(model.sample, workload.values.supports), workload.centres[self.task.model]
            for table, columns in latent_tables(model, engine, engine.few[:_MAPPED_DRAWS], self.grid, display, centre):
                recorder.add(table, columns, 0)
        values = engine.posterior.values
        named = {name: values[:, place] for name, place in spellings(engine.posterior.model.coefficients.names).items()}
        named |= {each.label.quantity: engine.values(each)[:, 0] for each in wanted if each.label.topic == "derived"}
        for text in workload.events.conditions:
            if set((condition := condition_of(text)).names) <= named.keys():
                probability, mcse = engine.posterior.draws.chance(np.asarray(condition.holds(named), float))
                self._add(schema.Probabilities, [{"event": text, "probability": probability, "mcse": mcse}])
                recorder.answers([answers_to(Label("event", text), ONLY, estimate=probability, method="posterior")])

    def _add_checks(self, posterior: Posterior) -> None:
        if not self.workload.settings.checks:
            return
        tested = assumptions(self._likeliest, 0)
        rows = [vars(each) for each in judge_assumptions(tested, _REPLICATED_CHECKS, self.level)]
        self._add(schema.Checks, pd.DataFrame(rows).reindex(columns=schema.Checks.columns()[3:]))
        if not (count := replicates_for(self.model, self.workload.policy)):
            self.recorder.diagnoses([], [[Diagnosis("unchecked")]])
            return
        found = replicate(self.model, posterior.theta[posterior.draws.resampled(self.rng, count)], self.rng, self.level)
        self._add(schema.Checks, pd.DataFrame(found.checks, columns=PredictiveCheck._fields).assign(column=""))
        if self.is_drawn and self.model.family.support.is_ordered:
            band = dict(zip(("replicated", "lower", "upper"), found.band, strict=True))
            self._add(schema.Replicates, {"share": found.shares, "observed": found.observed} | band)


def _with_means(survey: Survey, engine: Engine, answered: list[Answered]) -> Iterator[Answers]:
    """effects.csv gives the two means that each effect compares, which its several measures share."""
    scale, known = OnMean(survey.model, survey.grid, "difference"), dict[Any, Answers]()
    for wanted, answers in answered:
        label = wanted.label
        key = (label.covariate, *label.level, *label.baseline, *label.cell) if label.topic == "effect" else None
        if key and key not in known:
            sides = scale.sides(wanted, "mean", survey.can_average(wanted.corners[0]))
            known[key] = dict(zip(SIDES, map(engine.estimates, sides), strict=False))
        yield answers | known.get(key, {})


def _check_baselines(model: Regression, whole: Regression, keys: list[str]) -> None:
    """In a group that lacks a factor's first level, a term of the same name is another comparison."""
    usual, own = (dict(zip(each.coefficients.names, each.baselines, strict=True)) for each in (whole, model))
    for key in keys:
        for place in places_named(key, model.coefficients.names)[1]:
            name = model.coefficients.names[place]
            if "[T." in key and own[name] != usual.get(name):
                raise Unverified(Diagnosis("other_baseline", {"terms": [name]}))


def _stated(prior: JointPrior, place: int) -> dict[str, str]:
    if marginal := prior.marginals.get(place):
        source = "standardised" if place in prior.standardised else "default" if marginal.is_default else "given"
        return {"source": source, "distribution": str(marginal.distribution)}
    return {"source": "joint", "distribution": str(prior.joint_of(place).stated)}
