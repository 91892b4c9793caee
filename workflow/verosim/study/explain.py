"""Put pydantic's errors in the words of someone who edits config.yaml."""

from collections.abc import Iterator
from typing import Any, NamedTuple, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from verosim.errors import InputError, Problem, suggestion
from verosim.study.model import KINDS, Study

KeyPath = tuple[str | int, ...]

# pydantic's codes start with the type that it expected.
EXPECTED = {
    "string": "text",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "list": "a list in [brackets]",
    "dict": "a block of keys",
    "model": "a block of keys",
}


class Fault(NamedTuple):
    path: KeyPath
    problems: tuple[Problem, ...]
    is_unknown_key: bool


def explain(error: ValidationError, document: Any, model: type[BaseModel] = Study) -> list[Fault]:
    """One fault a place, although pydantic reports each form that a value might have taken."""
    places: dict[KeyPath, list[ErrorDetails]] = {}
    for details in error.errors():
        places.setdefault(_path(details, document), []).append(details)
    faults = []
    for path, reports in places.items():
        specific = next((each for each in reports if _expected(each) is None), None)
        if specific:
            cause = _describe(specific, path, model)
        elif any(other[: len(path)] == path and other != path for other in places):
            continue  # one form fits, and the fault lies inside it
        else:
            cause = InputError(_wrong_type(reports))
        is_unknown_key = reports[0]["type"] == "extra_forbidden"
        faults.append(Fault(path, cause.under(".".join(map(str, path))).problems, is_unknown_key))
    return faults


def models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    """The blocks that a type names, however they are wrapped."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from models_in(argument)


def _path(details: ErrorDetails, document: Any) -> KeyPath:
    """The error's location, without the names that pydantic adds for the members of a union."""
    steps = list(details["loc"])
    if steps[:1] == ["analyses"] and len(steps) > 2:
        del steps[2]  # the kind, which may be spelt like a key
    missing = [steps.pop()] if details["type"] == "missing" else []
    path = []
    for step in steps:
        inside = dict(enumerate(document)) if isinstance(document, list) else document
        if isinstance(inside, dict) and step in inside:
            path.append(step)
            document = inside[step]
    return (*path, *missing)


def _expected(details: ErrorDetails) -> str | None:
    if details["type"].endswith(("_type", "_parsing", "_from_float")):
        return EXPECTED.get(details["type"].partition("_")[0])
    return None


def _wrong_type(reports: list[ErrorDetails]) -> str:
    forms = list(dict.fromkeys(filter(None, map(_expected, reports))))
    value = reports[0]["input"]
    text = f"must be {' or '.join(forms)}"
    if value is None:
        return f"is empty, and {text}."
    if isinstance(value, dict | list):
        return f"{text}."
    if isinstance(value, str):
        return f'{text}, not "{value}".'
    return f"{text}. To make it text, put it in quotes." if "text" in forms else f"{text}, not {str(value).lower()}."


def _describe(details: ErrorDetails, path: KeyPath, model: type[BaseModel]) -> InputError:
    context = details.get("ctx", {})
    kinds = f"The kinds are {', '.join(KINDS)}."
    match details["type"]:
        case "value_error":
            return context["error"] if isinstance(context["error"], InputError) else InputError(str(context["error"]))
        case "missing":
            return InputError("is required. Add it.")
        case "extra_forbidden":
            known = _keys_beside(details["loc"], model)
            remedy = suggestion(str(path[-1]), known) or f" The keys here are {', '.join(known)}."
            return InputError(f"is not a known key.{remedy}")
        case "union_tag_not_found":
            return InputError(Problem("kind", f"is required. {kinds}"))
        case "union_tag_invalid":
            remedy = suggestion(context["tag"], KINDS) or f" {kinds}"
            return InputError(Problem("kind", f'there is no kind "{context["tag"]}".{remedy}'))
    return InputError(details["msg"].replace("Input should", "must").replace(" after validation", "") + ".")


def _keys_beside(location: KeyPath, outermost: type[BaseModel]) -> list[str]:
    """The keys of the block in which an unknown key stands."""
    models = [outermost]
    for step in location[:-1]:
        if len(models) > 1 and step in KINDS:
            models = [KINDS[str(step)]]
            continue
        fields = [each.model_fields[str(step)] for each in models if step in each.model_fields]
        models = [inner for field in fields for inner in models_in(field.annotation)] or models
    return [field.alias or name for each in models for name, field in each.model_fields.items()]
