"""What the terminal shows of a long build, and of one that is cut short."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from verosim.runner.failures import FULL, INTERRUPTED, READ_ONLY
from workflow.studies import COUNTS, JOB, TWO_ANALYSES, add_snakefile, hold, read_until, wait_until


@pytest.fixture
def study(new_study):
    return new_study(TWO_ANALYSES, {"data/plots.csv": COUNTS})


def messages(printed):
    return [line for line in printed.splitlines() if line and not JOB.fullmatch(line)]


@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
@pytest.mark.parametrize("moment", ["logs/read", "reached"], ids=["as a worker starts", "in a job"])
def test_ctrl_c_gets_one_line(study, moment):
    hold(study)
    with study.start("verosim", "run", "tables", start_new_session=True) as build:
        wait_until((study.path / moment).exists, build)
        os.killpg(build.pid, signal.SIGINT)
        printed = build.communicate()[0]
    assert (build.returncode, messages(printed)) == (130, [INTERRUPTED])


def on_a_small_disk(study, kilobytes, command, then=":"):
    """Run in a copy of the study on a file system that only this command sees."""
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("needs Linux's private mounts")
    mount = f"mkdir disk && mount -t tmpfs -o size={kilobytes}k none disk && cp -r config.yaml data disk && {then}"
    return study.command("unshare", "-rm", "sh", "-c", f"{mount} && cd disk && {command}", fails=True)


@pytest.mark.parametrize("kilobytes", [8, 24, 72, 120])
def test_a_full_disk_gets_one_line(study, kilobytes):
    assert messages(on_a_small_disk(study, kilobytes, "verosim run figures")) == [FULL]


@pytest.mark.parametrize("command", ["verosim run", "verosim check"])
def test_a_read_only_disk_gets_one_line(study, command):
    assert messages(on_a_small_disk(study, 100, command, then="mount -o remount,bind,ro disk")) == [READ_ONLY]


def test_a_long_job_says_that_it_is_still_running(study):
    hold(study)
    impatient = "from verosim import cli, commands; import verosim.commands.progress as progress"
    impatient += "; progress.SECONDS_BETWEEN_REMINDERS = 0.2; cli.main()"
    with study.start(sys.executable, "-c", impatient, "run", "tables") as build:
        read_until("check: still running after 0:00:0", build)
        (study.path / "hold").unlink()
        build.communicate()
    assert build.returncode == 0


def test_signs_are_printed_in_an_encoding_that_lacks_them(new_study):
    home = new_study()
    home.environment = {"PYTHONIOENCODING": "cp1252"}
    assert r"Wrote -3\N{GREEK SMALL LETTER LAMDA}" in home.command("verosim", "init", "−3λ")


def test_input_functions_give_paths_as_windows_needs(study):
    """There, a string would keep its backslashes and match no output."""
    add_snakefile(study)
    spy = """
from snakemake.iocontainers import Wildcards

def kinds_of_input(_):
    wildcards = Wildcards(fromdict={"analysis": "counts", "dataset": "plots", "language": "en"})
    functions = [each for rule in workflow.rules for each in rule.input if rule.name != "spy" and callable(each)]
    print("inputs:", *{type(file).__name__ for function in functions for file in function(wildcards)})
    return []

rule spy:
    input: kinds_of_input
"""
    study.write("Snakefile", (study.path / "Snakefile").read_text() + spy)
    assert f"inputs: {type(Path()).__name__}\n" in study.run("spy", "--dry-run")
