"""Joins the findings of all tasks into the analysis's tables."""

from collections import defaultdict

import numpy as np
import pandas as pd

from verosim.errors import InputError, Problem
from verosim.inference import checks
from verosim.inference.bootstrap import percentile_limits
from verosim.inference.comparison import ranking
from verosim.kinds.fit import schema
from verosim.kinds.fit.results.collector import Collector
from verosim.kinds.fit.results.descriptions import descriptions
from verosim.kinds.fit.results.task import Findings, Key, Refitted
from verosim.kinds.fit.results.workload import Workload
from verosim.tables.result import Result
from verosim.tables.schema import declared_in

_MOST_CAUSES = 12


def assemble(workload: Workload, findings: list[Findings]) -> Result:
    """`findings` are in the order of the workload's tasks."""
    collected = Collector()
    refits: dict[Key, list[Refitted]] = defaultdict(list)
    collected.extend(each.tables for each in findings)
    for each in findings:
        for key, blocks in each.refits.items():
            refits[key] += blocks
    for blocks in refits.values():
        blocks.sort(key=lambda block: block.number)
    for each in findings:
        for key, observed in each.observed.items():
            statistics = [np.empty((0, len(observed.names))), *(block.statistics for block in refits.get(key, []))]
            found = checks.judge(observed, np.concatenate(statistics), workload.context.level)
            values = {name: [vars(check)[name] for check in found] for name in checks.COLUMNS}
            collected.add(schema.Checks, values, group=key[0], model=key[1])

    frames = {table: collected.frame(table) for table in declared_in(schema)}
    models = _with_refit_counts(frames[schema.Models], refits)
    frames[schema.Models] = ranking(models, workload.sample.trials is not None)
    _require_a_model(workload, frames[schema.Models])
    frames[schema.Estimates] = _with_bootstrap(
        frames[schema.Estimates], refits if workload.settings.bootstrap else {}, workload.context.level
    )
    names = np.array(workload.sample.group_names, object)
    result = Result.of(
        *(
            table.of(frame.assign(group=names[frame["group"].to_numpy(int)]), _covariate_columns(frame))
            for table, frame in frames.items()
            if "group" in frame
        )
    )
    return result.including(*descriptions(workload)) if workload.for_pages else result


def _covariate_columns(frame: pd.DataFrame) -> list[str]:
    return [name for name in frame.columns if name.startswith("x:")]


def _with_refit_counts(models: pd.DataFrame, refits: dict[Key, list[Refitted]]) -> pd.DataFrame:
    counts, resampling = np.zeros((3, len(models)), int), np.full(len(models), "", object)
    for row, key in enumerate(zip(models["group"], models["model"], strict=True) if refits else ()):
        if blocks := refits.get(key):
            status = np.concatenate([each.status for each in blocks])
            counts[:, row] = len(status), (status == "failed").sum(), (status == "boundary").sum()
            resampling[row] = "parametric" if blocks[0].is_parametric else "rows"
    return models.assign(refits=counts[0], refits_failed=counts[1], refits_boundary=counts[2], resampling=resampling)


def _with_bootstrap(estimates: pd.DataFrame, refits: dict[Key, list[Refitted]], level: float) -> pd.DataFrame:
    ends = np.full((2, len(estimates)), np.nan)
    if refits:
        for key, rows in estimates.groupby(["group", "model"]).indices.items():
            ends[:, rows] = percentile_limits((each.coefficients for each in refits[key]), level)
    return estimates.assign(boot_lower=ends[0], boot_upper=ends[1])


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
