"""A meta-analysis's forest: each study's estimate, and what they say together."""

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
    names = [
        ", ".join(filter(None, [words(f"charts.studies.{row.quantity}"), fit.where(row.at)]))
        for row in pooled.itertuples()
    ]
    rows = pd.concat([studies, pooled.assign(name=names)], ignore_index=True)

    def draw(figure: Figure) -> None:
        axes, ends = figure.subplots(), rows[["lower", "upper"]].to_numpy()
        least, most = ends[np.isfinite(ends)].min(), ends[np.isfinite(ends)].max()
        axes.set_xlim(least - (most - least) / 25, most + (most - least) / 25)
        axes.axvline(0, color=GREY, linewidth=1, linestyle="--", zorder=1)
        axes.axhline(len(studies) - 0.5, color=GREY, linewidth=0.6)
        texts = [words.interval(row.estimate, row.lower, row.upper) for row in rows.itertuples()]
        draw_rows(axes, rows, texts, _LARGEST_SQUARE * (rows["weight"] / rows["weight"].max()).fillna(0))
        for place, row in enumerate(rows.itertuples()):
            if row.quantity == "mean":
                x = [row.lower, row.estimate, row.upper, row.estimate]
                axes.fill(x, place + np.array([0, 0.35, 0, -0.35]), color=INK, zorder=4)
        axis_labels(figure, f"{fit.response} ({phrases.interval_name(fit)})", "")

    applies = {
        "caption": True,
        "predicted": (pooled["quantity"] == "new_study").any(),
        "unnamed": not fit.is_public,
        "heaviest": len(studies) < len(every),
    }
    fields = {"response": fit.response, "level": fit.confidence, "shown": len(studies), "total": len(every)}
    said = [words(f"charts.studies.{key}", **fields) for key, holds in applies.items() if holds]
    said += [words("charts.one_group", group=fit.label(group))] * bool(group)
    height = round(1.0 + 0.25 * len(rows), 2)
    return {"forest": Chart(" ".join(said), words("charts.studies.alt", **fields), draw, height)}
