"""Columns put end to end: those of several files or sheets, or those that stood side by side."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from verosim.datasets.columns import Column, Limits
from verosim.datasets.factors import make_factor
from verosim.datasets.frames import FAULTS, LABELS, SPELLINGS, column_in, frame_of
from verosim.datasets.places import in_file, origins
from verosim.datasets.table import check_size
from verosim.errors import InputError
from verosim.language.dates import look_like_dates
from verosim.language.labelling import coded
from verosim.language.labels import folded, quoted
from verosim.study.dataset import Dataset


def joined_up(
    name: str, parts: Mapping[str, Column], lines: pd.Index, dataset: Dataset, alternating: bool = False
) -> Column:
    """`parts` are by how a message calls them. With `alternating`, they give one row each in turn."""

    def together(arrays: Sequence[np.ndarray]) -> np.ndarray:
        return np.column_stack(arrays).ravel() if alternating else np.concatenate(arrays)

    factors = {place: part for place, part in parts.items() if isinstance(part, pd.Categorical)}
    numbers = {
        place: part if isinstance(part, Limits) else Limits(part, np.zeros(len(part), np.int8))
        for place, part in parts.items()
        if place not in factors
    }
    if not factors:
        values = together([part.values for part in numbers.values()])
        has_limits = any(isinstance(part, Limits) for part in parts.values())
        return Limits(values, together([part.signs for part in numbers.values()])) if has_limits else values
    filled = [place for place, part in numbers.items() if not np.isnan(part.values).all()]
    if filled and (name not in dataset.factors or any(part.signs.any() for part in numbers.values())):
        place, factor = next(iter(factors.items()))
        raise InputError(
            f"{name} would mix the numbers of {filled[0]} with the labels of {place}, such as "
            f"{quoted(factor.categories[:2])}. Correct those cells, or list them in missing where the file is read. "
            f"If all are labels, set factors: {{{name}: []}}."
        )
    labels: list[str | None] = [None]
    codes = []
    for part in parts.values():
        own_codes, own_labels = coded(part)
        codes.append(np.where(own_codes < 0, 0, own_codes + len(labels)))
        labels += own_labels
    first, *others = factors.values()
    is_shared = not filled and all(first.categories.equals(other.categories) for other in others)
    listed = list(first.categories) if is_shared else []
    if not is_shared and not filled and all(map(look_like_dates, factors.values())):
        # Time stamps are too many to compare one by one, and have no near spellings to find.
        places, levels = pd.factorize(pd.Index(labels, dtype="str"), sort=True)
        return pd.Categorical.from_codes(places[together(codes)], levels)
    factor = make_factor(name, labels, together(codes), lines, listed, dataset.similar_labels)
    return factor.set_ordered(is_shared and first.ordered)


def stacked(frames: Mapping[str, pd.DataFrame], tags: Mapping[str, list[str]], dataset: Dataset) -> pd.DataFrame:
    """`frames` are by their origin. Each of `tags` is a new column, with one label for each frame."""
    (first_origin, first), sizes = next(iter(frames.items())), [len(frame) for frame in frames.values()]
    check_size(sum(sizes), first.shape[1])
    if taken := [name for name in tags if name in first]:
        raise InputError(
            f"stacking adds the column {taken[0]}, which is there. Set rename: {{{taken[0]}: own_{taken[0]}}}."
        )
    keys = {origin: _keys_like(first, frame, first_origin, origin) for origin, frame in frames.items()}
    places = np.repeat(np.arange(len(frames)), sizes)
    index = origins(list(frames), places, first.index.append([frame.index for frame in frames.values()][1:]))
    columns: dict[str, Column] = {}
    notes: dict[str, dict[str, list[str]]] = {FAULTS: {}, SPELLINGS: {}, LABELS: {}}
    for name in first:
        own = {origin: (frame, keys[origin][name]) for origin, frame in frames.items()}
        faults = [
            in_file(origin, text)
            for origin, (frame, key) in own.items()
            for text in frame.attrs.get(FAULTS, {}).get(key, ())
        ]
        try:
            if faults:
                raise InputError(*faults)
            columns[name] = joined_up(name, {origin: column_in(*part) for origin, part in own.items()}, index, dataset)
        except InputError as error:
            notes[FAULTS][name] = [problem.text for problem in error.problems]
        notes[SPELLINGS] |= shared_spellings(name, list(own.values()))
    for name, labels in tags.items():
        codes, levels = pd.factorize(pd.Index(labels, dtype="str"))
        columns[name] = pd.Categorical.from_codes(codes[places], levels)
    notes[LABELS] = first.attrs.get(LABELS, {})
    return frame_of({name: columns.get(name) for name in (*first, *tags)}, index, notes)


def shared_spellings(name: str, parts: Sequence[tuple[pd.DataFrame, str]]) -> dict[str, list[str]]:
    """Those of a column that is made of these."""
    found = [spellings for frame, key in parts if (spellings := frame.attrs.get(SPELLINGS, {}).get(key))]
    typed = {text for own, _ in found for text in own.split()}
    faults = [fault for _, fault in found if fault]
    if len({float(text) for text in typed}) < len(typed):
        faults.append(f"{name} spells one number in several ways. To keep them apart, set factors: {{{name}: []}}.")
    return {name: [" ".join(sorted(typed)), "".join(faults[:1])]} if found else {}


def _keys_like(first: pd.DataFrame, frame: pd.DataFrame, first_origin: str, origin: str) -> dict[str, str]:
    """The frame's own name for each column of the first. Their order and letter case may differ."""
    by_likeness = {folded(name): name for name in frame if name not in first}
    keys = {name: name if name in frame else by_likeness.get(folded(name)) for name in first}
    lacking = [name for name, key in keys.items() if key is None]
    if (extra := [name for name in frame if name not in keys.values()]) or lacking:
        faults = [f"{verb} {quoted(names)}" for verb, names in (("lacks", lacking), ("has", extra)) if names]
        raise InputError(
            f"{origin} {' and '.join(faults)}, unlike {first_origin}. The tables of a stack need the same columns: "
            "correct the header, or leave that table out."
        )
    return {name: str(key) for name, key in keys.items()}
