"""Run an analysis as the workflow does, with the tables that only pages and figures need."""

from typing import Any, get_args

from verosim.api.analysis import Analysis
from verosim.errors import InputError, Problem
from verosim.kinds.registry import kind_of
from verosim.runner.analysing import count_rows
from verosim.study.base import Language
from verosim.tables.result import Result
from verosim.wording.report import Report
from verosim.wording.words import Words


def result_of(analysis: Analysis) -> Result:
    return kind_of(analysis.settings).analyser().run(analysis.settings, analysis.sample, analysis.context)


def report_of(analysis: Analysis, result: Result, language: str) -> Report[Any]:
    if language not in get_args(Language):
        raise InputError(Problem("language", f"must be {' or '.join(get_args(Language))}."))
    result = result if analysis.sample is None else result.including(count_rows(analysis.sample))
    return Report("", analysis.settings, result, analysis.context.level, Words(language), is_public=True)
