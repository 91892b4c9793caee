"""A meta-analysis's forest: each study's estimate, and what they say together."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from verosim.figures.chart import Chart
from verosim.figures.style import GREY, INK, axis_labels
from verosim.kinds.fit import schema
from verosim.kinds.fit.report import FitReport
from verosim.kinds.modelled import phrases
from verosim.kinds.modelled import schema as shared
from verosim.kinds.modelled.figures.forest import draw_rows
from verosim.kinds.modelled.figures.shared import one_group
from verosim.kinds.modelled.phrases import clauses

MAX_STUDIES = 60
_LARGEST_SQUARE = 130
_POOLED = ("mean", "new_study")


def charts(fit: FitReport) -> dict[str, Chart]:
    if (every := fit.leading(schema.Studies)).empty:
        return {}
    words, group = fit.words, every["group"].iloc[0]
    every = every[every["group"] == group].reset_index(drop=True)
    numbered = [words("charts.studies.numbered", number=place + 1) for place in every.index]
    every["name"] = list(map(fit.label, every["label"])) if fit.is_public and every["label"].all() else numbered
    studies = every.nlargest(MAX_STUDIES, "weight").sort_index()
    pooled = fit.leading(shared.Answers, group=group, topic="mean")
    pooled = pooled[pooled["quantity"].isin(_POOLED)].sort_values("quantity", kind="stable")
    names = [clauses(words(f"charts.studies.{row.quantity}"), fit.where(row.at)) for row in pooled.itertuples()]
    rows = pd.concat([studies, pooled.assign(name=names)], ignore_index=True)

    def draw(figure: Figure) -> None:
        axes, ends = figure.subplots(), rows[["lower", "upper"]].to_numpy()
        least, most = ends[np.isfinite(ends)].min(), ends[np.isfinite(ends)].max()
        axes.set_xlim(least - (most - least) / 25, most + (most - least) / 25)
        axes.axvline(0, color=GREY, linewidth=1, linestyle="--", zorder=1)
        axes.axhline(len(studies) - 0.5, color=GREY, linewidth=0.6)
        # Each to its own precision, they would not line up as a column.
        decimals = max(2 - int(np.ceil(np.log10(np.nanmin(np.diff(ends))))), 0)
        numbers = rows[["estimate", "lower", "upper"]].map(words.fixed, decimals=decimals)
        texts = [words("common.estimate", **each) for each in numbers.to_dict("records")]
        draw_rows(axes, rows, texts, _LARGEST_SQUARE * (rows["weight"] / rows["weight"].max()).fillna(0))
        for place, row in enumerate(rows.itertuples()):
            if row.quantity == "mean":
                x = [row.lower, row.estimate, row.upper, row.estimate]
                axes.fill(x, place + np.array([0, 0.35, 0, -0.35]), color=INK, zorder=4)
        axis_labels(figure, f"{fit.response} ({phrases.interval_name(fit)})", "")

    applies = {
        "predicted": (pooled["quantity"] == "new_study").any(),
        "unnamed": not fit.is_public,
        "heaviest": len(studies) < len(every),
    }
    fields: dict[str, Any] = {"response": fit.response, "shown": len(studies), "total": len(every)}
    remarks = fit.those("charts.studies", applies, **fields) + one_group(fit, group)
    return {"forest": fit.chart("charts.studies", draw, 1.0 + 0.25 * len(rows), remarks, **fields)}
