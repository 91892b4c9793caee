"""A data set's steps in words."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from verosim.language.expressions import without_codes
from verosim.study.steps import Step
from verosim.wording.words import Words

_MOST_LISTED = 8


def steps_in_words(
    steps: Sequence[Step], history: Sequence[Mapping[str, Any]], words: Words, is_public: bool
) -> tuple[str, ...]:
    """A numbered paragraph for each. `history` is what the steps counted, and `is_public` is of what went into them."""
    paragraphs = []
    for number, (step, counts) in enumerate(zip(steps, history, strict=True), 1):
        said = _sentences(step, counts, words, str if is_public else without_codes)
        paragraphs.append(
            " ".join([f"{number}.", *said, words("steps.rows", before=counts["before"], after=counts["after"])])
        )
    return tuple(paragraphs)


def _sentences(step: Step, counts: Mapping[str, Any], words: Words, quote: Callable[[str], str]) -> Iterator[str]:
    def listed(names: Sequence[str]) -> str:
        if len(names) > _MOST_LISTED:
            return words("steps.span", first=names[0], last=names[-1], count=len(names))
        return words.listed(names)

    def defined(texts: Mapping[str, str]) -> str:
        return "; ".join(f"{name} = {quote(text)}" for name, text in texts.items())

    if longer := step.longer:
        values = list(longer.values) if isinstance(longer.values, dict) else [longer.values]
        yield words("steps.longer", columns=listed(counts["columns"]), values=listed(values), names=longer.names)
    elif wider := step.wider:
        yield words("steps.wider", values=listed(wider.values), names=wider.names)
    elif step.compute:
        yield words("steps.compute", definitions=defined(step.compute))
    elif numbering := step.number_rows:
        form = "groups" if numbering.within else "whole"
        yield words(f"steps.number_rows.{form}", into=numbering.into, within=listed(numbering.within))
    elif step.filter:
        yield words("steps.filter", condition=quote(step.filter))
    elif summary := step.summarise:
        form = "groups" if summary.by else "whole"
        yield words(f"steps.summarise.{form}", by=listed(summary.by), definitions=defined(summary.summaries))
        yield from (words("steps.skipped", name=quote(name), count=count) for name, count in counts["skipped"].items())
    elif join := step.join:
        yield words("steps.join", keys=listed(list(join.by)), other=join.other)
        if counts["columns"]:
            yield words("steps.added", columns=listed(counts["columns"]))
        if counts["unmatched"]:
            yield words(f"steps.unmatched.{join.unmatched}", count=counts["unmatched"])
        if counts["unused"]:
            yield words("steps.unused", other=join.other, count=counts["unused"])
    yield from (words(f"steps.{name}", count=counts[name]) for name in ("empty", "untold") if counts.get(name))
