"""Likelihood analysis as a reproducible workflow."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # for editors
    from verosim.api.fitting import compare, fit
    from verosim.api.planning import power
    from verosim.api.reading import read
    from verosim.api.states import states
    from verosim.api.teaching import approximate, posterior
    from verosim.errors import InputError
    from verosim.families.custom import Family

__all__ = ["Family", "InputError", "approximate", "compare", "fit", "posterior", "power", "read", "states"]

# Loaded on first use: a Snakefile imports this package and must not pay for pandas or SciPy.
_HOMES = {
    "read": "verosim.api.reading",
    "fit": "verosim.api.fitting",
    "compare": "verosim.api.fitting",
    "states": "verosim.api.states",
    "power": "verosim.api.planning",
    "posterior": "verosim.api.teaching",
    "approximate": "verosim.api.teaching",
    "Family": "verosim.families.custom",
    "InputError": "verosim.errors",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'verosim' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    """What a notebook offers to complete."""
    return __all__
