"""The GitHub workflows, the pins, and the repository as an ordinary study."""

import re
import shutil
import tomllib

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
