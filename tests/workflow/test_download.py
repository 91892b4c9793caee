"""Downloads, against a real server on loopback."""

import os
import socket
import threading
from email.utils import formatdate
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from verosim.datasets import download
from verosim.datasets.addresses import redacted
from workflow.studies import COUNTS, TWO_ANALYSES, contents, dates, estimate, fits, jobs

DATA = COUNTS.encode()
CHECKSUM = sha256(DATA).hexdigest()
PINNED = f", sha256: {CHECKSUM}"
PAGE = b"<!DOCTYPE html><html><body>Sign in</body></html>"
FILE = "data/downloads/plots/plots.csv"


class Handler(BaseHTTPRequestHandler):
    """Gives the server's answers in turn, and the last one from then on."""

    def do_GET(self):
        answers = self.server.answers
        answer = answers.pop(0) if len(answers) > 1 else answers[0]
        self.server.requests += 1
        if answer == "silence":
            self.server.ending.wait()
            return
        answer, wait = answer if isinstance(answer, tuple) else (answer, None)
        body = answer if isinstance(answer, bytes) else DATA
        self.send_response(answer if isinstance(answer, int) else 200)
        if wait:
            self.send_header("Retry-After", wait)
        self.send_header("Location", "/moved.csv")
        self.send_header("Content-Type", "text/html" if body == PAGE else "text/csv")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:-8] if answer == "cut" else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.answers, server.requests, server.ending = [DATA], 0, threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}/plots.csv"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.ending.set()
        server.shutdown()


@pytest.fixture
def study_of(new_study, server):
    def make(answers, keys=PINNED):
        server.answers = answers
        study = new_study(TWO_ANALYSES.replace("path: data/plots.csv", f'url: "{server.url}"{keys}'))
        study.environment = {"VEROSIM_OFFLINE": "0", "no_proxy": "127.0.0.1"}
        return study

    return make


@pytest.mark.parametrize("trouble", [302, 500, "cut"])
def test_a_download_gets_past(study_of, server, trouble):
    study = study_of([trouble, DATA])
    study.verosim("check")
    assert contents(study.path / "data") == {"downloads/plots/plots.csv": DATA}
    assert server.requests == 2


@pytest.mark.parametrize(
    ("answer", "keys", "told"),
    [
        (404, PINNED, "datasets.plots.url: the server answered 404"),
        ("cut", "", "datasets.plots.url: the transfer failed"),
        (PAGE, f"{PINNED}, optional: true", f"has the checksum {sha256(PAGE).hexdigest()}, not {CHECKSUM}"),
        (PAGE, ", optional: true", "datasets.plots.url: gives a web page"),
    ],
    ids=["not found", "always cut", "page for pinned data", "page for live data"],
)
def test_a_failed_download_stops_the_run_and_leaves_no_file(study_of, answer, keys, told):
    study = study_of([answer], keys)
    assert told in study.run("tables", fails=True)
    assert not contents(study.path / "data")
    assert not contents(study.path / "results")


def test_optional_data_from_a_host_that_cannot_be_reached_are_no_error(study_of, server):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        server.url = f"http://127.0.0.1:{closed.getsockname()[1]}/plots.csv"
        printed = study_of([], f"{PINNED}, optional: true").verosim("check")
    assert "plots is unavailable: the transfer failed" in printed


def test_a_silent_server_times_out(server, tmp_path, monkeypatch):
    server.answers = ["silence", DATA]
    monkeypatch.setattr(download, "SECONDS_OF_SILENCE", 0.5)
    monkeypatch.setattr(os, "environ", os.environ | {"VEROSIM_OFFLINE": "0", "no_proxy": "127.0.0.1"})
    download.download(server.url, CHECKSUM, tmp_path / "plots.csv", [])
    assert (tmp_path / "plots.csv").read_bytes() == DATA


@pytest.mark.parametrize("as_date", [False, True])
def test_a_retry_waits_as_long_as_the_server_asks(server, tmp_path, monkeypatch, as_date):
    server.answers, waits = [(429, formatdate(100, usegmt=True) if as_date else "100"), DATA], []
    monkeypatch.setattr(download.time, "time", lambda: 0)
    monkeypatch.setattr(download.time, "sleep", waits.append)
    monkeypatch.setattr(os, "environ", os.environ | {"VEROSIM_OFFLINE": "0", "no_proxy": "127.0.0.1"})
    download.download(server.url, CHECKSUM, tmp_path / "plots.csv", [])
    assert waits == [100]


def test_a_server_that_asks_for_an_hour_is_not_asked_again(study_of, server):
    assert "asks for a wait of 3,600 seconds" in study_of([(503, "3600"), DATA]).run("tables", fails=True)
    assert server.requests == 1


@pytest.mark.parametrize(
    ("answer", "keys", "fails"),
    [((503, "3600"), PINNED, True), (PAGE, PINNED, True), ((503, "3600"), ", optional: true", False)],
    ids=["refused", "wrong checksum", "left out"],
)
def test_a_password_and_a_query_reach_no_terminal_and_no_file(study_of, server, answer, keys, fails):
    server.url = server.url.replace("//", "//ana:SECRET@") + "?token=SECRET"
    study = study_of([answer], keys)
    printed = study.run("tables", fails=fails) + study.verosim("check", fails=fails)
    assert f"127.0.0.1:{server.server_port}" in printed
    assert "SECRET" not in printed
    assert [name for name, content in contents(study.path).items() if b"SECRET" in content] == ["config.yaml"]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("save https://ana:p@ss@example.org/a.csv?key=1#x as b", "save https://example.org/a.csv?... as b"),
        ("https://ana:p/s?s@example.org/a.csv", "https://example.org/a.csv"),
        ("https://example.org:8080/repo@v1/a.csv", "https://example.org:8080/repo@v1/a.csv"),
        ("https://example.org?mail=a@b&key=1", "https://example.org?..."),
    ],
)
def test_redaction(text, shown):
    assert redacted(text) == shown


@pytest.mark.parametrize(
    ("ending", "name"),
    [
        (":persistentId?persistentId=doi:10.1/X", "_persistentId"),
        ("a%3Fb%2A.csv.", "a_b_.csv"),
        ("aux.csv", "_aux.csv"),
    ],
)
def test_a_download_has_a_name_that_windows_allows(study_of, server, ending, name):
    server.url = server.url.replace("plots.csv", ending)
    study = study_of([DATA])
    study.verosim("check")
    assert contents(study.path / "data") == {f"downloads/plots/{name}": DATA}


def test_data_that_become_unavailable_leave_no_old_tables(study_of):
    study = study_of([DATA, (503, "3600")], ", optional: true")
    study.run("tables")
    study.write("results/counts/notes.txt", "mine")
    before = dates(study)
    study.run("tables", "--dry-run")
    assert dates(study) == before
    assert "Left out counts" in study.run("tables")
    assert contents(study.path / "results/counts") == {"notes.txt": b"mine"}


def test_a_mirror_comes_first_and_its_checksum_counts(study_of, server):
    study = study_of([DATA], f"{PINNED}, optional: true")
    study.edit("config.yaml", "datasets:", "mirrors: [nowhere, mirror]\ndatasets:")
    study.write("mirror/plots.csv", DATA + b"b,9\n")
    assert f"plots.sha256: {Path('mirror/plots.csv')} has the checksum" in study.verosim("check", fails=True)
    study.write("mirror/plots.csv", DATA)
    study.write(FILE, b"damaged")
    study.verosim("check")
    assert (study.path / FILE).read_bytes() == DATA
    assert server.requests == 0


def test_optional_data_are_left_out_until_they_can_be_had(study_of, server, quarto):
    study = study_of([DATA], f"{PINNED}, optional: true")
    study.environment["VEROSIM_OFFLINE"] = "1"
    printed = study.run()
    assert fits(printed) == {"coin"}
    assert "Left out counts, as the data set plots is unavailable" in printed
    assert f"save {server.url} as {FILE}" in printed
    assert "How many?" in (study.site / "en/index.html").read_text(encoding="utf-8")
    assert not (study.site / "en/analyses/counts.html").exists()

    before = dates(study)
    printed = study.run()
    assert jobs(printed) == {"download"}
    assert "Left out counts" in printed
    assert dates(study) == before
    assert "datasets.plots.url: " in study.run("--config", "require_all_data=true", fails=True)
    assert server.requests == 0

    study.environment["VEROSIM_OFFLINE"] = "0"
    assert fits(study.run("tables")) == {"counts"}
    assert not jobs(study.run("tables"))
    assert server.requests == 1


def test_live_data_refit_only_when_their_bytes_change(study_of, server):
    study = study_of([DATA, DATA, DATA + b"b,10\n", 404], keys="")
    study.edit("config.yaml", "datasets:", "mirrors: [mirror]\ndatasets:")
    study.write("mirror/plots.csv", "count\n99\n")
    study.run("tables")
    assert estimate(study, "counts") == pytest.approx(3)
    before = dates(study)
    assert jobs(study.run("tables")) == {"download"}
    assert dates(study) == before
    assert fits(study.run("tables")) == {"counts"}
    assert estimate(study, "counts") == pytest.approx(4)
    assert "404" in study.run("tables", fails=True), "an old copy must not pass for today's data"
