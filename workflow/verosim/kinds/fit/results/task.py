"""Does one task: fits every model to a bucket of groups, and collects what the tables need."""

import json
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from verosim.arrays import Floats, Integers
from verosim.errors import InputError
from verosim.inference.averaging import averaged
from verosim.inference.bootstrap import Bootstrap
from verosim.inference.checks import Checker, Observed
from verosim.inference.cluster_effects import cluster_effects
from verosim.inference.comparison import Contender, likelihood_ratio, ranking
from verosim.inference.cutoffs import allowing_for_sequences
from verosim.inference.estimation import estimate
from verosim.inference.fits import Fits
from verosim.inference.intervals import coefficient_intervals
from verosim.inference.reference_grid import MAX_CELLS, ReferenceGrid, cell_names, most_cells, owners_of
from verosim.inference.restricted import restricted
from verosim.kinds.fit import schema
from verosim.kinds.fit.results import categories, natural
from verosim.kinds.fit.results.answers import answers, at_known_points
from verosim.kinds.fit.results.clusters import cluster_tables
from verosim.kinds.fit.results.collector import Collector
from verosim.kinds.fit.results.distributions import Display, residual_plots, subsample
from verosim.kinds.fit.results.landscape import around_maximum, is_large
from verosim.kinds.fit.results.workload import DRAWN_GROUPS, Task, Workload
from verosim.models.build import model_of
from verosim.models.diagnosis import Diagnosis
from verosim.models.interface import Model
from verosim.models.regression import regression
from verosim.models.spans import measures
from verosim.study.fit import AVERAGED
from verosim.tables.schema import Schema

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
class Findings:
    tables: Collector = field(default_factory=Collector)
    observed: dict[Key, Observed] = field(default_factory=dict)
    refits: dict[Key, list[Refitted]] = field(default_factory=dict)

    def of_models(self, names: Collection[str]) -> "Findings":
        """What holds of these models whatever others there are."""
        return Findings(
            self.tables.of_models(names, apart_from=(schema.Tests, schema.Profiles, schema.Surface)),
            {key: each for key, each in self.observed.items() if key[1] in names},
            {key: each for key, each in self.refits.items() if key[1] in names},
        )


class Worker:
    def __init__(self, workload: Workload, task: Task, settled: pd.DataFrame | None = None) -> None:
        """`settled` has the rows of Models that an earlier round made. Of those models only the comparisons are new."""
        self.workload, self.task, self.level = workload, task, workload.context.level
        self.sample, self.rows = task.bucket.of(workload.sample)
        self.groups = np.array(task.bucket.groups)
        self.is_drawn = workload.for_pages and self.groups[-1] < DRAWN_GROUPS and not task.share
        self.settled = None if settled is None else settled[settled["group"].isin(self.groups)]
        self.findings = Findings()
        self.add = self.findings.tables.add
        self._fitted: dict[str, Contender] = {}
        self._to_average: dict[str, Fits] = {}
        self._traces: dict[str, Callable[[], list[tuple[type[Schema], dict[str, Any]]]]] = {}

    @cached_property
    def grid(self) -> ReferenceGrid:
        return ReferenceGrid(self.sample, self.workload.factors, self.rows)

    @cached_property
    def display(self) -> Display:
        return Display(self.sample, [each.support for each in self.workload.families.values()])

    @cached_property
    def _witnesses(self) -> Integers | slice:
        """Rows enough to tell whether one design lies within another: some of all, and one of every cell."""
        if len(self.sample) <= _WITNESSES or len(self.workload.models) < 2:
            return slice(_WITNESSES)
        firsts: Any = (
            np.flatnonzero(~self.sample.covariates.duplicated(self.workload.factors)) if self.workload.factors else []
        )
        return np.union1d(subsample(len(self.sample), _WITNESSES), firsts).astype(np.intp)

    def run(self) -> Findings:
        # One model at a time, as each holds a copy of its design.
        for name in self.workload.models:
            if self.settled is None or (rows := self.settled[self.settled["model"] == name]).empty:
                self._fit(name)
            elif not (self.task.share or (rows["status"] == "failed").all()):
                self._recall(name, rows["loglik"].to_numpy())
        if not self.task.share:
            self._test_nested()
            self._average()
            self._add_cells()
        if self.is_drawn:
            self._draw_data()
            self._draw_likelihood()
        return self.findings

    def _recall(self, name: str, logliks: Floats) -> None:
        """A settled model is fitted again only to be averaged, or if its likelihood is to be drawn."""
        model = model_of(self.sample, self.workload.families[name], self.workload.models[name], self.rows)
        self._fitted[name], fitted = Contender.of(model, logliks, self._witnesses), partial(estimate, model, self.level)
        if self.workload.settings.average:
            self._to_average[name] = self._allowing_for_sequences(name, fitted())
        if self._may_be_traced(name, model):
            self._traces[name] = lambda: around_maximum(fitted())

    def _allowing_for_sequences(self, name: str, fits: Fits) -> Fits:
        is_correlated = (self.workload.sample.group_names[self.groups[0]], name) in self.workload.remedies.correlated
        return allowing_for_sequences(fits) if is_correlated else fits

    def _may_be_traced(self, name: str, model: Model) -> bool:
        settings = self.workload.settings
        return len(model.coefficients) > 0 and (settings.surface or settings.finding_from) in (name, None)

    def _fit(self, name: str) -> None:
        workload = self.workload
        try:
            model = model_of(self.sample, workload.families[name], workload.models[name], self.rows)
        except InputError:
            # The whole sample has been validated, so only a group that is too small for its formula ends here.
            if workload.sample.groups is None or ":" in workload.models[name].family:
                raise
            counts = [
                len(rows) if self.sample.weights is None else self.sample.weights[rows].sum() for rows in self.rows
            ]
            failures = [Diagnosis("too_few")] * len(counts)
            messages = [each.message for each in failures]
            self._add_models(
                name, failures, counts, message=messages, k=0, loglik=np.nan, measure="", intervals="", integration=""
            )
            return
        fits = estimate(model, self.level)
        for member in fits.usable:
            self._refit_and_check(name, fits, int(member))
        if self.task.share:
            return
        measure = np.broadcast_to(measures(model.distinct, model.family), model.members)
        fits = self._allowing_for_sequences(name, fits)
        for factor, count in model.cluster_counts.items():
            self.add(schema.Clusters, group=self.groups, model=name, factor=factor, count=count)
        self._fitted[name] = Contender.of(regression(fits.model), fits.logliks, self._witnesses)
        self._add_models(
            name,
            fits.diagnoses,
            model.counts,
            message=[fits.message(member) for member in range(model.members)],
            k=model.sizes,
            loglik=fits.logliks,
            measure=measure,
            intervals=fits.interval_methods,
            integration=model.integration,
        )
        for member, notes in enumerate(fits.notes):
            if notes:
                self.add(schema.Notes, group=self.groups[member], model=name, diagnosis=np.array(notes))
        if len(fits.usable):
            self._add_estimates(name, fits)
            self._describe(name, fits)

    def _add_models(self, name: str, diagnoses: list[Diagnosis], counts: Any, **columns: Any) -> None:
        if self.task.share:
            return
        texts = {key: [getattr(each, key) for each in diagnoses] for key in ("status", "reason")}
        texts["details"] = [json.dumps(each.details, ensure_ascii=False) if each.reason else "" for each in diagnoses]
        flagged = [place for place, each in enumerate(diagnoses) if each.reason]
        self.add(schema.Diagnoses, group=self.groups[flagged], model=name, diagnosis=np.array(diagnoses)[flagged])
        family = self.workload.families[name].name
        self.add(
            schema.Models, texts | columns, group=self.groups, model=name, family=family, n=np.asarray(counts, np.int64)
        )

    def _add_estimates(self, name: str, fits: Fits) -> None:
        reported, profile = (coefficient_intervals(fits, self.level, small_sample) for small_sample in (True, False))
        reml = restricted(fits)
        numbers = {"estimate": fits.estimates, "se": fits.standard_errors, "lower": reported[0], "upper": reported[1]}
        numbers |= {"profile_lower": profile[0], "profile_upper": profile[1]}
        numbers["reml"] = reml.estimates if reml else np.nan * fits.estimates
        if effects := cluster_effects(fits):
            self.add(schema.Random, effects, group=self.groups[0], model=name)
        names = np.array(fits.model.coefficients.names, object).reshape(-1, 2)
        columns = {key: values[fits.usable] for key, values in numbers.items()}
        self.add(
            schema.Estimates,
            columns,
            group=self.groups[fits.usable, None],
            model=name,
            parameter=names[:, 0],
            term=names[:, 1],
            baseline=np.array(regression(fits.model).baselines, object),
        )

    def _refit_and_check(self, name: str, fits: Fits, member: int) -> None:
        workload, group = self.workload, int(self.groups[member])
        if not (workload.settings.checks or workload.refits):
            return
        seed = workload.seed(group, name)
        checker = Checker(fits, member, seed) if workload.settings.checks else None
        if checker and not self.task.share:
            self.findings.observed[group, name] = checker.observed
            if self.is_drawn and checker.residuals:
                for table, columns in residual_plots(checker.residuals, checker.neighbours):
                    self.add(table, columns, group=group, model=name)
            if self.is_drawn and checker.names:
                picked = subsample(checker.observed.count, _DRAWN_RESIDUALS)
                with np.errstate(all="ignore"):
                    for columns in checker.lack_of_fit.plots(checker.fitted, checker.residuals, picked):
                        self.add(schema.Trends, columns, group=group, model=name)
        if not (workload.settings.bootstrap or (workload.refits and checker and checker.names)):
            return
        bootstrap = Bootstrap(fits, member, seed)
        if workload.settings.bootstrap or bootstrap.model.can_simulate:
            self.findings.refits[group, name] = [
                Refitted(
                    number,
                    block.coefficients,
                    block.status,
                    checker.of_refits(bootstrap, block) if checker else np.empty((0, 0)),
                    bootstrap.model.can_simulate,
                )
                for number, block in bootstrap.blocks(workload.refits, slice(self.task.share, None, self.task.shares))
            ]

    def _add_by_member(self, table: type[Schema], name: str, columns: dict[str, Any]) -> None:
        group = self.groups[columns.pop("member")]
        self.add(table, columns, group=group, model=name)

    def _describe(self, name: str, fits: Fits) -> None:
        settings = self.workload.settings
        for table, columns in answers(self.workload, name, fits, lambda: self.grid):
            self._add_by_member(table, name, columns)
        if settings.average:
            self._to_average[name] = fits
        if not self.is_drawn:
            return
        place = {"group": self.groups[fits.usable], "model": name}
        logged = [covariate for covariate, scale in settings.axes.items() if scale == "log"]
        for columns in natural.curves(fits, self.grid, not self.display.is_exact.all(), logged, self.level):
            self.add(schema.Curves, columns | place)
        for columns in categories.along_numbers(fits, self.grid) if fits.model.family.support.levels else ():
            self.add(schema.CategoryCurves, columns | place)
        own = [each for each in self.grid.factors if each in regression(fits.model).structure.columns]
        for columns in self.display.by_level(fits, own):
            self.add(schema.LevelCdf, columns | place)
        for drawn, columns in [*self.display.fitted(fits), *cluster_tables(fits, self.grid, self.display, self.level)]:
            self.add(drawn, columns | place)
        if self._may_be_traced(name, fits.model):
            # Worth tracing only for the model that ranks first, but a large fit is quick to trace and costly to keep.
            trace = partial(around_maximum, fits)
            self._traces[name] = trace().copy if is_large(fits) else trace

    def _average(self) -> None:
        if not self._to_average:
            return
        ranked = self._ranked()
        # Only models of one measure have weights among each other: those of the first that was fitted.
        ranked = ranked[ranked["weight"].notna()]
        ranked = ranked[ranked["measure"] == ranked.groupby("group")["measure"].transform("first")]
        table = ranked.pivot(index="model", columns="group", values="weight")
        weights = table.reindex(index=list(self._to_average), columns=self.groups).fillna(0).to_numpy()
        answer = partial(averaged, list(self._to_average.values()), weights, level=self.level)
        for columns in at_known_points(self.workload.questions, answer):
            self._add_by_member(schema.Predictions, AVERAGED, columns)

    def _ranked(self) -> pd.DataFrame:
        models = self.findings.tables.frame(schema.Models)
        if self.settled is not None:
            models = pd.concat([self.settled, models], ignore_index=True) if len(models) else self.settled
        return ranking(models, self.sample.trials is not None)

    def _test_nested(self) -> None:
        for (name, large), (against, small) in permutations(self._fitted.items(), 2):
            if test := likelihood_ratio(small, large):
                columns = {"statistic": test.statistic, "df": test.degrees, "p_value": test.p_value}
                place = {"group": self.groups[test.members], "model": name, "against": against}
                self.add(schema.Tests, columns | place, boundary=test.on_boundary)

    def _draw_likelihood(self) -> None:
        ranked = self._ranked().sort_values("rank", kind="stable")
        if name := next((each for each in ranked["model"] if each in self._traces), None):
            for table, columns in self._traces[name]():
                self.add(table, columns, group=self.groups[0], model=name)

    def _draw_data(self) -> None:
        group, grid = self.groups[0], self.grid
        self.add(schema.Observations, self.display.observations(grid), group=group)
        self.add(schema.Cdf, self.display.empirical_cdf(), group=group)
        for columns in self.display.by_level(None, grid.factors):
            self.add(schema.LevelCdf, columns, group=group)

    def _add_cells(self) -> None:
        if not (self.workload.for_pages and self.workload.factors):
            return
        cells = self.grid.cells(self.grid.factors)
        if most_cells(cells) > MAX_CELLS:
            cells = cells.groupby(level=0).head(MAX_CELLS)
        levels = {f"x:{name}": cell_names(cells[[name]]) for name in self.grid.factors}
        self.add(schema.Cells, levels, group=self.groups[owners_of(cells)], cell=cell_names(cells))
