"""From config.yaml to a Study."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from verosim.errors import InputError, Problem
from verosim.study import strict_yaml
from verosim.study.explain import Fault, explain
from verosim.study.model import Study
from verosim.study.responses import clashes, expanded

CONFIG = Path("config.yaml")


class ConfigError(InputError):
    """Also holds the part of the study that is sound, so that its data can be checked in the same go."""

    sound: Study | None = None


def place(key: str) -> str:
    return f"{CONFIG}, {key}" if key else str(CONFIG)


@contextmanager
def located(key: str) -> Iterator[None]:
    """Problems raised inside concern this key of config.yaml."""
    try:
        yield
    except InputError as error:
        problems = error.under(key).problems if key else error.problems
        raise InputError(*(Problem(place(each.key), each.text) for each in problems)) from None


def load(path: Path = CONFIG, overrides: Mapping[str, Any] | None = None) -> Study:
    """`overrides` replace top-level keys, as `--config` gives them."""
    with located(""):
        if not path.is_file():
            raise InputError("there is no such file here. Go to a study's folder, or run `verosim init FOLDER`.")
        document, problems = strict_yaml.parse(path.read_bytes())
        if not isinstance(document, dict):
            raise InputError("must be a block of keys, such as title, datasets and analyses.")
    document |= overrides or {}
    declared = set(document["datasets"]) if isinstance(document.get("datasets"), dict) else set()
    study, faults = _validate(document)
    problems += [problem for fault in faults for problem in fault.problems]
    study = study or _sound_part(document, faults)
    if study:
        problems += [*study.linking_problems(declared), *_truths_taken_as_numbers(document, study.model_dump(), ())]
        problems += clashes(study)
        study = expanded(study)
    if problems or not study:
        error = ConfigError(*(Problem(place(each.key), each.text) for each in problems))
        error.sound = study
        raise error
    return study


def _validate(document: dict[str, Any]) -> tuple[Study | None, list[Fault]]:
    try:
        return Study.model_validate(document), []
    except ValidationError as error:
        return None, explain(error, document)


def _truths_taken_as_numbers(written: Any, taken: Any, path: tuple[str, ...]) -> Iterator[Problem]:
    """pydantic reads `bootstrap: true` as one refit."""
    if isinstance(written, bool) and type(taken) in (int, float):
        yield Problem(".".join(path), f"must be a number, not {str(written).lower()}.")
    elif isinstance(written, list) and isinstance(taken, list):
        yield from _truths_taken_as_numbers(dict(enumerate(written)), dict(enumerate(taken)), path)
    elif isinstance(written, dict) and isinstance(taken, dict):
        for key in filter(taken.__contains__, written):
            yield from _truths_taken_as_numbers(written[key], taken[key], (*path, str(key)))


def _sound_part(document: dict[str, Any], faults: list[Fault]) -> Study | None:
    """The study without its unknown keys, and without the data sets and analyses that have other faults."""
    while faults:
        for fault in faults:
            in_entry = fault.path[0] in ("datasets", "analyses")
            # A data set read without one of its keys would raise false alarms in its analyses.
            is_harmless = fault.is_unknown_key and fault.path[0] != "datasets"
            _remove(document, fault.path if is_harmless else fault.path[: 2 if in_entry else 1])
        if not document.get("analyses"):
            return None
        study, faults = _validate(document)
    return study


def _remove(block: Any, path: tuple[Any, ...]) -> None:
    if len(path) == 1:
        block.pop(path[0], None)
    elif isinstance(block, list) or path[0] in block:
        _remove(block[path[0]], path[1:])
