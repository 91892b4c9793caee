"""Run an analysis as the workflow does, with the tables that only pages and figures need."""

from typing import Any, get_args

from verosim.api.analysis import Analysis
from verosim.datasets.sample import Sample
from verosim.errors import InputError, Problem
from verosim.families.base import Family
from verosim.inference.independence import SERIAL
from verosim.kinds.fit import schema
from verosim.kinds.fit.results.assembly import assemble
from verosim.kinds.fit.results.remedies import Remedies
from verosim.kinds.fit.results.task import Worker
from verosim.kinds.fit.results.workload import Workload
from verosim.kinds.registry import kind_of
from verosim.runner.analysing import count_rows
from verosim.study.base import Language
from verosim.tables.result import Result
from verosim.wording.report import Report
from verosim.wording.words import Words


def result_of(analysis: Analysis) -> Result:
    settings, sample = analysis.settings, analysis.sample
    if sample is not None and analysis.family:
        result = _of_one_model(analysis, sample, analysis.family)
    else:
        result = kind_of(settings).analyser().run(settings, sample, analysis.context)
    return result if sample is None else result.including(count_rows(sample))


def report_of(analysis: Analysis, result: Result, language: str) -> Report[Any]:
    if language not in get_args(Language):
        raise InputError(Problem("language", f"must be {' or '.join(get_args(Language))}."))
    return Report("", analysis.settings, result, analysis.context.level, Words(language))


def _of_one_model(analysis: Analysis, sample: Sample, family: Family) -> Result:
    """A fit shows its own numbers. So it allows for sequences, as its intervals do, but gains no random intercept."""

    def run(remedies: Remedies) -> Result:
        workload = Workload(analysis.settings, sample, analysis.context, remedies=remedies)
        workload.families = dict.fromkeys(workload.models, family.for_sample(sample))
        return assemble(workload, [Worker(workload, task).run() for task in workload.tasks])

    result = run(Remedies())
    checks = result.table(schema.Checks)
    serial = checks[(checks["check"] == SERIAL) & (checks["verdict"] == "fail")]
    correlated = frozenset(zip(serial["group"], serial["model"], strict=True))
    return run(Remedies(correlated=correlated)) if correlated else result
