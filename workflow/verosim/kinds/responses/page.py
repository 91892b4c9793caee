"""The page that sums up several responses."""

from dataclasses import replace

import pandas as pd

from verosim.kinds.fit.page import page as page_of_fit
from verosim.kinds.fit.report import FitReport
from verosim.kinds.modelled import phrases
from verosim.kinds.modelled.page import tables
from verosim.kinds.modelled.page.methods import cited
from verosim.kinds.modelled.page.tabulation import heading
from verosim.kinds.modelled.phrases import clauses, limits
from verosim.kinds.responses import schema
from verosim.site.page import Page, Table, Widget
from verosim.study.fit import FitSettings
from verosim.study.responses import parts_of
from verosim.wording.report import Report

_MOST_NAMED = 4


def page(report: Report[FitSettings]) -> Page:
    words, summary = report.words, report.table(schema.Summary)
    fits = {
        response: FitReport.of(
            replace(report, settings=report.settings.model_copy(update={"response": response}), result=result)
        )
        for response, result in report.table(schema.Parts).to_numpy()
    }
    pages = {response: page_of_fit(fit) for response, fit in fits.items()}
    names = parts_of(report.name, report.settings)
    entries = [(fits[key].response, names[key], each.finding) for key, each in pages.items()]
    methods = words("responses.methods", responses=words.listed(each.response for each in fits.values()))
    if is_tested := summary["p_holm"].notna().any():
        methods = phrases.sentences(methods, words("responses.holm"))
    return Page(
        _headline(report, fits, summary) if is_tested else words("responses.finding.untested", total=len(fits)),
        basis=words("responses.basis"),
        warnings=[f"{fits[key].response}: {text}" for key, each in pages.items() for text in each.warnings],
        methods=methods,
        references=cited(methods),
        pieces={"results": _table(report, fits, summary), "each": Widget("each.qmd.j2", {"entries": entries})},
    )


def _headline(report: Report[FitSettings], fits: dict[str, FitReport], summary: pd.DataFrame) -> str:
    words, first = report.words, next(iter(fits.values()))
    clear = [fits[each].response for each in summary.loc[summary["clear"] == "true", "response"].unique()]
    subjects = {tuple(sorted(each.subject)) for each in fits.values()}
    subject = " × ".join(map(first.label, first.subject)) if len(subjects) == 1 else ""
    which = words("responses.finding.which", responses=words.listed(clear)) if len(clear) <= _MOST_NAMED else ""
    return words(
        f"responses.finding.{'some' if clear else 'none'}",
        effect=words("responses.finding.effect_of", subject=subject) if subject else words("responses.finding.effect"),
        count=len(clear),
        total=len(fits),
        which=which,
        groups=words("responses.finding.in_groups") if report.settings.by else "",
    )


def _table(report: Report[FitSettings], fits: dict[str, FitReport], summary: pd.DataFrame) -> Table:
    """As headings, the responses leave a phone room for the numbers."""
    words, first = report.words, next(iter(fits.values()))
    cells, sections = list[list[str]](), {}
    for response, fit in fits.items():
        sections[len(cells)] = fit.response
        own = summary.loc[summary["response"] == response, ["group", "p_value", "p_holm"]]
        for row in fit.headline.drop_duplicates("group").drop(columns="p_value").merge(own).itertuples():
            name = clauses(tables.result_name(fit, row), fit.place(row, ()))
            p_values = (tables.p_cell(fit, each) for each in (row.p_value, row.p_holm))
            cells.append([name, phrases.numbers(fit, row)["estimate"], limits(fit, row), *p_values])
    interval = phrases.capital(phrases.interval_name(first))
    header = [heading(first, "result"), heading(first, "estimate"), interval, "p", heading(first, "holm")]
    notes = tables.notes_on(first, pd.concat(each.headline for each in fits.values()))
    note = phrases.sentences(*notes, words("responses.note"))
    return Table(words("responses.caption"), header, cells, note=note, sections=sections)
