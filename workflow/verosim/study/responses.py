"""A fit of several responses stands for a fit of each, which has a name, a folder and a page like any other."""

import re
from collections.abc import Iterator
from typing import get_args

from verosim.errors import Problem
from verosim.study.base import Analysis, Language, Text
from verosim.study.fit import FitSettings
from verosim.study.model import MAX_NAME, Study


def parts_of(name: str, settings: Analysis) -> dict[str, str]:
    """The name of each response's analysis: `traits-height`, or `traits-1` where the responses make no good names."""
    responses = settings.responses if isinstance(settings, FitSettings) else []
    endings = [re.sub(r"\W+", "_", each).strip("_") for each in responses]
    if len({each.casefold() for each in endings if 0 < len(each) <= MAX_NAME}) < len(responses):
        endings = [str(number) for number, _ in enumerate(responses, 1)]
    return {response: f"{name}-{ending}" for response, ending in zip(responses, endings, strict=True)}


def key_of(study: Study, name: str) -> str:
    """Where config.yaml has an analysis's settings."""
    wholes = (whole for whole, settings in study.analyses.items() if name in parts_of(whole, settings).values())
    return f"analyses.{next(wholes, name)}"


def clashes(study: Study) -> Iterator[Problem]:
    taken = {name.casefold() for name in study.analyses}
    for name, settings in study.analyses.items():
        for response, part in parts_of(name, settings).items():
            if part.casefold() in taken:
                text = f'the analysis of {response} is named "{part}", as another one is. Rename either.'
                yield Problem(f"analyses.{name}.response", text)
            taken.add(part.casefold())


def expanded(study: Study) -> Study:
    """With each response's analysis after the one that lists it."""
    analyses = {}
    for name, settings in study.analyses.items():
        analyses[name] = settings
        for response, part in parts_of(name, settings).items():
            texts = settings.title or name, settings.labels.get(response, response)
            title = {language: ": ".join(_in(language, each) for each in texts) for language in get_args(Language)}
            analyses.setdefault(part, settings.model_copy(update={"response": response, "title": title}))
    return study.model_copy(update={"analyses": analyses})


def _in(language: str, text: Text) -> str:
    return text if isinstance(text, str) else text.get(language, next(iter(text.values())))
