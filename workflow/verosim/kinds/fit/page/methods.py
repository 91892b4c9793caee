"""A methods paragraph to paste into a paper."""

import re
from importlib.metadata import version

from verosim.kinds.fit import schema
from verosim.kinds.fit.page import clusters
from verosim.kinds.fit.page.phrases import criterion, quoted
from verosim.kinds.fit.report import FitReport
from verosim.study.fit import MOST_UNBATCHED
from verosim.tables.schema import RowCounts

COLUMN = re.compile(r"`[^`]+`|\b[^\W\d]\w*\b(?!\()")


def paragraph(fit: FitReport) -> str:
    return " ".join([*_data(fit), *_models(fit), *_random_effects(fit), *_inference(fit)])


def _data(fit: FitReport) -> list[str]:
    words, settings = fit.words, fit.settings
    count = int(fit.table(schema.Counts)["n"].iloc[0])
    if settings.observed:
        return [words("fit_methods.observed", successes=settings.observed.successes, trials=settings.observed.trials)]
    key = "trials" if settings.trials else "response"
    said = [words(f"fit_methods.{key}", response=fit.response, trials=fit.label(settings.trials or ""), count=count)]
    if counts := clusters.counted(fit, fit.usable):
        said.append(words("fit_clusters.methods.clusters", clusters=counts))
    if settings.has_sequences:
        within = words.listed(map(fit.label, settings.within))
        said.append(words(f"fit_clusters.methods.sequences{'_within' * bool(within)}", within=within))
    if settings.success:
        said.append(words("fit_methods.success", label=fit.label(settings.success)))
    if settings.where:
        said.append(words("fit_methods.where", condition=settings.where))
    if len(rows := fit.table(RowCounts)) and (incomplete := int(rows["incomplete"].iloc[0])):
        said.append(words("fit_methods.incomplete", count=incomplete))
    for key, column in (("weights", settings.weights), ("exposure", settings.exposure)):
        if column:
            said.append(words(f"fit_methods.{key}", column=fit.label(column)))
    if fit.censored:
        said.append(words("fit_methods.censored", count=fit.censored))
    if settings.truncated:
        limits = [
            words(f"fit_methods.{side}", limit=fit.label(limit) if isinstance(limit, str) else words.number(limit, 12))
            for side, limit in settings.truncated.model_dump(exclude_none=True).items()
        ]
        said.append(words("fit_methods.truncated", limits=words.listed(limits)))
    if settings.rounded_to:
        said.append(words("fit_methods.rounded", step=words.number(settings.rounded_to, 12)))
    if settings.by:
        said.append(words("fit_methods.by", columns=words.listed(map(fit.label, settings.by)), count=len(fit.groups)))
    return said


def _models(fit: FitReport) -> list[str]:
    words = fit.words
    models = "; ".join(_definition(fit, model) for model in fit.families)
    versions = {name: version(name) for name in ("verosim", "statsmodels")}
    said = [words("fit_methods.models", count=len(fit.families), models=models)]
    is_batched = fit.table(schema.Models)["group"].nunique() > MOST_UNBATCHED
    said.append(words("fit_methods.software_batched" if is_batched else "fit_methods.software", **versions))
    if len(fit.families) > 1:
        criteria = {criterion(row) for row in fit.usable.drop_duplicates("criterion").itertuples()}
        said.append(words("fit_methods.ranked", criterion=" / ".join(sorted(criteria))))
    if len(tests := fit.table(schema.Tests)):
        said.append(words("fit_methods.tests_boundary" if tests["boundary"].any() else "fit_methods.tests"))
    if (named := fit.settings.finding_from) and fit.chosen["model"].eq(named).all():
        said.append(words("fit_clusters.methods.named", model=_definition(fit, named)))
    return said


def _random_effects(fit: FitReport) -> list[str]:
    words, mixed = fit.words, fit.usable[fit.usable["integration"] != ""]
    ways = {words(f"fit_clusters.methods.{way}"): rows["model"].unique() for way, rows in mixed.groupby("integration")}
    told = [
        words("fit_clusters.methods.way_of", way=way, models=quoted(fit, map(fit.model, models)))
        if len(ways) > 1
        else way
        for way, models in ways.items()
    ]
    added = dict.fromkeys(fit.label(row.column) for row in fit.added.values())
    said = [words("fit_clusters.methods.integrated", ways=words.listed(told))] * bool(told)
    return said + [words("fit_clusters.methods.added", column=column) for column in added]


def _definition(fit: FitReport, model: str) -> str:
    words, parts = fit.words, []
    for row in fit.rows(schema.Parameters, model=model).itertuples():
        name = fit.term(model, row.parameter, "")
        if row.form == "formula":
            formula = _as_written(row.definition).strip().removeprefix("~").strip()
            formula = COLUMN.sub(lambda found: fit.label(found[0].strip("`")), formula)
            parts.append(
                words("fit_methods.formula", parameter=name, formula=formula, link=words(f"fit.link.{row.link}"))
            )
        elif row.form != "constant":
            parts.append(
                f"{name} = {words.number(row.value, 12) if row.form == 'fixed' else _as_written(row.definition)}"
            )
            varying = fit.rows(schema.RandomTerms, model=model, parameter=row.parameter)
            for unknown, own in varying.groupby("effect", sort=False):
                factors = words.listed(map(fit.factor, own["factor"]))
                parts.append(words("fit_clusters.methods.varying", name=unknown, factors=factors))
    family = fit.family(fit.families[model])
    return words("fit_methods.family_with", family=family, parts=words.listed(parts)) if parts else family


def _as_written(definition: str) -> str:
    """Reading the settings spells the constant as a call, to tell it from a column of that name."""
    return re.sub(r"\bpi\(\)", "pi", definition)


def _inference(fit: FitReport) -> list[str]:
    words = fit.words
    kinds = [
        each
        for each in ("exact", "t", "satterthwaite", "clusters", "serial", "profile")
        if each in set(fit.usable["intervals"])
    ]
    kinds = ["other_profile" if each == "profile" and len(kinds) > 1 else each for each in kinds]
    said = [words(f"fit_methods.interval.{each}", level=fit.confidence) for each in kinds]
    said += [words(f"fit_methods.terms.{each}") for each in fit.leading(schema.Terms)["test"].unique()]
    if fit.leading(schema.Margins).duplicated(["group", "model", "factor"]).any():
        said.append(words("fit_methods.pairs"))
    if fit.settings.average:
        said.append(words("fit_methods.averaged"))
    if len(fit.table(schema.Curves)):
        said.append(words("fit_methods.interval.bands"))
    if fit.settings.bootstrap:
        for each in sorted(set(fit.usable["resampling"]) - {""}):
            said.append(words(f"fit_methods.bootstrap.{each}", refits=fit.settings.bootstrap))
    if len(checks := fit.table(schema.Checks)):
        names = words.listed(fit.check(check) for check in checks["check"].unique())
        refits = int(checks["refits"].fillna(0).max())
        said.append(
            words("fit_methods.checks" if refits else "fit_methods.checks_untested", checks=names, refits=refits)
        )
    return said
