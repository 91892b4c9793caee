"""`kind: posterior` with `models`: a sampled posterior for each group, model and prior."""

from collections.abc import Iterator
from contextlib import contextmanager

import pandas as pd
from scipy import special

from verosim.datasets.sample import Sample
from verosim.errors import InputError, Problem, suggestion
from verosim.inference.derived import check_derived
from verosim.inference.posterior.assignment import given_marginals, places_named
from verosim.inference.predictions import points_of
from verosim.inference.reference_grid import ReferenceGrid
from verosim.inference.solving import check_solve, solved_name
from verosim.kinds.interface import Context
from verosim.kinds.sampled_posterior import schema
from verosim.kinds.sampled_posterior.results import Part, Tabulator
from verosim.kinds.sampled_posterior.workload import Workload
from verosim.models.independent.inputs import Covariates
from verosim.models.regression import Regression
from verosim.study.posterior import PosteriorSettings
from verosim.tables.result import Result
from verosim.tables.schema import declared_in

MAX_POSTERIORS = 2000
MAX_SAMPLED_COEFFICIENTS = 200
_NAMED = 12


def validate(settings: PosteriorSettings, sample: Sample | None, context: Context) -> None:
    if sample is None:
        raise InputError("needs data: give observed, or data and response.")
    workload, problems = Workload(settings, sample, context), list[Problem]()
    if len(workload.tasks) > MAX_POSTERIORS:
        text = f"groups × models × priors is {len(workload.tasks):,}, and the limit is {MAX_POSTERIORS:,}."
        raise InputError(f"{text} For many groups, use a random effect in place of by.")

    @contextmanager
    def checking(key: str = "") -> Iterator[None]:
        try:
            yield
        except InputError as error:
            problems.extend(error.under(key).problems)

    for name in settings.models:
        with checking(f"models.{name}"):
            _check_size(workload.whole(name))
    if problems:
        raise InputError(*problems)
    models = [workload.whole(name) for name in settings.models]
    for name, prior in settings.coefficient_priors.items():
        problems += _unknown_keys(f"priors.{name}", list(prior), models)
        for model in models:
            with checking(f"priors.{name}"):
                given_marginals(model, prior)
    with checking():
        check_derived(settings.derived, [model.coefficients.names for model in models])
    if solve := settings.solve:
        with checking():
            numbers = [name for model in models for name in ReferenceGrid.of(model).numbers]
            check_solve(solve.covariate, solve.mean, numbers, [model.family for model in models])
    with checking():
        if workload.questions:
            points = points_of(sample, workload.questions, list(sample.covariates))
            for model in models:
                with checking("predict"):
                    Covariates.of(model.structure, points.frame, None, new=True)
        problems += _unknown_focus(workload)
    if problems:
        raise InputError(*dict.fromkeys(problems))


def _check_size(model: Regression) -> None:
    if not (size := len(model.coefficients)):
        raise InputError("every parameter is fixed, so there is nothing to have a posterior. Leave one free.")
    if size > MAX_SAMPLED_COEFFICIENTS:
        text = f"it has {size:,} coefficients, and the limit for a posterior is {MAX_SAMPLED_COEFFICIENTS}."
        raise InputError(f"{text} Make a factor of many levels a random effect.")


def _unknown_keys(place: str, keys: list[str], models: list[Regression]) -> Iterator[Problem]:
    known = list(dict.fromkeys(str(name) for model in models for name in model.coefficients.names))
    listed = ", ".join(f'"{each}"' for each in known[:_NAMED]) + ", …" * (len(known) > _NAMED)
    for key in keys:
        if not any(places_named(key, model.coefficients.names)[1] for model in models):
            hint = suggestion(key, known) or f" They are {listed}."
            yield Problem(f"{place}.{key}", f"no model has this coefficient.{hint}")


def _unknown_focus(workload: Workload) -> Iterator[Problem]:
    settings = workload.settings
    subjects = [*workload.sample.covariates, *(name for each in workload.named for name in each), *settings.events]
    subjects += list(workload.questions.quantities) if workload.questions else []
    if solve := settings.solve:
        subjects += [solved_name(solve.covariate, each) for each in solve.mean]
    if settings.focus is not None and settings.focus not in subjects:
        text = f'there is no covariate, coefficient, derived quantity or prediction "{settings.focus}".'
        yield Problem("focus", text + suggestion(settings.focus, subjects))


def run(settings: PosteriorSettings, sample: Sample | None, context: Context) -> Result:
    assert sample is not None
    return merge(settings, sample, context, [run_part(settings, sample, context, 0, 1)])


def tables_and_draws(settings: PosteriorSettings, sample: Sample | None, context: Context) -> dict[str, pd.DataFrame]:
    """For a caller in Python, who needs no figures."""
    validate(settings, sample, context)
    assert sample is not None
    workload = Workload(settings, sample, context, for_pages=False)
    tabulators = [Tabulator(workload, task) for task in workload.tasks]
    result = merge(settings, sample, context, [{number: each.run() for number, each in enumerate(tabulators)}])
    return result.tables | {"draws": pd.concat([each.kept_draws for each in tabulators], ignore_index=True)}


def count_parts(settings: PosteriorSettings, sample: Sample, context: Context) -> int:
    return Workload(settings, sample, context).parts


def run_part(settings: PosteriorSettings, sample: Sample, context: Context, part: int, parts: int) -> dict[int, Part]:
    workload = Workload(settings, sample, context)
    return {number: Tabulator(workload, task).run() for number, task in list(enumerate(workload.tasks))[part::parts]}


def merge(settings: PosteriorSettings, sample: Sample, context: Context, parts: list[dict[int, Part]]) -> Result:
    found = {number: each for part in parts for number, each in part.items()}
    frames = {}
    for table in declared_in(schema):
        pieces = [piece for number in sorted(found) for piece in found[number].get(table, [])]
        frames[table] = pd.concat(pieces, ignore_index=True) if pieces else pd.DataFrame()
    if len(evidence := frames[schema.Evidence]):
        rivals = evidence.groupby(["group", "prior", "measure"])["log_evidence"]
        evidence["probability"] = rivals.transform(special.softmax)
    frames[schema.Response] = _describe_response(Workload(settings, sample, context))
    return Result.of(*(table.of(frame) for table, frame in frames.items()))


def _describe_response(workload: Workload) -> pd.DataFrame:
    sample, families = workload.sample, [workload.whole(name).family for name in workload.settings.models]
    described = {"is_circular": all(each.support.circular for each in families), "labels": sample.response_labels}
    return pd.DataFrame([sample.censoring_counts() | described])
