"""Joins what all the tasks did into the analysis's tables."""

from collections import defaultdict

import numpy as np
import pandas as pd

from verosim.answers.ranking import by_information
from verosim.errors import InputError, Problem
from verosim.inference import checks
from verosim.inference.bootstrap import percentile_limits
from verosim.inference.lack_of_fit import TREND
from verosim.kinds.fit import schema
from verosim.kinds.fit.results.categories import categories
from verosim.kinds.fit.results.influence import influence_checks
from verosim.kinds.fit.results.task import Done, Key, Refitted
from verosim.kinds.fit.results.workload import Workload
from verosim.kinds.modelled import schema as shared
from verosim.kinds.modelled.advice import advice
from verosim.kinds.modelled.answering import GROUPED, filled, with_findings
from verosim.kinds.modelled.collector import Collector
from verosim.kinds.modelled.publishing import by_topic
from verosim.tables.result import Result
from verosim.tables.schema import declared_in

_MOST_CAUSES = 12

Refits = dict[Key, list[Refitted]]


def assemble(workload: Workload, done: list[Done]) -> Result:
    level, collected, refits = workload.context.level, Collector(each.tables for each in done), _joined_refits(done)
    for (group, model), observed in (pair for each in done for pair in each.observed.items()):
        statistics = [np.empty((0, len(observed.names))), *(each.statistics for each in refits.get((group, model), []))]
        found = checks.judge(observed, np.concatenate(statistics), level)
        values = {name: [vars(check)[name] for check in found] for name in checks.COLUMNS}
        collected.add(schema.Checks, values, group=group, model=model)

    frames = {table: collected.frame(table) for table in (*declared_in(schema), *GROUPED)}
    models = by_information(_with_refit_counts(frames[schema.Models], refits), workload.sample.trials is not None)
    _require_a_model(workload, models)
    answers = frames[shared.Answers]
    headlines = with_findings(workload.finder(answers, models, workload.settings.finding_from), _misshapen(done))
    if influence := list(influence_checks(workload, done, headlines)):
        every = pd.concat([frames[schema.Checks], pd.DataFrame(influence)], ignore_index=True)
        frames[schema.Checks] = every.sort_values("group", kind="stable")
    frames |= by_topic(answers, declared_in(schema))
    frames |= {
        schema.Models: models,
        schema.Estimates: _estimates(answers, refits if workload.settings.bootstrap else {}, level),
        schema.Categories: categories(workload, answers),
        shared.Standings: models,
        shared.Headlines: headlines,
    }
    if workload.for_pages:
        frames[shared.Advice] = advice(workload, frames[schema.Checks], headlines)
    return Result.of(*filled(frames, workload.sample.group_names), *workload.described())


def _joined_refits(done: list[Done]) -> Refits:
    refits: Refits = defaultdict(list)
    for each in done:
        for key, blocks in each.refits.items():
            refits[key] += blocks
    return {key: sorted(blocks, key=lambda block: block.number) for key, blocks in refits.items()}


def _misshapen(done: list[Done]) -> pd.DataFrame:
    """By the large-sample bound alone, so that no simulation has a say in a headline."""
    rows = [
        (*key, name.removeprefix(f"{TREND}: "))
        for each in done
        for key, observed in each.observed.items()
        for name, is_large, is_glaring in zip(observed.names, observed.is_large, observed.is_glaring, strict=True)
        if name.startswith(f"{TREND}: ") and is_large and is_glaring
    ]
    return pd.DataFrame(rows, columns=["group", "model", "covariate"])


def _with_refit_counts(models: pd.DataFrame, refits: Refits) -> pd.DataFrame:
    counts, resampling = np.zeros((3, len(models)), int), np.full(len(models), "", object)
    for row, key in enumerate(zip(models["group"], models["model"], strict=True) if refits else ()):
        if blocks := refits.get(key):
            status = np.concatenate([each.status for each in blocks])
            counts[:, row] = len(status), (status == "failed").sum(), (status == "boundary").sum()
            resampling[row] = "parametric" if blocks[0].is_parametric else "rows"
    return models.assign(refits=counts[0], refits_failed=counts[1], refits_boundary=counts[2], resampling=resampling)


def _estimates(answers: pd.DataFrame, refits: Refits, level: float) -> pd.DataFrame:
    """`estimate` is by maximum likelihood, even where the interval belongs to REML's."""
    rows = answers[answers["topic"] == "coefficient"]
    if rows.empty:
        return rows
    is_reml = rows["method"].isin(["satterthwaite", "knapp_hartung"]) | (
        rows["estimate"].fillna(0) != rows["likeliest"].fillna(0)
    )
    is_reml = is_reml.groupby([rows["group"], rows["model"]]).transform("any")
    ends = np.full((2, len(rows)), np.nan)
    for key, own in rows.groupby(["group", "model"]).indices.items() if refits else ():
        ends[:, own] = percentile_limits((each.coefficients for each in refits[key]), level)
    likeliest = {"estimate": rows["likeliest"], "se": rows["likeliest_se"], "reml": rows["estimate"].where(is_reml)}
    return rows.assign(**likeliest, baseline=rows["cell"], boot_lower=ends[0], boot_upper=ends[1])


def _require_a_model(workload: Workload, models: pd.DataFrame) -> None:
    if (models["status"] == "failed").all():
        causes = models.drop_duplicates(["model", "reason"]).head(_MOST_CAUSES)
        names = workload.sample.group_names
        raise InputError(
            *(
                Problem(f"models.{row.model}", f"{names[row.group]}: " * bool(names[row.group]) + row.message)
                for row in causes.itertuples()
            )
        )
