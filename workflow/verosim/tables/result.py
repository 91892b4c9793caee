"""The tables of one analysis."""

from dataclasses import dataclass, field

import pandas as pd


@dataclass(frozen=True)
class Result:
    tables: dict[str, pd.DataFrame]
    """One for each name in the settings' TABLES, with its columns even when empty. Written as CSV and published."""
    plotting: dict[str, pd.DataFrame] = field(default_factory=dict)
    """Small tables that figures and pages draw from. They may hold raw data, so they are never published."""
