"""Families of distributions, one a file. Knows nothing of data files, Snakemake or pages."""

import pkgutil
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from verosim.errors import InputError, suggestion
from verosim.families.base import Family
from verosim.families.loading import load

if TYPE_CHECKING:
    from verosim.datasets.sample import Sample


def _discover() -> dict[str, Family]:
    """A built-in family is the class whose `name` is that of its module."""
    found: dict[str, Family] = {}
    for module in pkgutil.iter_modules(__path__):
        for each in vars(import_module(f"{__name__}.{module.name}")).values():
            if isinstance(each, type) and issubclass(each, Family) and getattr(each, "name", "") == module.name:
                found[module.name] = each()
    return found


BUILT_IN = _discover()


def find(name: str, folder: Path = Path()) -> Family:
    if ":" in name:
        return load(name, folder)
    if name not in BUILT_IN:
        hint = suggestion(name, BUILT_IN) or f" The families are {', '.join(BUILT_IN)}, or file.py:Name for your own."
        raise InputError(f'there is no family "{name}".{hint}')
    return BUILT_IN[name]


def suited(sample: "Sample") -> list[str]:
    """The families worth trying on this response."""
    if sample.trials is not None:
        return ["binomial", "betabinomial"] if len(sample) > 1 and sample.trials.max() > 1 else ["binomial"]
    is_exact = sample.lower == sample.upper
    ends = sample.lower if is_exact.all() else np.concatenate([sample.lower, sample.upper])
    ends = ends[np.isfinite(ends)]
    least, most = ends.min(initial=np.inf), ends.max(initial=-np.inf)
    exact = sample.lower[is_exact] if sample.rounded_to is None else ends[:0]
    has_zero = bool((exact == 0).any())
    if least < 0:
        return ["normal"]
    counts: list[str] = []
    if sample.rounded_to is None and (ends == np.floor(ends)).all():
        if most <= 1 and is_exact.all() and sample.exposure is None:
            return ["bernoulli"]
        counts = ["poisson", "negbinomial", *(["zipoisson", "zinegbinomial"] if has_zero else [])]
        # Whole numbers that are large or censored may as well be measurements, such as days.
        if has_zero or sample.exposure is not None or (is_exact.all() and most < 100):
            return counts
    if has_zero:
        return ["normal", "exponential"]
    proportions = ["beta"] if most <= 1 and not (exact == 1).any() else []
    return [*counts, *proportions, "normal", "lognormal", "gamma", "weibull", "exponential"]
