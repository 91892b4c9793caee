"""Steps as jobs of a build, and on its pages."""

import pytest
from verosim.errors import InputError
from verosim.runner import checking, layout, writing
from verosim.site import project, provenance
from verosim.study.load import load
from verosim.wording.words import Words
from workflow.manual import follow
from workflow.studies import estimate, jobs


def test_the_manual_and_what_a_change_reruns(new_study):
    study = follow("steps.md", new_study())
    saved = (study.path / "results/_datasets/heights.csv").read_text(encoding="utf-8-sig").splitlines()
    assert saved[-1] == "pots.csv,5,benches.csv,3,P4,south,week 4,22.4,4,sun"
    study.run("tables")
    assert estimate(study, "gain") == pytest.approx((11.3 + 10.6 + 13.5 + 12.1) / 4)

    study.edit("data/benches.csv", "shade", "dark")
    assert jobs(study.run("tables")) == {"read benches", "shape heights", "check", "fit growth"}
    study.edit("config.yaml", "number(visit)", "7 * number(visit)")
    assert jobs(study.run("tables")) == {"shape heights", "check", "fit growth"}
    study.edit("data/benches.csv", "south", "South")
    assert "(the first is line 4 of pots.csv)" in study.run("tables", fails=True)


STACK = """\
datasets:
  logs: {path: "data/*.csv", publish: true, credit: The station, steps: [{filter: site != 'secret'}]}
  means: {from: logs, steps: [{summarise: {by: file, y: mean(y)}}]}
analyses:
  mean: {kind: fit, data: means, response: y, checks: false, models: {one: {family: normal}}}
"""


def test_a_stack_its_provenance_and_what_it_publishes(new_study, monkeypatch):
    study = new_study(STACK, {"data/a.csv": "site,y\nsecret,99\nb,1\nb,\n", "data/b.csv": "site,y\nb,2\nb,4\n"})
    study.run("tables")
    study.write("data/c.csv", "site,y\nb,8\n")
    study.run(layout.project("en").joinpath(project.FINDINGS).as_posix())
    assert estimate(study, "mean") == pytest.approx(4)

    pages = study.path / layout.project("en")
    assert [file.name for file in (pages / "data").iterdir()] == ["logs.csv"]
    assert "secret" not in (pages / "data/logs.csv").read_text(encoding="utf-8")
    monkeypatch.chdir(study.path)
    settings = load()
    made = {
        name: provenance.Made(layout.shaped_file(name), writing.history_of(settings, name))
        for name in settings.datasets
    }
    files = {"logs": layout.source_copy("logs", settings.datasets["logs"])}
    means = provenance.sources(settings, settings.datasets, files, made, Words("es"))["means"]
    assert [(each.origin, each.credit) for each in means.earlier] == [("*.csv, 3 archivos apilados", "The station")]
    assert "site != …" in means.earlier[0].steps[0]
    assert not [file for file in pages.rglob("*.qmd") if "secret" in file.read_text(encoding="utf-8")]
    assert means.steps[0].endswith("Datos faltantes de y que se omitieron: 1. Filas: entran 5, salen 3.")


def test_data_sets_that_need_what_is_not_there(tmp_path):
    config = STACK.replace("from: logs", "from: means").replace(
        "{filter: site != 'secret'}", "{join: {with: mean, by: y}}"
    )
    (tmp_path / "config.yaml").write_text(config)
    with pytest.raises(
        InputError, match=r'(?s)no data set "mean". Did you mean "means".*"means" is made from means'
    ) as caught:
        load(tmp_path / "config.yaml")
    assert checking.diagnose(caught.value.sound, ["means"]) == ({}, [], [])
