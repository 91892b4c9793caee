"""The mean of a softmax, against its plain quadrature and that one's numerical derivatives."""

import numpy as np
import pytest
from scipy import special
from statsmodels.tools.numdiff import approx_fprime, approx_hess3
from verosim.numerics.jet import Jet
from verosim.numerics.quadrature import gauss_hermite
from verosim.numerics.softmax import mean_log_odds

RULE = gauss_hermite(5, 5, 5)


def plain(values):
    shares = special.softmax(values[:3, None] + values[3:, None] * RULE.nodes, axis=0) @ np.exp(RULE.log_weights)
    return np.log(shares[1] / (shares[0] + shares[2]))


@pytest.mark.parametrize("last_sd", [0.3, 2.0], ids=["shared sds", "sds by row"])
def test_it_has_the_derivatives_of_its_quadrature_even_where_a_share_is_nearly_1(last_sd):
    rows = np.array([[0.0, -1, 0.5, 1.2, 0.7, 0.3], [0.0, 45, -2, 1.2, 0.7, last_sd]])
    jets = [Jet.variable(each[None], number) for number, each in enumerate(rows.T)]
    found = mean_log_odds(1, jets[:3], jets[3:], RULE)
    for row, values in enumerate(rows):
        assert found.value[0, row] == pytest.approx(plain(values))
        slopes, bends = approx_fprime(values, plain, centered=True), approx_hess3(values, plain, 1e-3)
        assert [found.first[number][0, row] for number in range(6)] == pytest.approx(slopes, abs=1e-6)
        upper = [found.second[pair][0, row] for pair in zip(*np.triu_indices(6), strict=True)]
        assert upper == pytest.approx(bends[np.triu_indices(6)], abs=1e-5)
