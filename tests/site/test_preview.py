"""What the open page says during a preview. The test plays the builds' part."""

import threading
from http.client import HTTPConnection

import pytest
from playwright.sync_api import expect
from verosim.commands.preview.faults import Fault, faults_in
from verosim.commands.preview.server import PreviewServer, Status

CONFIG = """\
datasets:
  plots: {url: "https://ana:secret@example.org/a.csv?key=secret"}
analyses:
  a:
    response: count
  a.b:
    response: <b>cuont</b>
    priors:
      "p: x": nromal(0, 1)
"""


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "config.yaml").write_text(CONFIG)
    with PreviewServer(0, tmp_path / "site") as serving:
        threading.Thread(target=serving.serve_forever, args=(0.01,), daemon=True).start()
        yield serving
        serving.shutdown()


@pytest.mark.parametrize(
    ("place", "line"),
    [
        ("analyses.a.response", 5),
        ("analyses.a.b.response", 7),
        ("analyses.a.b.priors.p: x", 9),
        ("analyses.a.models", 4),  # a key that is missing
        ("line 3", 3),
        ("title", None),
    ],
)
def test_a_fault_is_given_its_line_of_the_config(server, place, line):
    message = f"config.yaml, {place}: is wrong."
    printed = ["read plots", "fit a: still running after 0:00:30", "", message]
    assert faults_in(printed) == [Fault(message, line, CONFIG.splitlines()[line - 1].strip() if line else "")]


def test_the_line_keeps_no_password(server):
    (fault,) = faults_in(["config.yaml, datasets.plots.url: cannot be had."])
    assert "example.org" in fault.written
    assert "secret" not in fault.written


def test_the_open_page_follows_the_builds(server, browser):
    page = browser.new_page()
    page.goto(f"http://127.0.0.1:{server.server_port}/")
    banner = page.locator("#preview-status")
    expect(banner).to_contain_text("Rebuilding")

    server.status = Status("failed", faults_in(["config.yaml, analyses.a.b.response: no such column."]))
    expect(banner).to_contain_text("no such column.line 7 │ response: <b>cuont</b>")

    server.site.mkdir()
    (server.site / "index.html").write_text('<!DOCTYPE html><html lang="es"><h1>Nueva</h1></html>')
    server.status = Status("current")
    expect(page.locator("h1")).to_have_text("Nueva")
    expect(banner).to_be_hidden()

    server.status = Status("building")
    expect(banner).to_contain_text("desactualizada")


@pytest.mark.parametrize(("name", "status"), [("localhost", 200), ("example.org", 403)])
def test_it_answers_only_on_this_computer_and_to_its_own_names(server, name, status):
    assert server.server_address[0] == "127.0.0.1"
    connection = HTTPConnection(*server.server_address)
    connection.request("GET", "/_preview/status", headers={"Host": f"{name}:8000"})
    assert connection.getresponse().status == status
    connection.close()


def test_a_port_in_use_is_refused(server, tmp_path):
    with pytest.raises(OSError):
        PreviewServer(server.server_port, tmp_path)
