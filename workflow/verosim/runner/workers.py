"""Run jobs in a few long-lived processes. Importing pandas, SciPy and seaborn takes longer than most jobs do."""

import importlib
import multiprocessing
import os
import pkgutil
import signal
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from functools import cache
from pathlib import Path
from typing import NamedTuple, TypeVar

from verosim import progress
from verosim.datasets.addresses import redacted
from verosim.errors import InputError, Problem
from verosim.runner import failures
from verosim.runner.garbage import collect_seldom

Answer = TypeVar("Answer")

# With more threads, the order of a sum and so its last digits would depend on the machine.
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)

STOPPED = "A job was stopped from outside. Run again to carry on; if memory ran out, add --cores 1."

_KEPT_BLOCK = 30 << 20
"""Bytes: just under the most to which glibc raises its threshold for handing memory back (mallopt(3))."""

_starting = threading.Lock()
_preloads: list[Future[None]] = []


class _Surroundings(NamedTuple):
    """What `--directory` or a user's Snakefile may have changed since a worker started."""

    folder: Path
    module_path: list[str]
    variables: dict[str, str]

    @staticmethod
    def present() -> "_Surroundings":
        return _Surroundings(Path.cwd(), list(sys.path), dict(os.environ))

    def adopt(self) -> None:
        os.chdir(self.folder)
        sys.path[:] = self.module_path
        os.environ.update(self.variables)


def run_job(function: str, log: object, *arguments: object) -> None:
    """Call `module:function` of this package, named as text so that Snakemake's process need not import it."""
    log_file = Path(str(log))
    try:
        # A job that did not wait would start a second worker, and load the same libraries again.
        wait(_preloads)
        problems = _submit(_work, function, log_file, arguments, _Surroundings.present()).result()
    except BrokenProcessPool:
        problems = (Problem("", STOPPED),)
    except OSError as error:  # the log could not be written
        problems = (_explained(error, log_file),)
    if problems:
        failures.record(log_file, problems)
        raise failures.JobFailed(log_file)


@contextmanager
def preloading(modules: Sequence[str]) -> Iterator[None]:
    """Starts a worker that imports these, before there is any job for it."""
    _preloads.append(loading := _submit(_import, modules))
    try:
        yield
    finally:
        if not loading.done():
            stop_all()


def _import(modules: Sequence[str]) -> None:
    for name in modules:
        importlib.import_module(name)


def _submit(function: Callable[..., Answer], *arguments: object) -> Future[Answer]:
    with _starting, _holding_interrupts():
        return _pool().submit(function, *arguments)


def stop_all() -> None:
    for worker in multiprocessing.active_children():
        worker.terminate()


@contextmanager
def _holding_interrupts() -> Iterator[None]:
    """A worker inherits this. Ctrl+C would otherwise meet it in its imports, and print a traceback."""
    _pool()  # starts a helper process, which undoes the block
    _mask_interrupts(blocked=True)
    try:
        yield
    finally:
        _mask_interrupts(blocked=False)


def _mask_interrupts(blocked: bool) -> None:
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_BLOCK if blocked else signal.SIG_UNBLOCK, {signal.SIGINT})


@cache
def _pool() -> ProcessPoolExecutor:
    # Workers start only when none is idle, so Snakemake's --cores decides how many there are.
    os.environ.update(ONE_THREAD)
    return ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn"), initializer=_start_worker)


def _start_worker() -> None:
    collect_seldom()
    # Once it has freed so large a block, glibc keeps its heap. Fresh pages took up to half of a likelihood's time.
    bytes(_KEPT_BLOCK)
    progress.is_logged = True
    _follow_parent()


def _follow_parent() -> None:
    """End with the build, however it ends. An orphan would go on writing into the next one."""

    def watch() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    _mask_interrupts(blocked=False)
    threading.Thread(target=watch, daemon=True).start()


def _work(
    function: str, log_file: Path, arguments: tuple[object, ...], surroundings: _Surroundings
) -> tuple[Problem, ...]:
    surroundings.adopt()
    start = time.perf_counter()
    with log_file.open("w", encoding="utf-8") as log, redirect_stdout(log), redirect_stderr(log):
        try:
            with warnings.catch_warnings():  # or each warning would reach only the first log of a worker
                pkgutil.resolve_name(f"verosim.runner.{function}")(*arguments)
        except InputError as error:
            print(redacted(str(error)))
            return error.problems
        except Exception as error:
            print(redacted(traceback.format_exc()))
            return (_explained(error, log_file),)
        print(f"Done in {time.perf_counter() - start:.2f} s.")
    return ()


def _explained(error: Exception, log_file: Path) -> Problem:
    text = f"A job failed with {type(error).__name__}: {error}. The details are in {log_file}."
    return failures.disk_fault(error) or Problem("", text)
