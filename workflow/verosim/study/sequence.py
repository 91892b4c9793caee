"""The keys that say that rows follow each other."""

from typing import Annotated, Any

from pydantic import BeforeValidator, StrictBool

from verosim.study.base import Settings
from verosim.study.choice import Label, Labels


def _false_is_absent(value: Any) -> Any:
    return None if value is False else value


class Sequenced(Settings):
    """Rows that may form sequences, such as the days of each animal."""

    order: Annotated[StrictBool | Label | None, BeforeValidator(_false_is_absent)] = None
    """The column of numbers or dates that puts the rows in sequence, or true for the file's order."""
    within: Labels = []
    """The columns that tell separate sequences apart, such as an animal's name. Alone, it takes the file's order."""

    @property
    def has_sequences(self) -> bool:
        return self.order is not None or bool(self.within)

    @property
    def order_column(self) -> str | None:
        return self.order if isinstance(self.order, str) else None
