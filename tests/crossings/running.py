"""One analysis from its config.yaml and its CSV file to its pages, in this process. A failure leaves both files."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pytest
import yaml
from matplotlib.collections import Collection
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from verosim.datasets.definitions import with_constants
from verosim.datasets.read import read
from verosim.datasets.select import select
from verosim.kinds.interface import Context
from verosim.kinds.registry import kind_of
from verosim.runner.analysing import count_rows
from verosim.study.load import load
from verosim.wording.report import Report
from verosim.wording.words import Words

LANGUAGES = ("en", "es")
# Earlier tests' Snakemake leaves temporary folders to the garbage collector, which warns whenever it runs.
WITHOUT_WARNINGS = pytest.mark.filterwarnings("error", "ignore:Implicitly cleaning up:ResourceWarning")


@dataclass(frozen=True)
class Outcome:
    settings: object
    result: object
    seed: int

    def __getitem__(self, table):
        return self.result.tables[table]

    def _report(self, language):
        return Report("crossed", self.settings, self.result, 0.95, Words(language))

    @cached_property
    def pages(self):
        return {language: kind_of(self.settings).page(self._report(language)) for language in LANGUAGES}

    @cached_property
    def headlines(self):
        """Each group's first finding."""
        return self["findings"].drop_duplicates("group")

    @cached_property
    def charts(self):
        return kind_of(self.settings).charts(self._report("en"))

    def plotted(self, name):
        """Every coordinate of that figure's lines, points, bands and bars."""
        self.charts[name].draw(figure := Figure())
        found = []
        for axes in figure.axes:
            found += [line.get_xydata() for line in axes.lines]
            found += [[bar.get_width(), bar.get_height()] for bar in axes.patches if isinstance(bar, Rectangle)]
            for marks in axes.findobj(Collection):
                is_points = marks.get_offset_transform() is axes.transData
                found += [marks.get_offsets()] if is_points else [path.vertices for path in marks.get_paths()]
        return np.concatenate([np.ravel(np.asarray(each, float)) for each in found])


def run(folder, kind, table, settings):
    folder.mkdir(parents=True, exist_ok=True)
    table.to_csv(folder / "rows.csv", index=False)
    config = {
        "title": "Crossings",
        "languages": list(LANGUAGES),
        "datasets": {"rows": {"path": "rows.csv"}},
        "analyses": {"crossed": {"kind": kind, "data": "rows"} | settings},
    }
    (folder / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False), encoding="utf-8")
    study = load(folder / "config.yaml")
    frame = read(study.datasets["rows"], folder / "rows.csv")
    settings = with_constants(study.analyses["crossed"], frame.columns)
    sample, context = select(frame, settings), Context(seed=study.seed_of("crossed"), level=study.level)
    analyser = kind_of(settings).analyser()
    analyser.validate(settings, sample, context)
    return Outcome(settings, analyser.run(settings, sample, context).including(count_rows(sample)), context.seed)
