"""One module a command of `verosim`."""

from pathlib import Path

SCAFFOLD = Path(__file__).parents[1] / "scaffold"
