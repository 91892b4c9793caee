"""What every kind is given, and what it gives back."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd


@dataclass(frozen=True)
class Context:
    """The study's settings that bear on one analysis."""

    seed: int = 1
    """This analysis's own seed, derived from the study's seed and the analysis's name."""
    level: float = 0.95
    folder: Path = Path()
    """Where a user's family file is looked for."""


@dataclass(frozen=True)
class Result:
    tables: dict[str, pd.DataFrame]
    """One for each name in the settings' TABLES, with its columns even when empty. Written as CSV and published."""
    plotting: dict[str, pd.DataFrame] = field(default_factory=dict)
    """Small tables that figures and pages draw from. They may hold raw data, so they are never published."""
