"""The page of `kind: fit`."""

from verosim.kinds.fit import schema
from verosim.kinds.fit.page import cautions, clusters, comparison, finding, independence, methods, ordinal, tables
from verosim.kinds.fit.page.phrases import sentence
from verosim.kinds.fit.report import FitReport
from verosim.kinds.teaching.phrases import event_text
from verosim.site.page import Page
from verosim.study.fit import FitSettings
from verosim.wording.report import Report


def page(report: Report[FitSettings]) -> Page:
    fit = FitReport.of(report)
    best = fit.leaders["model"].iloc[0]
    if fit.settings.by:
        clause, details = finding.finding(fit)
        details += comparison.across_groups(fit)
    elif len(fit.speakers) > 1:
        clause, details = (
            comparison.no_single_winner(fit),
            [finding.under_model(fit, each) for each in fit.speakers["model"]],
        )
    else:
        clause, details = finding.finding(fit)
        clause, details = (
            comparison.with_rival(fit, clause),
            details + clusters.paragraphs(fit) + comparison.paragraphs(fit),
        )
    clause = independence.with_clusters_left_out(fit, clusters.with_counts(fit, clause))
    return Page(
        finding=sentence(finding.with_censoring(fit, clause)),
        details=details,
        warnings=cautions.warnings(fit),
        notes=independence.notes(fit) + cautions.notes(fit) + ordinal.notes(fit),
        methods=methods.paragraph(fit),
        pieces=tables.pieces(fit),
        choices={"compares": _compares(fit)} | _are_of_the_finding(fit),
        variables=_variables(fit, best),
    )


def _are_of_the_finding(fit: FitReport) -> dict[str, bool]:
    """For the figures of means and curves. Those of other models are folded away."""
    curves = {name: fit.models_with([covariate]) is fit.chosen for covariate, name in fit.curve_names.items()}
    return {"means": fit.mean_models is fit.chosen} | curves


def _compares(fit: FitReport) -> bool:
    """Whether other figures picture the fit better than the pooled distribution does."""
    if fit.censored:
        return not fit.leading(schema.LevelCdf).empty
    return bool(fit.settings.by or fit.covariates_of(fit.chosen["model"].iloc[0]))


def _variables(fit: FitReport, best: str) -> dict[str, str | float]:
    """The best model, and the settings that a written page may want to quote."""
    settings = fit.settings
    variables: dict[str, str | float] = settings.observed.model_dump() if settings.observed else {}
    if len(fit.leaders) == 1:
        variables["best"] = fit.model(best)
    for number, point in enumerate(settings.predict, 1):
        for name, value in point.items():
            variables[f"predict.{number}.{name}"] = fit.label(value) if isinstance(value, str) else value
    return variables | {
        f"event.{number}": event_text(fit.words, each) for number, each in enumerate(settings.events, 1)
    }
