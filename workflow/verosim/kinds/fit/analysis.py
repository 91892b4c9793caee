"""`kind: fit`: models fitted by maximum likelihood, ranked and checked."""

from collections.abc import Iterator
from contextlib import contextmanager

from verosim import families
from verosim.datasets.sample import Sample
from verosim.errors import InputError, Problem
from verosim.inference import bootstrap
from verosim.inference.predictions import points_of
from verosim.kinds.fit import schema
from verosim.kinds.fit.questions import check_questions
from verosim.kinds.fit.results.assembly import assemble
from verosim.kinds.fit.results.collector import Collector
from verosim.kinds.fit.results.task import Findings, Worker
from verosim.kinds.fit.results.workload import Workload
from verosim.kinds.interface import Context
from verosim.language.events import Event
from verosim.models.independent.inputs import Covariates
from verosim.models.independent.screening import check_records
from verosim.models.independent.structure import Structure
from verosim.models.mixed.checking import checked_design
from verosim.models.mixed.covariance import Covariance
from verosim.study.fit import FitSettings
from verosim.tables.result import Result

MAX_KEPT_REFITS = 20_000_000
_MOST_REMEDIES = 3

Part = dict[int, Findings]


def validate(settings: FitSettings, sample: Sample | None, context: Context) -> None:
    if sample is None:
        raise InputError("give data and response, or observed: {successes: 8, trials: 10}.")
    workload = Workload(settings, sample, context)
    problems: list[Problem] = []

    @contextmanager
    def checking(key: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            problems.extend((error.under(key) if key else error).problems)

    points, coefficients = None, []
    if workload.questions:
        with checking(""):
            points = points_of(sample, workload.questions, list(sample.covariates))
    for name, model in workload.models.items():
        with checking(f"models.{name}"):
            try:
                family = families.find(model.family, context.folder)
            except InputError as error:
                raise error.under("family") from None
            family = family.for_sample(sample)
            with checking(f"models.{name}"):
                check_records(sample, family)
            structure = Structure.of(family, model, sample.covariates)
            Covariates.of(structure, sample.covariates, None)
            coefficients.append(structure.names)
            if model.cluster_columns():
                coefficients[-1] += Covariance(checked_design(structure, model, sample).terms).names
            if points:
                with checking("predict"):
                    Covariates.of(structure, points.frame, None, new=True)
    for number, event in enumerate(settings.events):
        with checking(f"events.{number}"):
            Event(event)
    with checking(""):
        bootstrap.check_size(
            len(sample) if sample.weights is None else sample.weights.sum(), settings.bootstrap, len(workload.models)
        )
    if settings.bootstrap * len(workload.models) * len(sample.group_names) > MAX_KEPT_REFITS:
        problems.append(
            Problem("bootstrap", f"refits × models × groups may be at most {MAX_KEPT_REFITS:,}. Ask for fewer.")
        )
    if not problems:
        with checking(""):
            check_questions(workload, coefficients)
    if problems:
        raise InputError(*dict.fromkeys(problems))


def run(settings: FitSettings, sample: Sample | None, context: Context, for_pages: bool = True) -> Result:
    assert sample is not None
    workload = Workload(settings, sample, context, for_pages)
    return _with_remedies(workload, [Worker(workload, task).run() for task in workload.tasks])


def count_parts(settings: FitSettings, sample: Sample, context: Context) -> int:
    """How many jobs the work is worth."""
    return Workload(settings, sample, context).parts


def run_part(settings: FitSettings, sample: Sample, context: Context, part: int, parts: int) -> Part:
    workload = Workload(settings, sample, context)
    return {number: Worker(workload, task).run() for number, task in workload.tasks_of(part, parts)}


def merge(settings: FitSettings, sample: Sample, context: Context, parts: list[Part]) -> Result:
    findings = {number: each for part in parts for number, each in part.items()}
    workload = Workload(settings, sample, context)
    return _with_remedies(workload, [findings[number] for number in sorted(findings)])


def _with_remedies(workload: Workload, findings: list[Findings]) -> Result:
    """Where rows prove not to be independent, what allows for that is added to the analysis."""
    result = assemble(workload, findings)
    for _ in range(_MOST_REMEDIES):
        leads = {name: family.parameters[0].name for name, family in workload.families.items()}
        tables = result.table(schema.Models), result.table(schema.Checks)
        remedies = workload.remedies.after(*tables, workload.models, leads, workload.context.level, workload.settings)
        if remedies == workload.remedies:
            break
        # A model whose intervals change is made again, and so are those after it, which keeps the tables in order.
        changed = {name for _, name in remedies.correlated - workload.remedies.correlated}
        names = list(workload.models)
        names = names[: min(map(names.index, changed), default=len(names))]
        findings, kept = [each.of_models(names) for each in findings], Collector()
        kept.extend(each.tables for each in findings)
        settled = kept.frame(schema.Models) if names else None
        workload = Workload(workload.settings, workload.sample, workload.context, workload.for_pages, remedies)
        findings += [Worker(workload, task, settled).run() for task in workload.tasks]
        result = assemble(workload, findings)
    return result
