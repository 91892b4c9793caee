"""From a table and an analysis's settings to its sample, with every fault reported at once."""

from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from verosim.arrays import Flags, Floats, Integers
from verosim.datasets.clusters import spare_columns
from verosim.datasets.definitions import (
    check_dates,
    check_definitions,
    cluster_columns,
    only_labels,
    plain_terms,
    unit_of,
)
from verosim.datasets.factors import as_factor
from verosim.datasets.frames import OWN_FRAME, with_factors
from verosim.datasets.joint import select_joint
from verosim.datasets.neighbourhood import with_surroundings
from verosim.datasets.places import find_name, lines_and_files
from verosim.datasets.response import (
    Response,
    check_censored,
    check_success,
    column_response,
    interval_response,
    ordered_labels,
    success_response,
    unordered_labels,
)
from verosim.datasets.rows import Rows, columns_of, expression_in
from verosim.datasets.sample import Sample
from verosim.datasets.sequences import SequenceReader, sequence_columns
from verosim.datasets.track import MEASURES, followed, track_of
from verosim.errors import InputError, Problem
from verosim.language.dates import look_like_dates
from verosim.language.expressions import Expression
from verosim.language.labels import folded, quoted
from verosim.study.choice import MAX_COUNT, DataAnalysis, Interval, Truncation
from verosim.study.clustered import Clustered
from verosim.study.modelled import ModelledAnalysis
from verosim.study.power import PowerSettings
from verosim.study.questioned import Questioned
from verosim.study.states import StatesSettings

__all__ = ["columns_needed", "select", "with_factors"]

MAX_GROUPS = 100_000
MAX_LEVELS = 1_000


def select(frame: pd.DataFrame | None, settings: DataAnalysis) -> Sample:
    if frame is not None and _uses_track(frame, settings):
        frame, notice = followed(frame, settings)
        sample = select(frame, settings)
        return replace(sample, notices=(*sample.notices, notice)) if notice else sample
    if isinstance(settings, StatesSettings) and frame is not None:
        return select_joint(frame, settings, select)
    if isinstance(settings, PowerSettings) and frame is not None and not settings.like:
        # A design's response is simulated, so any that it has is set aside.
        own = [name for name in frame if folded(str(name)) == folded(str(settings.response))]
        frame = frame.drop(columns=own).assign(**{str(settings.response): 0.0})
    if settings.observed:
        successes = np.array([float(settings.observed.successes)])
        trials = np.array([float(settings.observed.trials)])
        return Sample(successes, successes, trials=trials, response="successes", rows_read=1)
    if frame is None or settings.response is None:
        raise InputError("give data and response, or observed: {successes: 8, trials: 10}.")

    covariates, problems = _covariates(settings)
    as_labels = set() if problems else _used_as_labels(settings)
    rows = Rows(frame, _columns(settings, covariates), as_labels, settings.data or OWN_FRAME)
    rows.problems += problems
    if settings.success is not None:
        with rows.checking("success"):
            check_success(rows, str(settings.response), settings.success)
    if settings.censored:
        with rows.checking("censored"):
            check_censored(rows, settings.censored)
    labels = set()
    if not problems:
        check_definitions(rows, settings)
        labels = only_labels(settings)
    sequences = SequenceReader(rows, settings, settings.by)
    found, censored = _choose(rows, settings, covariates)

    found["sequences"] = sequences.read()
    for key, (check, name) in {
        "trials": (_trials, settings.trials),
        "weights": (_weights, settings.weights),
        "exposure": (_exposure, settings.exposure),
    }.items():
        if name is not None:
            with rows.checking(key):
                found[key] = check(rows, name)
    if settings.by:
        with rows.checking("by"):
            found["groups"], found["group_names"] = _groups(rows, settings.by)
    values = {}
    written_as_dates = {name for name in covariates if look_like_dates(rows.columns.get(name))}
    dates = frozenset(written_as_dates - labels - rows.factors)
    if not problems:
        check_dates(rows, settings, written_as_dates)
    for name, key in covariates.items():
        with rows.checking(key):
            values[name] = _days(rows, name) if name in dates else _covariate(rows, name, name in labels)
    clusters = {}
    for name, key in _clusters(settings).items():
        with rows.checking(key):
            clusters[name] = as_factor(rows.labels(name))
    response = None
    is_ordinal = isinstance(settings, ModelledAnalysis) and settings.form != "posterior" and settings.success is None
    found["response_labels"] = ordered_labels(rows, str(settings.response)) if is_ordinal else ()
    if is_ordinal and not found["response_labels"] and isinstance(settings, Questioned | PowerSettings):
        families = [each.family for each in settings.models.values()]
        found["response_labels"] = unordered_labels(rows, str(settings.response), families)
        found["response_is_ordered"] = not found["response_labels"]
    with rows.checking("response"):
        response = _response(rows, settings, censored, bool(found["response_labels"]))
        if "trials" in found:
            _check_successes(rows, response, found["trials"], settings)
    if settings.truncated and response:
        with rows.checking("truncated"):
            found["above"], found["below"] = _truncation(rows, response, settings.truncated, settings)
    rows.stop_at_faults()

    assert response
    found["lines"], found["files"] = lines_and_files(rows.lines)
    trends = sorted(dates & plain_terms(settings))
    sample = Sample(
        *response,
        **found,
        rounded_to=settings.rounded_to,
        covariates=pd.DataFrame(values, index=pd.RangeIndex(len(rows)), copy=False),
        labels=pd.DataFrame(clusters, index=pd.RangeIndex(len(rows)), copy=False),
        unit=unit_of(settings),
        dates=dates,
        notices=tuple(f"{name} is a date, and is fitted as a trend. For labels, write C({name})." for name in trends),
        response=_response_name(settings),
        exposure_name=settings.exposure or "",
        rows_read=len(frame),
    )
    if settings.seeks_clusters:
        sample = with_surroundings(sample, rows, _spare(frame, settings), settings)
        rows.stop_at_faults()
    return sample


def columns_needed(settings: DataAnalysis, available: Iterable[str]) -> list[str]:
    """The columns to load for `select`: all of them if one is unknown, so that its message can suggest another."""
    available = list(available)
    with suppress(InputError):
        needed = {
            find_name(name, available, "") for name in _inputs(_columns(settings, _covariates(settings)[0]), available)
        }
        needed |= set(spare_columns(available, ())) if settings.seeks_clusters else set()
        return [name for name in available if name in needed]
    return available


def _inputs(named: dict[str, str], available: Collection[object]) -> list[str]:
    """These columns, with those of an expression in its place."""
    inputs = []
    for name, key in named.items():
        expression = expression_in(name, "response" if key.startswith("responses.") else key, available)
        inputs += columns_of(expression, available) if expression else [name]
    return inputs


def _uses_track(frame: pd.DataFrame, settings: DataAnalysis) -> bool:
    with suppress(InputError):
        if track_of(frame):
            inputs = _inputs(_columns(settings, _covariates(settings)[0]), frame.columns)
            return not set(MEASURES).isdisjoint(map(folded, inputs))
    return False


def _covariates(settings: DataAnalysis) -> tuple[dict[str, str], tuple[Problem, ...]]:
    try:
        return settings.covariates(), ()
    except InputError as error:
        return {}, error.problems


def _clusters(settings: DataAnalysis) -> dict[str, str]:
    """Empty if a formula cannot be read, which `_covariates` reports."""
    with suppress(InputError):
        return (settings.size_columns() if isinstance(settings, PowerSettings) else {}) | cluster_columns(settings)
    return {}


def _spare(frame: pd.DataFrame, settings: DataAnalysis) -> list[object]:
    """Any column but those that say what was recorded or in which order, and those after a bar."""
    choosing = ("where", "clusters", "sizes")
    names = _inputs({name: key for name, key in _columns(settings, {}).items() if key not in choosing}, frame.columns)
    return spare_columns(frame.columns, [find_name(name, frame.columns, "") for name in names])


def _required(settings: DataAnalysis, covariates: dict[str, str]) -> list[tuple[str, str]]:
    """The columns in which a row must have a value, each with its key."""
    limits = settings.truncated
    named = [
        *((getattr(settings, key), key) for key in ("response", "trials", "weights", "exposure")),
        *((getattr(limits, side), f"truncated.{side}") for side in ("above", "below") if limits),
        *((name, "by") for name in settings.by),
        *covariates.items(),
        *_clusters(settings).items(),
    ]
    return [(name, key) for name, key in named if isinstance(name, str)]


def _columns(settings: DataAnalysis, covariates: dict[str, str]) -> dict[str, str]:
    """Every column that is read, with the first key that asks for it."""
    named = _required(settings, covariates) + sequence_columns(settings)
    if isinstance(settings.response, Interval):
        named = [(settings.response.lower, "response.lower"), (settings.response.upper, "response.upper"), *named]
    for key in ("where", "censored"):
        if condition := getattr(settings, key):
            named += [(name, key) for name in Expression(condition).names]
    if isinstance(settings, Clustered):
        named += settings.declared_columns()
    columns: dict[str, str] = {}
    for name, key in named:
        columns.setdefault(name, key)
    return columns


def _used_as_labels(settings: DataAnalysis) -> set[str]:
    conditions = [Expression(text) for text in (settings.where, settings.censored) if text]
    within = [name for name, key in sequence_columns(settings) if key == "within"]
    within += settings.clusters if isinstance(settings, Clustered) else []
    return {*settings.by, *within, *_clusters(settings), *settings.label_covariates()}.union(
        *(each.matched_names() for each in conditions)
    )


def _choose(rows: Rows, settings: DataAnalysis, covariates: dict[str, str]) -> tuple[dict[str, Any], Flags | None]:
    """Keeps the chosen, complete rows. Returns the sample's counts of those left out, and the censored rows."""
    unselected = np.zeros(len(rows), bool)
    gaps = {name: rows.absent(name) for name, _ in _required(settings, covariates)}
    if isinstance(settings.response, Interval):
        gaps[_response_name(settings)] = rows.absent(settings.response.lower) & rows.absent(settings.response.upper)
    if settings.where:
        meets = None
        with rows.checking("where"):
            meets = rows.condition(Expression(settings.where))
        if meets is None:
            # Which rows count is unknown, so faults found in them might be false.
            raise InputError(*rows.problems)
        unselected, gaps[settings.where] = meets == 0, np.isnan(meets)
    censored = None
    if settings.censored:
        with rows.checking("censored"):
            meets = rows.condition(Expression(settings.censored))
            censored, gaps[settings.censored] = meets == 1, np.isnan(meets)
    if settings.weights and isinstance(weights := rows.columns.get(settings.weights), np.ndarray):
        unselected |= weights == 0

    kept = ~unselected
    for gap in gaps.values():
        kept &= ~gap
    if not kept.any():
        rows.problems.append(_nothing_left(rows, settings, unselected, gaps))
        rows.stop_at_faults()
    left_out = {
        "rows_unselected": int(unselected.sum()),
        "rows_incomplete": int((~kept & ~unselected).sum()),
        "missing": _missing(rows, {name: gap & ~unselected for name, gap in gaps.items()}),
    }
    rows.keep(kept)
    return left_out, None if censored is None else censored[kept]


def _missing(rows: Rows, gaps: dict[str, Flags]) -> dict[str, int]:
    """A gap in an expression or a condition is put down to its columns."""
    lacking: dict[str, Flags] = {}
    for name, gap in gaps.items():
        parts = {column: gap & rows.absent(column) for column in rows.inputs.get(name, ())} or {name: gap}
        for column, flags in parts.items():
            lacking[column] = lacking.get(column, False) | flags
    counts = Counter({name: int(flags.sum()) for name, flags in lacking.items()})
    return {name: count for name, count in counts.most_common() if count}


def _nothing_left(rows: Rows, settings: DataAnalysis, unselected: Flags, gaps: dict[str, Flags]) -> Problem:
    if not len(rows):
        return Problem("data", f"{rows.owner} has no rows. Check the file.")
    if unselected.all() and settings.where:
        return Problem("where", f"none of the {len(rows):,} rows of {rows.owner} meets {settings.where}. Loosen it.")
    if unselected.all():
        return Problem("weights", f"in {rows.owner}, {settings.weights} is 0 in every row. Name another column.")
    lacking = [name for name, gap in gaps.items() if (gap & ~unselected).any()]
    return Problem(
        "data", f"every chosen row of {rows.owner} lacks a value for {quoted(lacking)}. Fill them in, or use others."
    )


def _response_name(settings: DataAnalysis) -> str:
    response = settings.response
    return f"{response.lower} – {response.upper}" if isinstance(response, Interval) else str(response)


def _response(rows: Rows, settings: DataAnalysis, censored: Flags | None, as_ranks: bool) -> Response:
    if isinstance(settings.response, Interval):
        return interval_response(rows, settings.response)
    if settings.success is not None:
        return success_response(rows, str(settings.response), settings.success)
    return column_response(rows, str(settings.response), censored, as_ranks)


def _check_counts(rows: Rows, name: str, values: Floats, remedy: str) -> None:
    rows.refuse(values < 0, f"{name} is negative", remedy, values)
    rows.refuse(values != np.floor(values), f"{name} is not a whole number", remedy, values)
    rows.refuse(values > MAX_COUNT, f"{name} is past the limit of {MAX_COUNT:.0e}", remedy, values)


def _trials(rows: Rows, name: str) -> Floats:
    trials = rows.numbers(name)
    _check_counts(rows, name, trials, "Trials are counts: correct the cell.")
    rows.refuse(trials == 0, f"{name} is 0", f"Such a row tells nothing: leave it out with where: {name} > 0.")
    return trials


def _weights(rows: Rows, name: str) -> Floats:
    weights = rows.numbers(name)
    remedy = "Weights say how many times each row occurred. For an area or a time, use exposure."
    _check_counts(rows, name, weights, remedy)
    rows.refuse(weights == 0, f"{name} is the label 0", "Remove the column from factors.")
    return weights


def _exposure(rows: Rows, name: str) -> Floats:
    exposure = rows.numbers(name)
    remedy = f"Give the area or time itself, not its logarithm, or leave such rows out with where: {name} > 0."
    rows.refuse(exposure <= 0, f"{name} is not positive", remedy, exposure)
    return exposure


def _check_successes(rows: Rows, response: Response, trials: Floats, settings: DataAnalysis) -> None:
    name = _response_name(settings)
    for limit in (response.lower, response.upper)[: 1 if response.lower is response.upper else 2]:
        counts = np.where(np.isinf(limit), 0, limit)
        _check_counts(rows, name, counts, "With trials, the response counts successes; it is not a proportion.")
    strict = 0 if response.strict is None else response.strict
    remedy = "Successes cannot exceed their trials: correct the cell, or check whether the columns are swapped."
    rows.refuse(response.lower + strict > trials, f"{name} is above {settings.trials}", remedy)


def _truncation(
    rows: Rows, response: Response, limits: Truncation, settings: DataAnalysis
) -> tuple[Floats | None, Floats | None]:
    above, below = (
        rows.numbers(limit, infinite=True)
        if isinstance(limit, str)
        else None
        if limit is None
        else np.full(len(rows), limit)
        for limit in (limits.above, limits.below)
    )
    name = _response_name(settings)
    slack = np.where(response.lower == response.upper, settings.rounded_to / 2, 0) if settings.rounded_to else 0
    remedy = "Such a value could not have been recorded: correct the limit, or leave those rows out with where."
    if above is not None and below is not None:
        rows.refuse(
            above >= below, "the limit above is not less than the limit below", "Check whether they are swapped."
        )
    if above is not None:
        rows.refuse(response.upper + slack <= above, f"{name} is not above {_limit_text(limits.above)}", remedy)
    if below is not None:
        rows.refuse(response.lower - slack >= below, f"{name} is not below {_limit_text(limits.below)}", remedy)
    return above, below


def _limit_text(limit: float | str | None) -> str:
    return f"{limit:.15g}" if isinstance(limit, float) else str(limit)


def _covariate(rows: Rows, name: str, as_labels: bool) -> Floats | pd.Categorical:
    column = rows.labels(name) if as_labels else rows.exact(name)
    if isinstance(column, np.ndarray):
        return rows.numbers(name)
    factor = as_factor(column)
    if len(factor.categories) > MAX_LEVELS:
        raise InputError(
            f"{name} has {len(factor.categories):,} labels, such as {quoted(factor.categories[:2])}, and the limit "
            f"for a covariate is {MAX_LEVELS:,}. Use a column of numbers, or fit each group apart with by."
        )
    return factor


def _days(rows: Rows, name: str) -> Floats:
    try:
        return rows.dates(name).clock
    except InputError as error:
        raise InputError(f"{error} If they are labels and no dates, write C({name}).") from None


def _groups(rows: Rows, by: list[str]) -> tuple[Integers, tuple[str, ...]]:
    """In the order of the first column's levels, then the second's."""
    groups = np.zeros(len(rows), np.int64)
    names: list[str] = []
    for name in by:
        codes, levels = pd.factorize(rows.labels(name), sort=True)
        groups, pairs = pd.factorize(groups * len(levels) + codes, sort=True)
        if len(pairs) > MAX_GROUPS:
            raise InputError(f"{quoted(by)} make more groups than the limit of {MAX_GROUPS:,}. Use coarser columns.")
        labels = np.asarray(as_factor(levels)).tolist()
        pairs = zip(*np.divmod(pairs, len(levels)), strict=True)
        names = [f"{names[outer]} / {labels[inner]}" if names else labels[inner] for outer, inner in pairs]
    if len(set(names)) < len(names):
        raise InputError(f'two groups get the same name, as labels of {quoted(by)} hold " / ". Change those labels.')
    return groups, tuple(names)
