import re

import openpyxl
import pytest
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
