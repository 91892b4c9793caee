"""What a kind has to say about one analysis. Every string is plain text and is shown literally."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

MAX_TABLE_ROWS = 60


@dataclass(frozen=True)
class Table:
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str | float]]
    """Numbers get four significant digits. Only the first MAX_TABLE_ROWS rows are shown."""
    labels: int = 1
    """How many of the first columns name the row; the rest are aligned as numbers."""
    total: int = 0
    """How many rows there are in all, where `rows` holds only the first ones."""
    note: str = ""
    sections: Mapping[int, str] = field(default_factory=dict)
    """Headings across the table, each above the row of that position."""


@dataclass(frozen=True)
class Widget:
    """A template of site/templates. It gets `values`, `words`, and as `figure` the chart that shares its name."""

    template: str
    values: Mapping[str, object] = field(default_factory=dict)


Piece = str | Table | Widget


@dataclass(frozen=True)
class Page:
    finding: str
    """One sentence: it opens the page and stands for it on the home page."""
    details: Sequence[str] = ()
    """Further paragraphs of the finding, after its figure."""
    warnings: Sequence[str] = ()
    """What undermines the finding. Announced above it, given in full after its figure, and flagged on the home page."""
    notes: Sequence[str] = ()
    """Lesser limits, shown after it with the analysis's `caveat`."""
    methods: str = ""
    pieces: Mapping[str, Piece] = field(default_factory=dict)
    """For `show(name)` in the kind's template and for `include` in written pages, as the kind's charts are."""
    choices: Mapping[str, bool] = field(default_factory=dict)
    """What the kind's template needs to know to arrange the page."""
    variables: Mapping[str, str | float] = field(default_factory=dict)
    """For `var`, besides the finding and the cells of the result tables."""
    basis: str = ""
    """The plain line below the finding: which model speaks and why, and what rows were lost."""
    figure: str = ""
    """The name of the finding's chart. It follows the finding, and the kind's template does not show it again."""
    references: Sequence[str] = ()
    """The works that the methods cite."""
    software: str = ""
    """How the numbers were computed, for the provenance."""
