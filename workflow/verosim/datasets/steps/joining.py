"""`join`, which never multiplies rows, and loses them only when told to."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from verosim.arrays import Flags, Integers
from verosim.datasets.frames import frame_of
from verosim.datasets.places import line_in, place_of
from verosim.datasets.rows import Rows
from verosim.datasets.steps.shared import Counts, cells_in, found_in, refuse_twins, rows_with
from verosim.datasets.table import check_size
from verosim.datasets.track import narrowed, without_track
from verosim.errors import InputError, suggestion
from verosim.language.dates import look_like_dates
from verosim.language.labelling import coded
from verosim.language.labels import folded, label_of, number_of
from verosim.study.dataset import Dataset
from verosim.study.steps import Join

_MOST_REPORTED = 5
_MOST_COMPARED = 10_000
"""Among more labels, the search for a near miss takes too long."""


def join(frame: pd.DataFrame, other: pd.DataFrame, step: Join, dataset: Dataset) -> tuple[pd.DataFrame, Counts]:
    keys = found_in(other, step.by.values(), step.other)
    added = found_in(other, step.columns, step.other) if step.columns else list(other)
    added = [name for name in added if name not in keys]
    refuse_twins([*frame, *added], f"Add it to by, list those to add in columns, or rename it in {step.other}.")
    check_size(len(frame), frame.shape[1] + len(added))
    with (
        rows_with(frame, step.by, step.by) as own,
        rows_with(other, step.by.values(), step.by.values(), step.other) as theirs,
    ):
        matches, firsts = _matches(own, theirs, step, _likeness if dataset.similar_labels == "merge" else str)
    if (repeats := (firsts >= 0) & (firsts != np.arange(len(other)))).any():
        key = cells_in(theirs, step.by.values(), int(repeats.argmax()))
        raise InputError(
            f"{step.other} repeats a key {place_of(repeats, other.index)}: {key} is also on "
            f"{line_in(other.index, int(firsts[repeats.argmax()]))}. The join would multiply rows. Remove the repeats, "
            "add the column that tells them apart to by, or summarise that table first."
        )
    if (is_unmatched := matches < 0).any():
        _check_unmatched(own, theirs, is_unmatched, step, dataset)
    if step.unmatched == "drop":
        frame, matches = narrowed(frame, ~is_unmatched), matches[~is_unmatched]

    columns = {name: column.array for name, column in frame.items()}
    columns |= {name: other[name].array.take(matches, allow_fill=True) for name in added}
    brought = without_track(other[added]).attrs
    notes = {kind: brought.get(kind, {}) | frame.attrs.get(kind, {}) for kind in (*frame.attrs, *brought)}
    unused = len(other) - int(np.count_nonzero(np.bincount(matches + 1)[1:]))
    counts = {"columns": added, "unmatched": int(is_unmatched.sum()), "unused": unused}
    return frame_of(columns, _both_origins(frame.index, other.index, matches), notes), counts


def _likeness(label: str) -> str:
    """The same for `B 7` and `b7`, and for `007` and `7`."""
    number = number_of(label)
    return re.sub(r"(?<=\D) | (?=\D)", "", folded(label)).rstrip(".") if number is None else label_of(number)


def _matches(own: Rows, theirs: Rows, step: Join, spelling: Callable[[str], str]) -> tuple[Integers, Integers]:
    """For each row here, and for each there, the first row there with its key, or -1. A missing key has none."""
    here, there = np.zeros(len(own), np.int64), np.zeros(len(theirs), np.int64)
    for place, (name, other) in enumerate(step.by.items()):
        codes, other_codes = _common_codes(own, name, theirs, other, spelling)
        if place:
            width = other_codes.max(initial=0) + 1
            pairs = np.where((there < 0) | (other_codes < 0), np.nan, there * width + other_codes)
            other_codes, distinct = pd.factorize(pairs)
            codes = np.where(
                (here < 0) | (codes < 0), -1, pd.Index(distinct.astype(np.int64)).get_indexer(here * width + codes)
            )
        here, there = codes, other_codes
    rows = np.full(there.max(initial=0) + 2, -1)
    is_first = ~pd.Index(there).duplicated() & (there >= 0)
    rows[there[is_first]] = np.flatnonzero(is_first)
    return rows[here], rows[there]


def _common_codes(
    own: Rows, name: str, theirs: Rows, other: str, spelling: Callable[[str], str]
) -> tuple[Integers, Integers]:
    """Both columns as places among the other's values. Dates match however each file writes them."""
    here, there = own.labels(name), theirs.labels(other)
    if look_like_dates(here) and look_like_dates(there):
        here, there = own.dates(name).clock, theirs.dates(other).clock
    if isinstance(here, np.ndarray) and isinstance(there, np.ndarray):
        other_codes, distinct = pd.factorize(there)
        return pd.Index(distinct).get_indexer(here), other_codes
    (codes, labels), (other_codes, other_labels) = coded(here), coded(there)
    places, distinct = pd.factorize(pd.Index(map(spelling, other_labels), dtype="str"))
    found = distinct.get_indexer(pd.Index(map(spelling, labels), dtype="str"))
    return np.append(found, -1)[codes], np.append(places, -1)[other_codes]


def _check_unmatched(own: Rows, theirs: Rows, is_unmatched: Flags, step: Join, dataset: Dataset) -> None:
    """A key that nearly matches is a slip, whatever is to be done with those that do not."""
    loose, _ = _matches(own, theirs, step, _likeness)
    if dataset.similar_labels is None and (is_near := is_unmatched & (loose >= 0)).any():
        row = int(is_near.argmax())
        raise InputError(
            f"a key differs from its match only in case, accents, spaces or zeros {place_of(is_near, own.lines)}: "
            f"{cells_in(own, step.by, row)}, against {cells_in(theirs, step.by.values(), loose[row])} on "
            f"{line_in(theirs.lines, loose[row])}. If they are the same, set similar_labels: merge on this data set; "
            "if not, similar_labels: distinct."
        )
    if step.unmatched == "keep" or (step.unmatched == "drop" and not is_unmatched.all()):
        return
    rows = np.flatnonzero(is_unmatched)
    keys = pd.DataFrame({name: own.labels(name)[rows] for name in step.by})
    examples = []
    for row in rows[~keys.duplicated()][:_MOST_REPORTED]:
        near = "".join(
            _near_miss(label_of(own.labels(name)[row]), coded(theirs.labels(other))[1])
            for name, other in step.by.items()
        )
        examples.append(f"{cells_in(own, step.by, row)} on {line_in(own.lines, row)}.{near}")
    raise InputError(
        f"{step.other} has no match for {len(rows):,} of the {len(own):,} rows, such as {' Also '.join(examples)} "
        "Correct the keys, or set unmatched: keep to leave the added columns empty there, or unmatched: drop."
    )


def _near_miss(label: str, known: list[str]) -> str:
    return "" if label in known or len(known) > _MOST_COMPARED else suggestion(label, known)


def _both_origins(own: pd.MultiIndex, theirs: pd.MultiIndex, matches: Integers) -> pd.MultiIndex:
    number = own.nlevels // 2
    return pd.MultiIndex(
        [*own.levels, *theirs.levels[:2]],
        [*own.codes, *(np.append(codes, codes.dtype.type(-1))[matches] for codes in theirs.codes[:2])],
        names=[*own.names, *(f"join {number} {name}" for name in theirs.names[:2])],
        verify_integrity=False,
    )
