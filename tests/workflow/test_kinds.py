"""The registry of kinds."""

import subprocess
import sys

from verosim.kinds import registry
from verosim.study import model


def test_every_kind_of_settings_has_one_entry():
    assert set(registry.KINDS) == {*model.KINDS, "sampled_posterior", "responses"}


def test_the_rules_can_read_the_registry_without_pandas():
    program = "import sys, verosim.kinds.registry; print({'numpy', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"


def test_neither_analysing_nor_writing_pages_imports_matplotlib():
    program = """
import importlib, sys
import verosim.runner.analysing, verosim.runner.writing
from verosim.study.model import KINDS
for kind in KINDS:
    importlib.import_module(f"verosim.kinds.{kind}.analysis")
    importlib.import_module(f"verosim.kinds.{kind}.page")
print("matplotlib" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "False"
