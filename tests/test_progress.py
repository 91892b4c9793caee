"""Long loops say how much time is left: on a terminal, and through its log from a job. Elsewhere they are quiet."""

import itertools
import sys

import pytest
from verosim import progress
from verosim.commands.progress import Job


@pytest.fixture
def slow(monkeypatch):
    """Each look at the clock takes three seconds."""
    monkeypatch.setattr(progress.time, "monotonic", itertools.count(0, 3).__next__)


def test_a_terminal_gets_the_time_left_and_then_a_clean_line(slow, monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert list(progress.tracked("abcd", "refits")) == list("abcd")
    lines = [each.strip() for each in capsys.readouterr().err.split("\r") if each]
    assert lines == [f"refits {25 * done}%, about 0:00:0{12 - 3 * done} left" for done in (1, 2, 3)] + [""]


def test_a_pipe_gets_nothing(slow, capsys):
    list(progress.tracked("abcd", "refits"))
    assert capsys.readouterr().err == ""


def test_a_build_reads_a_jobs_nested_loops_from_its_log(slow, monkeypatch, tmp_path):
    job, seen = Job("fit a", [log := tmp_path / "a.log"], 0), []
    with log.open("w") as file:
        monkeypatch.setattr(sys, "stderr", file)
        monkeypatch.setattr(progress, "is_logged", True)
        for _ in progress.tracked("ab", "models"):
            seen += [str(job) for _ in progress.tracked("abc", "refits")]
    assert seen[0] == str(job) == "fit a"
    assert seen[-1].startswith("fit a (models 50%, about 0:00:")
    assert "left; refits 67%, about" in seen[-1]
