"""The jobs of an analysis of any kind. A kind's work is in its folder of verosim.kinds."""

import pickle
from dataclasses import replace
from pathlib import Path

from verosim.datasets.definitions import with_constants
from verosim.datasets.notices import notices
from verosim.datasets.read import column_names, load
from verosim.datasets.sample import Sample
from verosim.datasets.select import columns_needed, select
from verosim.kinds.interface import Context
from verosim.kinds.registry import kind_of
from verosim.runner.clearing import remove_results
from verosim.runner.layout import FRAMES, RESULTS, Size, table_file
from verosim.study.choice import DataAnalysis
from verosim.study.load import located
from verosim.study.model import AnySettings, Study
from verosim.study.responses import key_of, parts_of
from verosim.tables import store
from verosim.tables.schema import Filled, RowCounts


def check(study: Study, name: str, frames: Path) -> Size:
    """Raise what can be known without fitting."""
    with located(key_of(study, name)):
        settings, sample, context = _prepare(study, name, frames)
        kind = kind_of(settings)
        kind.analyser().validate(settings, sample, context)
        divider = kind.divider()
        parts = divider.count_parts(settings, sample, context) if divider and sample else 1
    said = (*notices(sample, settings), *(sample.notices if sample else ()))
    return Size(rows=len(sample) if sample else 0, parts=parts, notices=said)


def part_job(study: Study, name: str, part: int, parts: int, output: str) -> None:
    with located(key_of(study, name)):
        settings, sample, context = _prepare(study, name, FRAMES)
        divider = kind_of(settings).divider()
        assert divider and sample, "check() gives any other analysis one part"
        Path(output).write_bytes(pickle.dumps(divider.run_part(settings, sample, context, part, parts)))


def job(study: Study, name: str, part_files: list[str]) -> None:
    remove_results(name)
    with located(key_of(study, name)):
        settings, sample, context = _prepare(study, name, FRAMES)
        kind = kind_of(settings)
        responses = {response: store.read(RESULTS / part) for response, part in parts_of(name, settings).items()}
        context = replace(context, parts=responses)
        parts = [pickle.loads(Path(file).read_bytes()) for file in part_files]
        if parts and sample and (divider := kind.divider()):
            result = divider.merge(settings, sample, context, parts)
        else:
            result = kind.analyser().run(settings, sample, context)
    if sample is not None:
        result = result.including(count_rows(sample))
    store.write(result, RESULTS / name)


def _prepare(study: Study, name: str, frames: Path) -> tuple[AnySettings, Sample | None, Context]:
    settings = study.analyses[name]
    sample = None
    if isinstance(settings, DataAnalysis) and settings.data is not None and not parts_of(name, settings):
        file = table_file(settings.data, study.datasets[settings.data], frames)
        settings = with_constants(settings, column_names(file))
        sample = select(load(file, columns_needed(settings, column_names(file))), settings)
    elif isinstance(settings, DataAnalysis) and settings.observed is not None:
        sample = select(None, settings)
    context = Context(seed=study.seed_of(name), level=study.level)
    return settings, sample, context


def count_rows(sample: Sample) -> Filled:
    counts = {
        "read": sample.rows_read,
        "unselected": sample.rows_unselected,
        "incomplete": sample.rows_incomplete,
        "used": len(sample),
        "groups": len(sample.group_names),
    }
    return RowCounts.of([counts])
