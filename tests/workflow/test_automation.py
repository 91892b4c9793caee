"""The GitHub workflows, the pins, and the repository as an ordinary study."""

import ast
import re
import shutil
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from verosim.commands import SCAFFOLD
from verosim.study import strict_yaml
from workflow.studies import ROOT, contents


@pytest.fixture(scope="module")
def published(new_study):
    """A study that asks for its weekly rebuild afterwards."""
    study = new_study()
    study.verosim("init", ".")
    study.printed = study.verosim("init", ".", "--github")
    return study


def test_actionlint_accepts_every_workflow(published):
    if not shutil.which("actionlint"):
        pytest.skip("actionlint is not installed")
    files = [*(ROOT / ".github/workflows").iterdir(), published.path / ".github/workflows/publish.yml"]
    assert len(files) == 3
    assert published.command("actionlint", *files) == ""


def test_pages_are_deployed_only_after_a_build_with_all_data(published):
    for folder in (ROOT, published.path):
        workflow = strict_yaml.parse((folder / ".github/workflows/publish.yml").read_bytes())[0]
        assert set(workflow["on"]) == {"schedule", "workflow_dispatch"}
        assert {"run": "verosim run --config require_all_data=true"} in workflow["jobs"]["build"]["steps"]
        assert workflow["jobs"]["deploy"]["needs"] == "build"
        assert "if" not in workflow["jobs"]["deploy"]


def test_the_rebuild_takes_the_python_that_its_pins_were_made_with(published):
    workflow = strict_yaml.parse((published.path / ".github/workflows/publish.yml").read_bytes())[0]
    versions = [step.get("with", {}).get("python-version") for step in workflow["jobs"]["build"]["steps"]]
    assert list(filter(None, versions)) == [f"{sys.version_info.major}.{sys.version_info.minor}"]


def test_users_are_told_how_to_resume_a_stopped_schedule(published):
    for file in (published.path / ".github/workflows/publish.yml", ROOT / "docs/publishing.md"):
        assert all(part in file.read_text(encoding="utf-8") for part in ("60 days", "Enable workflow"))


def test_github_tests_on_windows_and_macos_with_files_that_exist():
    job = strict_yaml.parse((ROOT / ".github/workflows/tests.yml").read_bytes())[0]["jobs"]["laptops"]
    assert job["strategy"]["matrix"]["system"] == ["windows-latest", "macos-latest"]
    files = re.findall(r"tests/\S+", job["steps"][-1]["run"])
    assert files
    assert all((ROOT / file).exists() for file in files)


def test_every_library_that_the_package_imports_is_declared_with_a_lower_bound():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    bounded = {canonicalize_name(Requirement(each).name) for each in project["dependencies"] if ">=" in each}
    imported = set()
    for file in (ROOT / "workflow").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                imported.add(getattr(node, "module", node.names[0].name).partition(".")[0])
    parts_of_others = {"verosim", "pydantic_core", "snakemake_interface_logger_plugins"}
    providers = packages_distributions()
    libraries = imported - sys.stdlib_module_names - parts_of_others
    assert [each for each in libraries if bounded.isdisjoint(map(canonicalize_name, providers[each]))] == []


def test_a_study_never_asks_pypi_for_verosim(published):
    lines = (published.path / "requirements.txt").read_text().splitlines()
    assert not [line for line in lines if re.match(r"verosim(?! @ )", line)]
    assert any(line.startswith("statsmodels==") for line in lines)


def test_every_dependency_is_pinned_without_an_address():
    pins = [Requirement(line) for line in (ROOT / "requirements.txt").read_text().splitlines()]
    versions = {canonicalize_name(pin.name): str(pin.specifier).removeprefix("==") for pin in pins if not pin.url}
    assert len(versions) == len(pins)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    for needed in map(Requirement, [*project["dependencies"], *extras["test"], *extras["slurm"]]):
        assert versions[canonicalize_name(needed.name)] in needed.specifier


def test_the_repository_is_a_study_like_any_other():
    assert (ROOT / "Snakefile").read_bytes() == (SCAFFOLD / "Snakefile").read_bytes()
    assert contents(ROOT / "profiles") == contents(SCAFFOLD / "profiles")


def test_the_bundled_study_is_sound_without_its_field_data(bundled_study):
    printed = bundled_study(with_mirror=False).verosim("check")
    assert re.findall(r"the data set (\w+) is unavailable", printed) == ["quintral", "elk", "pollen"]
