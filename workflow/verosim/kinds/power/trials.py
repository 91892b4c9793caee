"""Data sets simulated from a model at given values, each analysed as `kind: fit` would."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from verosim.answers.engine import Answers, Engine
from verosim.answers.likelihood import LikelihoodEngine
from verosim.answers.planned import ClaimAbout, TestingEngine, Truth
from verosim.answers.questions import Survey
from verosim.answers.reference_grid import ReferenceGrid
from verosim.arrays import Floats, Integers
from verosim.datasets.sample import Sample
from verosim.errors import InputError, Problem
from verosim.families.base import Family
from verosim.inference.estimation import estimate
from verosim.kinds.fit.results.workload import Workload
from verosim.kinds.interface import Context
from verosim.kinds.modelled import schema
from verosim.kinds.modelled.answering import Recorder
from verosim.kinds.modelled.collector import Collector
from verosim.kinds.power.design import Design, Grown, Size
from verosim.kinds.splitting import seed_of
from verosim.models import redrawn
from verosim.models.build import model_of
from verosim.models.coefficients import Name
from verosim.models.population import Population, has_learnt_terms, theta_of, with_stand_in
from verosim.models.regression import Regression
from verosim.models.rows import Rows
from verosim.policy import Policy
from verosim.study.fit import FitSettings
from verosim.study.model_settings import ModelSettings
from verosim.study.power import PowerSettings

BLOCK_VALUES, _BLOCK_TRIALS = 1 << 19, 500
_OUTCOME = ["measure", "estimate", "lower", "upper", "clear", "is_measured", "censored"]
_STANDINGS = pd.DataFrame({"status": []})
"""None are needed: there is one model, and one claim."""
MEASURED = 100
"""So many of the first simulations have their intervals traced, and give the median width."""


def blocks_of(simulations: range, most: float) -> list[range]:
    """Those that are drawn and fitted together. Each block has its own random stream."""
    step = int(np.clip(most, 1, _BLOCK_TRIALS))
    return [simulations[first : first + step] for first in range(0, len(simulations), step)]


@dataclass(frozen=True)
class Trials:
    settings: PowerSettings
    analysis: FitSettings
    """With one model."""
    family: Family
    design: Design
    context: Context
    steps: Mapping[str, float]
    """The design's own, so that a number's effect is for the same increase at every size."""

    @cached_property
    def name(self) -> str:
        return next(iter(self.analysis.models))

    @property
    def model(self) -> ModelSettings:
        return self.analysis.models[self.name]

    def laid_over(self, sample: Sample) -> tuple[Workload, Regression]:
        model = model_of(sample, self.family, self.model)
        return Workload(self.analysis, sample, self.context, for_pages=False), model

    def drawn(self, population: Population, values: Floats, grown: Grown, block: range) -> Rows:
        """A pilot's own response shows how values are rounded, censored and truncated."""
        sample, rng = grown.sample, np.random.default_rng([seed_of(self.context), block.start])
        if not self.settings.like or (Rows.of(sample).is_plain.all() and not population.model.nuisance_size):
            sample = with_stand_in(sample, self.family)
        rows = population.drawn(values, sample, grown.origins, rng, len(block))
        if not np.isfinite(np.where(np.isinf(rows.lower), rows.upper, rows.lower)).all():
            raise InputError(Problem("values", "no data can be drawn at these values. Check the scale of each."))
        if (limit := self.settings.censored_at) is None:
            return rows
        is_above = rows.lower > limit
        upper = np.where(is_above, np.inf, rows.upper)
        return replace(rows, lower=np.minimum(rows.lower, limit), upper=upper, strict=is_above)

    def outcomes(
        self,
        population: Population,
        values: Floats,
        sizes: list[Size],
        largest: Size,
        simulations: range,
        measured: int,
    ) -> list[pd.DataFrame]:
        """For each size, a row for each simulation that gave an answer.

        The data are drawn at the `largest` size and each smaller study is a part of them, so that all share their luck.
        """
        grown, found = self.design.grown(largest), list[list[pd.DataFrame]]([[] for _ in sizes])
        for block in blocks_of(simulations, BLOCK_VALUES // len(grown.sample)):
            responses = self.drawn(population, values, grown, block)
            for size, own in zip(sizes, found, strict=True):
                rows, sample = grown.part(size)
                own += self.analysed(
                    sample, redrawn.columns_of(responses, rows), population.named(values), measured - block.start
                )
        return [pd.concat(each or [pd.DataFrame(columns=_OUTCOME)], ignore_index=True) for each in found]

    def analysed(
        self, sample: Sample, responses: Rows, values: Mapping[Name, float], measured: int
    ) -> list[pd.DataFrame]:
        """Indexed by the members of `responses`. Censoring changes the method, so sets without any are fitted apart."""
        censored, found = (responses.lower != responses.upper).mean(axis=1), list[pd.DataFrame]()
        for members in filter(len, (np.flatnonzero(censored == 0), np.flatnonzero(censored))):
            together = self._together(sample, responses, members, values, measured)
            found += self._singly(sample, responses, members) if together is None else [together]
        found = [each.set_axis(each["group"]) for each in found if len(each)]
        return [each.assign(censored=censored[each.index])[_OUTCOME] for each in found]

    def _together(
        self, sample: Sample, responses: Rows, members: Integers, values: Mapping[Name, float], measured: int
    ) -> pd.DataFrame | None:
        """None if they cannot be fitted side by side as each would be alone."""
        own = responses.map(lambda each: each if len(each) == 1 else each[members])
        try:
            workload, first = self.laid_over(redrawn.with_response(sample, own, 0))
        except InputError:
            return None
        levels = self.family.support.levels
        if first.faults or not all((own.lower == each).any(axis=1).all() for each in levels):
            return None
        # Coefficients that are learnt from the rows have other values in these.
        is_near = not self._is_traced and not any(map(has_learnt_terms, self.model.parameters.values()))
        near = (
            theta_of(first, np.array([values[name] for name in first.coefficients.printed.names])) if is_near else None
        )
        if not (model := redrawn.side_by_side(first, own, near)):
            return None
        fits = estimate(model, policy=self._policy)
        measured = len(members) if self._is_traced or model.geometry.is_nonlinear else int((members < measured).sum())
        engine = TestingEngine(fits, self.context.level, measured)
        # One failure of REML would leave the whole batch without it.
        if len(fits.usable) and model.restricted() and engine.reported is fits:
            return None
        found = self.claims(workload, fits.model, engine, members)
        return found.assign(is_measured=found["group"].isin(members[:measured]) | (not engine.has_rough))

    def _singly(self, sample: Sample, responses: Rows, members: Integers) -> Iterable[pd.DataFrame]:
        """Their intervals are traced, which adds little. A field's fit without the effect can miss its peak."""
        for member in members:
            with suppress(InputError):
                workload, model = self.laid_over(redrawn.with_response(sample, responses, member))
                fits = estimate(model, policy=self._policy)
                engine = LikelihoodEngine(fits, self.context.level)
                yield self.claims(workload, fits.model, engine, np.array([member])).assign(is_measured=True)

    @property
    def _policy(self) -> Policy:
        return replace(self.analysis.policy, verifies=self.analysis.effort == "full")

    @property
    def _is_traced(self) -> bool:
        return self.analysis.effort == "full" or self.settings.width is not None

    def claims(self, workload: Workload, model: Regression, engine: Engine, groups: Integers) -> pd.DataFrame:
        """The focus's row of Headlines for each member that has one. `groups` numbers the members."""
        if not len(engine.members):
            return schema.Headlines.of().frame
        grid = ReferenceGrid(workload.sample, workload.factors, [np.arange(len(workload.sample))] * model.members)
        survey = Survey(model, grid, engine.members, workload.affordable(len(model.coefficients)), self.steps)
        is_censored = not workload.values.is_exact.all()
        is_censored |= isinstance(engine, Truth) and self.settings.censored_at is not None
        found: list[Answers] = list(
            ClaimAbout(survey, engine, (), workload.centres[self.name], is_censored, self.covariates)
        )
        Recorder(tables := Collector(), groups, self.name).answers(found)
        answers = tables.frame(schema.Answers).dropna(subset="estimate")
        return workload.finder(answers, _STANDINGS).judged(answers.assign(p_picked=answers["p_adjusted"]))

    @cached_property
    def covariates(self) -> frozenset[str]:
        return covariates_in(str(self.analysis.focus), self.design.sample)


def covariates_in(focus: str, sample: Sample) -> frozenset[str]:
    return frozenset([focus] if focus in sample.covariates else focus.split(":"))
