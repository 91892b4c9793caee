"""`verosim.fit` and `verosim.compare`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Unpack

import numpy as np
import pandas as pd

from verosim import families
from verosim.api.analysis import Analysis, context_of, sample_of
from verosim.api.arguments import Data, Factors, as_frame, documented, settings_from
from verosim.api.display import Tables, WithFindings
from verosim.api.fit import Fit, coefficient_table
from verosim.api.keys import CompareKeys, FitKeys
from verosim.datasets.definitions import with_constants
from verosim.errors import InputError, Problem
from verosim.families.custom import Adapted
from verosim.inference.estimation import estimate
from verosim.inference.fits import Fits
from verosim.inference.grouping import buckets
from verosim.kinds.fit.analysis import FitPlan
from verosim.kinds.interface import Context
from verosim.kinds.responses import analysis as responses
from verosim.kinds.splitting import carry_out
from verosim.models.build import model_of
from verosim.models.regression import Regression
from verosim.study.choice import DataAnalysis
from verosim.study.clustered import Clustered
from verosim.study.fit import FitSettings
from verosim.study.model_settings import ModelSettings
from verosim.study.questioned import Answered
from verosim.study.sequence import Sequenced
from verosim.tables.result import Result

_OF_THE_ANALYSIS = {"checks", "focus", "effects_at"}.union(
    *(each.model_fields for each in (DataAnalysis, Sequenced, Answered, Clustered))
)


class GroupFits(WithFindings, Mapping[str, Fit]):
    """A fit for each group, by its name. The tables join all groups."""

    _MAIN_TABLES = ("estimates",)

    def __init__(
        self, names: Sequence[str], batches: list[tuple[list[int], Fits[Regression]]], analysis: Analysis
    ) -> None:
        self._analysis = analysis
        self._names, self._batches = np.array(names, object), batches
        places = {group: (fits, member) for groups, fits in batches for member, group in enumerate(groups)}
        self._places = {name: places[group] for group, name in enumerate(names)}

    def __getitem__(self, name: str) -> Fit:
        fits, member = self._places[name]
        return Fit(fits, self._analysis, member)

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)

    def estimates(self) -> pd.DataFrame:
        return self._table(None, False)

    def intervals(self, level: float = 0.95, small_sample: bool = False) -> pd.DataFrame:
        return self._table(level, small_sample)

    def _table(self, level: float | None, small_sample: bool) -> pd.DataFrame:
        parts = []
        for groups, fits in self._batches:
            size = len(fits.model.coefficients.printed)
            table = coefficient_table(fits, np.arange(len(groups)), level, small_sample)
            table["baseline"] = fits.model.baselines[:size] * len(groups)
            table.insert(0, "group", np.repeat(groups, size))
            parts.append(table.assign(status=np.repeat([each.status for each in fits.diagnoses], size)))
        joined = pd.concat(parts).sort_values("group", kind="stable", ignore_index=True)
        return joined.assign(group=self._names[joined["group"].to_numpy(int)])


@documented(
    FitSettings,
    DataAnalysis,
    ModelSettings,
    family="A built-in family's name, `file.py:Name`, or a subclass of `verosim.Family`.",
    parameters='Each parameter of the family: a number (fixed), a formula such as `mean="~ dose"`, or an expression.',
)
def fit(
    frame: Data | None = None, *, family: str | type, factors: Factors = None, **keys: Unpack[FitKeys]
) -> Fit | GroupFits:
    """Fit one model by maximum likelihood. Gives a `Fit`, or with `by` a `GroupFits`."""
    chosen = {name: value for name, value in keys.items() if name in _OF_THE_ANALYSIS}
    defined = {name: value for name, value in keys.items() if name not in chosen}
    found = families.find(family, kind="fit") if isinstance(family, str) else Adapted(family)
    try:
        settings = settings_from(FitSettings, chosen | {"models": {"model": {"family": found.name, **defined}}})
        if settings.responses:
            raise InputError(Problem("response", "fit takes one response. For several, use compare."))
        frame = as_frame(frame, factors)
        settings = with_constants(settings, () if frame is None else frame.columns)
        model, sample = settings.models["model"], sample_of(frame, settings)
    except InputError as error:
        raise InputError(
            *(each._replace(key=each.key.removeprefix("models.model.")) for each in error.problems)
        ) from None
    context = replace(context_of(), families={found.name: found})
    asked = Analysis(settings.model_copy(update={"models": {found.name: model}}), sample, context)
    if not settings.by:
        return Fit(estimate(model_of(sample, found, model), policy=settings.policy), asked)
    batches = []
    for bucket in buckets(sample, [model]):
        own, rows = bucket.of(sample)
        batches.append((bucket.groups, estimate(model_of(own, found, model, rows), policy=settings.policy)))
    return GroupFits(sample.group_names, batches, asked)


@dataclass(frozen=True, repr=False)
class Comparison(Tables):
    """The tables that the workflow writes for a fit."""

    _MAIN_TABLES: ClassVar[tuple[str, ...]] = ("ranking", "estimates")

    findings: pd.DataFrame
    models: pd.DataFrame
    estimates: pd.DataFrame
    effects: pd.DataFrame
    means: pd.DataFrame
    checks: pd.DataFrame
    tests: pd.DataFrame
    predictions: pd.DataFrame
    terms: pd.DataFrame
    margins: pd.DataFrame
    pairs: pd.DataFrame
    derived: pd.DataFrame
    random: pd.DataFrame
    smooths: pd.DataFrame
    rows: pd.DataFrame
    categories: pd.DataFrame


@dataclass(frozen=True, repr=False)
class Comparisons(Comparison):
    """Of several responses. Each table has the column `response`."""

    _MAIN_TABLES = ("results",)

    summary: pd.DataFrame
    of_response: Mapping[str, Comparison]


@documented(FitSettings)
def compare(
    frame: Data | None = None,
    *,
    seed: int = 1,
    level: float = 0.95,
    factors: Factors = None,
    **keys: Unpack[CompareKeys],
) -> Comparison:
    """Fit, rank, test and check several models. Gives a `Comparison`, or for several responses `Comparisons`."""
    settings, context = settings_from(FitSettings, keys), context_of(level, seed)
    frame = as_frame(frame, factors)
    if not settings.responses:
        analysis, result = _compared(frame, settings, context)
        return Comparison(**result.tables).of(analysis, result)
    from verosim.runner.analysing import count_rows  # loads the readers of files, which a plain fit does without

    each, parts = {}, {}
    for name in settings.responses:
        analysis, result = _compared(frame, settings.model_copy(update={"response": name}), context)
        each[name] = Comparison(**result.tables).of(analysis, result)
        parts[name] = result.including(count_rows(analysis.sample)) if analysis.sample else result
    context = replace(context, parts=parts)
    result = responses.run(settings, None, context)
    return Comparisons(**result.tables, of_response=each).of(Analysis(settings, None, context), result)


def _compared(frame: pd.DataFrame | None, settings: FitSettings, context: Context) -> tuple[Analysis, Result]:
    settings = with_constants(settings, () if frame is None else frame.columns)
    sample = sample_of(frame, settings)
    plan = FitPlan(settings, sample, context, for_pages=False)
    plan.check()
    return Analysis(settings, sample, context), carry_out(plan)
