"""Run an analysis in this process, as the workflow's jobs do."""

from importlib import import_module

import pandas as pd
import pytest
from verosim.datasets.select import select
from verosim.errors import InputError
from verosim.wording.result import Context


def _prepared(kind, columns, keys):
    settings_class = getattr(import_module(f"verosim.study.{kind}"), f"{kind.title()}Settings")
    settings = settings_class(**keys | ({} if columns is None else {"data": "rows"}))
    has_data = columns is not None or "observed" in keys
    sample = select(None if columns is None else pd.DataFrame(columns), settings) if has_data else None
    return import_module(f"verosim.kinds.{kind}.analysis"), settings, sample


def analyse_with_settings(kind, columns=None, *, seed=1, **keys):
    module, settings, sample = _prepared(kind, columns, keys)
    module.validate(settings, sample, Context(seed))
    result = module.run(settings, sample, Context(seed))
    assert tuple(result.tables) == settings.TABLES
    return settings, result


def analyse(kind, columns=None, **keys):
    return analyse_with_settings(kind, columns, **keys)[1].tables


def problems(kind, columns=None, **keys):
    """What `verosim check` would say, by key."""
    module, settings, sample = _prepared(kind, columns, keys)
    with pytest.raises(InputError) as raised:
        module.validate(settings, sample, Context())
    return dict(raised.value.problems)


def seen(successes, trials):
    return {"successes": successes, "trials": trials}


def near(values, digits=6):
    """Relative only, so that a tiny tail must have its digits too."""
    return pytest.approx(values, rel=10.0**-digits, abs=0, nan_ok=True)
