"""Web addresses, whose passwords and queries must reach no terminal, log or page."""

import re
from pathlib import PurePosixPath
from urllib.parse import unquote, urlsplit

# The second form of a login is for a password that has a slash, where the colon does not start a port.
_ADDRESS = re.compile(
    r"""(?P<scheme>://)
    (?:[^\s/?#]*@|[^\s/:]*:(?!\d+[/?#])\S*@)?
    (?P<rest>[^\s?#"]*)
    (?P<query>[?][^\s"]*)?""",
    re.VERBOSE,
)
_ILLEGAL_ON_WINDOWS = re.compile(r'[<>:"|?*\x00-\x1f]')
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\.|$)", re.IGNORECASE)


def redacted(text: str) -> str:
    """The text with each address stripped of its login, and with `?...` for its query."""
    return _ADDRESS.sub(lambda found: found["scheme"] + found["rest"] + ("?..." if found["query"] else ""), text)


def host(url: str) -> str:
    return urlsplit(redacted(url)).netloc


def file_name(url: str) -> str:
    """The end of the address's path, as a name that is legal on every system. It may be empty."""
    name = PurePosixPath(unquote(urlsplit(redacted(url)).path).replace("\\", "/")).name
    name = _ILLEGAL_ON_WINDOWS.sub("_", name).rstrip(". ")
    return f"_{name}" if _WINDOWS_DEVICE.match(name) else name
