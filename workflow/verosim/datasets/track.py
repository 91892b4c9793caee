"""The steps and turns of a path, from its positions."""

import ast
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from verosim.arrays import Flags, Floats
from verosim.datasets.frames import OWN_FRAME, TRACK, Notes, with_column, with_notes
from verosim.datasets.places import lines_and_files
from verosim.datasets.rows import Rows
from verosim.datasets.schedule import Schedule
from verosim.datasets.sequences import SequenceReader, sequence_columns
from verosim.errors import InputError, Problem
from verosim.language.expressions import Expression
from verosim.language.labels import TRUE, folded
from verosim.study.choice import DataAnalysis
from verosim.study.dataset import Track
from verosim.study.sequence import Sequenced

EARTH_RADIUS_KM = 6371.0088
"""The mean radius. Distances on a sphere are within 0.6% of those on the ellipsoid."""
MEASURES = ("step", "turn")


class Moves(NamedTuple):
    measures: dict[str, Floats]
    has_times: bool = False
    notice: str = ""
    """On their schedule."""


def with_track(frame: pd.DataFrame, track: Track) -> pd.DataFrame:
    if taken := [name for name in MEASURES if name in frame]:
        name = taken[0]
        raise InputError(Problem("track", f"adds {name}, which the table has. Set rename: {{{name}: own_{name}}}."))
    try:
        moves = _moves(frame, track, Sequenced(), np.ones(len(frame), bool), OWN_FRAME)
    except InputError as error:
        raise InputError(
            *(
                each._replace(key=f"track.{each.key}") if each.key in Sequenced.model_fields else each
                for each in error.problems
            )
        ) from None
    for name, values in moves.measures.items():
        frame = with_column(frame, name, values, {TRACK: [track.model_dump_json()]})
    return frame


def track_of(frame: pd.DataFrame) -> Track | None:
    """That which made its `step` or `turn`, while the positions are still there."""
    notes = [texts for name, texts in frame.attrs.get(TRACK, {}).items() if name in frame]
    track = Track.model_validate_json(notes[0][0]) if notes else None
    return track if track and set(map(folded, track.columns)) <= {folded(str(name)) for name in frame} else None


def track_inputs(notes: Notes, used: Collection[str]) -> list[str]:
    """The columns from which any of these is measured."""
    settings = [texts[0] for name, texts in notes.get(TRACK, {}).items() if name in used]
    return list(Track.model_validate_json(settings[0]).columns) if settings else []


def without_track(frame: pd.DataFrame) -> pd.DataFrame:
    """Its steps and turns are then columns like any other."""
    return with_notes(frame.copy(deep=False), frame.attrs | {TRACK: {}})


def with_record(frame: pd.DataFrame) -> pd.DataFrame:
    """For a frame that is handed to the user, whose own changes to `step` and `turn` must then not be undone."""
    for name, texts in frame.attrs.get(TRACK, {}).items():
        texts[1:] = texts[1:] or [frame[name].to_numpy().tobytes().hex()]
    return frame


def followed(frame: pd.DataFrame, settings: DataAnalysis) -> tuple[pd.DataFrame, str]:
    """The frame with the steps and turns between the analysis's own rows, in its own order, and a notice."""
    if (track := track_of(frame)) is None:
        return frame, ""
    owner = settings.data or OWN_FRAME
    sequenced = Sequenced(order=getattr(settings, "order", None), within=getattr(settings, "within", []))
    if not (sequenced.within or track.within):
        sequenced = Sequenced(order=sequenced.order, within=settings.by)
    frame, notice = _between(frame, track, sequenced, _positions_kept(frame, settings.where, owner), owner)
    return without_track(frame), notice


def narrowed(frame: pd.DataFrame, kept: Flags) -> pd.DataFrame:
    """These rows, without the steps that led to any other."""
    if track := track_of(frame):
        frame, _ = _between(frame, track, Sequenced(), kept, OWN_FRAME)
    return frame[kept]


def _between(
    frame: pd.DataFrame, track: Track, sequenced: Sequenced, kept: Flags, owner: str
) -> tuple[pd.DataFrame, str]:
    """Steps between these positions. In the file's order, steps can only be lost: a row left out earlier is unseen."""
    moves = _moves(frame, track, sequenced, kept, owner)
    for name, texts in frame.attrs[TRACK].items():
        if name in frame:
            values = moves.measures[name]
            if not moves.has_times or _is_edited(frame[name].to_numpy(), texts):
                values = np.where(np.isnan(values), np.nan, frame[name].to_numpy())
            frame = with_column(frame, name, values, {TRACK: texts})
    return frame, moves.notice


def _is_edited(values: Floats, texts: list[str]) -> bool:
    if len(texts) == 1:
        return False
    made, is_known = np.frombuffer(bytes.fromhex(texts[1])), ~np.isnan(values)
    return bool((~is_known).sum() > np.isnan(made).sum() or not np.isin(values[is_known], made).all())


def _positions_kept(frame: pd.DataFrame, where: str | None, owner: str) -> Flags:
    """A condition on a step, such as `step > 0`, leaves out that step, and not the position at which it starts."""
    kept = np.ones(len(frame), bool)
    parts = [Expression(where).tree] if where else []
    while parts:
        if isinstance(part := parts.pop(), ast.BoolOp) and isinstance(part.op, ast.And):
            parts += part.values
        elif set(MEASURES).isdisjoint(map(folded, (condition := Expression(str(where), part)).names)):
            rows = Rows(frame, dict.fromkeys(condition.names, "where"), condition.matched_names(), owner)
            with rows.checking("where"):
                kept &= rows.condition(condition) == 1
            rows.stop_at_faults()
    return kept


def _moves(frame: pd.DataFrame, track: Track, sequenced: Sequenced, kept: Flags, owner: str) -> Moves:
    """`step` leads to a path's next row. `turn` is the outgoing heading minus the incoming one, anticlockwise."""
    within = dict.fromkeys([track.within, *sequenced.within] if track.within else sequenced.within)
    order = sequenced.order_column or (track.order if track.order not in (None, TRUE) else True)
    sequenced = Sequenced(order=order, within=list(within))
    named = dict(sequence_columns(sequenced)) | {name: f"track.{key}" for name, key in track.columns.items()}
    rows = Rows(frame, named, set(within), owner)
    reader = SequenceReader(rows, sequenced, [])
    east_name, north_name = str(track.x or track.lon), str(track.y or track.lat)
    rows.keep(kept & ~(rows.absent(east_name) & rows.absent(str(sequenced.order_column))))
    with rows.checking("track"):
        east, north = rows.numbers(east_name), rows.numbers(north_name)
        if track.lat:
            remedy = "Give degrees, and check whether lon and lat are swapped. For a map grid, use x and y."
            rows.refuse(np.abs(north) > 90, f"{track.lat} is no latitude", remedy, north)
            rows.refuse(np.abs(east) > 360, f"{track.lon} is no longitude", remedy, east)
    sequences = reader.read() if len(rows) else None
    rows.stop_at_faults()
    step, turn = np.full((2, len(frame)), np.nan)
    if sequences is None:
        return Moves({"step": step, "turn": turn})

    sorting = sequences.sorting()
    schedule = Schedule.of(sequences.take(sorting))
    length, leaving, arriving = (_on_sphere if track.lat else _on_plane)(east[sorting], north[sorting])
    length[schedule.multiples[1:] != 1] = np.nan
    if not sequenced.order_column and (files := lines_and_files(rows.lines)[1]) is not None:
        length[files[sorting[1:]] != files[sorting[:-1]]] = np.nan  # the next file may be another animal's
    change = np.where((length[1:] > 0) & (length[:-1] > 0), leaving[1:] - arriving[:-1], np.nan)
    step[rows.positions[sorting[:-1]]] = length
    turn[rows.positions[sorting[1:-1]]] = np.pi - (np.pi - change) % (2 * np.pi)
    has_times = sequenced.order_column is not None
    return Moves({"step": step, "turn": turn}, has_times, _notice(schedule, rows.lines[sorting]) if has_times else "")


def _notice(schedule: Schedule, index: pd.Index) -> str:
    lost = int((~np.isnan(schedule.steps) & (schedule.multiples != 1)).sum())
    lines, files = lines_and_files(index)
    slips = schedule.slips(lambda row: index[row] if lines is None or files is None else f"{lines[row]} ({files[row]})")
    interval = schedule.in_words(schedule.interval)
    return f"A step of the track is {interval}. Missing, as they span another time: {lost:,}. {slips}".strip()


def _on_plane(x: Floats, y: Floats) -> tuple[Floats, Floats, Floats]:
    """Each step's length, and its heading at its start and at its end, anticlockwise from east."""
    heading = np.arctan2(np.diff(y), np.diff(x))
    return np.hypot(np.diff(x), np.diff(y)), heading, heading


def _on_sphere(lon: Floats, lat: Floats) -> tuple[Floats, Floats, Floats]:
    """The same along great circles, whose heading changes on the way. The arctangent keeps short steps' digits."""
    apart, start, end = np.radians((np.diff(lon) + 180) % 360 - 180), np.radians(lat[:-1]), np.radians(lat[1:])
    versine = 2 * np.sin(apart / 2) ** 2
    east, north = np.cos(end) * np.sin(apart), np.sin(end - start) + np.sin(start) * np.cos(end) * versine
    arc = np.arctan2(np.hypot(east, north), np.cos(end - start) - np.cos(start) * np.cos(end) * versine)
    arriving = np.arctan2(np.sin(end - start) - np.cos(start) * np.sin(end) * versine, np.cos(start) * np.sin(apart))
    return EARTH_RADIUS_KM * arc, np.arctan2(north, east), arriving
