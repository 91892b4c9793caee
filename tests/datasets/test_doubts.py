"""Lines that are no observations are all named, and ordinary tables are left alone."""

import re

import numpy as np
import pandas as pd
import pytest
import verosim
import yaml
from datasets import simulated
from datasets.doubtful import DOUBTFUL, MEAN, NAMES, ROWS, SUBTOTALS, book, merged_ods, replaced, text
from verosim.datasets.frames import FAULTS
from verosim.errors import InputError


@pytest.mark.parametrize("name", DOUBTFUL)
def test_every_doubtful_line_is_named_and_either_setting_settles_it(frame_of, name):
    content, lines = DOUBTFUL[name]
    with pytest.raises(InputError) as caught:
        frame_of(content, name)
    assert f"skip_lines: {lines}" in str(caught.value)
    assert frame_of(content, name, skip_lines=lines).mass.mean() == pytest.approx(MEAN)
    assert len(frame_of(content, name, keep_lines=lines)) == len(ROWS) + len(lines)


@pytest.mark.parametrize("skipped", [[5], [9], [14], [5, 9], [9, 13, 14], [5, 13, 14], [5, 9, 13]])
def test_skipping_some_subtotals_does_not_hide_the_others(frame_of, skipped):
    with pytest.raises(InputError, match=r"skip_lines: \[5, 9, 13, 14\]"):
        frame_of(text(*SUBTOTALS), skip_lines=skipped)


@pytest.mark.parametrize(
    "rows",
    [
        [["y"], [1], [2], [3]],
        [["y"], [1000], [2000], [3000]],
        [["y"], [0.5], [0.5], [1], [2], [4], [8]],
        [["y"], [3.1], [2.2], [5.6], [4.4], [1.9], [2.7], [], [4.0]],
        [["site", "y"], *([site, 5] for site in "aabbc")],
        [["site", "dose"], *([site, dose] for site in "abcdefgh" for dose in (10, 20, 30))],
        [["day", "new", "so far"], [1, 2, 2], [2, 0, 2], [3, 2, 4], [4, 4, 8], [5, 8, 16]],
        [NAMES, *ROWS, ["Max", 1, 22.9]],
        [NAMES, *ROWS, ["Media Luna", 1, 18.2]],
        [["shade", "y"], *zip(np.repeat(["none", "partial", "total"], 3), [1, 2, 0, 2, 1, 1, 4, 2, 0], strict=True)],
        [["shade", "y"], ["none", 1], ["partial", 2], ["total", 4]],
        [["site", "mass"], ["north", "ND"], *(row[::2] for row in ROWS)],
        [NAMES, [None, 1, 13.3], *ROWS],
        [NAMES, *ROWS[:3], [], *ROWS[3:6], [], *ROWS[6:8]],
        [[*NAMES, "remark"], [*ROWS[0], "wet"], *ROWS[1:]],
    ],
)
def test_ordinary_tables_read(frame_of, rows):
    assert len(frame_of(text(*rows))) == sum(map(bool, rows)) - 1


@pytest.mark.parametrize("tables", [simulated.ordinary, simulated.small])
def test_false_alarms_are_rare(tables):
    assert simulated.outcomes(300, seed=1, tables=tables)["right"] >= 297


@pytest.mark.parametrize("kind", simulated.SUMMARIES)
def test_summaries_are_found_in_any_language(kind):
    assert simulated.outcomes(20, seed=1, kind=kind)["right"] >= 17


def following_advice(frame_of, content, name="data.csv"):
    """The frame that comes of giving the first setting that each message offers."""
    settings = {}
    for _ in range(4):
        try:
            frame = frame_of(content, name, **settings)
            messages = [texts[0] for texts in frame.attrs.get(FAULTS, {}).values()]
        except InputError as error:
            messages = [problem.text for problem in error.problems]
        if not messages:
            return frame
        for message in messages:
            settings |= yaml.safe_load(re.search(r"""[Ss]et (?:it, as in )?(\w+: (\[.*?]|{.*?}|".*?"))""", message)[1])
    pytest.fail(f"{settings} still gives {messages}")


@pytest.mark.parametrize("name", ["spread.csv", "appended.csv", "survey.csv", "subtotals.xlsx", "totals_in_turn.csv"])
def test_advice_ends_in_the_observations(frame_of, name):
    assert following_advice(frame_of, DOUBTFUL[name][0], name).mass.tolist() == [row[2] for row in ROWS]


def test_advice_for_a_short_row_keeps_it(frame_of):
    content = text(NAMES, ["north", 2], *ROWS, [None, None, 137.7])
    with pytest.raises(InputError, match=r"(?s)skip_lines: \[12\].*Line 2 has too few cells"):
        frame_of(content)
    assert following_advice(frame_of, content).index.tolist() == list(range(2, 12))


def test_advice_lists_every_one_of_many_subtotals(frame_of):
    rows = [row for n in range(250) for row in (["a", n + 0.5], ["a", n + 0.25], ["Subtotal", 2 * n + 0.75])]
    assert following_advice(frame_of, text(["site", "mass"], *rows)).site.tolist() == ["a"] * 500


@pytest.mark.parametrize("error", ["#NULL!", "#¡NULO!", "#REF!", "#¿NOMBRE?", "#DIV/0!", "Err:502", "#####"])
def test_a_spreadsheet_s_error_is_never_a_level(frame_of, error):
    frame = following_advice(frame_of, text(NAMES, *ROWS, [error, 1, 3.3], ["east", 2, error]))
    assert (len(frame), frame.site.nunique(), frame.site.count(), frame.mass.count()) == (11, 3, 10, 10)


@pytest.mark.parametrize(
    ("word", "limit"), [("OVER", ">22.9"), ("OVRFLW", ">22.9"), ("TNTC", ">22.9"), ("<LOD", "<9.8"), ("BDL", "<9.8")]
)
def test_a_reading_out_of_range_is_advised_as_censored(frame_of, word, limit):
    advised = following_advice(frame_of, text(NAMES, *ROWS, ["low", 1, word], ["east", 2, "lost"]))
    typed = frame_of(text(NAMES, *ROWS, ["low", 1, limit], ["east", 2, ""]))
    assert str(advised.mass.tolist()) == str(typed.mass.tolist())


def test_a_word_for_a_limit_stays_a_label_among_labels(frame_of):
    frame = frame_of("dose;y\nlow;low\nlow;1,5\nhigh;2,5\n", limits={"low": "<1,25"})
    assert (frame.dose.tolist(), frame.y[2]["value"]) == (["low", "low", "high"], 1.25)


def test_a_given_delimiter_is_used_whatever_the_cells_hold(frame_of):
    labels = ["=1+1 *b* <b>x</b>", '#f("t") $a^2$ \\x{y} {{< z >}}', "a\"q' | @r [l](u) &amp; `c`"]
    content = pd.DataFrame({"id": ["p1", "p2", "p3"], "trt": labels, "y": [8.45, 9.25, 8.93]}).to_csv(index=False)
    assert frame_of(content, delimiter=",").trt.tolist() == labels


def test_formulas_in_rows_of_observations_cast_no_doubt(frame_of):
    beside = [[*row, None, extra] for row, extra in zip(ROWS, [1.5, 2.5, "=SUM(E2:E3)", *[None] * 6], strict=True)]
    numbered = [[f"=MAX(A$1:A{line})+1", row[2]] for line, row in enumerate(ROWS, 1)]
    for rows in ([NAMES, *beside], [["id", "mass"], *numbered]):
        assert len(frame_of(replaced(book(*rows), b"</f><v />", b"</f><v>4</v>"), "a.xlsx")) == len(ROWS)


def test_merged_cells_of_an_ods_file_fill_their_rows(frame_of):
    assert frame_of(merged_ods(), "a.ods").to_numpy().tolist() == ROWS


def test_formulas_that_were_never_calculated(frame_of):
    content = book(NAMES, *ROWS[:2], ["east", 1, "=2*B4"])
    for saved in (content, replaced(content, b"</f><v />", b"</f><v>0</v>")):
        assert "never calculated on line 4" in frame_of(saved, "a.xlsx").attrs[FAULTS]["mass"][0]
    assert frame_of(replaced(content, b"</f><v />", b"</f><v>2</v>"), "a.xlsx").mass.tolist() == [12.4, 15.1, 2]
    assert frame_of(replaced(content, b'r="C4"', b'r="C4" t="str"'), "a.xlsx").mass.count() == 2
    cell = b'office:value="9.8"'
    bare = replaced(merged_ods(), b"<text:p>9.8</text:p>", b"")
    bare = replaced(
        replaced(bare, cell, b'table:formula="of:=2*[.B4]"'), b'office:value-type="float" table:f', b"table:f"
    )
    assert "never calculated on line 4" in frame_of(bare, "a.ods").attrs[FAULTS]["mass"][0]


@pytest.mark.parametrize("encoding", ["mac-roman", "cp850"])
@pytest.mark.parametrize("label", ["Peña", "Río", "café"])
def test_old_encodings_are_asked_for(frame_of, encoding, label):
    content = f"site,y\n{label},1\n".encode(encoding)
    with pytest.raises(InputError, match=f'encoding: .*{encoding} for "{label}"'):
        frame_of(content)
    assert frame_of(content, encoding=encoding).site.tolist() == [label]


@pytest.mark.parametrize("label", ["Ann’s plot", "“wet”", "in µm", "Peña d’or"])
def test_windows_punctuation_is_no_sign_of_them(frame_of, label):
    assert frame_of(f"site,y\n{label},1\n".encode("cp1252")).site.tolist() == [label]


def test_the_reader_in_python(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("plot;y;z\n01;1,5;1\n1;2,5;lost\n2;7;3\nTotal;11;\n")
    with pytest.raises(verosim.InputError, match="Line 5 is the sum"):
        verosim.read(path)
    with pytest.warns(UserWarning, match='z is "lost" on line 3'):
        frame = verosim.read(path, skip_lines=5)
    assert frame.y.to_dict() == {2: 1.5, 3: 2.5, 4: 7}
    with pytest.raises(verosim.InputError, match='plot is "01" on line 2'):
        verosim.fit(frame[frame.y > 0], response="y", family="exponential", by="plot")
    with pytest.raises(verosim.InputError, match="skip_lines"):
        verosim.read(path, skip_line=5)


MASSES = [["site", "mass"], *zip("AAABBBCC", [3.1, 4.2, 5.0, 6.3, 2.2, 7.9, 4.4, 5.1], strict=True)]


@pytest.mark.parametrize("foot", [["Átlag", 4.8], ["Mean", 4.8], ["Mediana", 4.7], ["Average", 5.6]])
def test_one_summary_rounded_like_the_data_is_named(frame_of, foot):
    with pytest.raises(InputError, match=r"Line 10 .*skip_lines: \[10\]"):
        frame_of(text(*MASSES, foot))


def test_a_size_called_media_is_a_label(frame_of):
    assert len(frame_of(text(*MASSES, ["media", 3.3], ["media", 6.1]))) == 10


def test_a_total_is_told_from_a_treatment_of_that_name(frame_of):
    rows = [["arm", "sex", "n"], *zip(["odd", "a", "a", *["total"] * 3], "fmfmfm", [1, 2, 3, 0, 2, 8], strict=True)]
    assert len(frame_of(text(*rows))) == 6
    with pytest.raises(InputError, match=r"skip_lines: \[8\]"):
        frame_of(text(*rows[:-1], ["total", "m", 7], ["total", None, 15]))
