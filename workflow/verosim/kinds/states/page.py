"""The page of `kind: states`."""

from collections.abc import Iterator

from verosim.kinds.states import finding, schema
from verosim.kinds.states.report import StatesReport, sentences
from verosim.site.page import MAX_TABLE_ROWS, Page, Piece, Table
from verosim.study.states import CONSTANT, StatesSettings
from verosim.wording.numbers import MISSING
from verosim.wording.report import Report


def page(source: Report[StatesSettings]) -> Page:
    report = StatesReport.of(source)
    first, *details = finding.paragraphs(report)
    builders = {"models": _models, "tests": _tests}
    if report.described is not None:
        builders |= {"summaries": _summaries, "transitions": _transitions, "effects": _effects}
        builders |= {"checks": _checks, "estimates": _estimates}
    pieces: dict[str, Piece] = {name: table for name, build in builders.items() if (table := build(report)).rows}
    methods = sentences(*_methods(report)) if report.described is not None else ""
    return Page(first, details, finding.warnings(report), finding.notes(report), methods, pieces)


def _headings(report: StatesReport, *names: str) -> list[str]:
    return [report.words(f"states.column.{name}") for name in names]


def _summaries(report: StatesReport) -> Table:
    words, rows, sections = report.words, list[list[str]](), {}
    for state, own in report.rows(schema.Summaries).groupby("state"):
        sections[len(rows)] = report.state(state)
        for row in own.itertuples():
            if row.quantity == "median" != report.centre(row.response):
                continue
            name = report.quantity(row.response, row.quantity) if row.response else words(f"states.time.{row.quantity}")
            rows.append([name, report.share(row) if row.quantity in ("share", "long_run") else report.interval(row)])
    caption = words("states.table.summaries", model=report.label(report.described.model), level=report.confidence)
    note = sentences(*dict.fromkeys(map(report.held, [*report.settings.responses, ""])))
    return Table(caption, _headings(report, "quantity", "estimate"), rows, note=note, sections=sections)


def _transitions(report: StatesReport) -> Table:
    rows = [
        [f"{report.state(row.origin)} → {report.state(row.to)}", report.interval(row, percent=True)]
        for row in report.rows(schema.Transitions).rename(columns={"from": "origin"}).itertuples()
        if report.is_chain
    ]
    caption = report.words("states.table.transitions", level=report.confidence)
    return Table(caption, _headings(report, "switch", "chance"), rows, note=report.held())


def _effects(report: StatesReport) -> Table:
    words, effects = report.words, report.rows(schema.Effects).rename(columns={"from": "origin"})
    rows = [
        [
            f"{report.label(row.covariate)}: "
            + words(
                "states.against",
                state=report.level_of(row.covariate, row.level),
                other=report.level_of(row.covariate, row.baseline),
            ),
            f"{report.state(row.origin)} → {report.state(row.to)}",
            report.interval(row),
        ]
        for row in effects[:MAX_TABLE_ROWS].itertuples()
    ]
    caption = words("states.table.effects", level=report.confidence)
    return Table(caption, _headings(report, "covariate", "switch", "odds_ratio"), rows, 2, len(effects))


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
    words, checks = report.words, report.rows(schema.Checks).reset_index()
    rows = [
        [
            finding.check_name(report, row.check),
            words(f"states.verdict.{row.verdict}"),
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


def _estimates(report: StatesReport) -> Table:
    words, estimates, rows, sections = report.words, report.rows(schema.Estimates), [], dict[int, str]()
    for place, row in enumerate(estimates.itertuples()):
        name = finding.coefficient_name(report, row)
        heading = f"{report.state(row.state)}, {report.label(row.response)}" if row.response else ""
        name = name.removeprefix(f"{heading}, ")
        if (heading := heading or words("states.log_odds")) not in sections.values():
            sections[place] = heading
        term = words("states.intercept") if row.term == "Intercept" else report.label(row.term)
        rows.append([f"{name}: {term}" if term else name, report.interval(row)])
        if report.settings.bootstrap:
            rows[-1].append(words("common.range", **words.estimate(row.estimate, row.boot_lower, row.boot_upper)))
    header = _headings(report, "coefficient", "estimate", *["bootstrap"] * bool(report.settings.bootstrap))
    caption = words("states.table.estimates", model=report.label(report.described.model), level=report.confidence)
    return Table(caption, header, rows, sections=sections)


def _methods(report: StatesReport) -> Iterator[str]:
    words, described, facts = report.words, report.described, report.facts
    responses = [
        words("states.methods.response", response=report.label(name), family=report.family(each.family))
        for name, each in report.settings.responses.items()
    ]
    yield words("states.methods.states", count=described.states, responses=words.listed(responses), n=described.n)
    if len(responses) > 1:
        yield words("states.methods.independent")
    if report.is_chain:
        yield words("states.methods.chain", count=int(facts["sequences"]), steps=int(facts["steps"]))
        yield finding.step_length(report)
        if described.switching != CONSTANT:
            yield words("states.methods.covariates", formula=described.switching)
    elif described.states > 1:
        yield words("states.methods.mixture")
    if described.starts:
        counts = {"reached": described.starts_at_best, "collapsed": described.starts_collapsed}
        first = report.label(next(iter(report.settings.responses)))
        yield words("states.methods.search", starts=described.starts, response=first, **counts)
        if described.searched < facts["steps"]:
            yield words("states.methods.excerpt", steps=described.searched)
    yield words("states.methods.intervals", level=report.confidence)
    if report.settings.bootstrap:
        yield words("states.methods.bootstrap", refits=described.refits, failed=described.refits_failed)
    if report.settings.checks:
        yield words("states.methods.checks")
