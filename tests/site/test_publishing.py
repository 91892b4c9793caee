import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from verosim.errors import InputError
from verosim.site import provenance, quarto
from verosim.site.publishing import TWIN, publish
from verosim.study.dataset import Dataset
from verosim.wording.words import Words


def rendered(folder, pages):
    for name, text in pages.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return {language: folder / language for language in dict.fromkeys(name[:2] for name in pages)}


def test_a_page_links_to_its_twin_or_else_to_the_other_home_page(tmp_path):
    link = f'<a href="{TWIN}es">'
    pages = {"en/deep/a b.html": link, "en/only.html": link, "es/deep/a b.html": "", "es/index.html": ""}
    publish(rendered(tmp_path, pages), tmp_path / "site")
    assert 'href="../../es/deep/a%20b.html"' in (tmp_path / "site/en/deep/a b.html").read_text()
    assert 'href="../es/index.html"' in (tmp_path / "site/en/only.html").read_text()
    assert "url=en/index.html" in (tmp_path / "site/index.html").read_text()


def test_a_new_site_keeps_nothing_of_the_old(tmp_path):
    publish(rendered(tmp_path / "first", {"en/gone.html": "", "es/index.html": ""}), tmp_path / "out/site")
    publish(rendered(tmp_path / "second", {"en/index.html": ""}), tmp_path / "out/site")
    assert [each.name for each in (tmp_path / "out").iterdir()] == ["site"]
    assert sorted(each.name for each in (tmp_path / "out/site").rglob("*.html")) == ["index.html", "index.html"]


@pytest.mark.parametrize(
    ("owner", "name", "failing_call"), [(shutil, "copytree", 1), (Path, "rename", 1), (Path, "rename", 2)]
)
def test_an_interruption_at_any_step_leaves_the_last_site(tmp_path, monkeypatch, owner, name, failing_call):
    site, calls, real = tmp_path / "site", [], getattr(owner, name)
    publish(rendered(tmp_path / "first", {"en/index.html": "old"}), site)
    second = rendered(tmp_path / "second", {"en/index.html": "new"})

    def interrupted(*arguments):
        calls.append(arguments)
        if len(calls) == failing_call:
            raise KeyboardInterrupt
        return real(*arguments)

    monkeypatch.setattr(owner, name, interrupted)
    with pytest.raises(KeyboardInterrupt):
        publish(second, site)
    assert (site / "en/index.html").read_text() == "old"
    publish(second, site)
    assert (site / "en/index.html").read_text() == "new"


def test_a_missing_quarto_is_explained(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("sys.executable", str(tmp_path / "python"))
    with pytest.raises(InputError, match=r"needs Quarto.*`tables` and `figures` work"):
        quarto.render(tmp_path)


@pytest.mark.usefixtures("quarto")
def test_a_render_is_not_stopped_by_another_that_holds_quartos_cache(tmp_path, monkeypatch):
    config = f"project: {{type: website, output-dir: {quarto.OUTPUT}}}\n"
    rendered(tmp_path, {"en/_quarto.yml": config, "en/index.qmd": "Rendered.", "cache/quarto/sass/sass.kv": ""})
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    with closing(sqlite3.connect(tmp_path / "cache/quarto/sass/sass.kv")) as other:
        other.execute("BEGIN EXCLUSIVE")
        quarto.render(tmp_path / "en")
    assert "Rendered." in (tmp_path / "en" / quarto.OUTPUT / "index.html").read_text()


@pytest.mark.parametrize(
    ("keys", "shown"),
    [
        ({"url": "https://me:pw@example.org/a.csv?token=1", "sha256": "0" * 64}, "https://example.org/a.csv"),
        ({"url": "https://example.org/sheets/secret-key/export"}, "example.org"),
        ({"path": "/home/me/private/plots.csv"}, "plots.csv"),
    ],
)
def test_the_source_gives_no_way_in_to_private_data(keys, shown):
    assert provenance.origin(Dataset(**keys), Words("en")) == shown
