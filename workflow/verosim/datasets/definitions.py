"""How the models' formulas and expressions use a table's columns, and the slips that only the table can show."""

import ast
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

from verosim.datasets.rows import Rows
from verosim.errors import InputError
from verosim.language.expressions import Expression
from verosim.language.formulas import formula_of
from verosim.language.labels import folded
from verosim.language.syntax import with_backticks, with_pi_as_constant
from verosim.study.choice import DataAnalysis
from verosim.study.model_settings import ModelSettings, is_formula
from verosim.study.states import StatesSettings

Settings = TypeVar("Settings")


class Definition(NamedTuple):
    key: str
    text: str
    model: ModelSettings


def _models(settings: Any) -> dict[str, ModelSettings]:
    models = getattr(settings, "models", None) or {}
    return {name: model for name, model in models.items() if isinstance(model, ModelSettings)}


def _definitions(settings: DataAnalysis) -> Iterator[Definition]:
    for name, model in _models(settings).items():
        for parameter, text in model.parameters.items():
            if isinstance(text, str):
                yield Definition(f"models.{name}.{parameter}", text, model)


def check_definitions(rows: Rows, settings: DataAnalysis) -> None:
    """`mean: dose + age` would make the mean that very sum, with nothing to estimate."""
    for key, text, model in _definitions(settings):
        parameter = key.rpartition(".")[2]
        # A key of the analysis that has slipped into a model gets its own message, once the family is known.
        if is_formula(text) or parameter in type(settings).model_fields:
            continue
        expression = Expression(text)
        reads_as_terms = all(
            isinstance(node, ast.Name | ast.Load | ast.BinOp | ast.Add | ast.Mult) for node in ast.walk(expression.tree)
        )
        if reads_as_terms and set(expression.names) <= rows.columns.keys() - model.coefficients.keys():
            with rows.checking(key):
                raise InputError(
                    f"{text} is data, so {parameter} would equal it, with nothing to estimate. For an effect, write "
                    f"{parameter}: ~ {text}. If {parameter} really is known for each row, write {parameter}: I({text})."
                )


def unit_of(settings: DataAnalysis) -> str:
    """The column of sites, if the models take the rows for visits."""
    return next((model.unit for model in _models(settings).values() if model.unit), "")


def cluster_columns(settings: DataAnalysis) -> dict[str, str]:
    """The columns by whose labels some model has random effects, each with the key that first asks for it."""
    needed: dict[str, str] = {}
    for name, model in _models(settings).items():
        needed = {column: f"models.{name}.{key}" for column, key in model.cluster_columns().items()} | needed
    return needed


def plain_terms(settings: DataAnalysis) -> set[str]:
    """The columns that stand alone in a formula."""
    return {
        name
        for _, text, _ in _definitions(settings)
        if is_formula(text)
        for variable in formula_of(text).variables
        if variable.transform is None and isinstance(variable.argument.tree, ast.Name)
        for name in variable.argument.names
    }


def only_labels(settings: DataAnalysis) -> set[str]:
    """The covariates that are used as labels, and nowhere as numbers."""
    as_numbers = {
        name
        for point in getattr(settings, "predict", ())
        for name, value in point.items()
        if not isinstance(value, str)
    }
    for _, expression in number_expressions(settings):
        as_numbers |= set(expression.names) - expression.matched_names()
    return settings.label_covariates() - as_numbers


def number_expressions(settings: DataAnalysis) -> Iterator[tuple[str, Expression]]:
    """All that the models compute from columns, each with its key."""
    for key, text, _ in _definitions(settings):
        if is_formula(text):
            parts = [formula := formula_of(text), *(each.effects for each in formula.random)]
            yield from ((key, each.argument) for part in parts for each in part.variables if each.transform != "C")
            yield from ((key, axis) for term in formula.latent for axis in term.axes)
        else:
            yield key, Expression(text)


def check_dates(rows: Rows, settings: DataAnalysis, dates: Collection[str]) -> None:
    """Once dates are numbers, nothing else would stop `month(dose)`. A curve may use a date as it likes."""
    for key, expression in number_expressions(settings):
        with rows.checking(key):
            if set(expression.names) <= rows.columns.keys():
                expression.is_date(dates)


def with_constants(settings: Settings, columns: Iterable[object]) -> Settings:
    """The settings in which a column's name means that column, and otherwise pi is the constant."""
    if not isinstance(settings, DataAnalysis):
        return settings
    known = {folded(str(name)) for name in columns}

    def spelled(text: str, unknowns: Collection[str] = ()) -> str:
        return text if "pi" in known or "pi" in unknowns else with_pi_as_constant(text)

    def resolved(model: ModelSettings) -> ModelSettings:
        shadowed = {name for name in model.parameters.keys() - model.coefficients.keys() if folded(name) in known}
        texts = {
            key: spelled(text if is_formula(text) else with_backticks(text, shadowed - {key}), model.coefficients)
            for key, text in model.parameters.items()
            if isinstance(text, str)
        }
        return model.model_copy(update=texts)

    changes: dict[str, Any] = {key: spelled(text) for key in ("where", "censored") if (text := getattr(settings, key))}
    if models := _models(settings):
        changes["models"] = {name: resolved(model) for name, model in models.items()}
    if isinstance(settings, StatesSettings):
        changes["responses"] = {name: resolved(each) for name, each in settings.responses.items()}
        changes["models"] = {
            name: each.model_copy(update={"switching": spelled(each.switching)} if each.formula else {})
            for name, each in settings.models.items()
        }
    return settings.model_copy(update=changes)
