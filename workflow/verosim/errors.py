"""The one error that users see without a traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import NamedTuple


class Problem(NamedTuple):
    """A cause with its remedy, and the key it concerns, relative to whatever was being checked."""

    key: str
    text: str

    def __str__(self) -> str:
        return f"{self.key}: {self.text}" if self.key else self.text


class InputError(ValueError):
    """Settings or data cannot be used. Holds every problem found, so that all are reported at once."""

    def __init__(self, *problems: Problem | str) -> None:
        self.problems = tuple(Problem("", each) if isinstance(each, str) else each for each in problems)
        super().__init__(*self.problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))

    def under(self, key: str) -> "InputError":
        """The same problems, as seen from the setting that holds them."""
        return InputError(*(Problem(".".join(filter(None, (key, each.key))), each.text) for each in self.problems))


@contextmanager
def under(key: str) -> Iterator[None]:
    """Whatever is wrong inside concerns this key."""
    try:
        yield
    except InputError as error:
        raise error.under(key) from None


class Problems(list[Problem]):
    """Gathers faults, so that all are reported at once."""

    @contextmanager
    def under(self, key: str = "") -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.extend(error.under(key).problems)

    def raise_any(self) -> None:
        if self:
            raise InputError(*dict.fromkeys(self))


def suggestion(wrong: str, known: Iterable[str]) -> str:
    """A sentence, with a leading space, that offers the nearest known name; empty if none is near."""
    by_folded = {name.casefold(): name for name in known}
    nearest = get_close_matches(wrong.casefold(), by_folded, n=1)
    return f' Did you mean "{by_folded[nearest[0]]}"?' if nearest else ""
