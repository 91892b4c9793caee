"""Which figure comes first on a fit's page."""

from verosim.kinds.fit import schema
from verosim.kinds.fit.report import FitReport
from verosim.kinds.modelled.page import latent
from verosim.kinds.modelled.report import pictures


def figure_of(fit: FitReport) -> str:
    """Empty if there is nothing to draw."""
    shared = pictures.figure_of(fit)
    if shared == "overall":
        return shared
    if fit.settings.figure and shared and fit.leading(schema.Categories).empty:
        return shared
    if len(fit.leading(schema.Studies)) and not fit.subject:
        return "forest"
    if len(fit.leading(schema.Categories)):
        return shared if shared == "forest" or shared.startswith("curve") else "categories"
    if survival := _survival(fit):
        return survival
    if shared and (fit.settings.by or fit.covariates_of(fit.speaker) or fit.is_proportion):
        return shared
    last = "profiles" if len(fit.table(schema.Profiles)) else ""
    return latent.figure_of(fit) or next(iter(fit.pooled_figures), shared or last)


def _survival(fit: FitReport) -> str:
    """Curves of the groups that the study was about. Among other covariates, a forest pictures an adjusted ratio."""
    covariates, names = fit.covariates_of(fit.speaker), fit.survival_names
    if not covariates:
        return "" if fit.settings.by else names.get("", "")
    is_main = len(covariates) == 1 or fit.subject == [fit.settings.focus]
    if len(fit.leading(schema.LevelCdf, factor=covariates[0], method="adjusted").dropna(subset="probability")):
        # A forest keeps a constant hazard ratio, which a headline of restricted means has given up.
        return f"{names[covariates[0]]}-adjusted" if is_main or fit.headline["quantity"].eq("mean").any() else ""
    return names.get(covariates[0], "") if is_main else ""
