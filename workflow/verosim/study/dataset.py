"""The keys of a data set."""

import codecs
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveInt, field_validator, model_validator

from verosim.language.labels import TRUE, label_of
from verosim.study.base import Settings, Text
from verosim.study.choice import Label, Labels, as_list
from verosim.study.steps import MAX_STEPS, Step

_SOURCES = ("path", "url", "columns", "statsmodels", "source")
ALL_SHEETS = "all"
_NEEDS = {
    **dict.fromkeys(("missing", "limits", "decimal"), _SOURCES[:-1]),
    **dict.fromkeys(("sha256", "optional"), ("url",)),
    **dict.fromkeys(
        ("format", "sheet", "encoding", "delimiter", "header", "skip_lines", "keep_lines"), ("path", "url")
    ),
}


def _with_levels(value: Any) -> Any:
    if isinstance(value, list):
        return {label_of(column): [] for column in value}
    return {name: [] if each is None else each for name, each in value.items()} if isinstance(value, dict) else value


def _as_cell(value: Any) -> Any:
    """YAML reads 2024-05-01 as a date."""
    return str(value) if hasattr(value, "isoformat") else value


Cell = Annotated[bool | int | float | str | None, BeforeValidator(_as_cell)]
Lines = Annotated[list[PositiveInt], BeforeValidator(as_list, json_schema_input_type=list[PositiveInt] | PositiveInt)]
Factors = Annotated[
    dict[Label, Labels], BeforeValidator(_with_levels, json_schema_input_type=dict[str, Labels | None] | list[Label])
]


class Track(Settings):
    """The columns of a path's positions: `x` and `y` on a plane, or `lon` and `lat` in degrees."""

    x: Label | None = None
    """The column that grows to the east."""
    y: Label | None = None
    """The column that grows to the north, in the same unit."""
    lon: Label | None = None
    """The longitude. Steps are then great-circle kilometres."""
    lat: Label | None = None
    """The latitude."""
    within: Label | None = None
    """The column that tells one path from another."""
    order: Label | None = None
    """The column of times, or true for the file's order. By default the `order` of each analysis."""

    @property
    def columns(self) -> dict[str, str]:
        """Each with its key."""
        return {name: key for key, name in self if name and (key, name) != ("order", TRUE)}

    @model_validator(mode="after")
    def _one_pair(self) -> Self:
        if {key for key in ("x", "y", "lon", "lat") if getattr(self, key)} not in ({"x", "y"}, {"lon", "lat"}):
            raise ValueError("give x and y, or else lon and lat.")
        return self


class Dataset(Settings):
    """A table, from exactly one of `path`, `url`, `columns`, `statsmodels` and `from`."""

    path: Annotated[str, Field(min_length=1)] | None = None
    """A file, relative to the study: text, a workbook, Parquet, SPSS, Stata, SAS or R. With `*`, several, stacked."""
    url: str | None = None
    """The address of such a file. Without `sha256` it is live data, fetched again on each run."""
    sha256: str | None = None
    """The checksum that the download must have."""
    optional: bool = False
    """True leaves out this data set's analyses when it cannot be downloaded."""
    columns: dict[Label, list[Cell]] | None = None
    """The values themselves, one list a column."""
    statsmodels: Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")] | None = None
    """The name of a data set that statsmodels ships, such as `strikes`."""
    source: str | None = Field(default=None, alias="from")
    """The name of another data set."""
    steps: Annotated[list[Step], Field(max_length=MAX_STEPS)] = []
    """What to do with the table, in order."""

    credit: Text | None = None
    """Who collected the data; shown on each page that uses them."""
    publish: bool = False
    """True offers the data file for download on the site; after steps or stacking, the finished table instead."""

    rename: dict[Label, Label] = {}
    """New names for columns, as `{old: new}`. Every other key uses the new names."""
    factors: Factors = {}
    """Columns of labels, each with its levels, baseline first. `...` stands for the rest, and `[]` for all."""
    missing: Labels | None = None
    """Further spellings of a missing value, such as `[-999, ND]`."""
    limits: dict[Label, Label] = {}
    """Words that stand for a value beyond what can be measured, as `{OVER: ">65000", ND: "<0.5"}`."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where a cell such as `1,234` can be read both ways."""
    similar_labels: Literal["distinct", "merge"] | None = None
    """Whether labels that differ only in case, accents or a final stop are distinct (genotypes) or typos.

    `merge` also takes codes such as `01` and `1`, or `1.1` and `1.10`, for one number.
    """
    dates: dict[Label, Literal["day first", "month first", "year first"]] = {}
    """How the dates of a column are written, where its own cells do not settle it."""
    track: Track | None = None
    """Adds the columns `step`, the distance to the next position, and `turn`, the change of heading in radians."""

    format: Literal["text", "workbook", "parquet", "spss", "stata", "sas", "r"] | None = None
    """The kind of file, where its name misleads."""
    sheet: Label | None = None
    """The sheet of a workbook that has several tables, or `all` to stack them. In an R file, the data frame."""
    header: PositiveInt | None = None
    """The line that holds the columns' names, where it is not found by itself."""
    skip_lines: Lines | dict[Label, Lines] | None = None
    """Lines that are not data, such as units or totals. In a stack, they may be listed by file or sheet."""
    keep_lines: Lines | Literal["all"] | dict[Label, Lines] | None = None
    """Lines that are data, though they look like totals, notes or names, or lack their last cells."""
    delimiter: Literal[",", ";", "\t", "|", " "] | None = None
    """What separates the cells of a text file, where it is not found by itself."""
    encoding: str | None = None
    """The encoding of a text file that is not UTF-8, UTF-16 or Windows-1252, such as `cp1250`."""

    @property
    def needs(self) -> list[str]:
        """The other data sets that it is made from."""
        joined = [step.join.other for step in self.steps if step.join]
        return list(dict.fromkeys([self.source, *joined] if self.source else joined))

    @property
    def is_shaped(self) -> bool:
        return bool(self.steps or self.source)

    @property
    def is_stack(self) -> bool:
        return "*" in (self.path or "") or self.sheet == ALL_SHEETS

    @field_validator("url")
    @classmethod
    def _web_address(cls, url: str | None) -> str | None:
        if url is not None and not url.lower().startswith(("http://", "https://")):
            raise ValueError("an address starts with https:// or http://. For a file on this computer, use path.")
        return url

    @field_validator("sha256")
    @classmethod
    def _checksum(cls, digits: str | None) -> str | None:
        if digits is not None and (len(digits) != 64 or digits.lower().strip("0123456789abcdef")):
            raise ValueError("a checksum is 64 hexadecimal digits. The command sha256sum prints it.")
        return digits and digits.lower()

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            return name and codecs.lookup(name).name
        except LookupError:
            raise ValueError(f'"{name}" is not an encoding. Examples are utf-8, cp1250 and mac-roman.') from None

    @field_validator("columns")
    @classmethod
    def _equally_long(cls, columns: dict[str, list[Cell]] | None) -> dict[str, list[Cell]] | None:
        lengths = {name: len(cells) for name, cells in (columns or {}).items()}
        if columns is not None and not any(lengths.values()):
            raise ValueError("give at least one column with values, as in {count: [1, 0, 2]}.")
        if len(set(lengths.values())) > 1:
            counted = ", ".join(f"{name} has {length}" for name, length in lengths.items())
            raise ValueError(f"the columns need equally many values, but {counted}. Write null for a missing one.")
        return columns

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        sources = [key for key in _SOURCES if getattr(self, key) is not None]
        if len(sources) != 1:
            found = f", not {' and '.join(sources).replace('source', 'from')}" if sources else ""
            raise ValueError(f"give exactly one of path, url, columns, statsmodels and from{found}.")
        if idle := [key for key, needs in _NEEDS.items() if getattr(self, key) and sources[0] not in needs]:
            raise ValueError(" ".join(f"{key} goes only with {' or '.join(_NEEDS[key])}. Remove it." for key in idle))
        return self
