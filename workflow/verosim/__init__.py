"""Likelihood analysis as a reproducible workflow."""

from importlib import import_module
from typing import Any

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
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'verosim' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
