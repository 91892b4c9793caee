"""Marks that several of the teaching kinds draw."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from verosim.figures.style import BLUE


def line(axes: Axes, x: "pd.Series[float]", y: "pd.Series[float]", **style: Any) -> None:
    finite = np.isfinite(y)
    sns.lineplot(x=x[finite].to_numpy(), y=y[finite].to_numpy(), estimator=None, legend=False, ax=axes, **style)


def count_bars(axes: Axes, x: "pd.Series[float]", height: "pd.Series[float]", **style: Any) -> None:
    """A bar on each whole number, or on each of an evenly spaced choice of them."""
    step = x.diff().min() if len(x) > 1 else 1
    usual: dict[str, Any] = {"width": step, "edgecolor": "white", "linewidth": 0.6 * (len(x) < 70)}
    axes.bar(x, height, **usual | style)
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    if len(x) <= 3:
        axes.set_xticks(x)


def shade(axes: Axes, x: "pd.Series[float]", y: "pd.Series[float]", span: Sequence[float], **style: Any) -> None:
    inside = x.between(span[0], span[1]) & np.isfinite(y)
    usual: dict[str, Any] = {"color": BLUE, "alpha": 0.25, "linewidth": 0}
    axes.fill_between(x[inside], y[inside], **usual | style)
