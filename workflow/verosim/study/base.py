"""What all settings share."""

from typing import ClassVar

from pydantic import BaseModel, ConfigDict

Text = str | dict[str, str]


class Settings(BaseModel):
    """A block of config.yaml. Attribute docstrings become the schema's and the reference's descriptions."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, defer_build=True)


class Analysis(Settings):
    """The keys of every kind."""

    TABLES: ClassVar[tuple[str, ...]]

    kind: str
    title: Text | None = None
    """The page's heading."""
    description: Text | None = None
    """A paragraph on the question and the data."""
    caveat: Text | None = None
    """What limits the conclusion; shown right after the finding."""
    labels: dict[str, Text] = {}
    """Readable names for columns, levels and models in pages and figures."""
    page: bool = True
    """False for an analysis that only written pages use."""
