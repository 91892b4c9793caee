"""A methods paragraph to paste into a paper. It holds only what the reported result rests on."""

from collections.abc import Iterator
from importlib.metadata import version
from typing import get_args

import numpy as np

from verosim.kinds.fit import schema
from verosim.kinds.fit.report import FitReport
from verosim.kinds.modelled import schema as shared
from verosim.kinds.modelled.page import latent, methods
from verosim.kinds.modelled.page.widening import of_widening
from verosim.kinds.modelled.phrases import sentences
from verosim.models.interface import IntervalMethod
from verosim.study.fit import MOST_UNBATCHED
from verosim.tables.records import records


def paragraph(fit: FitReport) -> str:
    return " ".join([*methods.of_data(fit), *_sequences(fit), *_models(fit), *latent.methods(fit), *_inference(fit)])


def software(fit: FitReport) -> str:
    is_batched = fit.table(schema.Models)["group"].nunique() > MOST_UNBATCHED
    versions = {name: version(name) for name in ("verosim", "statsmodels")}
    return sentences(fit.words("methods.software" + "_batched" * is_batched, **versions), methods.of_shortcuts(fit))


def _sequences(fit: FitReport) -> Iterator[str]:
    if fit.settings.within:
        yield fit.words("methods.sequences_within", within=fit.words.listed(map(fit.label, fit.settings.within)))
    elif fit.settings.has_sequences:
        yield fit.words("methods.sequences")


def _models(fit: FitReport) -> Iterator[str]:
    """The model of the result first. With groups there may be several."""
    words, reported = fit.words, list(fit.chosen["model"].unique())
    is_reml = fit.leading(schema.Models)["intervals"].isin(["satterthwaite", "knapp_hartung"]).all()
    way = words("methods.reml" if is_reml else "methods.likelihood")
    if state := fit.descriptions[fit.speaker].mean_of:
        way = words(f"likelihoods.way.{state}")
    yield words("methods.models", count=len(reported), models=_defined(fit, reported), way=way)
    if state == "restricted":
        yield words("likelihoods.baseline")
    if ways := [words(f"methods.{way}") for way in fit.chosen["integration"].unique() if way]:
        yield words("methods.integrated", ways=words.listed(ways))
    others = [name for name in fit.families if name not in reported]
    criteria = (words(f"methods.criterion.{each}") for each in sorted(set(fit.table(schema.Models)["criterion"])))
    fields = {"criterion": words.listed(criteria), "count": len(others), "models": _defined(fit, others)}
    if len(reported) > 1:
        yield words("methods.ranked", **fields)
    if others:
        is_best = fit.chosen.index.isin(fit.leaders.index).all() and fit.settings.finding_from not in reported
        is_ranked = len(reported) == 1 and fit.usable["measure"].nunique() == 1
        is_ranked &= fit.usable["model"].nunique() == len(fit.families)
        yield words(f"methods.{'others' if not is_ranked else 'best' if is_best else 'compared'}", **fields)


def _defined(fit: FitReport, models: list[str]) -> str:
    return "; ".join(methods.definition(fit, model) for model in models)


def _inference(fit: FitReport) -> Iterator[str]:
    words, models, findings = fit.words, fit.leading(schema.Models), fit.table(shared.Headlines)
    used = set(models["intervals"])
    if "t" in used:
        used |= set(findings["method"])
    kinds = [each for each in get_args(IntervalMethod) if each in used]
    for kind in sorted(kinds, key="profile".__eq__):
        key = "other_profile" if kind == "profile" and len(kinds) > 1 else kind
        if kind == "exact":
            key = "exact_proportion" if fit.is_proportion else "exact_rate"
        yield words(f"methods.interval.{key}", level=fit.confidence)
    yield from of_widening(fit)
    # A smooth's methods have a sentence of their own.
    smooths = fit.descriptions[fit.speaker].smooth_columns
    together = findings[findings["is_simultaneous"] & ~findings["covariate"].isin(smooths)]
    is_pair = np.array([fit.is_factor(row.covariate) and not (row.across or row.at) for row in records(together)], bool)
    applies = {
        "delta": findings["method"].eq("delta").any() and not smooths,
        "pairs": is_pair.any(),
        "contrasts": (~is_pair).any(),
        "picked": findings["picked_from"].gt(1).any(),
        "averaged": fit.settings.average,
        "r2": not fit.settings.by and models["icc"].count(),
        "i2": not fit.settings.by and models["i2"].count(),
        "new_study": not fit.settings.by and len(fit.leading(shared.Answers, quantity="new_study")),
    }
    yield from fit.those("methods", applies)
    for each in sorted(set(models["resampling"]) - {""}) if fit.settings.bootstrap else ():
        yield words(f"methods.bootstrap.{each}", refits=fit.settings.bootstrap)
    yield from _checks(fit)


def _checks(fit: FitReport) -> Iterator[str]:
    """By what they look for. Their table names each test."""
    words = fit.words
    for is_refitted, checks in fit.checks.groupby(fit.checks["refits"].fillna(0) > 0, sort=False):
        sorts = (name.partition(":")[0] for name in checks["check"])
        names = (words(key) if words.has(key := f"methods.check.{each}") else fit.check(each) for each in sorts)
        is_tested = checks["p_value"].notna().any()
        sentence = (
            "methods.checks" if is_refitted else "cautions.widening.checks" if is_tested else "methods.checks_untested"
        )
        yield words(sentence, checks=words.listed(dict.fromkeys(names)), refits=int(checks["refits"].fillna(0).max()))
