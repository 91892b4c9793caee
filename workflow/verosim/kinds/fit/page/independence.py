"""What a page says when rows prove not to be independent: what verosim did about it, or what the user can."""

import json
from typing import Any

import pandas as pd

from verosim.inference.independence import CLUSTERS, SERIAL
from verosim.kinds.fit import schema
from verosim.kinds.fit.page.phrases import quoted
from verosim.kinds.fit.report import FitReport
from verosim.kinds.fit.results.remedies import with_random_intercept
from verosim.study.model_settings import Coefficient, ModelSettings

_NOTABLE_CORRELATION = 0.1


def unanswered(fit: FitReport) -> pd.DataFrame:
    """The checks of the finding's models, less those that `notes` speaks for."""
    checks = fit.leading(schema.Checks)
    return checks.drop(_allowed_for(fit, checks).index.union(_undeclared(fit, checks).index))


def with_clusters_left_out(fit: FitReport, clause: str) -> str:
    """A finding may be quoted without its warnings, so it says itself if its intervals cannot be trusted."""
    checks = fit.leading(schema.Checks)
    failed = checks[(checks["check"] == CLUSTERS) & (checks["verdict"] == "fail")]
    if failed.empty or not fit.is_beyond_chance(failed):
        return clause
    return fit.words("fit_clusters.count.left_out", finding=clause, factor=fit.label(failed["column"].iloc[0]))


def _allowed_for(fit: FitReport, checks: pd.DataFrame) -> pd.DataFrame:
    widened = fit.chosen.loc[fit.chosen["intervals"] == SERIAL, ["group", "model"]]
    is_widened = pd.MultiIndex.from_frame(checks[["group", "model"]]).isin(pd.MultiIndex.from_frame(widened))
    return checks[(checks["check"] == SERIAL) & is_widened]


def _undeclared(fit: FitReport, checks: pd.DataFrame) -> pd.DataFrame:
    return checks[(checks["check"] == SERIAL) & (not fit.settings.has_sequences)]


def notes(fit: FitReport) -> list[str]:
    checks = fit.leading(schema.Checks)
    hints = _undeclared(fit, checks)
    hints = hints[(hints["verdict"] == "minor") & (hints["statistic"] > _NOTABLE_CORRELATION)]
    # Rows that are listed cluster by cluster are correlated for that reason alone.
    hints = hints[
        ~hints["group"].isin(checks.loc[(checks["check"] == CLUSTERS) & (checks["verdict"] == "fail"), "group"])
    ]
    said = [_added(fit, model) for model in fit.chosen["model"].unique() if model in fit.added]
    said += _neighbours(fit, "allowed", _allowed_for(fit, checks))
    return said + _neighbours(fit, "undeclared", hints) * fit.is_beyond_chance(hints)


def _neighbours(fit: FitReport, key: str, checks: pd.DataFrame) -> list[str]:
    if checks.empty:
        return []
    value = fit.words.number(checks["statistic"].iloc[0], 2, pad=True)
    seen = fit.words(
        f"fit_clusters.serial.{'in_groups' if fit.settings.by else 'seen'}", value=value, **_groups(fit, checks)
    )
    return [f"{seen} {fit.words(f'fit_clusters.serial.{key}')}"]


def _groups(fit: FitReport, checks: pd.DataFrame) -> dict[str, Any]:
    groups = checks["group"].unique()
    return {"count": len(groups), "total": len(fit.groups), "groups": quoted(fit, map(fit.label, groups))}


def _added(fit: FitReport, model: str) -> str:
    """Why, for each column that was added on the way from the user's model."""
    words, base, said = fit.words, model, list[str]()
    while added := fit.added.get(base):
        base = added.base
        failed = fit.rows(schema.Checks, model=base, check=CLUSTERS, column=added.column, verdict="fail")
        value = words.number(failed["statistic"].max(), 2, pad=True)
        key = "in_groups" if fit.settings.by else "seen"
        fields = {"column": fit.label(added.column), "model": fit.model(base), "value": value}
        said.insert(0, words(f"fit_clusters.added.{key}", **fields, **_groups(fit, failed)))
    setting = _changes(_settings(fit, base), fit.settings.models[model])
    within = [each for each in fit.rows(schema.ClusterLines, model=model)["covariate"].unique() if each]
    is_formula = fit.form(model, fit.lead(model)) == "formula"
    slope = words("fit_clusters.added.slope", covariate=fit.label(within[0])) if within and is_formula else ""
    done = words("fit_clusters.added.done", model=fit.model(model), base=base, setting=setting, slope=slope)
    return " ".join([*said, done])


def remedy(fit: FitReport, model: str, column: str) -> str:
    """For a failed check of clusters that no model answers."""
    given = _settings(fit, model)
    for cured in with_random_intercept(model, given, fit.lead(model), column).values():
        return fit.words("fit_clusters.added.remedy", setting=_changes(given, cured))
    return fit.words("fit.misfit.clusters.remedy")


def _settings(fit: FitReport, model: str) -> ModelSettings:
    """A family that was tried unasked has none."""
    return fit.settings.models.get(model) or ModelSettings(family=model)


def _changes(before: ModelSettings, after: ModelSettings) -> str:
    """The YAML of the keys that differ."""
    changed: dict[str, Any] = {
        key: text for key, text in after.parameters.items() if text != before.parameters.get(key)
    }
    lines = [f"{key}: {json.dumps(text, ensure_ascii=False)}" for key, text in changed.items()]
    for name, own in after.coefficients.items():
        if isinstance(own, Coefficient) and own != before.coefficients[name]:
            keys = own.model_dump(exclude_defaults=True).items()
            lines.append(f"{name}: {{{', '.join(f'{k}: {json.dumps(v, ensure_ascii=False)}' for k, v in keys)}}}")
    return ", ".join(lines)
