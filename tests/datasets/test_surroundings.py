"""Which unused columns are taken for clusters, times and places."""

import numpy as np
import pandas as pd
import pytest
from verosim.datasets.select import select
from verosim.study.fit import FitSettings

ROWS = np.arange(120)
RNG = np.random.default_rng(0)


def surroundings(columns, **keys):
    frame = pd.DataFrame({"y": np.sin(ROWS), **columns})
    return select(frame, FitSettings.model_validate({"data": "d", "response": "y", **keys})).surroundings


@pytest.mark.parametrize(
    ("values", "is_candidate"),
    [
        (ROWS % 10 + 101, True),
        (ROWS % 4 + 1, True),
        (np.array([101, 102, 201, 202, 4711, 9000])[ROWS % 6], True),
        (ROWS, False),
        (ROWS % 2, False),
        (RNG.poisson(2, 120), False),
        (RNG.normal(40, 6, 120).round(), False),
    ],
)
def test_codes_are_candidates_whatever_their_name_and_measurements_are_not(values, is_candidate):
    assert surroundings({"池": values}).candidates == (("池",) if is_candidate else ())


@pytest.mark.parametrize(
    ("columns", "axis"),
    [
        ({"Fecha": pd.date_range("2020-01-01", periods=120).astype(str)}, ("Fecha",)),
        ({"vuosi": ROWS + 1900}, ("vuosi",)),
        ({"Day": ROWS}, ("Day",)),
        ({"km_day": ROWS}, None),
        ({"month": ROWS % 12 + 1}, None),
        ({"year": ROWS % 4 + 2000}, None),
        ({"decimalLatitude": ROWS / 9, "decimalLongitude": ROWS / 7}, ("decimalLongitude", "decimalLatitude")),
        ({"lat": ROWS * 9.0, "long": ROWS / 7}, None),
    ],
)
def test_plain_times_and_places(columns, axis):
    assert [each.columns for each in surroundings(columns).axes] == ([axis] if axis else [])


def test_not_clusters_holds_for_labels_and_times_in_any_letter_case():
    found = surroundings({"Site": ROWS % 10, "Year": ROWS + 1900}, not_clusters=["site", "year"])
    assert (found.candidates, found.axes) == ((), ())
