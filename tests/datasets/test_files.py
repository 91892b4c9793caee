"""A file gives the clean file's table however it was saved, or a message that names the cause."""

import csv
import datetime
import io
import unicodedata
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from verosim.datasets import sources, table, workbook_size
from verosim.datasets.frames import FAULTS
from verosim.datasets.read import read
from verosim.errors import InputError
from verosim.study.dataset import Dataset

CLEAN = "site,año,mass\nRío Claro,3,1.5\nPeña,12,\nRío Claro,7,1234.25\n"
TABLE = pd.DataFrame(
    {"site": pd.Categorical(["Río Claro", "Peña", "Río Claro"]), "año": [3.0, 12, 7], "mass": [1.5, np.nan, 1234.25]}
)
SAVED = {
    "clean": CLEAN,
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "cp1252")},
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "thousands points": CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
    "thousands commas": CLEAN.replace("1234.25", '"1,234.25"'),
    "thousands spaces": CLEAN.replace("1234", "1\u202f234"),
    "stray spaces": CLEAN.replace(",", " , ").replace("Peña", "\u00a0Peña").replace(" Claro,7", "  Claro,7"),
    "trailing commas": CLEAN.replace("\n", ",,\n"),
    "trailing commas in rows only": CLEAN.replace("\n", ",\n").replace("mass,", "mass"),
    "fence": "```\n" + CLEAN + "```\n",
    "empty first column": "".join("," + line for line in CLEAN.splitlines(keepends=True)),
    "titles": "Field survey,,\nDate:,2024-05-01,\n,,\n" + CLEAN,
    "comments": "# site, year, mass\n" + CLEAN.replace("Peña", "# moved in May\nPeña"),
    "empty rows": "\n\n" + CLEAN.replace("\n", "\n,,\n\n"),
    "footnote": CLEAN + "\nSource: own data,,\n",
    "write.table": '"site" "año" "mass"\n"1" "Río Claro" 3 1.5\n"4" "Peña" 12 NA\n"9" "Río Claro" 7 1234.25\n',
    "write.table, commas": '"site","año","mass"\n"1","Río Claro",3,1.5\n"4","Peña",12,\n"9","Río Claro",7,1234.25\n',
    "row names and tabs": "site\taño\tmass\na\tRío Claro\t3\t1.5\nb\tPeña\t12\tNA\nc\tRío Claro\t7\t1234.25\n",
    "aligned": '   site      año  mass\n1  "Río Claro"  3  1.5\n2  Peña     12  NA\n3  "Río Claro"  7  1234.25\n',
    **{
        f"missing as {gap}": CLEAN.replace("12,", f"12,{gap}") for gap in ("NA", "n/a", "#N/A", "NaN", ".", "-", "None")
    },
}


def assert_clean(frame):
    pd.testing.assert_frame_equal(frame.reset_index(drop=True), TABLE)


@pytest.mark.parametrize("way", SAVED)
def test_text(frame_of, way):
    assert_clean(frame_of(SAVED[way]).drop(columns="column 1", errors="ignore"))


@pytest.mark.parametrize("name", ["data.xlsx", "data.ods", "DATA.XLSX", "download", "ods.php"])
def test_workbooks(frame_of, tmp_path, name):
    with (tmp_path / name).open("wb") as file:
        TABLE.to_excel(file, index=False, startrow=2, startcol=1, engine="odf" if "ods" in name else "openpyxl")
    frame = frame_of(None, name)
    assert_clean(frame)
    assert frame.index.tolist() == [4, 5, 6]


def test_parquet(frame_of, tmp_path):
    TABLE.astype({"año": "Int16", "site": str}).to_parquet(tmp_path / "export")
    assert_clean(frame_of(None, "export"))


def test_parquet_keeps_its_factors_and_digits(frame_of, tmp_path):
    columns = {"dose": pd.Categorical(["low", "high"], ["low", "high"]), "x": np.float32([0.1, 1.234]), "l": [[1], []]}
    pd.DataFrame(columns).to_parquet(tmp_path / "data.parquet")
    frame = frame_of(None, "data.parquet")
    assert frame.dose.cat.categories.tolist() == ["low", "high"]
    assert frame.x.tolist() == [0.1, 1.234]


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    rows=st.lists(
        st.tuples(
            st.sampled_from(["Año Nuevo", "O'Higgins", "north, upper", 'the "big" one', "É", "5 µm €"]),
            st.integers(-98, 10**9),
            st.floats(-98, 1e300).filter(lambda number: len(repr(number).partition(".")[2]) != 3),
        ),
        min_size=3,
        max_size=30,
    ),
    delimiter=st.sampled_from(",;\t "),
    decimal=st.sampled_from(".,"),
    encoding=st.sampled_from(["utf-8", "utf-16", "cp1252"]),
)
def test_every_cell_comes_back_exactly(tmp_path_factory, rows, delimiter, decimal, encoding):
    text = io.StringIO()
    spelled = [(label, count, repr(number).replace(".", decimal)) for label, count, number in rows]
    csv.writer(text, delimiter=delimiter).writerows([("site", "n", "y"), *spelled])
    path = tmp_path_factory.mktemp("saved") / "data.csv"
    path.write_bytes(text.getvalue().encode(encoding))
    # The last of these rows may well be the sum of the others.
    assert list(read(Dataset(path="data.csv", keep_lines="all"), path).itertuples(index=False, name=None)) == rows


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("mass\n1,5\n2,25\n3,5\n", "mass"),
        ("body mass\n1.5\n2.25\n3.5\n", "body mass"),
        ('body mass\n"1,5"\n"2,25"\n"3,5"\n', "body mass"),
        ('"mass"\n"1" 1.5\n"2" 2.25\n"5" 3.5\n', "mass"),
        ("Weighings\n\nmass\n1.5\n2.25\n3.5\n", "mass"),
    ],
)
def test_a_single_column(frame_of, content, name):
    assert frame_of(content)[name].tolist() == [1.5, 2.25, 3.5]


def test_lines_are_the_file_s_own(frame_of):
    frame = frame_of('Title\n\ny,note\n1,"two\nlines, of prose"\n\n2,x\n' + "3,x\n" * 120_000 + "\n4,x\n")
    assert frame.index[[0, 1, -1]].tolist() == [4, 7, 120_009]
    assert frame.y.sum() == 360_007


def test_settings_say_what_is_not_data(frame_of):
    frame = frame_of("2019,2020\n(g),(g)\n1,2\n3,4\n4,6\n", header=1, skip_lines=[2, 5])
    assert frame.to_dict("list") == {"2019": [1, 3], "2020": [2, 4]}


def test_no_row_of_data_is_taken_for_a_title_or_a_comment(frame_of):
    assert frame_of("plot,y\n# 1,5\n# old plot,6\n").y.tolist() == [5, 6]
    assert frame_of("x,y\n\n1,2\n3,4\nx,y\n5,6\n", skip_lines=[5]).y.tolist() == [2, 4, 6]


def test_rows_below_an_empty_line_are_data_unless_they_are_notes(frame_of):
    frame = frame_of("fate,mass\nnot eaten,1\neaten,2\n\nnot eaten,\neaten,\n\nSource:,own data\nTaken in May,\n")
    assert frame.fate.tolist() == ["not eaten", "eaten", "not eaten", "eaten"]
    stray = frame_of("plot,y,a,b\nplot 1,1,2,3\nplot 2,2,3,4\n\nplot 3,dead,,\n", keep_lines=5)
    assert '"dead" on line 5' in stray.attrs[FAULTS]["y"][0]


def test_columns_of_labels_without_a_name_do_not_hide_the_header(frame_of):
    frame = frame_of(",site,y,\nA,north,1,wet\nB,south,2,dry\nC,north,3,wet\n")
    assert (frame.y.tolist(), frame.site.tolist()) == ([1, 2, 3], ["north", "south", "north"])


def test_a_total_is_data_only_when_told(frame_of):
    assert len(frame_of("part,y\nleaf,1\nTotal,4\n", factors={"part": ["leaf", "Total"]})) == 2
    assert len(frame_of("luz,y\nmedia,1\nalta,2\nmedia,4\n")) == 3


@pytest.mark.parametrize("label", ["≥5 años", "−", "É", "µ°±", "€", "Пупа", "顶家", "🌱"])
def test_utf_8_is_never_taken_for_another_encoding(frame_of, label):
    assert frame_of(f"{label},y\n{label},1\n").to_dict("list") == {label: [label], "y": [1]}


def test_an_accent_deep_in_a_large_file_decides_the_encoding(frame_of):
    content = "site,y\n" + ("a" * 999 + ",1\n") * 11_000 + "Peña,2\n"
    assert frame_of(content.encode("cp1252")).site.iloc[-1] == "Peña"


def test_another_encoding_can_be_named(frame_of):
    assert frame_of("site,y\nŁódź,1\n".encode("cp1250"), encoding="windows-1250").site.tolist() == ["Łódź"]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (CLEAN + "Total,22,1235.75\n", "a.csv", r"skip_lines: \[5\]"),
        ("site,y\na,1\nSubtotal,1\nb,2\nSubtotal,2\nb,3\n", "a.csv", r"skip_lines: \[3, 5\]"),
        (CLEAN + "Promedio,7.3,618\nn,3,2\n", "a.csv", r"skip_lines: \[5, 6\]"),
        ("site,y\nTotal,30\n" + "a,1\n" * 30, "a.csv", "Line 2 is the sum"),
        ("site,y\n" + "a,1\n" * 30 + "TOTAL,30\n" + "b,1\n" * 30, "a.csv", "Line 32 is the sum"),
        ("g,y\na,1.13\nb,2.57\nc,7.91\nTotal,11.61\n", "a.csv", "Line 5 is the sum"),
        ("Q1,Q2\nDo you smoke?,Your town\n" + "Yes,Leeds\nNo,York\n" * 3, "a.csv", "Line 2 repeats"),
        (CLEAN + "Total seeds,22,1235.75\n", "a.csv", "Line 5 is the sum"),
        (CLEAN.replace("Peña", "Peña\0"), "a.csv", "NUL bytes"),
        ("y\tx\n1.5\t2\twet\n2.5\t5\tdry\n", "a.tsv", "do not match the 2 names"),
        ("y\tx\n7\t2\t1\n4\t5\t\n", "a.tsv", "do not match the 2 names"),
        (CLEAN + "Peña,4,2,5\n", "a.csv", "do not match the 3 names on line 1, on line 5"),
        ("a,b\n1,2,5\n2,3,5\n3,1,5\n", "a.csv", "do not match the 2 names"),
        ('id,site,y\n1,"a",2,5\n2,"b",3,5\n', "a.csv", "do not match the 3 names"),
        ("a b c\n1 2 3\n4 5\n6 7 8\n", "a.txt", "on line 3"),
        ('y,note\n1,wet\n2,"\n3,dry\n4,"\n5,\n', "a.csv", "quotation mark on line 3"),
        ("y,note\n" + "1,ok\n" * 5000 + '2,"big\n3,ok\n4,ok\n', "a.csv", "quotation mark on line 5002"),
        ("y,note\n" + "1,ok\n" * 5000 + '2,"big\n' + "3,ok\n" * 40_000, "a.csv", "unclosed quote"),
        ("1.5,2\n2.5,3\n", "a.csv", "Add a line of names"),
        ("a,b\n", "a.csv", "no rows"),
        ("", "a.csv", "empty"),
        (bytes(range(256)), "a.csv", "not text"),
        (CLEAN, "a.xlsx", "set format: text"),
        (CLEAN, "a.parquet", "cannot be read as Parquet"),
        (CLEAN, "a.rds", "saveRDS"),
        (None, "absent.csv", "cannot be read"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_files_that_are_refused(frame_of, content, name, message):
    with pytest.raises(InputError, match=message):
        frame_of(content, name)


def write_book(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


def test_a_workbook_s_cells_keep_their_types(frame_of, tmp_path):
    rows = [
        ["plot", "y", "day", "alive", "ratio", 2019],
        ["A", 1.234, datetime.date(2024, 5, 1), True, 1, 5],
        [None, "2,5", datetime.datetime(2024, 5, 2, 9, 30), False, "#DIV/0!", 6],
    ]
    book = write_book(tmp_path / "a.xlsx", Notes=[["Read me"], ["Taken in May"]], Data=rows)
    book["Data"].merge_cells("A2:A3")
    book.save(tmp_path / "a.xlsx")
    frame = frame_of(None, "a.xlsx")
    assert frame.drop(columns="ratio").to_dict("list") == {
        "plot": ["A", "A"],
        "y": [1.234, 2.5],
        "day": ["2024-05-01", "2024-05-02 09:30:00"],
        "alive": ["TRUE", "FALSE"],
        "2019": [5, 6],
    }
    assert '"#DIV/0!" on line 3' in frame.attrs[FAULTS]["ratio"][0]


def test_among_several_tables_the_sheet_must_be_named(frame_of, tmp_path):
    write_book(tmp_path / "a.xlsx", Spring=[["y"], [1], [2]], Autumn=[["y"], [3], [4]])
    assert frame_of(None, "a.xlsx", sheet="autumn").y.tolist() == [3, 4]
    with pytest.raises(InputError, match='tables on "Spring", "Autumn"'):
        frame_of(None, "a.xlsx")
    with pytest.raises(InputError, match=r'no sheet "Autum"\. Did you mean "Autumn"'):
        frame_of(None, "a.xlsx", sheet="Autum")


def test_a_cell_in_a_sheet_s_far_corner_is_refused(frame_of, tmp_path):
    book = write_book(tmp_path / "a.xlsx", Data=[["y"], [1], [2]])
    book["Data"]["XFD1048576"] = 1
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="1,048,576 rows and 16,384 columns"):
        frame_of(None, "a.xlsx")


def test_repeated_cells_count_only_where_they_hold_a_value(frame_of, tmp_path):
    TABLE.to_excel(tmp_path / "a.ods", index=False, engine="odf")
    rows = '<table:table-row table:number-rows-repeated="1000000"><table:table-cell {}/></table:table-row>'
    empty = 'table:number-columns-repeated="90"'
    for name, cell in {"empty.ods": empty, "full.ods": f'{empty} office:value-type="float" office:value="1"'}.items():
        with zipfile.ZipFile(tmp_path / "a.ods") as small, zipfile.ZipFile(tmp_path / name, "w") as large:
            for member in small.namelist():
                end = b"</table:table>"
                large.writestr(member, small.read(member).replace(end, rows.format(cell).encode() + end))
    assert_clean(frame_of(None, "empty.ods"))
    with pytest.raises(InputError, match="1,000,004 rows and 90 columns"):
        frame_of(None, "full.ods")


def test_a_zip_bomb_is_refused_before_it_is_unpacked(frame_of, tmp_path, monkeypatch):
    monkeypatch.setattr(workbook_size, "MAX_UNPACKED_BYTES", 10**6)
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * 2_000_000)
    with pytest.raises(InputError, match="unpacks to 2,000,000 bytes"):
        frame_of(None, "a.xlsx")


def test_sizes_past_the_limits_are_refused(frame_of, tmp_path, monkeypatch):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(sources.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="the limit is"):
        frame_of(None, "huge.csv")
    (tmp_path / "huge.csv").unlink()
    with pytest.raises(InputError, match="20,001 columns"):
        frame_of("a," * table.MAX_COLUMNS + "a\n", delimiter=",")
    monkeypatch.setattr(table, "MAX_CELLS", 8)
    TABLE.to_parquet(tmp_path / "a.parquet")
    with pytest.raises(InputError, match="8 cells"):
        frame_of(None, "a.parquet")


def test_inline_columns():
    columns = {"y": [1, 1.234, None, "2,5"], 2019: ["b", "a", True, "a"]}
    frame = read(Dataset(columns=columns), None)
    np.testing.assert_array_equal(frame.y, [1, 1.234, np.nan, 2.5])
    assert frame["2019"].tolist() == ["b", "a", "TRUE", "a"]


def test_data_shipped_with_statsmodels():
    assert read(Dataset(statsmodels="strikes"), None).duration.sum() == 2645
    with pytest.raises(InputError, match='Did you mean "strikes"'):
        read(Dataset(statsmodels="strike"), None)


def test_the_field_data(field_data):
    elk = Dataset(path="elk", rename={"Daily_movement_rate(km/day)": "km_day"})
    steps = read(elk, field_data / "elk_data.txt").km_day
    assert (len(steps), steps.isna().sum(), (steps == 0).sum(), (steps == 0).idxmax()) == (735, 5, 14, 107)
    assert read(Dataset(path="pollen"), field_data / "polen_Apis.csv").columns.tolist() == ["visitas", "granos"]
