"""An unseen state as a whole, beside what the visits alone would say of it."""

import numpy as np
from matplotlib.figure import Figure

from verosim.figures.chart import Chart
from verosim.figures.style import BLUE, GREY, axis_labels, legend, named_rows, percent_axis
from verosim.kinds.modelled import schema
from verosim.kinds.modelled.figures.shared import MAX_ROWS, some_groups
from verosim.kinds.modelled.report.models import AnyReport

_FURTHEST = 5.0
"""An interval is cut off at so many times the greatest finite estimate."""


def charts(report: AnyReport) -> dict[str, Chart]:
    if (rows := report.leading(schema.Answers, topic="overall", subject="main").head(MAX_ROWS)).empty:
        return {}
    words, first, places = report.words, next(rows.itertuples()), np.arange(len(rows))
    naive = report.leading(schema.Answers, topic="overall", quantity=f"naive_{first.quantity}").head(MAX_ROWS)
    fields = {"quantity": report.quantity_of(first), "naive": report.quantity_of(next(naive.itertuples()))}
    fields["interval"] = report.drawn_interval
    known = np.concatenate([naive["estimate"], rows["estimate"], rows["lower"]])
    most = 1.0 if report.is_proportion else min(1.1 * rows["upper"].max(), _FURTHEST * known[np.isfinite(known)].max())

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.hlines(places, rows["lower"], rows["upper"].clip(upper=most), color=BLUE, linewidth=2.4)
        axes.plot(rows["estimate"], places, "D", color=BLUE, label=words("likelihoods.figure.estimated"))
        axes.plot(naive["estimate"], places, "o", color=GREY, fillstyle="none", label=fields["naive"])
        named_rows(axes, [report.label(each) for each in rows["group"]], 26)
        axes.set_xlim(0, most)
        if report.is_proportion:
            percent_axis(axes.xaxis, words)
        legend(figure)
        axis_labels(figure, fields["quantity"], report.labels(report.settings.by))

    remarks = some_groups(report, len(rows))
    return {"overall": report.chart("likelihoods.figure", draw, 1.5 + 0.3 * len(rows), remarks, **fields)}
