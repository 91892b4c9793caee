"""Run an analysis in this process, as the workflow's jobs do."""

import pandas as pd
import pytest
from verosim.datasets.select import select
from verosim.errors import InputError
from verosim.kinds.interface import Context
from verosim.kinds.registry import kind_of
from verosim.study.model import KINDS


def _prepared(kind, columns, keys):
    settings_class = KINDS[kind]
    settings = settings_class(**keys | ({} if columns is None else {"data": "rows"}))
    has_data = columns is not None or "observed" in keys
    sample = select(None if columns is None else pd.DataFrame(columns), settings) if has_data else None
    return kind_of(settings).analyser(), settings, sample


def analyse_with_settings(kind, columns=None, *, seed=1, **keys):
    analyser, settings, sample = _prepared(kind, columns, keys)
    analyser.validate(settings, sample, Context(seed))
    result = analyser.run(settings, sample, Context(seed))
    assert sorted(result.tables) == sorted(kind_of(settings).tables)
    return settings, result


def analyse(kind, columns=None, **keys):
    return analyse_with_settings(kind, columns, **keys)[1].tables


def problems(kind, columns=None, **keys):
    """What `verosim check` would say, by key."""
    analyser, settings, sample = _prepared(kind, columns, keys)
    with pytest.raises(InputError) as raised:
        analyser.validate(settings, sample, Context())
    return dict(raised.value.problems)


def seen(successes, trials):
    return {"successes": successes, "trials": trials}


def near(values, digits=6):
    """Relative only, so that a tiny tail must have its digits too."""
    return pytest.approx(values, rel=10.0**-digits, abs=0, nan_ok=True)
