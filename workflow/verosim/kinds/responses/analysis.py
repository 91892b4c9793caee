"""The responses' tables, one under another, and their headlines with Holm's adjustment."""

from dataclasses import replace

import pandas as pd

from verosim.answers.multiplicity import holm
from verosim.datasets.sample import Sample
from verosim.kinds.interface import Context
from verosim.kinds.responses import schema
from verosim.study.fit import FitSettings
from verosim.tables.result import Result


def validate(settings: FitSettings, sample: Sample | None, context: Context) -> None:
    """Each response's own analysis is checked."""


def run(settings: FitSettings, sample: Sample | None, context: Context) -> Result:
    parts, first = context.parts, next(iter(context.parts.values()))
    tables = {name: _stacked({key: each.tables[name] for key, each in parts.items()}) for name in first.tables}
    # Their lines for each row are among the stacked tables already.
    kept = [replace(each, tables=each.tables | {"rows": each.tables["rows"][:0]}) for each in parts.values()]
    return Result(tables, private=first.private).including(
        schema.Summary.selected(_with_holm(tables["findings"].drop_duplicates(["response", "group"]), context.level)),
        schema.Parts.of({"response": list(parts), "result": kept}),
    )


def _stacked(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    filled = {response: table for response, table in tables.items() if len(table)} or tables
    return pd.concat(filled, names=["response"]).reset_index("response").reset_index(drop=True)


def _with_holm(headlines: pd.DataFrame, level: float) -> pd.DataFrame:
    """Over all responses and groups, as the page's own headline may rest on any of them."""
    p_holm = holm(headlines["p_adjusted"].to_numpy(), headlines["p_adjusted"].count())
    clear = headlines["clear"].where(~(p_holm >= 1 - level), "false")
    return headlines.assign(p_value=headlines["p_adjusted"], p_holm=p_holm, clear=clear)
