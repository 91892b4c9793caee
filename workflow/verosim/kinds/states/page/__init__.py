"""The page of `kind: states`."""

from collections.abc import Iterator

from verosim.kinds.modelled import schema as shared
from verosim.kinds.modelled.page import cautions, tables
from verosim.kinds.modelled.page import finding as shared_finding
from verosim.kinds.modelled.page.methods import cited, of_selection, of_shortcuts
from verosim.kinds.modelled.page.widening import of_widening
from verosim.kinds.modelled.phrases import capital, sentences
from verosim.kinds.states import schema
from verosim.kinds.states.page import finding
from verosim.kinds.states.report import StatesReport
from verosim.site.page import Page, Piece, Table
from verosim.study.states import CONSTANT, StatesSettings
from verosim.wording.numbers import MISSING
from verosim.wording.report import Report


def page(source: Report[StatesSettings]) -> Page:
    report = StatesReport.of(source)
    if report.described is None:
        return Page(
            report.words("states.finding.none"),
            warnings=list(cautions.failures(report)),
            pieces={"models": _models(report)},
        )
    builders = {"models": _models, "tests": _tests, "summaries": _summaries, "transitions": _transitions}
    builders |= {"effects": tables.effects, "checks": _checks, "estimates": _estimates}  # type: ignore[dict-item]
    pieces: dict[str, Piece] = {
        name: table for name, build in builders.items() if (table := build(report)) and table.rows
    }
    return Page(
        shared_finding.headline(report),
        [*finding.of_each_state(report), *shared_finding.further(report)],
        basis=shared_finding.basis(report, finding.why(report)),
        figure=_figure(report),
        warnings=[*cautions.warnings(report), *finding.warnings(report)],
        notes=[*finding.notes(report), *cautions.notes(report)],
        methods=(paragraph := sentences(*_methods(report))),
        references=cited(paragraph),
        software=sentences(*_search(report), of_shortcuts(report)),
        pieces=pieces,
    )


def _figure(report: StatesReport) -> str:
    if report.subject:
        return f"switching-{report.descriptions[report.speaker].covariates.index(report.subject[0]) + 1}"
    response = next(iter(report.headline.loc[report.headline["topic"] == "mean", "term"]), None)
    return f"distribution-{list(report.settings.responses).index(response) + 1 if response else 1}"


def _headings(report: StatesReport, *names: str) -> list[str]:
    return [report.words(f"states.column.{name}") for name in names]


def _summaries(report: StatesReport) -> Table:
    words, rows, sections = report.words, list[list[str]](), {}
    for state, own in report.own(schema.Summaries).groupby("state"):
        sections[len(rows)] = report.state(state)
        for row in own.itertuples():
            if row.quantity == "median" != report.centre_of(row.response):
                continue
            name = (
                report.summary_name(row.response, row.quantity)
                if row.response
                else words(f"states.time.{row.quantity}")
            )
            rows.append([name, report.share(row) if row.quantity in ("share", "long_run") else report.interval(row)])
    caption = words("states.table.summaries", model=report.label(report.described.model), level=report.confidence)
    note = sentences(*dict.fromkeys(map(report.held, [*report.settings.responses, ""])))
    return Table(caption, _headings(report, "quantity", "estimate"), rows, note=note, sections=sections)


def _transitions(report: StatesReport) -> Table:
    rows = [
        [f"{report.state(row.origin)} → {report.state(row.to)}", report.interval(row, percent=True)]
        for row in report.own(schema.Transitions).rename(columns={"from": "origin"}).itertuples()
        if report.is_chain
    ]
    caption = report.words("states.table.transitions", level=report.confidence)
    return Table(caption, _headings(report, "switch", "chance"), rows, note=report.held())


def _models(report: StatesReport) -> Table:
    words, models = report.words, report.models
    rows = [
        [
            report.label(row.model),
            *(words.fixed(each, 1) for each in (row.delta, row.bic - models["bic"].min(), row.loglik)),
            row.states,
            row.k,
            words("states.of", some=row.starts_at_best, total=row.starts) if row.starts else MISSING,
        ]
        for row in models.itertuples()
    ]
    criterion = words(f"states.criterion.{models['criterion'].iloc[0]}")
    header = [
        *_headings(report, "model"),
        f"Δ{criterion}",
        "ΔBIC",
        *_headings(report, "loglik", "states", "k", "starts"),
    ]
    return Table(words("states.table.models"), header, rows, note=words("states.table.starts"))


def _tests(report: StatesReport) -> Table:
    words = report.words
    rows = [
        [
            report.label(row.model),
            report.label(row.against),
            words.p_value(row.p_value),
            words.fixed(row.statistic, 1),
            row.df,
        ]
        for row in report.table(schema.Tests).itertuples()
    ]
    return Table(words("states.table.tests"), _headings(report, "model", "against", "p", "deviance", "df"), rows, 2)


def _checks(report: StatesReport) -> Table:
    words, checks = report.words, report.own(schema.Checks).reset_index()
    rows = [
        [
            capital(report.check(row.check)),
            words(f"cautions.verdict.{row.verdict}"),
            words.number(row.statistic, 2),
            words.p_value(row.p_value),
        ]
        for row in checks.itertuples()
    ]
    sections = {place: report.label(name) for place, name in checks["response"].drop_duplicates().items()}
    caption = words("states.table.checks", model=report.label(report.described.model))
    refits = int(checks["refits"].max()) if rows else 0
    note = words("states.table.refits", count=refits) if refits else words("states.table.no_refits")
    return Table(
        caption, _headings(report, "check", "verdict", "statistic", "p"), rows, 2, note=note, sections=sections
    )


def _estimates(report: StatesReport) -> Table | None:
    boot = report.own(schema.Estimates)[["boot_lower", "boot_upper"]].reset_index(drop=True)
    return tables.coefficients(report, "estimates", report.every("coefficient").reset_index(drop=True).join(boot))


def _methods(report: StatesReport) -> Iterator[str]:
    words, described, facts = report.words, report.described, report.facts
    responses = [
        words("states.methods.response", response=report.label(name), family=report.family(each.family))
        for name, each in report.settings.responses.items()
    ]
    yield words("states.methods.states", count=described.states, responses=words.listed(responses), n=described.n)
    yield from of_selection(report)
    if len(responses) > 1:
        yield words("states.methods.independent")
    if report.is_chain:
        yield words("states.methods.chain", count=int(facts["sequences"]), steps=int(facts["steps"]))
        yield words(f"states.methods.initial.{described.initial}")
        yield finding.step_length(report)
        if described.switching != CONSTANT:
            yield words("states.methods.covariates", formula=described.switching)
    elif described.states > 1:
        yield words("states.methods.mixture")
    if described.starts:
        yield words("states.methods.numbered", response=report.label(next(iter(report.settings.responses))))
    yield words("states.methods.intervals", level=report.confidence)
    if len(report.leading(shared.Answers, method="delta")):
        yield words("methods.delta")
    yield from of_widening(report)
    if report.settings.bootstrap:
        yield words("states.methods.bootstrap", refits=described.refits, failed=described.refits_failed)
    if report.settings.checks:
        yield words("states.methods.checks")


def _search(report: StatesReport) -> Iterator[str]:
    words, described = report.words, report.described
    if described.starts:
        counts = {"reached": described.starts_at_best, "collapsed": described.starts_collapsed}
        yield words("states.methods.search", starts=described.starts, **counts)
        if described.searched < report.facts["steps"]:
            yield words("states.methods.excerpt", steps=described.searched)
