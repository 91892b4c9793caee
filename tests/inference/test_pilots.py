"""A very large sample's search starts from fits to some of its rows."""

import numpy as np
import verosim


def test_half_a_million_rows_end_at_the_closed_form_maximum():
    rng = np.random.default_rng(0)
    x = rng.normal(size=500_000)
    y = rng.normal(1 + 2 * x, 3)
    found = verosim.fit({"y": y, "x": x}, response="y", family="normal", mean="~ x")
    slope, intercept = np.polyfit(x, y, 1)
    np.testing.assert_allclose(found.estimates()["estimate"], [intercept, slope, np.std(y - slope * x)], 1e-8)
