"""Keyword arguments as settings, with the same errors as config.yaml gets."""

from typing import Any, TypeVar

from pydantic import ValidationError

from verosim.errors import InputError
from verosim.study.base import Settings
from verosim.study.explain import explain

Kind = TypeVar("Kind", bound=Settings)


def settings_from(kind: type[Kind], keys: dict[str, Any]) -> Kind:
    try:
        return kind.model_validate(keys)
    except ValidationError as error:
        raise InputError(*(problem for fault in explain(error, keys, kind) for problem in fault.problems)) from None
