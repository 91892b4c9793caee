"""The package as users install it, away from the checkout, and under folders with awkward names."""

import html
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree
from zipfile import ZipFile

import pytest
from pypdf import PdfReader
from workflow.manual import follow, quotation
from workflow.studies import ROOT, estimate

SOURCES = ("pyproject.toml", "README.md", "LICENSE", ".gitignore")


def call(*command, cwd=None):
    subprocess.run(list(map(str, command)), cwd=cwd, check=True)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    if not shutil.which("git"):
        pytest.skip("Git is not installed")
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
    venv.create(environment, symlinks=os.name != "nt")
    paths = sysconfig.get_paths("venv", {"base": environment})
    packages, programs = Path(paths["purelib"]), Path(paths["scripts"])
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    home.environment = {"PYTHONPATH": "", "PYTHONUTF8": "1"}
    options = ("--no-deps", "--no-build-isolation", "--no-index", "--ignore-installed")
    home.command(programs / "python", "-m", "pip", "install", *options, requirement)
    assert str(packages) in home.command(programs / "python", "-c", "import verosim; print(verosim.__file__)")
    return home, programs


def test_a_wheel_takes_the_tutorial_to_a_site_a_pdf_and_a_word_file(new_study, repository, quarto, tmp_path):
    call(sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path, cwd=repository)
    home, programs = install(new_study, *tmp_path.glob("*.whl"))
    study = follow("tutorial.md", replace(home, path=home.path / ".oculto/año de campo"), programs / "verosim")
    assert "Do cages protect seeds?" in (study.site / "en/analyses/eaten.html").read_text(encoding="utf-8")
    notes = (study.site / "en/notes.html").read_text(encoding="utf-8")
    assert "<table" in notes
    assert "{{" not in notes
    assert quotation("tutorial.md") in " ".join(html.unescape(notes).split())

    pdf = " ".join(page.extract_text() for page in PdfReader(study.site / "en/manuscript.pdf").pages)
    with ZipFile(study.site / "en/manuscript.docx") as archive:
        word = ElementTree.fromstring(archive.read("word/document.xml"))
    for text in (pdf, "".join(word.itertext())):
        assert all(part in text for part in ("Seed predation", "Field notes", "Do cages protect seeds?", "Methods"))
    ranked = {row["model"] for row in study.table("eaten", "models") if row["status"] == "ok"}
    assert {"cages", "blocks"} <= ranked <= {"".join(cell.itertext()) for cell in word.findall(".//{*}tc")}


def test_an_install_from_git_works_without_quarto_up_to_the_figures(new_study, repository):
    home, programs = install(new_study, f"git+{repository.as_uri()}")
    home.command(programs / "verosim", "init", "study")
    study = replace(home, path=home.path / "study")
    folders = [each for each in os.get_exec_path() if not shutil.which("quarto", path=each)]
    study.environment |= {"PATH": os.pathsep.join(folders)}
    study.command(programs / "verosim", "run", "figures")
    assert estimate(study, "eaten") == pytest.approx(123 / 233)
    assert list((study.path / "results/eaten/figures/en").glob("*.svg"))
    assert "quarto.org" in study.command(programs / "verosim", "run", fails=True)
