"""The page of `kind: fit`."""

from verosim.kinds.fit.page import cautions, clusters, comparison, explained, methods, ordinal, smooths, tables
from verosim.kinds.fit.page.figure import figure_of
from verosim.kinds.fit.report import FitReport
from verosim.kinds.modelled.page import cautions as shared_cautions
from verosim.kinds.modelled.page import finding
from verosim.kinds.modelled.page.methods import cited
from verosim.kinds.teaching.phrases import event_text
from verosim.site.page import Page
from verosim.study.fit import FitSettings
from verosim.wording.report import Report


def page(report: Report[FitSettings]) -> Page:
    fit = FitReport.of(report)
    paragraphs = {"cluster-spread": clusters.paragraph(fit), "choice": comparison.paragraph(fit)}
    return Page(
        finding=finding.headline(fit),
        basis=finding.basis(fit, comparison.why(fit)),
        figure=figure_of(fit),
        details=[
            *explained.heterogeneity(fit),
            *finding.further(fit),
            *smooths.details(fit),
            *tables.joint_test(fit),
            *finding.unknowns(fit),
            *comparison.overconfident(fit),
        ],
        warnings=shared_cautions.warnings(fit),
        notes=[
            *explained.collinearity(fit),
            *explained.unlisted(fit),
            *shared_cautions.notes(fit),
            *cautions.notes(fit),
            *ordinal.notes(fit),
            *smooths.notes(fit),
        ],
        methods=(paragraph := methods.paragraph(fit)),
        references=cited(paragraph),
        software=methods.software(fit),
        pieces=tables.pieces(fit) | {name: text for name, text in paragraphs.items() if text},
        choices={"compares": _compares(fit)} | _are_of_the_finding(fit),
        variables=_variables(fit),
    )


def _are_of_the_finding(fit: FitReport) -> dict[str, bool]:
    """For the figures of means and curves. Those of other models stand with the ranking."""
    curves = {name: fit.models_with([covariate]) is fit.chosen for covariate, name in fit.curve_names.items()}
    return {"means": fit.mean_models is fit.chosen} | curves


def _compares(fit: FitReport) -> bool:
    """Whether other figures picture the fit better than the pooled distribution does."""
    return bool(fit.settings.by or fit.covariates_of(fit.speaker))


def _variables(fit: FitReport) -> dict[str, str | float]:
    """The best model, and the settings that a written page may want to quote."""
    settings = fit.settings
    variables: dict[str, str | float] = settings.observed.model_dump() if settings.observed else {}
    if len(fit.leaders) == 1:
        variables["best"] = fit.model(fit.leaders["model"].iloc[0])
    for number, point in enumerate(settings.predict, 1):
        for name, value in point.items():
            variables[f"predict.{number}.{name}"] = fit.label(value) if isinstance(value, str) else value
    return variables | {
        f"event.{number}": event_text(fit.words, each) for number, each in enumerate(settings.events, 1)
    }
