"""Where sequences start: by default in the stationary distribution, unless the data say otherwise."""

import numpy as np
import pandas as pd
import pytest
import verosim
from states.chains import chain
from verosim.datasets.select import select
from verosim.kinds.states.fitting import Candidates
from verosim.study.states import StatesSettings

KEYS = {"responses": {"y": {"family": "normal"}}, "within": "unit"}


@pytest.fixture(scope="module")
def one_way():
    """Every sequence starts low and none returns. The states are far enough apart to be seen."""
    rng = np.random.default_rng(1)
    is_high = np.arange(12) >= rng.geometric(0.25, (20, 1))
    y = rng.normal(12 * is_high).ravel()
    return pd.DataFrame({"unit": np.repeat(np.arange(20), 12), "y": y, "x": rng.normal(size=240)}), is_high


def test_a_contradicted_default_is_left_and_a_choice_is_kept(one_way):
    table, is_high = one_way
    default, estimated, stationary = (
        verosim.states(table, states=2, initial=initial, **KEYS) for initial in (None, "estimated", "stationary")
    )
    # With the states seen, the chance of a switch is the share of low rows that are followed by a high one.
    switches = default.transitions().set_index(["from", "to"])["estimate"]
    assert switches[1, 2] == pytest.approx(is_high[:, -1].sum() / (~is_high[:, :-1]).sum(), abs=1e-4)
    assert switches[2, 1] == 0
    assert default.loglik == pytest.approx(estimated.loglik)
    assert default.loglik > stationary.loglik + 20
    assert ["initial: stationary" in fit.message for fit in (default, estimated, stationary)] == [True, False, False]
    assert len(default.estimates()) == len(stationary.estimates()) + 1


def test_a_stationary_chain_keeps_the_default():
    rng = np.random.default_rng(2)
    table = {"unit": np.repeat(np.arange(20), 15), "y": rng.normal(3 * chain(rng, 300))}
    default, stationary = (verosim.states(table, states=2, initial=initial, **KEYS) for initial in (None, "stationary"))
    assert (default.loglik, default.message) == (stationary.loglik, "")


def test_only_models_with_nested_starts_are_nested(one_way):
    models = {"plain": {}, "x": {"switching": "~ x"}, "kept": {"initial": "stationary"}}
    models["kept x"] = models["x"] | models["kept"]
    settings = StatesSettings(models={name: {"states": 2} | keys for name, keys in models.items()}, **KEYS)
    candidates = Candidates(settings, select(one_way[0], settings))
    switching = {name: candidates.fit(name).model.composition.switching for name in models}
    nested = {(a, b) for a in models for b in models if a != b and switching[a].contains(switching[b])}
    assert nested == {("x", "plain"), ("x", "kept"), ("plain", "kept"), ("kept x", "kept")}


def test_a_mixture_has_no_start():
    with pytest.raises(verosim.InputError, match="Remove initial"):
        verosim.states({"y": [1.0], "unit": [1]}, states=2, switching="independent", initial="estimated", **KEYS)
