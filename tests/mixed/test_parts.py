"""A mixed model's refits, shared among jobs."""

import pandas as pd
from mixed.clustered import drawn
from routes import take
from verosim.datasets.select import select
from verosim.kinds.fit import analysis
from verosim.kinds.interface import Context
from verosim.study.fit import FitSettings


def arguments(formula, refits, **size):
    settings = FitSettings(response="y", bootstrap=refits, models={"m": {"family": "poisson", "mean": formula}})
    return settings, select(drawn("poisson", **size), settings), Context()


def test_the_integral_counts_towards_a_split(monkeypatch):
    take(monkeypatch, "short jobs")
    plain, mixed = (arguments(each, 1000, clusters=8, size=4) for each in ("~ x", "~ x + (1 + x | site)"))
    assert analysis.SPLITTER.count_parts(*plain) == 1 < analysis.SPLITTER.count_parts(*mixed)


def test_the_tables_do_not_depend_on_the_sharing(monkeypatch):
    given = arguments("~ x + (1 | site)", 600)
    whole = analysis.run(*given).tables
    take(monkeypatch, "short jobs")
    parts = analysis.SPLITTER.count_parts(*given)
    assert parts > 1
    shared = analysis.SPLITTER.merge(
        *given, [analysis.SPLITTER.run_part(*given, part, parts) for part in range(parts)]
    ).tables
    assert whole["estimates"]["boot_lower"].notna().all()
    for name, table in whole.items():
        pd.testing.assert_frame_equal(shared[name], table, check_exact=True)
