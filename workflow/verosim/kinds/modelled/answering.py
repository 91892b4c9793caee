"""From one model and its engine to the rows of the shared tables."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from verosim.answers import means
from verosim.answers.claims import Answered, Claims
from verosim.answers.engine import Answers, Engine
from verosim.answers.estimands import objects
from verosim.answers.findings import Finder
from verosim.answers.layouts import Layout, Layouts
from verosim.answers.questions import Survey
from verosim.answers.reference_grid import ReferenceGrid, cell_names, owners_of
from verosim.arrays import Integers
from verosim.kinds.modelled import publishing, schema
from verosim.kinds.modelled.collector import Collector
from verosim.kinds.modelled.laid_out import LaidOut
from verosim.models.diagnosis import Diagnosis
from verosim.models.regression import Regression
from verosim.tables.schema import Filled, Schema

MAX_CELLS = 5000
"""Of one group, that pages can name."""
GROUPED = (
    schema.Answers,
    schema.Diagnoses,
    schema.Omitted,
    schema.Shortcuts,
    schema.Clusters,
    schema.Observations,
    schema.Cells,
    schema.Curves,
    schema.Bands,
    schema.Paths,
    schema.Maps,
)
"""The shared tables whose rows come from tasks."""


@dataclass(frozen=True)
class Recorder:
    """Adds one model's rows. `groups` has the number of each member's group."""

    tables: Collector
    groups: Integers
    model: str
    prior: str = ""

    def add(self, table: type[Schema], columns: dict[str, Any], members: Any = None) -> None:
        """Unless `members` are given, `columns` has them."""
        columns = dict(columns)
        place = {"group": self.groups[columns.pop("member", members)], "model": self.model}
        self.tables.add(table, columns | place | ({"prior": self.prior} if "prior" in table.columns() else {}))

    def answers(self, found: Iterable[Answers]) -> None:
        for answers in found:
            self.add(schema.Answers, answers)

    def diagnoses(self, diagnoses: Sequence[Diagnosis], notes: Sequence[Sequence[Diagnosis]] = ()) -> None:
        """By member."""
        told = [(member, False, each) for member, each in enumerate(diagnoses) if each.reason]
        told += [(member, True, each) for member, own in enumerate(notes) for each in own]
        if told:
            members, is_note, found = map(np.array, zip(*told, strict=True))
            self.add(schema.Diagnoses, {"is_note": is_note, "diagnosis": found}, members)

    def claims(self, laid_out: LaidOut, survey: Survey, engine: Engine, answered: list[Answered]) -> None:
        """With what the survey had to leave out."""
        self.answers(Claims(survey, engine, answered, laid_out.centres[self.model], not laid_out.values.is_exact.all()))
        for omission in dict.fromkeys(survey.omitted):
            self.add(schema.Omitted, omission._asdict(), engine.members)

    def shortcuts(self, budgets: Iterable[str]) -> None:
        for budget in budgets:
            self.add(schema.Shortcuts, {"budget": budget}, slice(None))

    def clusters(self, model: Regression) -> None:
        for factor, count in model.cluster_counts.items():
            self.add(schema.Clusters, {"factor": factor, "count": count}, np.arange(model.members))

    def curves(self, laid_out: LaidOut, model: Regression, grid: ReferenceGrid, engine: Engine) -> None:
        centre = laid_out.centres[self.model]
        quantities = {centre: means.centres(model)[centre]} if centre else {}
        settings, chances = laid_out.settings, means.level_chances(model)
        logged = [covariate for covariate, scale in settings.axes.items() if scale == "log"]
        rows = laid_out.policy.averaged_rows_per_draw
        layouts = Layouts(model, grid, laid_out.two_valued, laid_out.sample.dates, logged, laid_out.effects_at, rows)
        for layout in layouts.listed(Layout(**settings.figure.roles) if settings.figure else None):
            for answers in engine.answer(list(layouts.estimands(layout, quantities | chances))):
                if np.isnan(answers["estimate"]).all():  # as where no curve of survival falls to a half
                    continue
                columns = {name: answers[name] for name in schema.Curves.columns() if name in answers}
                self.add(
                    schema.Curves, columns | {"x": answers["level"], "layout": objects([layout])}, answers["member"]
                )


def add_cells(tables: Collector, groups: Integers, grid: ReferenceGrid) -> None:
    if grid.factors:
        cells = grid.cells(grid.factors).groupby(level=0).head(MAX_CELLS)
        levels = {f"x:{name}": cell_names(cells[[name]]) for name in grid.factors}
        tables.add(schema.Cells, levels, group=groups[owners_of(cells)], cell=cell_names(cells))


def with_findings(finder: Finder, misshapen: pd.DataFrame | None = None) -> pd.DataFrame:
    """The rows of Headlines. `misshapen` has the group, model and covariate of each curve that plainly misfits."""
    headlines = finder.findings()
    if headlines.empty:
        return schema.Headlines.of().frame
    keys = ["group", "model", "covariate"]
    bent = set() if misshapen is None else set(misshapen[keys].itertuples(index=False))
    return headlines.assign(is_misshapen=[each in bent for each in headlines[keys].itertuples(index=False)])


def filled(frames: dict[type[Schema], pd.DataFrame], group_names: Sequence[str]) -> list[Filled]:
    """With the groups' names in place of their numbers, and with the findings if there are headlines."""
    names = np.array(group_names, object)
    named = {
        table: frame.assign(group=names[frame["group"].to_numpy(int)]) if "group" in frame else frame
        for table, frame in frames.items()
    }
    found = [table.selected(frame) for table, frame in named.items()]
    return [*found, publishing.findings(named[schema.Headlines])]
