"""The jobs of an analysis of any kind. A kind's work is in its folder of verosim.kinds."""

import pickle
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType

import pandas as pd

from verosim.datasets.read import column_names, load
from verosim.datasets.sample import Sample
from verosim.datasets.select import columns_needed, select
from verosim.runner.layout import FRAMES, RESULTS, Size, frame_file
from verosim.site import store
from verosim.study.choice import DataAnalysis
from verosim.study.load import located
from verosim.study.model import AnySettings, Study
from verosim.wording.result import Context


def check(study: Study, name: str, frames: Path) -> Size:
    """Raise what can be known without fitting."""
    with located(f"analyses.{name}"):
        kind, (settings, sample, context) = _prepare(study, name, frames)
        kind.validate(settings, sample, context)
        parts = kind.count_parts(settings, sample, context) if hasattr(kind, "count_parts") else 1
    return Size(rows=len(sample) if sample else 0, parts=parts)


def part_job(study: Study, name: str, part: int, parts: int, output: str) -> None:
    with located(f"analyses.{name}"):
        kind, arguments = _prepare(study, name, FRAMES)
        Path(output).write_bytes(pickle.dumps(kind.run_part(*arguments, part, parts)))


def job(study: Study, name: str, part_files: list[str]) -> None:
    with located(f"analyses.{name}"):
        kind, arguments = _prepare(study, name, FRAMES)
        parts = [pickle.loads(Path(file).read_bytes()) for file in part_files]
        result = kind.merge(*arguments, parts) if parts else kind.run(*arguments)
    if (sample := arguments[1]) is not None:
        result = replace(result, plotting=result.plotting | {"rows": _count_rows(sample)})
    store.write(result, RESULTS / name)


def _prepare(study: Study, name: str, frames: Path) -> tuple[ModuleType, tuple[AnySettings, Sample | None, Context]]:
    settings = study.analyses[name]
    sample = None
    if isinstance(settings, DataAnalysis) and settings.data is not None:
        file = frame_file(settings.data, frames)
        sample = select(load(file, columns_needed(settings, column_names(file))), settings)
    elif isinstance(settings, DataAnalysis) and settings.observed is not None:
        sample = select(None, settings)
    context = Context(seed=study.seed_of(name), level=study.level)
    return import_module(f"verosim.kinds.{settings.kind}.analysis"), (settings, sample, context)


def _count_rows(sample: Sample) -> pd.DataFrame:
    counts = {
        "read": sample.rows_read,
        "unselected": sample.rows_unselected,
        "incomplete": sample.rows_incomplete,
        "used": len(sample),
        "groups": len(sample.group_names),
    }
    return pd.DataFrame([counts])
