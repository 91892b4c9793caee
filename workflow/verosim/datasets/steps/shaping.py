"""A data set's steps, one after the other."""

import ast
from collections.abc import Mapping

import numpy as np
import pandas as pd

from verosim.datasets.frames import FAULTS, LABELS, SPELLINGS, with_column, with_notes
from verosim.datasets.places import has_origins, in_file, origins
from verosim.datasets.rows import Rows, columns_of
from verosim.datasets.settling import Unsettled, names_after, present
from verosim.datasets.steps.grouping import number_rows, summarise
from verosim.datasets.steps.joining import join
from verosim.datasets.steps.pivoting import longer, wider
from verosim.datasets.steps.shared import TABLE, Counts, found_in, rows_with
from verosim.datasets.track import MEASURES, narrowed, track_of, without_track
from verosim.errors import InputError, under
from verosim.language.expressions import Expression
from verosim.language.labels import folded
from verosim.study.dataset import Dataset
from verosim.study.steps import Step


def with_origin(frame: pd.DataFrame, origin: str) -> pd.DataFrame:
    """The frame whose rows and faults name this file, unless they name their own."""
    if has_origins(frame.index):
        return frame
    named = frame.set_axis(origins([origin], np.zeros(len(frame), np.int8), frame.index))
    notes = {
        kind: {name: [in_file(origin, text) for text in texts] for name, texts in frame.attrs.get(kind, {}).items()}
        for kind in (FAULTS, SPELLINGS)
    }
    return with_notes(named, frame.attrs | notes)


def shape(
    frame: pd.DataFrame, dataset: Dataset, others: Mapping[str, pd.DataFrame]
) -> tuple[pd.DataFrame, list[Counts]]:
    """Also gives what each step did. All frames are `with_origin`, and `others` are those to join."""
    unsettled = Unsettled(dataset, frame.columns if dataset.source is None else ())
    if dataset.source is not None and dataset.rename:
        frame = _renamed(frame, dataset)
    done = []
    for number, step in enumerate(dataset.steps):
        frame, before = unsettled.applied(frame), len(frame)
        with under(f"steps.{number}.{step.action}"):
            frame, counts = _take(step, frame, dataset, others)
        done.append({"before": before, "after": len(frame)} | counts)
    return unsettled.applied(frame, is_last=True), done


def _renamed(frame: pd.DataFrame, dataset: Dataset) -> pd.DataFrame:
    frame = _final_moves(frame, bool(present(dataset.rename, _track_columns(frame))))
    names, _ = names_after(frame.columns, dataset, factors_may_follow=True)
    notes = {kind: {names[name]: texts for name, texts in own.items()} for kind, own in frame.attrs.items()}
    return with_notes(frame.rename(columns=names), notes)


def _take(
    step: Step, frame: pd.DataFrame, dataset: Dataset, others: Mapping[str, pd.DataFrame]
) -> tuple[pd.DataFrame, Counts]:
    if step.compute:
        for name, text in step.compute.items():
            frame = _compute(frame, name, Expression(text))
        return frame, {}
    if step.number_rows:
        return number_rows(frame, step.number_rows), {}
    if step.filter:
        return _filter(frame, Expression(step.filter))
    if step.join:
        return join(frame, others[step.join.other], step.join, dataset)
    frame = _final_moves(frame, True)
    if step.longer:
        return longer(frame, step.longer, dataset)
    if step.wider:
        return wider(frame, step.wider)
    assert step.summarise
    return summarise(frame, step.summarise)


def _compute(frame: pd.DataFrame, name: str, expression: Expression) -> pd.DataFrame:
    names = columns_of(expression, frame.columns)
    frame = _final_moves(frame, _reads_moves(expression) or name in _track_columns(frame))
    if names and isinstance(expression.tree, ast.Name):
        (copied,) = found_in(frame, names)
        notes = {
            kind: own[copied] for kind in (FAULTS, SPELLINGS, LABELS) if copied in (own := frame.attrs.get(kind, {}))
        }
        return with_column(frame, name, frame[copied].array, notes)
    rows = Rows(frame, dict.fromkeys(names, name), expression.matched_names(), TABLE)
    with rows.checking(name):
        column, is_undefined = rows.computed(expression)
        rows.refuse_undefined(name, expression, is_undefined)
    rows.stop_at_faults()
    return with_column(frame, name, column)


def _filter(frame: pd.DataFrame, condition: Expression) -> tuple[pd.DataFrame, Counts]:
    frame = _final_moves(frame, _reads_moves(condition))
    with rows_with(frame, columns_of(condition, frame.columns), condition.matched_names()) as rows:
        meets = rows.condition(condition)
    if not (meets == 1).any():
        raise InputError(f"none of the {len(frame):,} rows meets {condition.text}. Loosen it.")
    return narrowed(frame, meets == 1), {"untold": int(np.isnan(meets).sum())}


def _reads_moves(expression: Expression) -> bool:
    return not set(MEASURES).isdisjoint(map(folded, expression.names))


def _track_columns(frame: pd.DataFrame) -> list[str]:
    track = track_of(frame)
    return [*MEASURES, *track.columns] if track else []


def _final_moves(frame: pd.DataFrame, is_needed: bool) -> pd.DataFrame:
    """Once something is made of a track's steps, they cannot follow an analysis's order any more."""
    if not is_needed or (track := track_of(frame)) is None:
        return frame
    if track.order is None:
        raise InputError(
            "this needs the track's steps before any analysis has given their order. In track, set order to the "
            "column of times, or to true if the file is in order and lacks no position."
        )
    return without_track(frame)
