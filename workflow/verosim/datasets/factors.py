"""Columns of labels: their levels, in order, with the baseline first."""

from collections import Counter, defaultdict

import numpy as np
import pandas as pd

from verosim.arrays import Floats, Integers
from verosim.datasets.places import place_of
from verosim.errors import InputError, suggestion
from verosim.language.labels import LOGICAL, folded, label_of, label_order, number_of, quoted

THE_REST = "..."
_MOST_REPORTED = 5


def make_factor(
    name: str, labels: list[str | None], codes: Integers, lines: pd.Index, listed: list[str], similar_labels: str | None
) -> pd.Categorical:
    """`codes` point into `labels`, where None is a missing value. `listed` holds the levels that the settings give."""
    named = [level for level in listed if level != THE_REST]
    labels = _as_listed(labels, named, merge=similar_labels == "merge")
    if similar_labels != "distinct":
        labels = _in_one_spelling(name, labels, codes, lines, named, merge=similar_labels == "merge")

    found = {label for label in labels if label is not None}
    rest = sorted(found - set(named), key=label_order)
    if named and rest and THE_REST not in listed:
        raise InputError(
            *(
                f'{name} is "{label}" {place_of(_rows_with(label, labels, codes), lines)}, which factors does not '
                f"list.{suggestion(label, named)} Correct the cell, or add it to the list."
                for label in rest[:_MOST_REPORTED]
            )
        )
    if THE_REST in listed and (absent := [level for level in named if level not in found]):
        raise InputError(f'factors lists "{absent[0]}", but {name} holds only {quoted(rest)}. Correct the list.')
    gap = listed.index(THE_REST) if THE_REST in listed else len(named)
    levels = [*named[:gap], *rest, *named[gap:]]
    places: dict[str | None, int] = {level: place for place, level in enumerate(levels)}
    factor = _categorical(np.array([places.get(label, -1) for label in labels], np.int32)[codes], levels)
    # Only a complete list says that the order is meant, and not merely alphabetical.
    return factor.as_ordered() if named and THE_REST not in listed else factor


def as_factor(values: Floats | pd.Categorical) -> pd.Categorical:
    """With only the levels that occur. Numbers become labels, in their own order."""
    if isinstance(values, np.ndarray):
        codes, numbers = pd.factorize(values, sort=True)
        return _categorical(codes, [label_of(number) for number in numbers.tolist()])
    factor: pd.Categorical = values
    occurs = np.zeros(len(factor.categories) + 1, bool)
    occurs[factor.codes] = True
    return factor if occurs[:-1].all() else factor.set_categories(factor.categories[occurs[:-1]])


def _categorical(codes: Integers, levels: list[str]) -> pd.Categorical:
    return pd.Categorical.from_codes(codes, pd.Index(levels, dtype="str"), validate=False)


def _rows_with(label: str, labels: list[str | None], codes: Integers) -> Integers:
    rows: Integers = np.array([each == label for each in labels])[codes]
    return rows


def _as_listed(labels: list[str | None], named: list[str], merge: bool) -> list[str | None]:
    """YAML respells some levels: it reads 01 and 1.0 as 1, and true as TRUE."""
    exact = set(named)
    by_number = {number: level for level in named if (number := number_of(level)) is not None}
    logical = all(label is None or label.lower() in LOGICAL for label in labels)

    def listed(label: str) -> str:
        if label in exact:
            return label
        if logical:
            return LOGICAL[label.lower()]
        number = number_of(label.replace(",", ".")) if by_number else None
        return label if number is None else by_number.get(number, label)

    levels = {label: listed(label) for label in labels if label}
    # Where 01 and 1 both occur, the list must say which it means.
    spellings = Counter(
        level for level, _ in {(level, label.replace(",", ".").removesuffix(".0")) for label, level in levels.items()}
    )
    is_clear = {level: merge or logical or count == 1 for level, count in spellings.items()}
    return [label and (levels[label] if is_clear[levels[label]] else label) for label in labels]


def _likeness(label: str) -> str:
    return folded(label).rstrip(".,;")


def _in_one_spelling(
    name: str, labels: list[str | None], codes: Integers, lines: pd.Index, named: list[str], merge: bool
) -> list[str | None]:
    counts: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
    for level in named:
        counts[_likeness(level)][level] = len(codes) + 1
    for label, count in zip(labels, np.bincount(codes, minlength=len(labels)).tolist(), strict=True):
        if label is not None:
            counts[_likeness(label)][label] += count

    exact = set(named)
    usual: dict[str | None, str] = {}
    for spellings in counts.values():
        commonest = min(spellings, key=lambda spelling: (-spellings[spelling], spelling))
        usual |= {spelling: commonest for spelling in spellings if spelling != commonest and spelling not in exact}
    if usual and not merge:
        raise InputError(
            *(
                f'{name} is "{odd}" {place_of(_rows_with(str(odd), labels, codes), lines)}, and elsewhere "{common}". '
                "If they are the same, set similar_labels: merge on the data set; if not, similar_labels: distinct."
                for odd, common in list(usual.items())[:_MOST_REPORTED]
            )
        )
    return [usual.get(label, label) for label in labels]
