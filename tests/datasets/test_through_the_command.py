"""Files as people save them, from config.yaml to the result tables."""

import io

import pandas as pd
import pytest

CLEAN = pd.DataFrame(
    {
        "lugar": ["Peña", "+/+", "Peña", "+/+", "Peña", "+/+", "Peña"],
        "body mass": [1.5, 2.25, 1234.5, 4.75, None, 8.0, 3.0],
        "notes": ["", "", "wet", "", "", "", ""],
    }
)
TEXT = CLEAN.to_csv(index=False, lineterminator="\n")


def saved(method, **options):
    file = io.BytesIO()
    getattr(CLEAN, method)(file, **options)
    return file.getvalue()


def config(datasets, analysis):
    """One analysis for each data set, under the same name."""
    return "\n".join(
        [
            "datasets:",
            *(f"  {name}: {{{keys}}}" for name, keys in datasets.items()),
            "analyses:",
            *(f"  {name}: {{kind: fit, data: {name}, checks: false, {analysis(name)}}}" for name in datasets),
        ]
    )


FILES = {
    "clean.csv": (TEXT.encode(), ""),
    "spanish.csv": (saved("to_csv", index=False, sep=";", decimal=",", encoding="cp1252", lineterminator="\r\n"), ""),
    "unicode.txt": (saved("to_csv", index=False, sep="\t", encoding="utf-16", na_rep="#N/A"), ""),
    "r.txt": (saved("to_csv", index_label=False, sep=" ", na_rep="NA", quoting=2), ""),
    "book.xlsx": (saved("to_excel", index=False, startrow=3, engine="openpyxl"), ""),
    "libre.ods": (saved("to_excel", index=False, engine="odf"), ""),
    "arrow.parquet": (saved("to_parquet"), ""),
    "messy.csv": (
        ("Ensayo 2024\n\n" + TEXT.replace("lugar,body mass", "LUGAR , Body Mass ").replace("wet", "1") + "Total,9\n")
        .replace("1234.5", '"1,234.5"')
        .replace("Peña,3.0", "peña ,3")
        .replace("Peña,,", "Peña,lost,")
        .encode("utf-8-sig"),
        ", skip_lines: 11, missing: lost, similar_labels: merge, factors: {lugar: [..., Peña]}",
    ),
}


@pytest.fixture(scope="module")
def built(new_study):
    datasets = {file.partition(".")[0]: f"path: data/{file}{keys}" for file, (_, keys) in FILES.items()}
    text = config(datasets, lambda _: "response: body mass, by: lugar, models: {m: {family: exponential}}")
    study = new_study(text, {f"data/{file}": content for file, (content, _) in FILES.items()})
    study.run("tables")
    return study


def test_the_clean_file_gives_each_group_s_mean_and_its_label_stays_text(built):
    means = {row["group"]: float(row["estimate"]) for row in built.table("clean", "estimates")}
    assert means == pytest.approx({"'+/+": 5, "Peña": 413})


@pytest.mark.parametrize("file", FILES)
def test_every_file_gives_the_clean_file_s_result_and_is_left_as_it_was(built, file):
    assert built.table(file.partition(".")[0], "estimates") == built.table("clean", "estimates")
    assert (built.path / "data" / file).read_bytes() == FILES[file][0]


def test_all_faults_come_at_once_and_before_any_fit(new_study):
    plain = "response: y"
    cases = {
        "fine": ("y\n1\n2\n", plain, None),
        "doubt": ('y,x\n7,a\n"1,234",b\n', plain, 'y is "1,234" on line 3'),
        "stray": ("y,x\n1,a\nlost,b\n2,c\n", plain, 'y is "lost" on line 3'),
        "cases": ("y,x\n1,Aa\n2,AA\n3,AA\n", "response: y, by: x", "similar_labels"),
        "total": ("x,y\na,1\nb,2\nTotal,3\n", plain, "set skip_lines: [4]"),
        "above": ("y,n\n5,4\n", "response: y, trials: n", "y is above n on line 2"),
        "negative": ("y,w\n5,-4\n", "response: y, weights: w", "analyses.negative.weights"),
        "nothing": ("y\n5\n", "response: y, where: y > 9", "analyses.nothing.where"),
        "typo": ("km_day\n5\n", "response: km_dya", 'Did you mean "km_day"?'),
        "code": (
            "y\n5\n",
            "response: y, models: {m: {family: poisson, mean: \"~ open('ran', 'w')\"}}",
            "calls open, which is not allowed",
        ),
    }
    text = config({name: f"path: {name}.csv" for name in cases}, lambda name: cases[name][1])
    study = new_study(text, {f"{name}.csv": content for name, (content, *_) in cases.items()})
    printed = " ".join(study.run("tables", fails=True).split())
    assert [message for *_, message in cases.values() if message and message not in printed] == []
    assert not list(study.path.glob("results/*/*.csv"))
    assert not (study.path / "ran").exists()
