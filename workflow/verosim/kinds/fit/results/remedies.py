"""What a failed check of independence adds: a random intercept, or intervals that allow for sequences."""

import re
from dataclasses import dataclass, field

import pandas as pd

from verosim.inference.independence import CLUSTERS, SERIAL
from verosim.language.expressions import Expression
from verosim.language.syntax import NAME
from verosim.study.fit import MOST_UNBATCHED, FitSettings
from verosim.study.model_settings import Coefficient, ModelSettings, is_formula

_MOST_VARYING_COEFFICIENTS = 4


@dataclass(frozen=True)
class AddedModel:
    settings: ModelSettings
    base: str
    """The model that failed the check."""
    column: str


@dataclass(frozen=True)
class Remedies:
    models: dict[str, AddedModel] = field(default_factory=dict)
    correlated: frozenset[tuple[str, str]] = frozenset()
    """The groups and models whose intervals allow for correlated neighbours."""

    def after(
        self,
        models: pd.DataFrame,
        checks: pd.DataFrame,
        defined: dict[str, ModelSettings],
        leads: dict[str, str],
        level: float,
        analysis: FitSettings,
    ) -> "Remedies":
        """With whatever these tables call for. `leads` has the first parameter of each of the `defined` models."""
        failed = checks[checks["verdict"] == "fail"]
        serial = failed[failed["check"] == SERIAL]
        added, groups = dict(self.models), models["group"].nunique()
        clustered = failed[failed["check"] == CLUSTERS].merge(self._leading(models, defined, analysis))
        # Among many groups a few fail by chance, and a mixed model for each would take long.
        if (1 - level) * groups < clustered["group"].nunique() and groups <= MOST_UNBATCHED:
            for base, column in clustered[["model", "column"]].drop_duplicates().itertuples(index=False):
                for name, settings in with_random_intercept(base, defined[base], leads[base], column).items():
                    if name not in defined and all(_written(settings) != _written(each) for each in defined.values()):
                        added[name] = AddedModel(settings, base, column)
        return Remedies(added, self.correlated | set(zip(serial["group"], serial["model"], strict=True)))

    def _leading(self, models: pd.DataFrame, defined: dict[str, ModelSettings], analysis: FitSettings) -> pd.DataFrame:
        """The models that a finding could come from: the best, and the best of those that the settings point to."""
        if analysis.finding_from:
            wanted = derived_from({name: each.base for name, each in self.models.items()}, analysis.finding_from)
        else:
            wanted = [name for name, each in defined.items() if analysis.focus in each.covariates()]
        own = models[models["model"].isin(wanted) & (models["status"] != "failed")]
        own = own.sort_values("rank", kind="stable").drop_duplicates("group")
        best = models[(models["rank"] == 1) & ~(models["group"].isin(own["group"]) & bool(analysis.finding_from))]
        return pd.concat([best, own])[["group", "model"]]


def derived_from(bases: dict[str, str], model: str) -> list[str]:
    """The model and those that were added to it. `bases` has the base of each added model, in the order of adding."""
    found = [model]
    for name, base in bases.items():
        found += [name] * (base in found)
    return found


def with_random_intercept(name: str, model: ModelSettings, lead: str, column: str) -> dict[str, ModelSettings]:
    """By name. An expression has no intercept, so each of its first coefficients varies in turn."""
    given = model.parameters.get(lead, "~ 1")
    if "`" in column or not isinstance(given, str):
        return {}
    term = f"(1 | {column if re.fullmatch(NAME, column) else f'`{column}`'})"
    if is_formula(given):
        return {f"{name} + (1 | {column})": model.model_copy(update={lead: f"{given} + {term}"})}
    found = {}
    for unknown in [each for each in model.coefficients if each in Expression(given).names][
        :_MOST_VARYING_COEFFICIENTS
    ]:
        own = model.coefficients[unknown]
        own = own if isinstance(own, Coefficient) else Coefficient(start=own)
        varying = {unknown: own.model_copy(update={"random": [*own.random, column]})}
        found[f"{name} + ({unknown} | {column})"] = model.model_copy(
            update={"coefficients": model.coefficients | varying}
        )
    return {} if ":" in column else found


def _written(model: ModelSettings) -> str:
    return "".join(str(model.model_dump()).split())
