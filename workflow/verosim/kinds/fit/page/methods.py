"""A methods paragraph to paste into a paper. It holds only what the reported result rests on."""

from collections.abc import Iterator
from importlib.metadata import version

from verosim.kinds.fit import schema
from verosim.kinds.fit.page import latent
from verosim.kinds.fit.report import FitReport
from verosim.kinds.modelled import schema as shared
from verosim.kinds.modelled.page import methods
from verosim.kinds.modelled.page.widening import of_widening
from verosim.study.fit import MOST_UNBATCHED


def paragraph(fit: FitReport) -> str:
    return " ".join([*methods.of_data(fit), *_sequences(fit), *_models(fit), *latent.methods(fit), *_inference(fit)])


def software(fit: FitReport) -> str:
    is_batched = fit.table(schema.Models)["group"].nunique() > MOST_UNBATCHED
    versions = {name: version(name) for name in ("verosim", "statsmodels")}
    return fit.words("methods.software_batched" if is_batched else "methods.software", **versions)


def _sequences(fit: FitReport) -> Iterator[str]:
    if fit.settings.within:
        yield fit.words("methods.sequences_within", within=fit.words.listed(map(fit.label, fit.settings.within)))
    elif fit.settings.has_sequences:
        yield fit.words("methods.sequences")


def _models(fit: FitReport) -> Iterator[str]:
    words = fit.words
    models = "; ".join(methods.definition(fit, model) for model in fit.families)
    yield words("methods.models", count=len(fit.families), models=models)
    if len(fit.families) > 1:
        yield words("methods.ranked", criterion=fit.criterion)
    if len(fit.families) > 1 and fit.chosen["model"].nunique() == 1:
        yield words("methods.named", model=methods.definition(fit, fit.speaker))
    if ways := [words(f"methods.{way}") for way in fit.chosen["integration"].unique() if way]:
        yield words("methods.integrated", ways=words.listed(ways))


def _inference(fit: FitReport) -> Iterator[str]:
    words, models = fit.words, fit.leading(schema.Models)
    kinds = [
        each
        for each in ("exact", "t", "satterthwaite", "knapp_hartung", "clusters", "profile")
        if each in set(models["intervals"])
    ]
    for kind in kinds:
        yield words(
            f"methods.interval.{'other_profile' if kind == 'profile' and len(kinds) > 1 else kind}",
            level=fit.confidence,
        )
    yield from of_widening(fit)
    findings = fit.table(shared.Headlines)
    applies = {
        "delta": findings["method"].eq("delta").any(),
        "pairs": findings["is_simultaneous"].any(),
        "picked": findings["picked_from"].gt(1).any(),
        "averaged": fit.settings.average,
    }
    yield from (words(f"methods.{key}") for key, holds in applies.items() if holds)
    for each in sorted(set(models["resampling"]) - {""}) if fit.settings.bootstrap else ():
        yield words(f"methods.bootstrap.{each}", refits=fit.settings.bootstrap)
    for is_refitted, checks in fit.checks.groupby(fit.checks["refits"].fillna(0) > 0, sort=False):
        names, refits = words.listed(map(fit.check, checks["check"].unique())), int(checks["refits"].fillna(0).max())
        is_tested = checks["p_value"].notna().any()
        key = (
            "methods.checks" if is_refitted else "cautions.widening.checks" if is_tested else "methods.checks_untested"
        )
        yield words(key, checks=names, refits=refits)
