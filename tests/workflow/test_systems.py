"""Windows, macOS and older Quartos, as far as one system can stand in for another."""

import os
import shutil
import subprocess
import sys

import pytest
from verosim.errors import InputError
from verosim.site import quarto
from verosim.site.installation import environment, find_quarto
from workflow.studies import COUNTS, ROOT, TWO_ANALYSES, estimate

LAUNCHER = "quarto.cmd" if os.name == "nt" else "quarto"
# Pure Python, and published only as source.
WITHOUT_WHEELS = ("connection-pool",)


def fake_environment(prefix, monkeypatch, python, programs, files=(), version="1.9.38"):
    script = f"@echo {version}" if os.name == "nt" else f"#!/bin/sh\necho {version}\n"
    for name, text in {f"{programs}/{LAUNCHER}": script, **dict(files)}.items():
        (prefix / name).parent.mkdir(parents=True, exist_ok=True)
        (prefix / name).write_bytes(text.encode())
    (prefix / programs / LAUNCHER).chmod(0o755)
    monkeypatch.setattr("sys.executable", str(prefix / python))


def test_condas_quarto_gets_its_variables_in_a_path_with_a_space(tmp_path, monkeypatch):
    files = {"etc/conda/activate.d/quarto.sh": "  #!/bin/sh\n  export QUARTO_DENO=/my env/bin/deno\n"}
    fake_environment(tmp_path / "my env", monkeypatch, "bin/python", "bin", files)
    assert environment(find_quarto())["QUARTO_DENO"] == "/my env/bin/deno"


def test_condas_quarto_is_found_and_set_up_as_windows_lays_it_out(tmp_path, monkeypatch):
    typst = r"C:/Users/Ana Paz/env/Library/bin\typst.exe"
    files = {
        "etc/conda/activate.d/quarto.bat": f'SET "QUARTO_DENO_DOM="\r\nSET "QUARTO_TYPST={typst}"\r\n',
        "etc/conda/activate.d/quarto.sh": 'export QUARTO_TYPST="C:/wrong"\r\n',
    }
    fake_environment(tmp_path, monkeypatch, "python.exe", "Library/bin", files)
    assert find_quarto().parent == tmp_path / "Library/bin"
    variables = environment(find_quarto())
    assert (variables["QUARTO_TYPST"], variables["QUARTO_DENO_DOM"]) == (typst, "")
    assert variables["PATH"].startswith(str(tmp_path / "Library/bin"))


def test_quarto_gets_what_programs_need_to_start_and_no_secret(tmp_path, monkeypatch):
    needed = {"PATHEXT": ".EXE;.CMD", "COMSPEC": "cmd.exe", "LD_LIBRARY_PATH": "/opt/lib", "QUARTO_PANDOC": "/opt/p"}
    for name, value in (needed | {"TOKEN": "secret", "QUARTO_PUB_AUTH_TOKEN": "secret"}).items():
        monkeypatch.setenv(name, value)
    variables = environment(tmp_path / "bin/quarto")
    assert needed.items() <= variables.items()
    assert "secret" not in variables.values()


def test_an_old_quarto_is_refused_by_name(tmp_path, monkeypatch):
    fake_environment(tmp_path, monkeypatch, "bin/python", "bin", version="1.3.450")
    with pytest.raises(InputError, match=r"needs Quarto 1\.5 or later, and .*quarto.* is 1\.3\.450\. Get it from"):
        quarto.render(tmp_path)


def test_versions_are_compared_as_numbers(tmp_path, monkeypatch):
    fake_environment(tmp_path, monkeypatch, "bin/python", "bin", version="1.10.2")
    assert quarto.render(tmp_path).strip() == "1.10.2"


@pytest.mark.skipif(not os.environ.get("VEROSIM_WITH_INDEX"), reason="asks the package index: set VEROSIM_WITH_INDEX")
@pytest.mark.parametrize("system", ["x86_64-pc-windows-msvc", "aarch64-apple-darwin"])
def test_the_pins_install_without_a_compiler(system):
    uv = shutil.which("uv", path=os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()]))
    command = [uv or pytest.skip("uv is not installed"), "pip", "compile", "pyproject.toml"]
    command += ["--constraint=requirements.txt", f"--python-platform={system}", "--python-version=3.11"]
    command += ["--only-binary=:all:", *(f"--no-binary={name}" for name in WITHOUT_WHEELS)]
    resolved = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert resolved.returncode == 0, resolved.stderr
    assert "statsmodels==" in resolved.stdout


@pytest.mark.skipif(os.name != "nt", reason="only Windows keeps names for devices")
def test_an_analysis_is_not_named_after_a_device(new_study):
    study = new_study(TWO_ANALYSES.replace("coin:", "Con:"), {"data/plots.csv": COUNTS})
    assert "analyses.Con: a name becomes a folder, and Windows" in study.run("tables", fails=True)


@pytest.mark.skipif(os.name != "nt", reason="only Windows locks a file that is open")
def test_a_table_that_is_open_in_a_spreadsheet_is_named_and_made_once_it_is_closed(new_study):
    study = new_study(TWO_ANALYSES, {"data/plots.csv": COUNTS})
    study.run("tables")
    study.edit("config.yaml", "successes: 7", "successes: 4")
    with (study.path / "results/coin/estimates.csv").open("rb"):
        assert "estimates.csv is denied. Close any program that has it open" in study.run("tables", fails=True)
    study.run("tables")
    assert estimate(study, "coin") == pytest.approx(0.4)
