"""Runs a command and measures it."""

import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

VEROSIM = str(Path(sys.executable).with_name("verosim"))


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    """The most that the command and all its children held at once, sampled ten times a second."""
    output: str


def measure(command, folder, environment=None):
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start, peak = time.perf_counter(), 0
        process = subprocess.Popen(list(map(str, command)), cwd=folder, env=environment, stdout=output, stderr=errors)
        sampled = start
        while process.poll() is None:
            time.sleep(0.005)
            if time.perf_counter() > sampled + 0.1:
                peak, sampled = max(peak, _resident(process.pid)), time.perf_counter()
        seconds = time.perf_counter() - start
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{output.read()}{errors.read()}")
        return Run(seconds, peak / 1e6, output.read())


def _resident(pid):
    try:
        parent = psutil.Process(pid)
        return sum(each.memory_info().rss for each in (parent, *parent.children(recursive=True)))
    except psutil.Error:
        return 0
