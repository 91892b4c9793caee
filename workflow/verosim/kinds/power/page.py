"""The page of `kind: power`."""

from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from verosim.kinds.modelled import phrases
from verosim.kinds.modelled.page.claims import Claim
from verosim.kinds.modelled.page.methods import definition
from verosim.kinds.power import schema
from verosim.kinds.power.report import PowerReport
from verosim.models.coefficients import Name
from verosim.numerics.links import LINKS
from verosim.site.page import Page, Piece, Table
from verosim.study.power import ROWS, PowerSettings
from verosim.wording.numbers import MISSING
from verosim.wording.report import Report

_NOTABLE_FAILURES = 0.02
_NOTABLE_EXCESS = 1.2
"""Of the false claims over what the level promises, beyond the simulation's error."""
_NOTABLE_EXAGGERATION = 1.2
_FEW_CLUSTERS = 20
"""With fewer, the 95% interval of their sd spans a factor of two or more."""


def page(given: Report[PowerSettings]) -> Page:
    report = PowerReport.of(given)
    words, model = report.words, report.outline.model
    others = [row for row in report.cases if row.chosen == "true" and row.scenario > 1]
    details = [_assumption(report), *_sensitivity(report)]
    details += [words("power.scenario", number=row.scenario, finding=_finding(report, row)) for row in others]
    pieces: dict[str, Piece] = {"power": _power(report), "assumed": _assumed(report), "proposal": _proposal(report)}
    return Page(
        _finding(report, report.lead),
        details,
        warnings=list(_warnings(report)),
        notes=list(_notes(report)),
        basis=words("power.basis", count=words.fixed(report.lead.simulations), model=definition(report, model)),
        pieces=pieces,
        variables={"size": report.lead.size, "rows": report.lead.rows, "reached": report.lead.power},
        figure="curve",
    )


def _is_absent(truth: Any) -> bool:
    return bool(truth.estimate == phrases.no_effect(truth))


def _effect(report: PowerReport, truth: Any) -> str:
    """As `odds ratio 0.31 for “caged” against “open”`."""
    return Claim(report, truth).size(with_interval=False, in_full=not truth.across)


def _share(report: PowerReport, row: Any) -> str:
    return report.words.interval(row.power, row.lower, row.upper, percent=True)


def _fields(report: PowerReport, row: Any) -> dict[str, Any]:
    words, settings, truth = report.words, report.settings, report.truths[row.Index]
    scale = 100 if phrases.is_in_points(report, truth) else 1

    def width(value: float) -> str:
        return words("names.points", value=scale * value) if scale > 1 else words.number(value)

    return {
        "size": report.size(row),
        "focus": " × ".join(map(report.label, [truth.covariate, *(each.covariate for each in truth.across)])),
        "effect": _effect(report, truth),
        "power": _share(report, row),
        "goal": words.percent(settings.goal, 6),
        "width": width(row.width),
        "wanted": width(settings.width or 0),
        "level": report.confidence,
    }


def _finding(report: PowerReport, row: Any) -> str:
    settings, fields = report.settings, _fields(report, row)
    tried = [each.size for each in report.cases if each.scenario == row.scenario]
    if settings.effect == "least" and row.chosen == "true":
        return report.words("power.finding.least", **fields)
    if not settings.width and _is_absent(report.truths[row.Index]):
        return report.words("power.finding.absent", **fields)
    if len(tried) == 1:
        way = "alone"
    elif row.chosen == "false":
        way = "short"
    elif settings.costs:
        way = "cheapest"
    else:
        way = "searched" if settings.is_searched and min(tried) < row.size else "listed"
    return report.words(f"power.finding.{'width' if settings.width else 'power'}.{way}", **fields)


def _assumption(report: PowerReport) -> str:
    if _is_absent(report.truth):
        return report.words("power.assumes_none", **_fields(report, report.lead))
    clause = Claim(report, report.truth).clause()
    said, effect = [report.words("power.assumes", clause=clause[:1].lower() + clause[1:])], report.settings.effect
    for measure, amounts in effect.items() if isinstance(effect, dict) else ():
        if measure != report.truth.measure:
            name = report.words(f"names.measure.{'plain_ratio' if measure == 'ratio' else measure}")
            said.append(report.words("power.given_as", measure=name, amount=report.words.number(amounts[0], 6)))
    return phrases.sentences(*said)


def _sensitivity(report: PowerReport) -> Iterator[str]:
    for row in report.table(schema.Sensitivity).itertuples():
        if not _is_absent(report.truth):
            effect = _effect(report, report.truths[len(report.cases) + int(str(row.Index))])
            yield report.words(f"power.case.{row.case}", power=_share(report, row), effect=effect)


def _warnings(report: PowerReport) -> Iterator[str]:
    words, lead = report.words, report.lead
    yield from _doubts(report)
    for row in report.rows(schema.Sensitivity, case="none").itertuples():
        if float(str(row.lower)) > _NOTABLE_EXCESS * (1 - report.level):
            yield words("power.too_many_claims", power=_share(report, row), rate=words.percent(1 - report.level, 6))
    if lead.failed > _NOTABLE_FAILURES * lead.simulations:
        yield words("power.failures", share=words.percent(lead.failed / lead.simulations, 2))
    yield from (words("power.no_variance", name=name) for name, value, _ in _pilot_sds(report) if not value)


def _pilot_sds(report: PowerReport) -> Iterator[tuple[str, Any, int]]:
    """Those of random effects: each one's name and value, and the number of clusters behind it."""
    model, counts = report.outline.model, report.outline.pilot_clusters
    for row in report.rows(schema.Assumed, scenario=1, source="pilot").itertuples():
        name = Name(str(row.parameter), str(row.term))
        if (variance := report.descriptions[model].variances.get(name)) and not variance.other:
            yield report.term(model, *name), row.value, counts[variance.factor]


def _doubts(report: PowerReport) -> Iterator[str]:
    """Of the pilot. A proposal must own up to these."""
    words, pilot, widening = report.words, report.outline.pilot, report.outline.widening
    if pilot and not pilot["excludes_null"]:
        yield words("power.unsure_pilot", estimate=phrases.with_interval(report, SimpleNamespace(**pilot)))
    if widening > 1:
        yield words("power.widened", share=words.percent(widening - 1, 2), factor=words.number(widening**2, 2))


def _notes(report: PowerReport) -> Iterator[str]:
    words = report.words
    if report.lead.exaggeration > _NOTABLE_EXAGGERATION:
        yield words("power.exaggerated", factor=words.number(report.lead.exaggeration, 2))
    for name, value, count in _pilot_sds(report):
        if value and count < _FEW_CLUSTERS:
            yield words("power.few_clusters", name=name, count=count)
    if report.outline.omits_pilot:
        yield words("power.omits_pilot")
    yield from _carried(report)
    yield words("power.ideal")


def _power(report: PowerReport) -> Table:
    words, settings = report.words, report.settings
    columns: dict[str, Any] = {}
    if settings.scenarios > 1:
        columns[words("power.heading.scenario")] = lambda row: str(row.scenario)
    columns[phrases.capital(report.units(0))] = lambda row: words.fixed(row.size)
    if len(report.outline.units) > 1:
        columns[words("power.heading.within", units=phrases.capital(report.units(1)))] = lambda row: row.within
    labels = len(columns)
    cells: dict[str, Any] = {"cost": lambda row: words.number(row.cost, 9)} if settings.costs else {}
    if settings.scenarios > 1 or settings.effect == "least":
        cells["effect"] = lambda row: phrases.numbers(report, report.truths[row.Index])["estimate"]
    cells |= {
        "power": lambda row: _share(report, row),
        "width": lambda row: _fields(report, row)["width"],
        "exaggeration": lambda row: words.number(row.exaggeration, 3),
        "failed": lambda row: words.fixed(row.failed),
    }
    columns |= {words(f"power.heading.{name}"): cell for name, cell in cells.items()}
    caption = words("power.table", level=report.confidence, measure=phrases.measure(report, report.truth))
    return Table(caption, list(columns), [[cell(row) for cell in columns.values()] for row in report.cases], labels)


def _assumed(report: PowerReport) -> Table:
    words, rows = report.words, report.table(schema.Assumed).dropna(subset="value")
    has_several = rows.groupby(["parameter", "term"])["value"].transform("nunique") > 1
    cells = []
    for row, varies in zip(rows.itertuples(), has_several, strict=True):
        if row.scenario == 1 or varies:
            name = report.term(report.outline.model, str(row.parameter), str(row.term))
            name = words("power.in_scenario", name=name, number=row.scenario) if varies else name
            cells.append([name, words(f"power.source.{row.source}"), words.shown(row.value, 4), _meaning(report, row)])
    header = [words(f"power.heading.{name}") for name in ("coefficient", "source", "value", "meaning")]
    return Table(words("power.assumed"), header, cells, labels=2)


@np.errstate(over="ignore")
def _meaning(report: PowerReport, row: Any) -> str:
    """In natural units, where a coefficient is on a link's scale or is itself a logarithm."""
    words, description = report.words, report.descriptions[report.outline.model]
    name = Name(row.parameter, row.term)
    own = next((each for each in description.definitions if each.name == row.parameter), None)
    variance = description.variances.get(name)
    if own is None or own.form != "formula" or name not in (*description.parts, *description.variances):
        return MISSING
    measure, times = own.effect().measure, words.number(np.exp(row.value))
    if variance:
        return (
            words(f"power.meaning.sd.{measure}", factor=times) if "ratio" in measure and not variance.other else MISSING
        )
    if description.parts[name]:
        return words(f"power.meaning.{measure}", factor=times) if "ratio" in measure else MISSING
    value = float(LINKS["log" if own.parameter.measure == "ratio" else own.link].inverse(np.asarray(row.value)))
    is_share = LINKS[own.link].upper == 1
    text, numbers = words.percent(value) if is_share else words.number(value), sorted(own.covariates)
    if numbers := [report.label(name) for name in numbers if not report.is_factor(name)]:
        return words("power.meaning.at_zero", value=text, names=words.listed(numbers))
    return words("power.meaning.baseline", value=text)


def _carried(report: PowerReport) -> Iterator[str]:
    """What the simulation rests on, beside the coefficients."""
    words, settings, description = report.words, report.settings, report.descriptions[report.speaker]
    if report.is_factor(focus := report.truth.covariate) and len(report.covariates[focus].levels) > 2:
        yield words("power.carried.pairs", name=report.label(focus))
    if settings.group:
        yield words("power.carried.group", group=report.label(settings.group))
    for name in dict.fromkeys(each.term.name for each in description.smooths):
        yield words("power.carried.curve", term=name)
    if settings.baseline_median:
        yield words("power.carried.median", time=words.number(settings.baseline_median, 12))
    elif description.mean_of == "restricted":
        yield words("power.carried.baseline")
    if report.lead.rows != report.lead.size:
        yield words("power.carried.rows", size=report.size(report.lead), rows=words.fixed(report.lead.rows))
    if report.outline.units[0] == ROWS and (clusters := settings.models[report.speaker].cluster_columns()):
        yield words("power.carried.clusters", names=words.listed(list(map(report.label, clusters))))
    for name in filter(report.covariates.__contains__, report.outline.units):
        yield words("power.carried.extended", name=report.label(name))
    if settings.censored_at is not None:
        yield words("power.carried.limit", limit=words.number(settings.censored_at, 12))
    if share := report.outline.censored:
        yield words("power.carried.censored", share=words.percent(share, 2))


def _proposal(report: PowerReport) -> str:
    words, settings, lead, model = report.words, report.settings, report.lead, report.outline.model
    rows: pd.DataFrame = report.rows(schema.Assumed, scenario=1)
    values = [f"{report.term(model, *each[:2])} = {words.number(each[2])}" for each in rows.iloc[:, 1:4].to_numpy()]
    fields = _fields(report, lead) | {"count": words.fixed(lead.simulations)}
    fields |= {"model": definition(report, model), "values": "; ".join(values)}
    said = [words("power.proposal.method", **fields), words("power.proposal.values", **fields)]
    if settings.like:
        said.append(words("power.proposal.pilot" + ("" if (rows["source"] == "pilot").all() else "_partly")))
    said += _carried(report)
    said += [_assumption(report), _finding(report, lead), *_sensitivity(report), *_doubts(report)]
    return phrases.sentences(*said)
