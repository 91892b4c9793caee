"""Small parts of sentences: an answer's numbers, and the names of what it estimates."""

import math
from typing import Any

import pandas as pd

from verosim.answers.scales import WHOLE
from verosim.answers.solving import solved_name
from verosim.kinds.modelled.report.models import AnyReport
from verosim.kinds.teaching.phrases import event_text
from verosim.wording.numbers import MISSING

NEGLIGIBLE = 1e-4
_RESOLVED = 0.001
"""With 4,000 effective draws, a probability nearer than this to 0 or 1 rests on a handful of them."""
_MOST_DIGITS = 10


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))


def clauses(*parts: str) -> str:
    return ", ".join(filter(None, parts))


def no_effect(row: Any) -> int:
    return 1 if getattr(row, "measure", "").endswith("ratio") else 0


def direction(row: Any) -> str:
    return "higher" if row.estimate > no_effect(row) else "lower"


def is_in_points(report: AnyReport, row: Any) -> bool:
    """Whether it is a difference of proportions, which reads best in percentage points."""
    return row.measure == "difference" and report.is_share(row)


def numbers(report: AnyReport, row: Any, percent: bool | None = None) -> dict[str, str]:
    """The fields `estimate`, `lower` and `upper`. Unless `percent` is given, the row is an answer, and says it."""
    scale = 1.0
    if percent is None:
        percent, scale = report.is_share(row) and not row.measure, 100.0 if is_in_points(report, row) else 1.0
    is_rounding = abs(row.estimate) < NEGLIGIBLE**2 * (row.upper - row.lower) < math.inf and row.lower < 0
    ends = (scale * each for each in (0.0 if is_rounding else row.estimate, row.lower, row.upper))
    return report.words.estimate(*ends, percent=percent, landmark=no_effect(row))


def limits(report: AnyReport, row: Any, whose: str = "") -> str:
    """As `0.52 to 0.67`. `whose` starts the names of other limits than those reported, as `settled_` does."""
    row = row._replace(lower=getattr(row, f"{whose}lower"), upper=getattr(row, f"{whose}upper"))
    return report.words("common.range", **numbers(report, row)) if row.lower <= row.upper else MISSING


def interval_name(report: AnyReport, row: Any = None) -> str:
    sort = "simultaneous" if getattr(row, "is_simultaneous", False) else report.INTERVAL
    return report.words(f"names.interval.{sort}", level=report.confidence)


def with_interval(report: AnyReport, row: Any, key: str = "names.with_interval", percent: bool | None = None) -> str:
    """As `0.60 (95% CI 0.52 to 0.67)`; the estimate alone if it is fixed or has no interval."""
    if pd.isna(row.estimate):
        return report.words("names.inestimable")
    fields = numbers(report, row, percent)
    if percent is None and is_in_points(report, row):
        fields["estimate"] = report.words("names.points", value=fields["estimate"])
    return (
        report.words(key, interval=interval_name(report, row), **fields)
        if row.lower < row.upper
        else fields["estimate"]
    )


def amounts(report: AnyReport, row: Any, percent: bool, scale: float = 1) -> list[str]:
    """The two values that a claim compares, with the digits that tell them apart."""
    one, other = scale * row.at_level, scale * row.at_baseline
    words, gap = report.words, abs(one - other)
    digits = 2 if percent else 3
    if gap and max(abs(one), abs(other)) / gap < 10**_MOST_DIGITS:
        digits = max(digits, math.ceil(math.log10(max(abs(one), abs(other)) / gap)) + (not percent))

    def amount(value: float) -> str:
        if not percent and row.measure == "difference" and 0 < 10 * abs(value) < gap:
            # Beside a far larger value, its further digits would be noise.
            return words.fixed(value, max(digits - 1 - math.floor(math.log10(max(abs(one), abs(other)))), 0))
        if not percent:
            return words.number(0.0 if abs(value) < NEGLIGIBLE**2 * gap else value, digits, pad=True)
        if 0 < min(value, 1 - value) < NEGLIGIBLE:
            return words("names.nearly", value=words.percent(round(value)))
        return words.percent(value, max(digits, 2 + math.floor(-math.log10(1 - value)) - 1 if value < 1 else 3))

    return [amount(one), amount(other)]


def measure(report: AnyReport, row: Any, in_full: bool = True) -> str:
    """What a comparison's number is: `odds ratio`, `rate ratio`, or `in_full` also `ratio of shape`."""
    name, words = row.measure, report.words
    if row.subject == "category" and in_full:
        return words("likelihoods.share_difference", level=report.label(row.parameter))
    if row.subject not in (*WHOLE, "hazard"):
        if not in_full:
            return words(f"names.measure.{'plain_ratio' if name == 'ratio' else name}")
        if row.subject == "parameter":
            return words(f"names.measure_of.{name}", parameter=report.parameter_of(row.model, row.parameter))
        return words(f"names.part.{row.subject}", measure=words(f"names.measure.{name}"))
    if (
        name == "ratio"
        and (row.quantity or (report.centre if row.subject == "distribution" else row.subject)) == "median"
    ):
        name = "median_ratio"
    elif name == "ratio":
        name = "risk_ratio" if report.is_proportion else "rate_ratio" if report.settings.exposure else "ratio"
    return words(f"names.measure.{name}")


def change(report: AnyReport, covariate: str, level: Any, baseline: Any, step: float = math.nan) -> str:
    """As `for “a” against “b”`, or `for each increase of 10`."""
    if not math.isnan(step) and not is_two_groups(report, covariate, step):
        return report.step(covariate, step)
    one, other = report.values(covariate, level, baseline)
    return report.words("names.step.between", level=one, baseline=other)


def is_two_groups(report: AnyReport, covariate: str, step: float) -> bool:
    """A number with two values, one step apart, such as 0 and 1."""
    known = report.covariates[covariate]
    return bool(known.values == 2 and math.isclose(known.most - known.least, step))


def comparison(report: AnyReport, row: Any) -> str:
    """What is compared with what, for a table: `forest, for “fragmented” against “continuous” (for site “Tacul”)`."""
    changes = [(row.covariate, row.level, row.baseline, row.step), *row.across]
    text = " × ".join(f"{report.label(each[0])}, {change(report, *each)}" for each in changes)
    return f"{text} ({report.where(row.at)})" if row.at else text


def value_name(report: AnyReport, row: Any, long: bool = True) -> str:
    """What an answer that is no comparison estimates: for a sentence, or if not `long` for a table."""
    words, section = report.words, "findings.value" if long else "names.predicted"
    if row.topic == "prediction":
        return _predicted_name(report, row.quantity, section)
    if row.topic == "event":
        return words("findings.value.probability", event=event_text(words, row.quantity.replace("`", "")))
    if row.topic == "category":
        return words(f"{section}.category", level=level_name(report, row.quantity), response=report.response)
    if row.topic == "derived" and row.covariate:
        solve = report.settings.solve
        mean = next(each for each in solve.mean if solved_name(solve.covariate, each) == row.quantity)
        shown = words.percent(mean, 6) if report.is_proportion else words.number(mean, 12)
        return words(f"{section}.solved", covariate=report.label(row.covariate), quantity=report.quantity(), mean=shown)
    if row.topic in ("derived", "coefficient"):
        name = report.label(row.quantity) if row.topic == "derived" else report.term(row.model, row.parameter, row.term)
        link = report.descriptions[row.model].link_of(row.parameter, row.term) if row.topic == "coefficient" else ""
        estimate = words("findings.value.estimate", name=name)
        linked = words("names.on_link", name=estimate, link=words(f"names.link.{link}")) if link else estimate
        return linked if long else name
    return words("findings.value.centre", quantity=report.quantity_of(row)) if long else report.quantity_of(row)


def level_name(report: AnyReport, number: str) -> str:
    """Of a category, which answers know by its number."""
    return report.label(report.data.labels[int(number) - 1] if report.data.labels else number)


def _predicted_name(report: AnyReport, quantity: str, section: str) -> str:
    words, fields = report.words, {}
    if quantity == "mean" and report.descriptions[report.speaker].mean_of:
        return (
            words("findings.value.centre", quantity=report.quantity()) if "findings" in section else report.quantity()
        )
    if quantity.startswith("P("):
        return words("names.predicted.category", level=report.label(quantity[2:-1]))
    if quantity in report.settings.events:
        key, fields = "event", {"event": event_text(words, quantity)}
    elif quantity.startswith("rmean"):
        key, fields = "restricted", {"limit": words.number(float(quantity.removeprefix("rmean")), 12)}
    elif quantity.startswith("q"):
        key, fields = "quantile", {"share": words.percent(float(quantity[1:]), 6)}
    else:
        key = quantity
    return words(f"{section}.{key}", response=report.response, **fields)


def chance(report: AnyReport, probability: float) -> str:
    """A probability that comes from draws."""
    number = report.words.number
    if probability < _RESOLVED or probability > 1 - _RESOLVED:
        return f"<\xa0{number(_RESOLVED)}" if probability < 0.5 else f">\xa0{number(1 - _RESOLVED)}"
    return number(probability, 2 if probability < 0.99 else 3, pad=True)
