"""Load the numerical libraries in a worker while this process loads Snakemake. Each takes about a second."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from verosim.runner import layout, workers
from verosim.study.load import CONFIG

_MODULES = ("verosim.runner.reading", "verosim.runner.checking", "verosim.inference.estimation")


@contextmanager
def head_start() -> Iterator[None]:
    """Only if the config is newer than its last check. That guess decides no result, and spares an idle run."""
    if _modified(CONFIG) <= _modified(layout.CHECKED):
        yield
        return
    with workers.preloading(_MODULES):
        yield


def _modified(file: Path) -> float:
    return file.stat().st_mtime if file.exists() else 0.0
