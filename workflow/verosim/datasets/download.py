"""Bring a data set's file from a mirror or the network."""

import filecmp
import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from verosim.errors import InputError, Problem

if TYPE_CHECKING:
    from requests import Response

RETRIES = 2
SECONDS_TO_CONNECT = 4
SECONDS_OF_SILENCE = 30


class Unavailable(Exception):
    """The file cannot be had now. Unlike a wrong file, an optional data set may go without it."""


def download(url: str, sha256: str | None, target: Path, mirrors: Sequence[str]) -> None:
    """Put the file at `target`, whole and verified, or leave `target` as it was. Equal bytes are not rewritten."""
    staging = target.parent / ".partial"
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir(parents=True)
    fresh = staging / target.name
    try:
        source = _obtain(url, fresh, mirrors, is_live=sha256 is None)
        _verify(fresh, sha256, source)
        if not (target.exists() and filecmp.cmp(fresh, target, shallow=False)):
            fresh.replace(target)
    except Unavailable:
        if target.exists():
            _verify(target, sha256, str(target))
        raise
    finally:
        shutil.rmtree(staging)


def _obtain(url: str, fresh: Path, mirrors: Sequence[str], is_live: bool) -> str:
    """Write the file and say where it came from."""
    is_offline = os.environ.get("VEROSIM_OFFLINE", "") not in ("", "0")
    if is_offline or not is_live:  # a mirror would freeze live data
        for folder in mirrors:
            if (copy := Path(folder).expanduser() / fresh.name).is_file():
                shutil.copyfile(copy, fresh)
                return str(copy)
    if is_offline:
        raise Unavailable(f"VEROSIM_OFFLINE is set, and no mirror has {fresh.name}")
    _fetch(url, fresh, is_live)
    return url


def _fetch(url: str, fresh: Path, is_live: bool) -> None:
    import pooch
    import requests

    # No hash for pooch: it would retry a wrong file and report it like a broken connection.
    fetcher = pooch.Pooch(fresh.parent, "", {fresh.name: None}, {fresh.name: url}, retry_if_failed=RETRIES)
    hooks = {"response": _refuse_web_page} if is_live else {}  # otherwise the checksum decides
    downloader = pooch.HTTPDownloader(timeout=(SECONDS_TO_CONNECT, SECONDS_OF_SILENCE), chunk_size=1 << 20, hooks=hooks)
    try:
        fetcher.fetch(fresh.name, downloader=downloader)
    except requests.RequestException as error:
        if (answer := error.response) is not None:
            raise Unavailable(f"the server answered {answer.status_code} {answer.reason}") from error
        raise Unavailable(f"the transfer failed ({type(error).__name__})") from error


def _refuse_web_page(response: "Response", **_: Any) -> None:
    if response.status_code == 200 and response.headers.get("content-type", "").startswith("text/html"):
        raise InputError(Problem("url", "gives a web page, not a data file. Use the address of the raw file."))


def _verify(file: Path, sha256: str | None, source: str) -> None:
    import pooch

    if sha256 is not None and (found := pooch.file_hash(str(file))) != sha256:
        text = (
            f"{source} has the checksum {found}, not {sha256}. It has changed, or is something else, "
            "such as a web page. If you trust it, write the new checksum here."
        )
        raise InputError(Problem("sha256", text))
