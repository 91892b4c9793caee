"""Bring a data set's file from a mirror or the network."""

import filecmp
import os
import shutil
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from verosim.datasets.addresses import redacted
from verosim.errors import InputError, Problem

if TYPE_CHECKING:
    from requests import Response

RETRIES = 2
SECONDS_TO_CONNECT = 4
SECONDS_OF_SILENCE = 30
LONGEST_WAIT_SECONDS = 120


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
    return redacted(url)


def _fetch(url: str, fresh: Path, is_live: bool) -> None:
    import pooch
    import requests

    hooks = {"response": _refuse_web_page} if is_live else {}  # otherwise the checksum decides
    # Pooch's own retries would ignore Retry-After, and log the whole address.
    transfer = pooch.HTTPDownloader(timeout=(SECONDS_TO_CONNECT, SECONDS_OF_SILENCE), chunk_size=1 << 20, hooks=hooks)
    for attempt in range(1, RETRIES + 2):
        try:
            transfer(url, str(fresh), None)
            return
        except requests.RequestException as error:  # its text holds the address, so it goes no further
            answer = error.response
            if answer is None:
                cause, wait = f"the transfer failed ({type(error).__name__})", 0.0
            else:
                cause, wait = f"the server answered {answer.status_code} {answer.reason}", _asked_wait(answer)
        if wait > LONGEST_WAIT_SECONDS:
            raise Unavailable(f"{cause}, and asks for a wait of {wait:,.0f} seconds")
        if attempt <= RETRIES:
            time.sleep(max(wait, attempt))
    raise Unavailable(cause)


def _asked_wait(answer: "Response") -> float:
    """The seconds of its Retry-After, which may also be a date."""
    from urllib3.exceptions import InvalidHeader
    from urllib3.util import Retry

    try:
        return Retry().parse_retry_after(answer.headers.get("Retry-After", "0"))
    except InvalidHeader:
        return 0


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
