"""Data sets simulated from a model at given values, each analysed as `kind: fit` would."""

from collections.abc import Iterable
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
from verosim.inference.fits import Fits
from verosim.kinds.fit.results.workload import Workload
from verosim.kinds.interface import Context
from verosim.kinds.modelled import schema
from verosim.kinds.modelled.answering import Recorder, with_findings
from verosim.kinds.modelled.collector import Collector
from verosim.kinds.power.design import Design, Size
from verosim.kinds.splitting import seed_of
from verosim.models import redrawn
from verosim.models.build import model_of
from verosim.models.regression import Regression
from verosim.models.rows import Rows
from verosim.study.fit import FitSettings
from verosim.study.power import PowerSettings

_BLOCK_VALUES, _BLOCK_TRIALS = 1 << 19, 500
_FURTHEST = 40.0
"""On the free scale: it stands for an sd of 0, or a correlation of ±1."""
_OUTCOME = ["measure", "estimate", "lower", "upper", "clear", "is_measured"]
MEASURED = 100
"""So many of the first simulations have their intervals traced, and give the median width."""


def blocks_of(rows: int, simulations: int) -> list[range]:
    """The simulations that are drawn and fitted together. Each block has its own random stream."""
    step = min(max(_BLOCK_VALUES // rows, 1), _BLOCK_TRIALS)
    return [range(first, min(first + step, simulations)) for first in range(0, simulations, step)]


def theta_of(model: Regression, values: Floats) -> Floats:
    """The coordinates of reported coefficients."""
    coefficients = model.coefficients
    with np.errstate(all="ignore"):
        free = np.nan_to_num(coefficients.printed.from_reported(values), posinf=_FURTHEST, neginf=-_FURTHEST)
        return np.asarray(coefficients.coordinates(np.pad(free, (0, len(coefficients) - len(free)))[None])[0])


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


@dataclass(frozen=True)
class Trials:
    settings: PowerSettings
    analysis: FitSettings
    """With one model."""
    family: Family
    design: Design
    context: Context

    @cached_property
    def name(self) -> str:
        return next(iter(self.analysis.models))

    def laid_over(self, sample: Sample) -> tuple[Workload, Regression]:
        model = model_of(sample, self.family, self.analysis.models[self.name])
        return Workload(self.analysis, sample, self.context, for_pages=False), model

    def drawn(self, values: Floats, sample: Sample, block: range) -> Rows:
        """A pilot's own response shows how values are rounded, censored and truncated."""
        is_plain = bool(Rows.of(sample).is_plain.all())
        model = self.laid_over(with_stand_in(sample, self.family) if is_plain or not self.settings.like else sample)[1]
        rng = np.random.default_rng([seed_of(self.context), block.start])
        rows = redrawn.drawn(model, theta_of(model, values), rng, len(block))
        if not np.isfinite(np.where(np.isinf(rows.lower), rows.upper, rows.lower)).all():
            raise InputError(Problem("values", "no data can be drawn at these values. Check the scale of each."))
        if (limit := self.settings.censored_at) is None:
            return rows
        is_above = rows.lower > limit
        upper = np.where(is_above, np.inf, rows.upper)
        return replace(rows, lower=np.minimum(rows.lower, limit), upper=upper, strict=is_above)

    def outcomes(
        self, values: Floats, sizes: list[Size], largest: Size, blocks: Iterable[range], measured: int = MEASURED
    ) -> list[pd.DataFrame]:
        """For each size, a row for each simulation that gave an answer.

        The data are drawn at the `largest` size and each smaller study is a part of them, so that all share their luck.
        """
        grown, found = self.design.grown(largest), list[list[pd.DataFrame]]([[] for _ in sizes])
        for block in blocks:
            responses = self.drawn(values, grown.sample, block)
            for size, own in zip(sizes, found, strict=True):
                rows, sample = grown.part(size)
                own += self.analysed(sample, redrawn.columns_of(responses, rows), values, measured - block.start)
        return [pd.concat(each or [pd.DataFrame(columns=_OUTCOME)], ignore_index=True) for each in found]

    def analysed(self, sample: Sample, responses: Rows, values: Floats, measured: int) -> list[pd.DataFrame]:
        """Indexed by the members of `responses`. Censoring changes the method, so sets without any are fitted apart."""
        is_whole, found = (responses.lower == responses.upper).all(axis=1), list[pd.DataFrame]()
        for members in filter(len, (np.flatnonzero(is_whole), np.flatnonzero(~is_whole))):
            together = self._together(sample, responses, members, values, measured)
            found += self._singly(sample, responses, members) if together is None else [together]
        return [each[_OUTCOME].set_axis(each["group"]) for each in found if len(each)]

    def _together(
        self, sample: Sample, responses: Rows, members: Integers, values: Floats, measured: int
    ) -> pd.DataFrame | None:
        """None if they cannot be fitted side by side as each would be alone."""
        own = responses.map(lambda each: each if len(each) == 1 else each[members])
        is_traced = self.analysis.effort == "full" or self.settings.width is not None
        try:
            workload, first = self.laid_over(redrawn.with_response(sample, own, 0))
        except InputError:
            return None
        levels = self.family.support.levels
        if first.faults or not all((own.lower == each).any(axis=1).all() for each in levels):
            return None
        if not (model := redrawn.side_by_side(first, own, None if is_traced else theta_of(first, values))):
            return None
        fits = estimate(model, policy=replace(workload.policy, verifies=self.analysis.effort == "full"))
        measured = len(members) if is_traced or model.geometry.is_nonlinear else int((members < measured).sum())
        engine = TestingEngine(fits, self.context.level, measured)
        # One failure of REML would leave the whole batch without it.
        if len(fits.usable) and model.restricted() and engine.reported is fits:
            return None
        found = self.claims(workload, fits.model, engine, members)
        return found.assign(is_measured=found["group"].isin(members[:measured]) | (not engine.has_rough))

    def _singly(self, sample: Sample, responses: Rows, members: Integers) -> Iterable[pd.DataFrame]:
        for member in members:
            try:
                workload, model = self.laid_over(redrawn.with_response(sample, responses, member))
            except InputError:
                continue
            fits: Fits[Regression] = estimate(model, policy=workload.policy)
            engine = LikelihoodEngine(fits, self.context.level)
            yield self.claims(workload, fits.model, engine, np.array([member])).assign(is_measured=True)

    def claims(self, workload: Workload, model: Regression, engine: Engine, groups: Integers) -> pd.DataFrame:
        """The focus's row of Headlines for each member that has one. `groups` numbers the members."""
        if not len(engine.members):
            return schema.Headlines.of().frame
        grid = ReferenceGrid(workload.sample, workload.factors, [np.arange(len(workload.sample))] * model.members)
        survey = Survey(model, grid, engine.members, workload.affordable(len(model.coefficients)), workload.steps)
        is_censored = not workload.values.is_exact.all()
        is_censored |= isinstance(engine, Truth) and self.settings.censored_at is not None
        found: list[Answers] = list(
            ClaimAbout(survey, engine, (), workload.centres[self.name], is_censored, self.covariates)
        )
        Recorder(tables := Collector(), groups, self.name).answers(found)
        if (answers := tables.frame(schema.Answers))["estimate"].isna().all():
            return schema.Headlines.of().frame
        standings = pd.DataFrame({"group": groups, "model": self.name, "rank": 1, "status": "ok"})
        return with_findings(workload.finder(answers, standings))

    @cached_property
    def covariates(self) -> frozenset[str]:
        return covariates_in(str(self.analysis.focus), self.design.sample)


def covariates_in(focus: str, sample: Sample) -> frozenset[str]:
    return frozenset([focus] if focus in sample.covariates else focus.split(":"))
