"""Call the `verosim` command in the tests' own process, where its libraries and its workers are already loaded.

A new process spends five seconds on imports, and then a tenth of that on a small study.
"""

import gc
import signal
from contextlib import chdir, nullcontext
from unittest.mock import patch

from snakemake.logging import logger
from typer.testing import CliRunner
from verosim.cli import app
from verosim.runner import failures, session, workers


def call(folder, environment, arguments):
    """The exit code, and all that was printed."""
    on_interrupt = signal.getsignal(signal.SIGINT)
    # A run that ends before its head start would stop the workers, which the next run needs.
    with chdir(folder), patch.object(workers, "preloading", nullcontext):
        try:
            result = CliRunner().invoke(app, list(map(str, arguments)), env=environment, catch_exceptions=False)
        finally:
            signal.signal(signal.SIGINT, on_interrupt)
            _forget_the_build()
    return result.exit_code, result.output


def _forget_the_build():
    """All that the end of the process would."""
    session._hold_study.cache_clear()  # a lock lets go when it is dropped
    failures._problems.clear()
    failures._told.clear()
    logger.filters.clear()
    gc.unfreeze()
