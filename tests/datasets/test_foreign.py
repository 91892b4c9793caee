"""The files of SPSS, Stata, SAS and R."""

import datetime

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import rdata
import verosim
from verosim.errors import InputError

TRIAL = pd.DataFrame(
    {"arm": [2.0, 1, 2], "age": [34.0, 99, 51], "pain": [1.0, 3, 5], "seen": [datetime.date(2024, 5, 31)] * 3}
)
LABELS = {"arm": {1: "placebo", 2: "drug"}, "age": {99: "refused"}, "pain": {1: "none", 5: "worst"}}


def test_value_labels_and_missing_codes(tmp_path):
    pyreadstat.write_sav(TRIAL, tmp_path / "a.sav", variable_value_labels=LABELS, missing_ranges={"age": [99]})
    frame = verosim.read(tmp_path / "a.sav")
    assert frame["arm"].tolist() == ["drug", "placebo", "drug"]
    assert frame["arm"].cat.categories.tolist() == ["placebo", "drug"]
    np.testing.assert_equal(frame[["age", "pain"]].to_numpy().T, [[34, np.nan, 51], [1, 3, 5]])
    assert frame["seen"].iloc[0] == "2024-05-31"


def test_a_labelled_gap_that_is_not_declared(tmp_path):
    pyreadstat.write_dta(TRIAL, tmp_path / "a.dta", variable_value_labels=LABELS)
    with pytest.warns(match='age is "refused" on row 2'):
        verosim.read(tmp_path / "a.dta")
    for missing, mean in ((["refused"], 42.5), ([99], 42.5), ([], 184 / 3)):
        assert verosim.read(tmp_path / "a.dta", missing=missing)["age"].mean() == pytest.approx(mean)


def test_sas_transport(tmp_path):
    pyreadstat.write_xport(TRIAL, tmp_path / "a.xpt")
    assert verosim.read(tmp_path / "a.xpt").iloc[2].tolist() == [2, 51, 5, "2024-05-31"]


def test_r(tmp_path):
    pots = pd.DataFrame({"light": pd.Categorical(["sun", "shade"], ["sun", "shade"]), "y": [1.5, 2]})
    rdata.write_rda(tmp_path / "a.RData", {"pots": pots, "other": pots[["y"]], "seed": 1.0})
    with pytest.raises(InputError, match="Set sheet"):
        verosim.read(tmp_path / "a.RData")
    frame = verosim.read(tmp_path / "a.RData", sheet="pots")
    assert frame.values.tolist() == [["sun", 1.5], ["shade", 2]]
    assert frame["light"].cat.categories.tolist() == ["sun", "shade"]


@pytest.mark.parametrize("name", ["a.sav", "a.dta", "a.sas7bdat", "a.RData"])
def test_a_file_that_is_not_what_its_name_says(tmp_path, name):
    (tmp_path / name).write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match="cannot be read"):
        verosim.read(tmp_path / name)
