"""Which figures of its estimates a model has, and which of them pictures the headline. Nothing here draws."""

from typing import Any

import pandas as pd

from verosim.answers.layouts import Layout, is_time
from verosim.answers.scales import WHOLE
from verosim.kinds.modelled import schema
from verosim.kinds.modelled.report.models import AnyReport, figure_names
from verosim.tables.records import first_row

MAX_FOREST_ROWS = 36
_CROWD = 3
"""With so many covariates, odds ratios say more than one covariate's curve does."""


def is_grouping(report: AnyReport, covariate: str) -> bool:
    """A factor, or a number with two values such as 0 and 1."""
    return report.is_factor(covariate) or bool(report.covariates[covariate].values == 2)


def is_timed(report: AnyReport, covariate: str) -> bool:
    return is_time(covariate) or report.is_date(covariate)


def models_of(report: AnyReport, layout: Layout) -> pd.DataFrame:
    """Those of the finding, unless they lack this layout: then each group's best that has it."""
    curves = report.table(schema.Curves)
    having = curves.loc[[each == layout for each in curves["layout"]], ["group", "model"]].drop_duplicates()
    if len(report.of_models(report.chosen, having)):
        return report.chosen
    return report.usable.merge(having).drop_duplicates("group")


def _available(report: AnyReport, models: pd.DataFrame) -> list[Layout]:
    return list(dict.fromkeys(report.of_models(models, report.table(schema.Curves))["layout"]))


def _asked(report: AnyReport) -> Layout | None:
    layout = Layout(**report.settings.figure.roles) if report.settings.figure else None
    return layout if layout in _available(report, report.usable) else None


def first_layout(report: AnyReport) -> Layout | None:
    """The interaction that the headline is about; or its subject, over time if the same clusters were followed."""
    own = _available(report, report.chosen[report.chosen["model"] == report.speaker])
    subject = report.subject or [name for name in report.headline["covariate"].head(1) if name]
    is_repeated = bool(report.descriptions[report.speaker].variances)

    def merit(layout: Layout) -> tuple[bool, ...]:
        has_subject = set(subject) <= set(layout.covariates)
        if len(subject) != 1:
            return has_subject, set(subject) == set(layout.covariates)
        is_followed = is_repeated and is_timed(report, layout.x) and layout.colour == subject[0]
        return is_followed and is_grouping(report, subject[0]), layout.x == subject[0], has_subject

    return _asked(report) or max(own, key=merit, default=None)


def layouts_of(report: AnyReport) -> dict[str, Layout]:
    """By the name of its figure, one for each covariate that is on an axis. The headline's comes first."""
    by_axis: dict[str, Layout] = {}
    for layout in filter(None, [first_layout(report), *_available(report, pd.concat([report.chosen, report.usable]))]):
        by_axis.setdefault(layout.x, layout)
    factors = [name for name in by_axis if report.is_factor(name)]
    if report.settings.by:
        # One figure of all the groups' means compares them better than panels do.
        factors = [name for name in factors if by_axis[name] == _asked(report)]
    names = report.curve_names | dict(zip(factors, ["means", *figure_names("means-by", factors[1:])], strict=False))
    return {names[x]: layout for x, layout in by_axis.items() if x in names}


def has_rows_of_means(report: AnyReport) -> bool:
    """Whether there is a figure with a row for each group or cell, in want of a layout."""
    rows, factors = report.means_under(report.mean_models.drop_duplicates("group"))
    is_lone_share = report.is_proportion and report.table(schema.Curves).empty
    return bool(rows["estimate"].count() and (factors or report.settings.by or is_lone_share))


def ratios(report: AnyReport) -> pd.DataFrame:
    """The effects of a forest: odds ratios, or for censored data ratios of hazards or of times, as in the headline."""
    rows = report.leading(schema.Answers, topic="effect").dropna(subset="estimate")
    rows = rows[rows["subject"].isin([*WHOLE, "hazard"])]
    measures = ["hazard_ratio", "odds_ratio", "ratio"] if report.data.censored else ["hazard_ratio", "odds_ratio"]
    for measure in sorted(measures, key=lambda each: each not in set(report.headline["measure"])):
        own = rows[rows["measure"] == measure]
        if own["covariate"].nunique() > 1 and len(own) <= MAX_FOREST_ROWS and not report.settings.by:
            return own
    return rows.head(0)


def _is_forest_first(report: AnyReport, first: Any, layout: Layout | None) -> bool:
    rows = ratios(report)
    own = rows[(rows["covariate"] == first.covariate) & (rows["measure"] == first.measure)]
    is_plain = len(report.subject) == 1 and not first.is_turn and not any(own["at"])
    is_crowded = report.data.censored or rows["covariate"].nunique() >= _CROWD
    return bool(len(own) and is_plain and is_crowded and not (layout and layout.x != first.covariate))


def figure_of(report: AnyReport) -> str:
    """The name of the chart that pictures the headline, among those that all models share. Empty for none."""
    layout, first = first_layout(report), first_row(report.headline)
    if first and not _asked(report) and first.topic == "overall":
        return "overall"
    if first and not _asked(report) and _is_forest_first(report, first, layout):
        return "forest"
    names = {each: name for name, each in layouts_of(report).items()}
    return names[layout] if layout in names else "means" if has_rows_of_means(report) else ""
