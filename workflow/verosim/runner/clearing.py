"""Take away an analysis's old results, so that none is left beside new ones."""

import shutil

from verosim.kinds.registry import KINDS
from verosim.runner import layout
from verosim.tables import STORED


def remove_results(analysis: str) -> None:
    """The tables of every kind, since its kind may have changed. Other files in the folder are the user's."""
    tables = {f"{table}.csv" for kind in KINDS.values() for table in kind.tables}
    files = [layout.RESULTS / analysis / name for name in (*tables, STORED)]
    for file in (layout.analysis_record(analysis), layout.drawing_record(analysis), *files):
        file.unlink(missing_ok=True)
    shutil.rmtree(layout.figures_folder(analysis), ignore_errors=True)
