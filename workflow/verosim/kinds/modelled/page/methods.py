"""What any methods paragraph says of the data, and of a model's definition."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from verosim.kinds.modelled import schema
from verosim.kinds.modelled.page.finding import counted_clusters
from verosim.kinds.modelled.report.models import AnyReport
from verosim.language.expressions import Expression, without_codes
from verosim.site.glossary import plain

_AUTHOR_AND_YEAR = re.compile(r"([^,]+),.*?\((\d{4})\).*")
_COLUMN = re.compile(r"`[^`]+`|\b[^\W\d]\w*\b(?!\()")


def cited(paragraph: str) -> list[str]:
    """The lines of works.txt that it names by first author and year, as in `Knapp and Hartung 2003`."""
    works = sorted(Path(__file__).with_name("works.txt").read_text(encoding="utf-8").splitlines())
    return [work for work in works if re.search(_AUTHOR_AND_YEAR.sub(r"\1[^0-9;()]{1,30}\2", work), plain(paragraph))]


def of_data(report: AnyReport) -> Iterator[str]:
    words, settings = report.words, report.settings
    if settings.observed:
        yield words("methods.observed", successes=settings.observed.successes, trials=settings.observed.trials)
        return
    key = "trials" if settings.trials else "response"
    yield words(
        f"methods.{key}", response=report.response, trials=report.label(settings.trials or ""), count=report.data.n
    )
    if counts := counted_clusters(report, report.chosen):
        yield words("methods.clusters", clusters=counts)
    if settings.success:
        yield words("methods.success", label=report.label(settings.success))
    yield from of_selection(report)
    for key, column in (("weights", settings.weights), ("exposure", settings.exposure)):
        if column:
            yield words(f"methods.{key}", column=report.label(column))
    if report.data.censored and not report.has_baseline:
        yield words("methods.censored", count=report.data.censored)
    if settings.truncated:
        limits = [
            words(f"methods.{side}", limit=report.label(limit) if isinstance(limit, str) else words.number(limit, 12))
            for side, limit in settings.truncated.model_dump(exclude_none=True).items()
        ]
        yield words("methods.truncated", limits=words.listed(limits))
    if settings.rounded_to:
        yield words("methods.rounded", step=words.number(settings.rounded_to, 12))
    if settings.by:
        yield words("methods.by", columns=words.listed(map(report.label, settings.by)), count=len(report.groups))


def of_selection(report: AnyReport) -> Iterator[str]:
    """A label or a code may be someone's name, so one is quoted only if the page shows that column's labels anyway."""
    if condition := report.settings.where:
        shown = {*report.covariates, *report.settings.by, report.settings.response}
        is_quotable = Expression(condition).matched_names() <= shown
        yield report.words("methods.where", condition=condition if is_quotable else without_codes(condition))
    if lost := report.rows_lost:
        yield report.words("methods.incomplete", count=lost)


def of_shortcuts(report: AnyReport) -> str:
    """For the provenance: the budgets that were passed, and that nothing else on the page shows."""
    policy, passed = report.settings.policy, report.leading(schema.Shortcuts)["budget"].unique()
    said = [report.words(f"methods.shortcut.{name}", budget=getattr(policy, name)) for name in passed]
    return report.words("methods.shortcut.all", shortcuts="; ".join(said)) if said else ""


def definition(report: AnyReport, model: str) -> str:
    """As `binomial with p ~ treatment (logit link)`."""
    words, description, parts = report.words, report.descriptions[model], []
    for each in (next(own) for _, own in groupby(description.definitions, lambda each: each.key)):
        name = report.parameter_of(model, each.key)
        # Reading the settings spells the constant as a call, to tell it from a column of that name.
        text = re.sub(r"\bpi\(\)", "pi", each.text)
        if each.form == "formula":
            formula = _COLUMN.sub(
                lambda found: report.label(found[0].strip("`")), text.strip().removeprefix("~").strip()
            )
            parts.append(
                words("methods.formula", parameter=name, formula=formula, link=words(f"names.link.{each.link}"))
            )
        elif each.form not in ("constant", "strata"):
            parts.append(f"{name} = {words.number(each.value, 12) if each.form == 'fixed' else text}")
            varying = [own for key, own in description.variances.items() if key.parameter == each.name]
            for unknown in dict.fromkeys(own.effect for own in varying):
                factors = words.listed(report.factor(own.factor) for own in varying if own.effect == unknown)
                parts.append(words("methods.varying", name=unknown, factors=factors))
    family = report.family(description.family)
    return words("methods.family_with", family=family, parts=words.listed(parts)) if parts else family
