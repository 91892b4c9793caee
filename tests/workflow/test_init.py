import re
from pathlib import PurePosixPath, PureWindowsPath

import numpy as np
import openpyxl
import pandas as pd
import pytest
import yaml
from verosim.commands.draft import Request, draft
from verosim.commands.init import cd_command
from verosim.errors import InputError
from verosim.study.load import load
from workflow.studies import contents, estimate

ROWS = [
    ["Plot", "Treatment", "Block", "Canopy (%)", "Offered", "Eaten"],
    *(
        [f"p{row}", ("open", "caged")[row % 2], row % 3 + 1, 20.5 + row * row % 17, 20, eaten]
        for row, eaten in enumerate([13, 6, 16, 9, 9, 4, 15, 10, 12, 5, 17, 4])
    ),
]


def inside(study, name):
    return type(study)(study.path / name)


def workbook(path, sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)


def test_from_a_spreadsheet_to_results_with_every_suggested_model(new_study):
    home = new_study()
    workbook(home.path / "plots.xlsx", {"Plots": ROWS})
    home.verosim("init", "study", "--data", "plots.xlsx", "--response", "eaten", "--trials", "offered")
    study = inside(home, "study")
    assert (study.path / "data/plots.xlsx").read_bytes() == (home.path / "plots.xlsx").read_bytes()
    config = (study.path / "config.yaml").read_text(encoding="utf-8")
    assert list(load(study.path / "config.yaml").analyses["eaten"].models) == ["binomial", "betabinomial"]

    assert "by_treatment: {family: betabinomial, p: ~ Treatment}" in config

    study.write("config.yaml", re.sub(r"# (by_\w+:)", r"\1", config))
    study.run("tables")
    assert estimate(study, "eaten") == pytest.approx(0.5)
    terms = {
        (row["model"], row["term"]) for row in study.table("eaten", "estimates") if row["term"] not in ("", "Intercept")
    }
    assert terms == {
        ("by_treatment", "Treatment[T.open]"),
        ("by_block", "C(Block)[T.2]"),
        ("by_block", "C(Block)[T.3]"),
        ("by_canopy", "Canopy (%)"),
    }


def test_awkward_names_stay_text_and_two_labels_need_no_flag(new_study):
    name = 'alive: "yes" #{x}, $HOME'
    cells = "".join(f"{label};{row}\n" for row, label in enumerate(["dead", "alive", "dead", "dead"]))
    home = new_study(files={"año [1].csv": '"alive: ""yes"" #{x}, $HOME";null\n' + cells})
    home.verosim("init", "true", "--data", "año [1].csv", "--response", name)
    study = inside(home, "true")
    config = load(study.path / "config.yaml")
    [(analysis, settings)] = config.analyses.items()
    assert (config.title, settings.response, settings.success) == ("true", name, "dead")
    study.run("tables")
    assert estimate(study, analysis) == pytest.approx(0.75)


def test_a_file_that_needs_a_setting(new_study):
    home = new_study()
    workbook(home.path / "plots.xlsx", {"2023": ROWS[:5], "2024": ROWS})
    arguments = ["init", "study", "--data", "plots.xlsx", "--response", "Eaten"]
    printed = home.verosim(*arguments, fails=True)
    assert "sheet" in printed
    assert "--set" in printed
    assert 'Did you mean "sheet"?' in home.verosim(*arguments, "--set", "shet=2024", fails=True)
    assert not (home.path / "study").exists()
    home.verosim(*arguments, "--set", "sheet=2024")
    assert "ready, 12 rows" in inside(home, "study").verosim("check")


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (["--data", "a.csv", "--response", "cuont"], 'Did you mean "count"?'),
        (["--data", "b.csv", "--response", "count"], 'there is no file "b.csv"'),
        (["--data", "a.csv"], "--response"),
        (["--data", "a.csv", "--response", "count", "--set", "factors=[a"], "--set factors: expected"),
        (["--data", "a.csv", "--response", "count", "--set", "path=b.csv"], "Remove --set path"),
    ],
)
def test_a_fault_writes_nothing(new_study, arguments, told):
    home = new_study(files={"a.csv": "count\n1\n2\n"})
    assert told in home.verosim("init", "study", *arguments, fails=True)
    assert not (home.path / "study").exists()


def test_a_folder_that_cannot_be_made_is_named(new_study):
    assert "cannot be written" in new_study(files={"a.csv": "count\n"}).verosim("init", "a.csv/study", fails=True)


def test_a_tab_can_be_named_as_the_message_spells_it(new_study):
    home = new_study(files={"a.txt": "count\tsite\n1\tx\n2\ty\n"})
    home.verosim("init", ".", "--data", "a.txt", "--response", "count", "--set", r"delimiter=\t")
    assert load(home.path / "config.yaml").datasets["a"].delimiter == "\t"


def test_nothing_is_overwritten(new_study):
    own = {".gitignore": b"mine\n", "a.csv": b"count\n1\n2\n", "other/data/a.csv": b"count\n3\n"}
    home = new_study(files=own)
    assert "never overwrites" in home.verosim("init", "other", "--data", "a.csv", "--response", "count", fails=True)
    home.verosim("init", ".", "--data", "a.csv", "--response", "count")
    assert load(home.path / "config.yaml").datasets["a"].path == "a.csv"
    written = contents(home.path)
    assert own.items() <= written.items()
    assert "never overwrites" in home.verosim("init", ".", fails=True)
    assert contents(home.path) == written


def trial():
    """Four numbered blocks of a 2 × 3 factorial."""
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(
        [(block, variety, rate) for block in (1, 2, 3, 4) for variety in "AB" for rate in (0, 50, 100)],
        columns=["Block", "variety", "N rate"],
    )
    frame["Yield (t/ha)"] = (30 + 3 * frame.Block + frame["N rate"] / 10 + rng.normal(0, 2, len(frame))).round()
    return frame.assign(
        before=rng.normal(5, 1, len(frame)).round(1),
        aphids=rng.poisson(2, len(frame)),
        n_seeds=rng.poisson(200, len(frame)),
        toxin=rng.lognormal(0, 1.5, len(frame)).round(4),
        dead=rng.integers(0, 2, len(frame)),
    )


def drafted(folder, formula=None, response=None):
    trial().to_csv(folder / "trial.csv", index=False)
    config = yaml.safe_load(draft(Request(folder / "trial.csv", response, formula, None, None, []), "t", "p").config)
    [analysis] = config["analyses"].values()
    return config["datasets"]["trial"] | analysis


def test_a_formula_s_first_run_answers_it(new_study):
    home = new_study(files={"trial.csv": trial().to_csv(index=False)})
    home.verosim("init", ".", "--data", "trial.csv", "--formula", "yield (t/ha) ~ variety + N rate + (1 | block)")
    home.run("tables")
    [slope] = [row for row in home.table("yield_t_ha", "estimates") if row["term"] == "N rate"]
    # The design is balanced, so the slope is that of least squares.
    assert float(slope["estimate"]) == pytest.approx(np.polyfit(trial()["N rate"], trial()["Yield (t/ha)"], 1)[0])


@pytest.mark.parametrize(
    ("formula", "models", "keys"),
    [
        ("'Yield (t/ha)' ~ block + variety", ["normal"], {"factors": {"Block": []}, "focus": "variety"}),
        ("`Yield (t/ha)` - before ~ variety", ["normal"], {"response": "`Yield (t/ha)` - before"}),
        ("aphids ~ variety", ["poisson", "negbinomial"], {}),
        ("n_seeds ~ variety", ["poisson", "negbinomial"], {}),
        ("toxin ~ variety", ["gamma"], {}),
        ("dead ~ N rate", ["bernoulli"], {}),
        ("cbind(aphids, n_seeds) ~ variety", ["binomial", "betabinomial"], {"trials": "aphids + n_seeds"}),
        ("Surv(before, dead) ~ variety", ["weibull"], {"censored": "dead == 0"}),
    ],
)
def test_the_family_follows_the_response(tmp_path, formula, models, keys):
    analysis = drafted(tmp_path, formula)
    assert list(analysis["models"]) == models
    assert keys.items() <= analysis.items()


@pytest.mark.parametrize(("response", "is_count"), [("Yield (t/ha)", False), ("aphids", True), ("n_seeds", True)])
def test_counts_and_measurements_are_never_mixed(tmp_path, response, is_count):
    models = drafted(tmp_path, response=response)["models"]
    assert ("poisson" in models, "normal" in models) == (is_count, not is_count)


@pytest.mark.parametrize(
    ("formula", "told"),
    [
        ("aphids", "one ~"),
        ("~ variety", "give the response"),
        ("aphids ~ variety + (1 | blok)", '--formula: .*Did you mean "Block"'),
        ("aphids ~ aphids", "both sides"),
        ("Surv(before, variety) ~ 1", "which rows had the event"),
    ],
)
def test_a_formula_s_faults(tmp_path, formula, told):
    with pytest.raises(InputError, match=told):
        drafted(tmp_path, formula)


def test_cd_is_quoted_for_the_system_s_shell():
    assert cd_command(PurePosixPath("my study")) == "cd 'my study'"
    assert cd_command(PureWindowsPath("trials/R&D 1")) == r'cd "trials\R&D 1"'
    assert cd_command(PureWindowsPath("D:/study")) == r'pushd "D:\study"'
