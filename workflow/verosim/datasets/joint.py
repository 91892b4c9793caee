"""Several responses of the same rows, any of which a row may lack."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from pydantic import Field

from verosim.arrays import Floats, Integers
from verosim.datasets.frames import OWN_FRAME
from verosim.datasets.rows import Rows
from verosim.datasets.sample import Sample
from verosim.datasets.surroundings import Surroundings
from verosim.errors import InputError, Problem
from verosim.study.choice import DataAnalysis
from verosim.study.fit import FitSettings
from verosim.study.model_settings import ModelSettings
from verosim.study.sequence import Sequenced
from verosim.study.states import StatesSettings

_ROW = "\0row"
"""A column, added to the table, of each row's position in it."""
Select = Callable[[pd.DataFrame, DataAnalysis], Sample]


@dataclass(frozen=True)
class Recorded:
    """The values of one response."""

    rows: Integers
    """Which rows of the joint sample have one, rising."""
    sample: Sample


@dataclass(frozen=True)
class JointSample(Sample):
    """The rows, sequence by sequence and in order, with the covariates of switching. It has no response of its own."""

    responses: dict[str, Recorded] = field(default_factory=dict)
    positions: Floats | None = None
    """East and north, by row; NaN where unknown."""


class _Part(FitSettings):
    """The choice of one part of a joint sample, as that of an ordinary one."""

    columns: dict[str, str] = Field(default_factory=dict)
    as_labels: set[str] = Field(default_factory=set)

    @property
    def seeks_clusters(self) -> bool:
        return False

    def covariates(self) -> dict[str, str]:
        return self.columns

    def label_covariates(self) -> set[str]:
        return self.as_labels


class _AllRows(_Part, Sequenced):
    pass


def select_joint(frame: pd.DataFrame, settings: StatesSettings, select: Select) -> JointSample:
    """`select` chooses the rows of one response."""
    frame, formulas = frame.assign(**{_ROW: np.arange(len(frame), dtype=float)}), settings.switching_formulas()
    whole = select(
        frame,
        _AllRows(
            data=settings.data,
            where=settings.where,
            response=_ROW,
            order=settings.order or True,
            within=settings.within,
            models={key: _as_model(each.text) for key, each in formulas.items()},
            columns={name: key for key, each in reversed(formulas.items()) for name in each.names},
            as_labels={name for each in formulas.values() for name in each.matched_names()},
        ),
    )
    assert whole.sequences
    whole = whole.take(whole.sequences.sorting())
    table_rows = whole.lower.astype(np.intp)
    chosen = frame.iloc[table_rows]

    responses: dict[str, Recorded] = {}
    problems: list[Problem] = []
    for name in settings.responses:
        try:
            responses[name] = _recorded(frame, name, settings, table_rows, select)
        except InputError as error:
            problems += (each._replace(key=_key_of(name, each.key)) for each in error.problems)
    if problems:
        raise InputError(*problems)
    return JointSample(
        **vars(
            replace(whole, response=", ".join(responses), surroundings=Surroundings(within=", ".join(settings.within)))
        ),
        responses=responses,
        positions=_positions(chosen, settings),
    )


def _as_model(switching: str) -> ModelSettings:
    """A formula where the selection looks for the uses of columns."""
    return ModelSettings.model_validate({"family": "", "switching": switching})


def _recorded(frame: pd.DataFrame, name: str, settings: StatesSettings, chosen: Integers, select: Select) -> Recorded:
    response = settings.responses[name]
    part = _Part(
        data=settings.data,
        response=name,
        **response.recording,
        models={"": response},
        columns=response.covariates() | {_ROW: ""},
        as_labels=response.label_covariates(),
    )
    # In the file's order, so that a message names the first faulty line.
    sample = select(frame.iloc[np.sort(chosen)], part)
    places = np.empty(len(frame), np.intp)
    places[chosen] = np.arange(len(chosen))
    rows = places[sample.covariates[_ROW].to_numpy(np.intp)]
    order = np.argsort(rows, kind="stable")
    sample = replace(sample, covariates=sample.covariates.drop(columns=_ROW))
    return Recorded(rows[order], sample.take(order))


def _key_of(response: str, key: str) -> str:
    return f"responses.{response}" + ("" if key in ("response", "data") else f".{key.removeprefix('models..')}")


def _positions(frame: pd.DataFrame, settings: StatesSettings) -> Floats | None:
    if not (track := settings.coordinates):
        return None
    names = [str(track.x or track.lon), str(track.y or track.lat)]
    rows = Rows(frame, dict.fromkeys(names, "coordinates"), set(), settings.data or OWN_FRAME)
    with rows.checking("coordinates"):
        positions = np.stack([rows.numbers(name) for name in names], axis=1)
    rows.stop_at_faults()
    return positions
