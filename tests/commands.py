"""Call the `verosim` command in the tests' own process, where its libraries and its workers are already loaded.

A new process spends most of a small build on its imports.
"""

import gc
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, nullcontext
from unittest.mock import patch

from snakemake.logging import logger
from typer.testing import CliRunner
from verosim.cli import app
from verosim.runner import failures, session, workers


def call(folder, environment, arguments):
    """The exit code, and all that was printed."""
    # A run that ends before its head start would stop the workers, which the next run needs.
    with chdir(folder), patch.object(workers, "preloading", nullcontext), ThreadPoolExecutor() as threads:
        # Snakemake refuses a thread with an event loop, and a browser's fixture runs one in this thread.
        command = threads.submit(
            CliRunner().invoke, app, list(map(str, arguments)), env=environment, catch_exceptions=False
        )
        try:
            result = command.result()
        finally:
            _forget_the_build()
    return result.exit_code, result.output


def _forget_the_build():
    """All that the end of the process would."""
    session._hold_study.cache_clear()  # a lock lets go when it is dropped
    failures._problems.clear()
    failures._told.clear()
    logger.filters.clear()
    gc.unfreeze()
