"""Rules that users add to the Snakefile."""

import pytest
from workflow.studies import COUNTS, TWO_ANALYSES, add_snakefile, estimate, fits, jobs

CLEAN = """

rule clean:
    input: "data/raw.csv"
    output: "data/plots.csv"
    params: rows=config["rows"]
    run:
        Path(output[0]).write_text("".join(Path(input[0]).read_text().splitlines(True)[: params.rows + 1]))
"""


@pytest.fixture
def study(new_study):
    study = new_study(TWO_ANALYSES, {"data/raw.csv": COUNTS, "own.yaml": "rows: 6\n"})
    add_snakefile(study)
    study.write("Snakefile", f'configfile: "own.yaml"\n{(study.path / "Snakefile").read_text()}{CLEAN}')
    return study


def test_data_made_by_a_rule_are_built_and_follow_its_input_and_settings(study):
    study.run("tables")
    assert estimate(study, "counts") == pytest.approx(3)
    assert not jobs(study.run("tables"))
    study.edit("data/raw.csv", "b,8", "b,2")
    assert "results/counts/estimates.csv" in study.run("tables", "--dry-run")
    assert fits(study.run("results/counts/estimates.csv")) == {"counts"}
    assert estimate(study, "counts") == pytest.approx(2)
    assert fits(study.run("tables", "--config", "rows=3")) == {"counts"}
    assert estimate(study, "counts") == pytest.approx(1)
    assert 'Did you mean "level"' in study.run("tables", "--config", "levle=0.9", fails=True)


def test_a_rule_of_ones_own_is_heard_when_it_fails_beside_one_of_ours(study):
    study.write("data/other.csv", COUNTS)
    study.edit("config.yaml", "data/plots.csv", "data/other.csv")
    study.edit("config.yaml", "response: count", "response: cuont")
    own = '\nrule late:\n    output: "late.txt"\n    priority: -1\n    run: raise ValueError("my own fault")\n'
    study.write("Snakefile", (study.path / "Snakefile").read_text() + own)
    printed = study.run("tables", "late.txt", "--cores", "1", fails=True)
    assert "my own fault" in printed
    assert 'no column "cuont"' in printed
