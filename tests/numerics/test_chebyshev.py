import numpy as np
import pytest
from verosim.families import BUILT_IN
from verosim.numerics.chebyshev import interpolated


@pytest.mark.parametrize(("function", "is_smooth"), [(np.sin, True), (lambda x: np.abs(x % 1 - 0.3), False)])
def test_only_a_smooth_function_is_interpolated(function, is_smooth):
    x, setting, counts = np.random.default_rng(1).normal(size=4000), np.arange(4000.0) % 2, []

    def functions(at, setting):
        counts.append(len(at))
        return [function(at), setting * at**2]

    np.testing.assert_allclose(interpolated(functions, x, setting), [function(x), setting * x**2], atol=1e-10)
    assert (sum(counts) < len(x) / 5) == is_smooth


@pytest.mark.parametrize("nu", [0.3, 2, 40])
def test_many_rows_of_a_compoisson_have_the_densities_of_few(nu):
    rng, family = np.random.default_rng(1), BUILT_IN["compoisson"]
    y, log_mean = rng.poisson(4, (1, 300)) * 1.0, rng.normal(1.4, 0.3, (1, 300))
    with np.errstate(all="ignore"):
        many, few = (
            family.log_density((y[:, :rows],), [log_mean[:, :rows], np.log([[nu]])], True) for rows in (300, 20)
        )
    np.testing.assert_allclose(many.value[:, :20], few.value, atol=1e-10)
    np.testing.assert_allclose(many.second[1, 1][:, :20], few.second[1, 1], atol=1e-8)
