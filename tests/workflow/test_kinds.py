"""The registry of kinds."""

import subprocess
import sys

from verosim.kinds import registry
from verosim.study import model


def test_every_kind_of_settings_has_one_entry():
    assert sorted(kind.settings.__name__ for kind in registry.KINDS) == sorted(
        each.__name__ for each in model.KINDS.values()
    )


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
