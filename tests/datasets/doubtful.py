"""Files that hold more than their observations, each with the lines that are no data."""

import io
import zipfile

import openpyxl
import pandas as pd

ROWS = [
    ["north", 1, 12.4],
    ["north", 2, 15.1],
    ["north", 3, 9.8],
    ["east", 1, 20.3],
    ["east", 2, 17.6],
    ["east", 3, 22.9],
    ["south", 1, 11.2],
    ["south", 2, 14.7],
    ["south", 3, 13.7],
]
NAMES = ["site", "dose", "mass"]
MASSES = [row[2] for row in ROWS]
TOTALS = {"north": 37.3, "east": 60.8, "south": 39.6}
MEAN = 15.3


def text(*rows):
    return "".join(",".join("" if cell is None else str(cell) for cell in row) + "\n" for row in rows).encode()


def book(*rows, merged=()):
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        workbook.active.append(row)
    for cells in merged:
        workbook.active.merge_cells(cells)
    workbook.save(file)
    return file.getvalue()


def replaced(workbook, old, new):
    """With other XML than the libraries here can write."""
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook)) as before, zipfile.ZipFile(file, "w") as after:
        members = {name: before.read(name) for name in before.namelist()}
        assert any(old in content for content in members.values())
        for name, content in members.items():
            after.writestr(name, content.replace(old, new))
    return file.getvalue()


def merged_ods():
    file = io.BytesIO()
    pd.DataFrame(ROWS, columns=NAMES).set_index(["site", "dose"]).to_excel(file, engine="odf")
    return file.getvalue()


def after_groups(*rows):
    return [NAMES, *ROWS[:3], rows[0], *ROWS[3:6], rows[1], *ROWS[6:], *rows[2:]]


TAGGED = [["tag", "mass"], *([f"t{place}", row[2]] for place, row in enumerate(ROWS))]
SUBTOTALS = after_groups(["north Σ", None, 37.3], ["east Σ", None, 60.8], ["south Σ", None, 39.6], ["Σ", None, 137.7])
TRIMMED = book(NAMES, *ROWS, ["south", 4, "=TRIMMEAN(C2:C10,0.3)"])

DOUBTFUL = {
    "subtotals.xlsx": (book(*SUBTOTALS), [5, 9, 13, 14]),
    "group_means.csv": (text(*after_groups(*(["Ø", None, mean] for mean in (12.43, 20.27, 13.2)))), [5, 9, 13]),
    "means_under_own_label.csv": (
        text(*after_groups(["north", None, 12.43], ["east", None, 20.27], ["south", None, 13.2])),
        [5, 9, 13],
    ),
    "means_below.csv": (text(NAMES, *ROWS, ["east", 2, 20.27], ["north", 2, 12.43], ["south", 2, 13.2]), [11, 12, 13]),
    "medians_below.csv": (text(NAMES, *ROWS, [], ["north", None, 12.4], ["east", None, 20.3]), [12, 13]),
    "footer.csv": (text(*TAGGED, ["Średnia", 15.3], ["Odch", 4.28], ["Maks", 22.9], ["Liczba", 9]), [11, 12, 13, 14]),
    "unlabelled.csv": (text(NAMES, *ROWS, [None, None, 137.7]), [11]),
    "one_column.csv": (text(["mass"], *(row[2:] for row in ROWS), [137.7]), [11]),
    "total_on_top.csv": (text(NAMES, ["Kaikki", None, 137.7], *ROWS), [2]),
    "formula.xlsx": (replaced(TRIMMED, b"</f><v />", b"</f><v>15</v>"), [11]),
    "second_header.xlsx": (book([*NAMES, None], [None, None, 1, 2], *([*row, 5] for row in ROWS)), [2]),
    "merged_header.xlsx": (book(NAMES, [None, None, 2024], *ROWS, merged=["A1:A2"]), [2]),
    "block.csv": (text(NAMES, *ROWS, [], ["Scale", None, 0.1], ["Blank", 0, 0.4]), [12, 13]),
    "spread.csv": (
        text(*TAGGED, ["Min", 9.8], ["Max", 22.9], ["SD", 4.3], ["SE", 1.43], ["Count", 9]),
        [11, 12, 13, 14, 15],
    ),
    "minimum.csv": (text(NAMES, *ROWS, ["Mínimo", 1, 9.8]), [11]),
    "spanish.csv": (text(*TAGGED, ["Media", 15.3], ["Desv. típica", 4.28], ["CV", 28]), [11, 12, 13]),
    "numbered_plots.csv": (text(["plot", "mass"], *enumerate(MASSES), ["Max", 22.9]), [11]),
    "stale_total.csv": (text(NAMES, *ROWS, ["Grand Total", None, 124]), [11]),
    "appended.csv": (text(NAMES, *ROWS[:8], ["Total", None, 124], ROWS[8]), [10]),
    "totals_in_turn.csv": (
        text(
            ["site", "tree", "mass"],
            *after_groups(*([site, "Total", total] for site, total in TOTALS.items()))[1:],
        ),
        [5, 9, 13],
    ),
    "pasted.csv": (text(NAMES, *ROWS[:4], NAMES, *ROWS[4:]), [6]),
    "units.csv": (text(NAMES, [None, "mg/l", "g"], *ROWS), [2]),
    "survey.csv": (text(NAMES, ["Where?", "dose", "How heavy?"], ["{id: 1}", "{id: 2}", "{id: 3}"], *ROWS), [2, 3]),
}
