"""Marks as `slow` the tests that slow.txt lists or that need Quarto or a browser. `make quick` runs all others.

A new test is therefore quick until `pytest --list-slow`, on a quiet computer, has timed it.
"""

import time
from collections import Counter
from pathlib import Path

import pytest

LIST = Path(__file__).with_name("slow.txt")
MOST_SECONDS = 1
"""For a test with all its cases, and with the fixtures that it shares."""
SLOW_FIXTURES = {"quarto", "browser"}


def pytest_addoption(parser):
    parser.addoption("--list-slow", action="store_true", help="bring tests/slow.txt up to date for the tests that run")


def pytest_configure(config):
    if config.option.list_slow:
        if config.getoption("numprocesses", None):
            raise pytest.UsageError("--list-slow times one test at a time. Remove --numprocesses.")
        config.pluginmanager.register(Stopwatch())


def name_of(test):
    return test.nodeid.partition("[")[0]


def listed():
    return set(LIST.read_text(encoding="utf-8").split())


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    slow = listed()
    for test in items:
        if name_of(test) in slow or SLOW_FIXTURES.intersection(test.fixturenames):
            test.add_marker(pytest.mark.slow)


def exists(name):
    path, _, function = name.partition("::")
    file = LIST.parents[1] / path
    return file.exists() and f"def {function}(" in file.read_text(encoding="utf-8")


class Stopwatch:
    def __init__(self):
        self.calls, self.fixtures = Counter(), {}

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef):
        start = time.perf_counter()
        value = yield
        self.fixtures[fixturedef] = time.perf_counter() - start
        return value

    def pytest_runtest_logreport(self, report):
        if report.when == "call":
            self.calls[name_of(report)] += report.duration

    def pytest_sessionfinish(self, session):
        seconds = {name_of(test): self.calls[name_of(test)] + self.of_fixtures(test) for test in session.items}
        slow = {name for name in self.calls if seconds[name] > MOST_SECONDS}
        names = sorted(filter(exists, (listed() - self.calls.keys()) | slow))
        LIST.write_text("".join(f"{name}\n" for name in names), encoding="utf-8", newline="\n")

    def of_fixtures(self, test):
        return sum(
            seconds
            for fixture, seconds in self.fixtures.items()
            if fixture.argname in test.fixturenames and test.nodeid.startswith(fixture.baseid)
        )
