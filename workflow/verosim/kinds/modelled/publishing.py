"""Answers as the CSV files give them, with their labels as text."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from verosim.answers.letters import letters
from verosim.kinds.modelled import schema
from verosim.language.labels import Day, label_of
from verosim.tables.schema import Filled, Schema

TOPICS = {
    "effects": "effect",
    "margins": "margin",
    "pairs": "pair",
    "derived": "derived",
    "means": "mean",
    "predictions": "prediction",
}
"""By name, the tables that are simply the answers of one topic."""


def by_topic(answers: pd.DataFrame, tables: Iterable[type[Schema]]) -> dict[type[Schema], pd.DataFrame]:
    """Those of the tables that are simply the answers of one topic, and have rows."""
    answered = {"derived" if topic == "overall" else topic for topic in answers["topic"].unique()}
    return {each: of_topic(answers, TOPICS[each.NAME]) for each in tables if TOPICS.get(each.NAME) in answered}


def of_topic(answers: pd.DataFrame, topic: str) -> pd.DataFrame:
    """Its rows, with every column that some table has of them."""
    rows = answers[answers["topic"].isin([topic, "overall"] if topic == "derived" else [topic])]
    if topic == "prediction":
        rows = _by_point(rows)
    if topic == "margin":
        rows = rows.assign(letters=letters(answers).reindex(rows.index, fill_value=""))
    is_slope = rows["step"].notna()
    level, baseline = (
        np.where(is_slope, "", _each_distinct(rows[name], _value_text)) for name in ("level", "baseline")
    )
    aliases = {"factor": rows["covariate"], "against": baseline, "within": rows["cell"], "point": rows["cell"]}
    aliases["category"] = rows["parameter"]
    partners = _each_distinct(rows["at"], lambda at: " / ".join(setting.name for setting in at))
    return rows.assign(level=level, baseline=baseline, interacts_with=partners, **aliases)


def _by_point(rows: pd.DataFrame) -> pd.DataFrame:
    """Each point's quantities together. They are worked out one quantity at a time."""
    return rows.iloc[np.argsort(rows.groupby(["group", "model", "prior", "cell"], sort=False).ngroup(), kind="stable")]


def findings(headlines: pd.DataFrame) -> Filled:
    if headlines.empty:
        return schema.Findings.of()
    is_share = headlines["subject"] == "category"
    categories = [(("category", name),) * own for name, own in zip(headlines["parameter"], is_share, strict=True)]
    places = zip(categories, headlines["at"], headlines["across"], strict=True)
    rows = headlines.assign(
        subject=headlines["name"].where(headlines["name"] != "", headlines["quantity"]),
        measure=headlines["measure"].where(headlines["measure"] != "", "value"),
        at=[settings_text(sum(place, ())) for place in places],
        clear=headlines["clear"].map({True: "true", False: "false"}),
        p_value=headlines["p_adjusted"].where(headlines["p_value"].notna()),
        p_adjusted=headlines["p_picked"].where(headlines["p_value"].notna()),
        **{name: _each_distinct(headlines[name], _value_text) for name in ("level", "baseline")},
    )
    return schema.Findings.selected(rows)


def settings_text(settings: tuple[Any, ...]) -> str:
    """As `dose = 0.5, sex = f`; a `Change` as `time = after against before`."""
    return ", ".join(f"{name} = {' against '.join(map(_setting_text, values))}" for name, *values in settings)


def _setting_text(value: str | float) -> str:
    return label_of(float(f"{value:.10g}") if isinstance(value, float) and not isinstance(value, Day) else value)


def _value_text(value: str | float) -> str:
    return label_of(value) if isinstance(value, Day) else value if isinstance(value, str) else f"{value:g}"


def _each_distinct(values: pd.Series, text_of: Callable[[Any], str]) -> Any:
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    return np.array([text_of(each) for each in distinct], object)[codes]
