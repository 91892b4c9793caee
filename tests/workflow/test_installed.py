"""The package as users install it, away from the checkout, and under folders with awkward names."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest
from workflow.studies import ROOT, estimate

SOURCES = ("pyproject.toml", "README.md", "LICENSE", ".gitignore")


def call(*command, cwd=None):
    subprocess.run(list(map(str, command)), cwd=cwd, check=True)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    for name in SOURCES:
        shutil.copy(ROOT / name, folder)
    shutil.copytree(ROOT / "workflow", folder / "workflow", ignore=shutil.ignore_patterns("__pycache__"))
    for arguments in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "--no-gpg-sign", "--message", "All"]):
        call("git", "-c", "user.name=test", "-c", "user.email=test@localhost", *arguments, cwd=folder)
    return folder


def install(new_study, requirement):
    """Into a new environment that borrows this one's libraries, but not its verosim or its Quarto."""
    home = new_study()
    environment = home.path / "mi entorno ñ"
    venv.create(environment, symlinks=True)
    [packages] = environment.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    python = environment / "bin/python"
    call(python, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--no-index", "-I", requirement)
    assert str(packages) in home.command(python, "-c", "import verosim; print(verosim.__file__)")
    return home, environment / "bin"


def example_study(home, programs, name):
    home.command(programs / "verosim", "init", name)
    return type(home)(home.path / name)


def test_a_wheel_builds_a_site_under_a_dot_folder_with_spaces_and_accents(new_study, repository, quarto, tmp_path):
    call(sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path, cwd=repository)
    home, programs = install(new_study, *tmp_path.glob("*.whl"))
    study = example_study(home, programs, ".oculto/año de campo")
    study.command(programs / "verosim", "run")
    assert "Do cages protect seeds?" in (study.site / "en/analyses/eaten.html").read_text(encoding="utf-8")
    assert list((study.site / "en/analyses/eaten").glob("*.svg"))


def test_an_install_from_git_works_without_quarto_up_to_the_figures(new_study, repository):
    home, programs = install(new_study, f"git+{repository.as_uri()}")
    study = example_study(home, programs, "study")
    folders = [each for each in os.get_exec_path() if not shutil.which("quarto", path=each)]
    study.environment = {"PATH": os.pathsep.join(folders)}
    study.command(programs / "verosim", "run", "figures")
    assert estimate(study, "eaten") == pytest.approx(123 / 233)
    assert list((study.path / "results/eaten/figures/en").glob("*.svg"))
    assert "quarto.org" in study.command(programs / "verosim", "run", fails=True)
