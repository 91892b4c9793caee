"""`longer` and `wider`."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from verosim.datasets.columns import Column
from verosim.datasets.factors import as_factor
from verosim.datasets.frames import FAULTS, SPELLINGS, column_in, frame_of
from verosim.datasets.places import as_groups, line_in, place_of
from verosim.datasets.stacking import joined_up, shared_spellings
from verosim.datasets.steps.shared import TABLE, Counts, cells_in, found_in, groups_of, refuse_twins, rows_with
from verosim.datasets.table import check_size
from verosim.errors import InputError
from verosim.language.labels import quoted
from verosim.study.dataset import Dataset
from verosim.study.steps import Longer, Wider


def longer(frame: pd.DataFrame, step: Longer, dataset: Dataset) -> tuple[pd.DataFrame, Counts]:
    """A row's cells stay together, so that the file's order still means something."""
    if isinstance(step.values, dict):
        sets = _paired({name: list(_matching(frame, patterns)) for name, patterns in step.values.items()})
    else:
        sets = {step.values: {column: column for _, column in _matching(frame, step.columns or [])}}
    visits = list(next(iter(sets.values())))
    used = [column for columns in sets.values() for column in columns.values()]
    if twice := [column for column in used if used.count(column) > 1]:
        raise InputError(f'"{twice[0]}" is in two sets. Make their patterns narrower, or list the columns.')
    others = frame.drop(columns=used)
    refuse_twins([*others, step.names, *sets], "Choose others for names and values.")
    check_size(len(frame) * len(visits), others.shape[1] + 1 + len(sets))

    others = others.take(np.repeat(np.arange(len(frame)), len(visits)))
    places = np.tile(np.arange(len(visits), dtype=np.int16), len(frame))
    columns: dict[str, Column | None] = {name: values.array for name, values in others.items()}
    columns[step.names] = pd.Categorical.from_codes(places, pd.Index(visits, dtype="str"), validate=False)
    notes = {FAULTS: {}, SPELLINGS: {}} | others.attrs
    notes = {kind: {name: texts for name, texts in own.items() if name not in used} for kind, own in notes.items()}
    for name, by_visit in sets.items():
        sources = [by_visit[visit] for visit in visits]
        faults = [text for source in sources for text in frame.attrs.get(FAULTS, {}).get(source, ())]
        if faults:
            raise InputError(*faults)
        parts = {f'"{source}"': column_in(frame, source) for source in sources}
        columns[name] = joined_up(name, parts, others.index, dataset, alternating=True)
        notes[SPELLINGS] |= shared_spellings(name, [(frame, source) for source in sources])
    return frame_of(columns, others.index, notes), {"columns": used}


def _matching(frame: pd.DataFrame, patterns: list[str]) -> Iterator[tuple[str, str]]:
    """Each column, after what `*` stands for in its name, or else after its place in the list."""
    for place, pattern in enumerate(patterns, 1):
        if "*" not in pattern or pattern in frame:
            yield str(place), found_in(frame, [pattern])[0]
            continue
        wild = re.compile("(.*)".join(map(re.escape, pattern.split("*"))), re.IGNORECASE)
        matches = [match for name in frame if (match := wild.fullmatch(name))]
        if not matches:
            raise InputError(f'no column of {TABLE} is like "{pattern}". It has {quoted(frame.columns, 20)}.')
        yield from ((" ".join(match.groups()).strip(" _.") or match[0], match[0]) for match in matches)


def _paired(sets: dict[str, list[tuple[str, str]]]) -> dict[str, dict[str, str]]:
    """By what their names share, and never by their order in the file."""
    paired = {name: dict(columns) for name, columns in sets.items()}
    visits = {visit: column for columns in paired.values() for visit, column in columns.items()}
    for name, columns in paired.items():
        if len(columns) < len(sets[name]):
            raise InputError(f"two columns of {name} stand for one visit. List the columns of each set, in order.")
        if lacking := [column for visit, column in visits.items() if visit not in columns]:
            raise InputError(
                f"{name} has no column to go with {quoted(lacking)}. Make the patterns narrower, list the columns "
                "of each set in order, or first add an empty one with compute, as NA."
            )
    return paired


def wider(frame: pd.DataFrame, step: Wider) -> tuple[pd.DataFrame, Counts]:
    (names,), values = found_in(frame, [step.names]), found_in(frame, step.values)
    by = found_in(frame, step.by) if step.by else [name for name in frame if name not in (names, *values)]
    with rows_with(frame, [*by, names], [*by, names]) as rows:
        rows.refuse(rows.absent(names), f"{names} is empty", "Fill it in, or leave such rows out with filter.")
        groups, firsts = groups_of(rows, by)
        labels = as_factor(rows.labels(names))
    width = len(labels.categories)
    if len(firsts) == len(frame) > 1 and width > 1 and not step.by:
        raise InputError(
            f"no two rows agree in all of {quoted(by)}, so none would be side by side. "
            "List in by those that tell the new rows apart."
        )
    check_size(len(firsts), len(by) + width * len(values))
    cells = groups * width + labels.codes
    if (repeats := pd.Index(cells).duplicated()).any():
        row = int(repeats.argmax())
        raise InputError(
            f"a cell would get a second value {place_of(repeats, frame.index)}: {cells_in(rows, [*by, names], row)} "
            f"is also on {line_in(frame.index, int((cells == cells[row]).argmax()))}. "
            "Remove the repeats, or summarise first."
        )
    sources = np.full((len(firsts), width), -1)
    sources[groups, labels.codes] = np.arange(len(frame))

    made = [
        (label if len(values) == 1 else f"{name} {label}", name, place)
        for name in values
        for place, label in enumerate(labels.categories)
    ]
    refuse_twins([*by, *(new for new, _, _ in made)], "Rename the column that is there.")
    kept = frame[by].take(firsts)
    columns = {name: column.array for name, column in kept.items()}
    columns |= {new: frame[name].array.take(sources[:, place], allow_fill=True) for new, name, place in made}
    notes = {
        kind: {name: own[name] for name in by if name in own} | {new: own[name] for new, name, _ in made if name in own}
        for kind, own in frame.attrs.items()
    }
    return frame_of(columns, as_groups(kept.index), notes), {"empty": int((sources < 0).sum())}
