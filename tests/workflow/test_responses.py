"""Several responses through the workflow."""

import pytest
from verosim.errors import InputError
from verosim.study.load import load
from workflow.studies import jobs

CONFIG = """\
datasets:
  plants: {path: data/plants.csv}
analyses:
  traits:
    kind: fit
    data: plants
    response: [height, leaf area]
    checks: false
    models: {m: {family: normal, mean: ~ light}}
"""
PLANTS = "light,height,leaf area\nsun,11,3\nsun,12,5\nsun,14,NA\nshade,21,4\nshade,19,6\nshade,23,2\n"


def test_each_response_is_a_job_and_the_summary_follows_them(new_study):
    study = new_study(CONFIG, {"data/plants.csv": PLANTS})
    assert jobs(study.run("tables")) >= {"fit traits-height", "fit traits-leaf_area"}
    summary = study.table("traits", "summary")
    assert [(row["response"], row["clear"]) for row in summary] == [("height", "true"), ("leaf area", "false")]
    assert float(summary[0]["p_holm"]) == pytest.approx(2 * float(summary[0]["p_value"]))
    assert [row["line"] for row in study.table("traits", "rows") if row["response"] == "leaf area"] == list("23567")

    study.edit("config.yaml", "~ light", "~ ligth")
    printed = study.verosim("check", fails=True)
    assert printed.count("analyses.traits.models.m.mean") == 1
    assert "traits-height" not in printed.partition("config.yaml")[2]


def test_a_responses_name_may_not_be_anothers(tmp_path):
    (tmp_path / "config.yaml").write_text(CONFIG + "  Traits-height: {kind: fit, data: plants, response: height}\n")
    with pytest.raises(InputError, match=r'analyses\.traits\.response: .* is named "traits-height"'):
        load(tmp_path / "config.yaml")
