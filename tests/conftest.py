"""Fixtures that run the real commands on a study in a temporary folder."""

import csv
import os
import shutil
import subprocess
import sys
import sysconfig
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import dedent

import pytest

ROOT = Path(__file__).parents[1]
MIRROR = ROOT.parent / "shared" / "data"
FIELD_FILES = ("quintral.txt", "elk_data.txt", "polen_Apis.csv")
PATH = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
# Under Wine, packages are installed without their launchers. test_installed.py runs the real one.
PROGRAMS = {name: [sys.executable, "-P", "-m", name] for name in ("verosim", "snakemake")} | {
    "python": [sys.executable]
}

# Set before NumPy loads: tests run side by side, one a core, and none may reach the network.
os.environ.update(VEROSIM_OFFLINE="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
# Or each command would compile the package again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def has_field_data():
    return all((MIRROR / name).is_file() for name in FIELD_FILES)


def pytest_sessionstart():
    """CI must not pass by leaving out the tests of the field data."""
    if os.environ.get("VEROSIM_WITH_FIELD_DATA") and not has_field_data():
        raise pytest.UsageError(f"VEROSIM_WITH_FIELD_DATA is set, but {MIRROR} lacks one of {', '.join(FIELD_FILES)}.")


def ended_well(exit_code, printed, fails):
    """A command must end as expected, and never in a traceback."""
    assert bool(exit_code) == fails, printed
    assert "Traceback" not in printed, printed
    return printed


@dataclass
class StudyFolder:
    path: Path
    environment: dict = field(default_factory=dict)

    def write(self, name, content):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else dedent(content).encode())
        return file

    def edit(self, name, old, new):
        text = (self.path / name).read_text(encoding="utf-8")
        assert old in text
        (self.path / name).write_text(text.replace(old, new), encoding="utf-8")

    def start(self, program, *arguments, **options):
        # Windows would write a pipe in its code page.
        environment = os.environ | {"PATH": PATH, "PYTHONIOENCODING": "utf-8"} | self.environment
        command = [*PROGRAMS.get(program, [program]), *arguments]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
        return subprocess.Popen(list(map(str, command)), cwd=self.path, env=environment, **streams, **options)

    def command(self, *command, fails=False):
        """What a program printed, in a process of its own."""
        with self.start(*command) as process:
            printed = process.communicate()[0]
        return ended_well(process.returncode, printed, fails)

    def verosim(self, *arguments, fails=False):
        """What the command printed. It runs in this process, unless the study has its own code in PYTHONPATH."""
        if "PYTHONPATH" in self.environment:
            return self.command("verosim", *arguments, fails=fails)
        from commands import call  # loads Snakemake

        return ended_well(*call(self.path, {"PATH": PATH} | self.environment, arguments), fails)

    def run(self, *arguments, fails=False):
        return self.verosim("run", *arguments, fails=fails)

    def table(self, analysis, name):
        with (self.path / "results" / analysis / f"{name}.csv").open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    @property
    def site(self):
        return self.path / "reports" / "_site"


@pytest.fixture(scope="session")
def new_study(tmp_path_factory):
    """Makes a study from the text of its config.yaml and any further files, by name."""

    def make(config=None, files=None):
        study = StudyFolder(tmp_path_factory.mktemp("study"))
        for name, content in (({"config.yaml": config} if config else {}) | (files or {})).items():
            study.write(name, content)
        return study

    return make


@pytest.fixture(scope="session")
def field_data():
    """The folder that mirrors the field data, which have no licence and so are not in the repository."""
    if not has_field_data():
        pytest.skip(f"the field data are not in {MIRROR}")
    return MIRROR


@pytest.fixture(scope="session")
def quarto():
    if not shutil.which("quarto", path=PATH):
        pytest.skip("Quarto is not installed")


@pytest.fixture(scope="session")
def bundled_study(new_study):
    """Makes an unbuilt copy of the repository's own study, with the field data or without."""

    def make(with_mirror=True):
        study = new_study()
        for name in ("config.yaml", "Snakefile"):
            shutil.copy(ROOT / name, study.path)
        for name in ("data", "reports", "profiles"):
            shutil.copytree(ROOT / name, study.path / name, ignore=shutil.ignore_patterns("downloads", "_site*"))
        study.edit("config.yaml", "[../shared/data]", f'["{MIRROR}"]' if with_mirror else "[]")
        return study

    return make
