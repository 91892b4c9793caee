"""Lines that are no observations are all named, and ordinary tables are left alone."""

import pytest
import verosim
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
        [NAMES, [None, 1, 13.3], *ROWS],
        [NAMES, *ROWS[:3], [], *ROWS[3:6], [], *ROWS[6:8]],
        [[*NAMES, "remark"], [*ROWS[0], "wet"], *ROWS[1:]],
    ],
)
def test_ordinary_tables_read(frame_of, rows):
    assert len(frame_of(text(*rows))) == sum(map(bool, rows)) - 1


def test_false_alarms_are_rare():
    assert simulated.outcomes(300, seed=1)["right"] >= 297


@pytest.mark.parametrize("kind", simulated.SUMMARIES)
def test_summaries_are_found_in_any_language(kind):
    assert simulated.outcomes(20, seed=1, kind=kind)["right"] >= 17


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
    with pytest.raises(verosim.InputError, match="line 5"):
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
    with pytest.raises(InputError, match=r"At line 10: the row seems to sum up others"):
        frame_of(text(*MASSES, foot))


def test_a_size_called_media_is_a_label(frame_of):
    assert len(frame_of(text(*MASSES, ["media", 3.3], ["media", 6.1]))) == 10
