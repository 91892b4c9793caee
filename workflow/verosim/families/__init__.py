"""Families of distributions, one a file, which holds every fact about it. Knows nothing of data files or pages."""

import pkgutil
from functools import partial
from importlib import import_module
from pathlib import Path

from verosim.datasets.sample import Sample
from verosim.errors import InputError, suggestion
from verosim.families.base import Family, Misfit
from verosim.families.custom import Adapted
from verosim.families.loading import load
from verosim.families.outline import Outline


def _discover() -> dict[str, Family]:
    """A built-in family is the class whose `name` is that of its module."""
    found: dict[str, Family] = {}
    for module in pkgutil.iter_modules(__path__):
        for each in vars(import_module(f"{__name__}.{module.name}")).values():
            if isinstance(each, type) and issubclass(each, Family) and getattr(each, "name", "") == module.name:
                found[module.name] = each()
    return found


EVERY = _discover()
BUILT_IN = {name: family for name, family in EVERY.items() if not family.kinds}
"""Those that are plain distributions, which any kind of analysis can use."""
IN_ORDER = sorted(BUILT_IN.values(), key=lambda family: family.default_order)


def find(name: str, folder: Path = Path(), kind: str = "") -> Family:
    if ":" in name:
        family = load(name, folder)
        assert isinstance(family, Adapted)
        family.reload = partial(find, name, folder.absolute())
        return family
    if name not in EVERY:
        hint = suggestion(name, EVERY) or f" The families are {', '.join(EVERY)}, or file.py:Name for your own."
        raise InputError(f'there is no family "{name}".{hint}')
    if (kinds := EVERY[name].kinds) and kind not in kinds:
        raise InputError(f"{name} serves only kind: {' or '.join(kinds)}. {EVERY[name].for_other_kinds}")
    return EVERY[name]


def suited(sample: Sample) -> list[str]:
    """The families worth trying on this response."""
    if not sample.response_is_ordered:
        return ["categorical"]
    response = Outline(sample)
    return [family.name for family in IN_ORDER if family.suits(response)]


def cures(name: str, misfit: Misfit | str) -> list[str]:
    """The families to recommend in place of this one, the first choice first."""
    return [
        family.name
        for family in IN_ORDER
        if any(cured == misfit and name in names for cured, names in family.cures.items())
    ]
