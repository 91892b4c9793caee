"""The functions' keywords are the keys of config.yaml. A new key needs its line in api/keys.py."""

import inspect

import pytest
import verosim
from verosim.study.approximation import ApproximationSettings
from verosim.study.dataset import Dataset
from verosim.study.fit import FitSettings
from verosim.study.model_settings import ModelSettings
from verosim.study.posterior import PosteriorSettings
from verosim.study.power import PowerSettings
from verosim.study.states import StatesModel, StatesSettings

OF_THE_STUDY = {"frame", "factors", "seed", "level"}
OF_THE_WORKFLOW = {"kind", "page", "data"}
# Each function's blocks of config.yaml, and those of their keys that it refuses or has no use for.
BLOCKS = {
    "compare": ([FitSettings], ""),
    "fit": (
        [FitSettings, ModelSettings],
        "models average finding_from surface bootstrap axes figure "
        "predict quantiles events restricted_means derived solve",
    ),
    "posterior": ([PosteriorSettings], ""),
    "approximate": ([ApproximationSettings], ""),
    "power": ([PowerSettings], "observed by success censored truncated"),
    "states": (
        [StatesSettings, StatesModel],
        "models focus bootstrap checks response observed by weights truncated "
        "trials success exposure censored rounded_to",
    ),
    "read": ([Dataset], "url sha256 optional columns statsmodels source credit publish"),
}
COUNTS = {"y": [2, 0, 3, 1, 9, 12, 8, 11], "plot": [1, 1, 1, 1, 2, 2, 2, 2]}


def test_every_function_is_listed():
    assert {name for name in verosim.__all__ if inspect.isfunction(getattr(verosim, name))} == BLOCKS.keys()


@pytest.mark.parametrize("name", BLOCKS)
def test_keywords_are_the_keys_of_the_config(name):
    blocks, left_out = BLOCKS[name]
    keys = {key for block in blocks for key in block.model_fields} - OF_THE_WORKFLOW - set(left_out.split())
    parameters = inspect.signature(getattr(verosim, name)).parameters
    assert {
        key for key, each in parameters.items() if each.kind != each.VAR_KEYWORD
    } - OF_THE_STUDY == keys - OF_THE_STUDY


@pytest.mark.parametrize("name", BLOCKS)
def test_every_parameter_has_a_type_and_a_meaning(name):
    function = getattr(verosim, name)
    for parameter in inspect.signature(function).parameters.values():
        assert parameter.annotation is not parameter.empty
        assert f"\n{parameter.name}\n    " in function.__doc__


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("fit", {"response": "y", "family": "poisson", "mean": "~ plot"}),
        ("compare", {"response": "y", "models": {"rate": {"family": "poisson"}}, "checks": False}),
        ("posterior", {"response": "y", "family": "poisson", "priors": {"flat": {"a": 1, "b": 1}}}),
        ("states", {"responses": {"y": {"family": "poisson"}}, "states": 1}),
    ],
)
def test_the_defaults_shown_are_those_used(name, keys):
    function = getattr(verosim, name)
    call = inspect.signature(function).bind(COUNTS, **keys)
    call.apply_defaults()
    assert function(*call.args, **call.kwargs).finding == function(COUNTS, **keys).finding


def test_a_misspelt_keyword_gets_a_suggestion():
    with pytest.raises(verosim.InputError, match=r'respnse: is not a known key\. Did you mean "response"'):
        verosim.compare(COUNTS, respnse="y")


def test_an_analysis_of_a_config_can_be_passed_whole():
    analysis = {"kind": "fit", "data": "plots", "page": False, "response": "y", "checks": False}
    found = verosim.compare(COUNTS, models={"rate": {"family": "poisson"}}, **analysis)
    assert found.estimates["estimate"].item() == pytest.approx(sum(COUNTS["y"]) / 8)  # a Poisson's estimate is the mean
