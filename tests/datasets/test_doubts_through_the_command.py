"""Doubtful files and slips in the config, from the message to the result once its advice is followed."""

import datetime
import math

import pytest
from datasets.doubtful import DOUBTFUL, MEAN, NAMES, ROWS, book, merged_ods, text

NORMAL = "response: mass, models: {m: {family: normal}}"
DAYS = [datetime.datetime(2024, 5, day + 1, 9, 30) for day in range(len(ROWS))]
LIVES = text(["mass", "status", "ward"], *([row[2], 1 + (place > 1), row[1]] for place, row in enumerate(ROWS)))


def with_sites(*sites):
    return text(NAMES, *([sites[place // 3], *row[1:]] for place, row in enumerate(ROWS)))


def study_of(new_study, cases):
    """Each case is a file's name, with its content, its data set's keys and its analysis's."""
    names = {file: file.partition(".")[0] for file in cases}
    lines = [
        "datasets:",
        *(f"  {names[file]}: {{path: {file}, {keys}}}" for file, (_, keys, _) in cases.items()),
        "analyses:",
        *(
            f"  {names[file]}: {{kind: fit, data: {names[file]}, checks: false, {keys}}}"
            for file, (*_, keys) in cases.items()
        ),
    ]
    return new_study("\n".join(lines), {file: content for file, (content, *_) in cases.items()})


def mean_is(definition):
    return f"response: mass, models: {{m: {{family: normal, mean: {definition}}}}}"


REFUSED = {
    **{file: (content, NORMAL, f"skip_lines: {lines}") for file, (content, lines) in DOUBTFUL.items()},
    "zeros.csv": (with_sites("01", "1", "001"), f"by: site, {NORMAL}", "factors: {site: []}"),
    "exponent.csv": (with_sites("1E1", "10", "2"), mean_is("~ C(site)"), 'site is "1E1"'),
    "mostly_nd.csv": (with_sites("ND", "n.d.", 0.5), mean_is("~ site"), "among numbers"),
    "mac.csv": (with_sites("Peña", "b", "c").decode().encode("mac-roman"), NORMAL, 'mac-roman for "Peña"'),
    "zero_byte.csv": (with_sites("a\0", "b", "c"), NORMAL, "NUL bytes"),
    "uncalculated.xlsx": (book(NAMES, *ROWS, ["east", 4, "=2*B11"]), NORMAL, "never calculated on line 11"),
    "never_0.csv": (LIVES, f"censored: status == 0, {NORMAL}", "1 in 2 rows, 2 in 7 rows"),
    "bare.csv": (LIVES, f"censored: status, {NORMAL}", 'it holds "1", "2"'),
    "tilde.csv": (LIVES, mean_is("ward"), "mean: ~ ward"),
}


@pytest.fixture(scope="module")
def refusals(new_study):
    study = study_of(new_study, {file: (content, "", keys) for file, (content, keys, _) in REFUSED.items()})
    return " ".join(study.verosim("check", fails=True).split()).split("config.yaml")


@pytest.mark.parametrize("file", REFUSED)
def test_check_names_the_cause(refusals, file):
    assert any(f".{file.partition('.')[0]}" in each and REFUSED[file][2] in each for each in refusals)


FIRST_THREE = (12.4 + 15.1 + 9.8) / 3
UNTIL = f'where: day <= "2024-05-03", {NORMAL}'
SETTLED = {
    "subtotals.xlsx": (DOUBTFUL["subtotals.xlsx"][0], "skip_lines: [5, 9, 13, 14]", NORMAL, MEAN),
    "kept.csv": (DOUBTFUL["unlabelled.csv"][0], "keep_lines: 11", NORMAL, 27.54),
    "max.csv": (text(NAMES, *ROWS, ["Max", 1, 22.9]), "", NORMAL, 16.06),
    "merged.ods": (merged_ods(), "", f'where: site == "north", {NORMAL}', FIRST_THREE),
    "download": (book(NAMES, *ROWS), "", NORMAL, MEAN),
    "times.xlsx": (
        book(["day", *NAMES], *([day, *row] for day, row in zip(DAYS, ROWS, strict=True))),
        "",
        UNTIL,
        FIRST_THREE,
    ),
    "slashes.csv": (
        text(["day", *NAMES], *([f"{day:%Y/%m/%d}", *row] for day, row in zip(DAYS, ROWS, strict=True))),
        "",
        UNTIL,
        FIRST_THREE,
    ),
    "tags.csv": (with_sites(*(10**17 + end for end in (1, 2, 3))), "", mean_is("~ C(site)"), FIRST_THREE),
    "typed.csv": (with_sites("007", "010", "011"), "", mean_is("~ C(site)"), FIRST_THREE),
    "pi.csv": (
        LIVES,
        "",
        mean_is("pi * atan(a), coefficients: {a: 1}").replace("pi *", "10 * pi *"),
        math.tan(MEAN / 10 / math.pi),
    ),
    "path.csv": (b"e,n\n0,0\n3,4\n3,5\n", "track: {x: e, y: n}", NORMAL.replace("mass", "step"), 3),
}


@pytest.fixture(scope="module")
def built(new_study):
    study = study_of(new_study, {file: case[:3] for file, case in SETTLED.items()})
    study.run("tables")
    return study


@pytest.mark.parametrize("file", SETTLED)
def test_the_result_is_the_clean_file_s(built, file):
    assert float(built.table(file.partition(".")[0], "estimates")[0]["estimate"]) == pytest.approx(SETTLED[file][3])


def test_terms_name_codes_as_typed(built):
    assert [row["term"] for row in built.table("typed", "estimates")][1:3] == ["C(site)[T.010]", "C(site)[T.011]"]


def test_init_notices_a_status_and_check_counts_the_events(new_study):
    study = new_study(files={"lives.csv": LIVES})
    printed = study.verosim("init", ".", "--data", "lives.csv", "--response", "mass")
    assert "status may say which rows are censored" in printed
    study.edit("config.yaml", "# censored: status == 1", "censored: status == 1")
    study.edit("config.yaml", "# by_ward", "by_ward")
    study.edit("config.yaml", "C(ward)", "ward")
    printed = study.verosim("check")
    assert "7 events and 2 censored where status == 1." in printed
    assert "ward is only 1, 2, 3, and is fitted as a trend" in printed
