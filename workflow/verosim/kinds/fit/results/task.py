"""Does one task: fits every model to a bucket of groups, and collects what the tables need."""

import json
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from verosim.answers import means
from verosim.answers.averaging import averaged
from verosim.answers.changing import changing_ratios
from verosim.answers.estimands import objects
from verosim.answers.likelihood import LikelihoodEngine
from verosim.answers.predictions import known_points
from verosim.answers.questions import Survey
from verosim.answers.ranking import by_information
from verosim.answers.reference_grid import ReferenceGrid
from verosim.answers.smooths import smooth_tests
from verosim.arrays import ONLY, Floats, Integers
from verosim.errors import InputError
from verosim.inference.bootstrap import Bootstrap
from verosim.inference.checks import Checker, Observed
from verosim.inference.collinearity import with_inflation
from verosim.inference.comparison import Contender, likelihood_ratio
from verosim.inference.estimation import estimate
from verosim.inference.explained import MEASURES, explained
from verosim.inference.fits import Fits
from verosim.inference.shortcuts import shortcuts
from verosim.inference.terms import term_tests
from verosim.kinds.fit import schema
from verosim.kinds.fit.results.clusters import cluster_tables
from verosim.kinds.fit.results.distributions import Display, residual_plots
from verosim.kinds.fit.results.landscape import around_maximum, is_traceable
from verosim.kinds.fit.results.rows import forest, new_study, row_columns
from verosim.kinds.fit.results.workload import DRAWN_GROUPS, Task, Workload
from verosim.kinds.modelled import schema as shared
from verosim.kinds.modelled.answering import Recorder, add_cells
from verosim.kinds.modelled.collector import Collector
from verosim.kinds.modelled.latent import latent_tables
from verosim.kinds.modelled.observations import subsample
from verosim.kinds.splitting import seed_of
from verosim.models.build import model_of
from verosim.models.diagnosis import Diagnosis
from verosim.models.regression import Regression
from verosim.progress import tracked
from verosim.study.fit import AVERAGED

_WITNESSES = 100_000
_DRAWN_RESIDUALS = 500

Key = tuple[int, str]
"""A group and a model."""


@dataclass(frozen=True)
class Refitted:
    """One block of refits, without its data."""

    number: int
    coefficients: Floats
    status: Floats
    statistics: Floats
    is_parametric: bool


@dataclass
class Done:
    tables: Collector = field(default_factory=Collector)
    observed: dict[Key, Observed] = field(default_factory=dict)
    refits: dict[Key, list[Refitted]] = field(default_factory=dict)


class Worker:
    def __init__(self, workload: Workload, task: Task) -> None:
        self.workload, self.task, self.level = workload, task, workload.context.level
        self.sample, self.rows = task.bucket.of(workload.sample)
        self.groups = np.array(task.bucket.groups)
        self.is_drawn = workload.for_pages and self.groups[-1] < DRAWN_GROUPS and not task.share
        self.done = Done()
        self._contenders: dict[str, Contender] = {}
        self._kept: dict[str, Fits[Regression]] = {}
        """Those that may be averaged, or whose likelihood may be drawn. Each holds a copy of its design."""

    @cached_property
    def grid(self) -> ReferenceGrid:
        return ReferenceGrid(self.sample, self.workload.factors, self.rows)

    @cached_property
    def display(self) -> Display:
        return Display(self.sample, self.workload.values.supports, self.workload.policy.drawn_rows)

    @cached_property
    def _witnesses(self) -> Integers | slice:
        """Rows enough to tell whether one design lies within another: some of all, and one of every cell."""
        if len(self.sample) <= _WITNESSES or len(self.workload.models) < 2:
            return slice(_WITNESSES)
        factors = self.workload.factors
        firsts: Any = np.flatnonzero(~self.sample.covariates.duplicated(factors)) if factors else []
        return np.union1d(subsample(len(self.sample), _WITNESSES), firsts).astype(np.intp)

    def _recorder(self, name: str) -> Recorder:
        return Recorder(self.done.tables, self.groups, name)

    def run(self) -> Done:
        for name in tracked(self.workload.models, "models"):
            self._fit(name)
        if not self.task.share:
            self._test_nested()
            self._average()
            add_cells(self.done.tables, self.groups, self.grid)
        if self.is_drawn:
            self._draw_data()
            self._draw_likelihood()
        return self.done

    def _fit(self, name: str) -> None:
        workload = self.workload
        try:
            model = model_of(self.sample, workload.families[name], workload.models[name], self.rows)
        except InputError:
            # The whole sample has been validated, so only a group that is too small for its formula ends here.
            if workload.sample.groups is None or ":" in workload.models[name].family:
                raise
            self._add_failures(name)
            return
        fits = estimate(model, self.level, workload.policy)
        for member in fits.usable:
            self._refit_and_check(name, fits, int(member))
        if self.task.share:
            return
        self._contenders[name] = Contender.of(fits.model, fits.logliks, self._witnesses)
        self._recorder(name).clusters(model)
        error = float(f"{model.loglik_error(fits.maxima.theta):.2g}") if len(fits.usable) else 0.0
        approximate = [Diagnosis("neighbours", {"error": error})] if error else []
        self._recorder(name).diagnoses(fits.diagnoses, [each + approximate for each in fits.notes])
        columns = {"k": model.sizes, "loglik": fits.logliks, "loglik_error": error, "measure": model.measures}
        columns |= {"intervals": model.interval_methods, "integration": model.integration} | explained(fits)
        self._add_models(
            name, fits.diagnoses, model.counts, message=list(map(fits.message, range(model.members))), **columns
        )
        if len(fits.usable):
            self._answer(name, fits)

    def _add_failures(self, name: str) -> None:
        if self.task.share:
            return
        counts = [len(rows) if self.sample.weights is None else self.sample.weights[rows].sum() for rows in self.rows]
        failure = Diagnosis("too_few")
        self._recorder(name).diagnoses([failure] * len(counts))
        unknown = {"k": 0, "loglik": np.nan, "loglik_error": np.nan, "measure": "", "intervals": "", "integration": ""}
        unknown |= dict.fromkeys(MEASURES, np.nan)
        self._add_models(name, [failure] * len(counts), counts, message=failure.message, **unknown)

    def _add_models(self, name: str, diagnoses: list[Diagnosis], counts: Any, **columns: Any) -> None:
        columns |= {key: [getattr(each, key) for each in diagnoses] for key in ("status", "reason")}
        columns["details"] = [json.dumps(each.details, ensure_ascii=False) if each.reason else "" for each in diagnoses]
        columns |= {"family": self.workload.families[name].name, "n": np.asarray(counts, np.int64)}
        self._recorder(name).add(schema.Models, columns, slice(None))

    def _refit_and_check(self, name: str, fits: Fits, member: int) -> None:
        workload, group = self.workload, int(self.groups[member])
        if not (workload.settings.checks or workload.refits):
            return
        seed = seed_of(workload.context, workload.sample.group_names[group], name)
        checker = Checker(fits, member, seed) if workload.settings.checks else None
        if checker and not self.task.share:
            self.done.observed[group, name] = checker.observed
            if self.is_drawn:
                self._draw_residuals(name, checker, member)
        if not (workload.settings.bootstrap or (workload.refits and checker and checker.names)):
            return
        bootstrap = Bootstrap(fits, member, seed)
        if workload.settings.bootstrap or bootstrap.model.can_simulate:
            self.done.refits[group, name] = [
                Refitted(
                    number,
                    block.coefficients,
                    block.status,
                    checker.of_refits(bootstrap, block) if checker else np.empty((0, 0)),
                    bootstrap.model.can_simulate,
                )
                for number, block in bootstrap.blocks(workload.refits, slice(self.task.share, None, self.task.shares))
            ]

    def _answer(self, name: str, fits: Fits[Regression]) -> None:
        workload, model, recorder = self.workload, fits.model, self._recorder(name)
        engine = LikelihoodEngine(fits, self.level)
        affordable = workload.affordable(len(model.coefficients))
        survey = Survey(model, self.grid, fits.usable, affordable, workload.steps, workload.effects_at)
        survey, by_period = changing_ratios(fits, survey, self.level)
        baselines = np.tile(objects(model.baselines[: len(model.coefficients.printed)]), len(fits.usable))
        recorder.answers([engine.coefficients(workload.tested(model.coefficients.names)) | {"cell": baselines}])
        # Each study of a meta-analysis gives an effect, so their mean is tested against none.
        cell_means = (replace(each, is_tested=model.has_known_sd) for each in survey.cell_means(model))
        wanted = [*workload.asked.estimands(model, self.grid, fits.usable), *cell_means]
        wanted += [*survey.overall(model), *survey.effects(), *survey.margins_and_pairs()]
        answered = list(zip(wanted, engine.answer(wanted), strict=True))
        recorder.answers(answers for _, answers in answered)
        recorder.claims(workload, survey, engine, answered)
        recorder.answers(by_period)
        cells = (answers for each, answers in answered if each.label.topic == "mean")
        recorder.answers(filter(None, (new_study(fits, each, self.level) for each in cells)))
        for columns in with_inflation(fits, term_tests(fits, fits.usable)):
            recorder.add(schema.Terms, columns)
        if len(workload.sample) * len(workload.models) <= workload.policy.listed_rows:
            recorder.add(schema.Rows, row_columns(fits, fits.usable))
        for columns in smooth_tests(fits):
            recorder.add(schema.Smooths, columns, ONLY)
        if effects := model.cluster_effects(fits.maxima.theta):
            recorder.add(schema.Random, effects, 0)
        if workload.settings.average or (self.is_drawn and is_traceable(fits)):
            self._kept[name] = fits
        if self.is_drawn:
            self._draw_fit(name, fits, survey, engine)
        recorder.shortcuts(shortcuts(fits))

    def _ranked(self) -> pd.DataFrame:
        return by_information(self.done.tables.frame(schema.Models), self.sample.trials is not None)

    def _average(self) -> None:
        if not (self.workload.settings.average and self._kept):
            return
        ranked = self._ranked().dropna(subset="weight")
        # Only models of one measure have weights among each other: those of the first that was fitted.
        ranked = ranked[ranked["measure"] == ranked.groupby("group")["measure"].transform("first")]
        table = ranked.pivot(index="model", columns="group", values="weight")
        weights = table.reindex(index=list(self._kept), columns=self.groups).fillna(0).to_numpy()
        questions = self.workload.asked.questions
        for fits in self._kept.values():
            questions = questions and known_points(fits.model, questions)  # type: ignore[assignment]
        if questions:
            self._recorder(AVERAGED).answers(averaged(list(self._kept.values()), weights, questions, self.level))

    def _test_nested(self) -> None:
        for (name, large), (against, small) in permutations(self._contenders.items(), 2):
            if test := likelihood_ratio(small, large):
                columns = {"statistic": test.statistic, "df": test.degrees, "p_value": test.p_value}
                columns |= {"against": against, "boundary": test.on_boundary}  # type: ignore[dict-item]
                self._recorder(name).add(schema.Tests, columns, test.members)

    # What only figures need. A bucket that is drawn has one group.

    def _draw_residuals(self, name: str, checker: Checker, member: int) -> None:
        if checker.residuals:
            for table, columns in residual_plots(checker.residuals, checker.neighbours):
                self._recorder(name).add(table, columns, member)
        if checker.names:
            picked = subsample(checker.observed.count, _DRAWN_RESIDUALS)
            with np.errstate(all="ignore"):
                for columns in checker.lack_of_fit.plots(checker.fitted, checker.residuals, picked):
                    self._recorder(name).add(schema.Trends, columns, member)

    def _draw_fit(self, name: str, fits: Fits[Regression], survey: Survey, engine: LikelihoodEngine) -> None:
        recorder, centre = self._recorder(name), self.workload.centres[name]
        recorder.shortcuts(["drawn_rows"] if self.display.is_thinned else [])
        recorder.curves(self.workload, fits.model, self.grid, engine)
        for columns in self.display.by_level(fits, means.own_factors(fits.model, self.grid), self.level):
            recorder.add(schema.LevelCdf, columns, 0)
        for columns in self.display.adjusted(survey, engine, self.workload.two_valued):
            recorder.add(schema.LevelCdf, columns, 0)
        for columns in forest(fits, self.level):
            recorder.add(schema.Studies, columns, 0)
        for table, columns in (
            *self.display.fitted(fits),
            *latent_tables(fits.model, engine, engine.reported.maxima.theta, self.grid, self.display, centre),
            *cluster_tables(fits, self.grid, self.display, centre, self.level),
        ):
            recorder.add(table, columns, 0)

    def _draw_likelihood(self) -> None:
        """Of the model that the settings name, or else of the best."""
        settings, ranked = self.workload.settings, self._ranked().sort_values("rank", kind="stable")
        name = settings.surface or settings.finding_from or ranked["model"].iloc[0]
        if name in self._kept and is_traceable(self._kept[name]):
            for table, columns in around_maximum(self._kept[name]):
                self._recorder(name).add(table, columns, 0)

    def _draw_data(self) -> None:
        add, group = self.done.tables.add, self.groups[0]
        add(shared.Observations, self.display.observations(self.grid), group=group)
        add(schema.Cdf, self.display.empirical_cdf(), group=group)
        for columns in self.display.by_level(None, self.grid.factors, self.level):
            add(schema.LevelCdf, columns, group=group)
