"""Joins the findings of all tasks into the analysis's tables."""

from collections import defaultdict

import numpy as np
import pandas as pd

from verosim.errors import InputError, Problem
from verosim.inference import checks
from verosim.inference.bootstrap import percentile_limits
from verosim.inference.comparison import ranking
from verosim.inference.profile import chi_square_cutoff
from verosim.kinds.fit.results.plan import Plan
from verosim.kinds.fit.results.tables import PLOTTED, PUBLISHED, Collector
from verosim.kinds.fit.results.task import Findings, Key, Refitted
from verosim.language.expressions import Expression
from verosim.language.labels import label_of
from verosim.study.fit import is_formula
from verosim.tables.result import Result

_MOST_CAUSES = 12


def assemble(plan: Plan, findings: list[Findings]) -> Result:
    """`findings` are in the order of the plan's tasks."""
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
            found = checks.judge(observed, np.concatenate(statistics), plan.context.level)
            values = {name: [getattr(check, name) for check in found] for name in checks.COLUMNS}
            collected.add("checks", values, group=key[0], model=key[1])

    frames = {name: collected.frame(name) for name in (*PUBLISHED, *PLOTTED)}
    frames["models"] = ranking(_with_refit_counts(frames["models"], refits), plan.sample.trials is not None)
    _require_a_model(plan, frames["models"])
    frames["estimates"] = _with_bootstrap(
        frames["estimates"], refits if plan.settings.bootstrap else {}, plan.context.level
    )
    names = np.array(plan.sample.group_names, object)
    for name, columns in (PUBLISHED | PLOTTED).items():
        frame = frames[name].assign(group=names[frames[name]["group"].to_numpy(int)])
        frames[name] = frame[[*columns, *(each for each in frame if each not in columns)]]
    plotting = {name: frames[name] for name in PLOTTED} | _descriptions(plan) if plan.for_pages else {}
    return Result({name: frames[name] for name in PUBLISHED}, plotting)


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


def _require_a_model(plan: Plan, models: pd.DataFrame) -> None:
    if (models["status"] == "failed").all():
        causes = models.drop_duplicates(["model", "reason"]).head(_MOST_CAUSES)
        names = plan.sample.group_names
        raise InputError(
            *(
                Problem(f"models.{row.model}", f"{names[row.group]}: " * bool(names[row.group]) + row.message)
                for row in causes.itertuples()
            )
        )


def _descriptions(plan: Plan) -> dict[str, pd.DataFrame]:
    sample, level, rows = plan.sample, plan.context.level, []
    for name, model in plan.models.items():
        for parameter in plan.families[name].parameters:
            given = model.parameters.get(parameter.name)
            is_expression = isinstance(given, str) and not is_formula(given) and bool(Expression(given).names)
            form = (
                "constant"
                if given is None
                else "formula"
                if is_formula(given)
                else "expression"
                if is_expression
                else "fixed"
            )
            link = model.links.get(parameter.name, "identity" if is_expression else parameter.link)
            rows.append(
                (name, plan.families[name].name, parameter.name, form, link, "" if given is None else label_of(given))
            )
    weights = np.ones(len(sample)) if sample.weights is None else sample.weights
    covariates = [
        (name, "factor", np.nan)
        if name in plan.factors
        else (name, "number", np.quantile(column.to_numpy(), 0.5, weights=sample.weights, method="inverted_cdf"))
        for name, column in sample.covariates.items()
    ]
    return {
        "parameters": pd.DataFrame(rows, columns=["model", "family", "parameter", "form", "link", "definition"]),
        "covariates": pd.DataFrame(covariates, columns=["name", "type", "median"]),
        "sample": pd.DataFrame({"n": [int(weights.sum())], "censored": int(weights @ (sample.lower != sample.upper))}),
        "cutoffs": pd.DataFrame(
            {"level": [level], "interval": chi_square_cutoff(level), "region": chi_square_cutoff(level, 2)}
        ),
    }
