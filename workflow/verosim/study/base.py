"""What all settings share."""

from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict

Language = Literal["en", "es"]


def _by_language(texts: dict[str, str]) -> dict[str, str]:
    if not texts or set(texts) - set(get_args(Language)):
        raise ValueError(f"write one text, or one for each language under {' and '.join(get_args(Language))}.")
    return texts


Text = str | Annotated[dict[str, str], AfterValidator(_by_language)]


class Settings(BaseModel):
    """A block of config.yaml. Attribute docstrings become the schema's and the reference's descriptions."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, defer_build=True)


class Analysis(Settings):
    """The keys of every kind."""

    kind: str
    """What to do: one of the kinds below."""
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

    @property
    def form(self) -> str:
        """Its entry among the kinds' stages and templates. A kind has several if its forms make different tables."""
        return self.kind

    def family_files(self) -> list[str]:
        """The user's own code that the results depend on."""
        return []
