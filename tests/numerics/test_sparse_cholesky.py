"""The sparse factor against NumPy's dense algebra."""

import numpy as np
import pytest
from scipy import spatial
from verosim.numerics.sparse_cholesky import Factor, Pattern


def places_for(shape):
    return np.random.default_rng(3).random((400, 2)) + (shape == "islands") * 5 * (np.arange(400) % 2)[:, None]


def links(shape, rng):
    if shape == "chain":
        return np.arange(399), np.arange(1, 400)
    if shape == "chains":
        return np.delete(np.arange(399), [0, 7, 398]), np.delete(np.arange(1, 400), [0, 7, 398])
    if shape in ("map", "islands"):
        return spatial.KDTree(places_for(shape)).query_pairs(0.16, output_type="ndarray").T
    if shape == "grid":
        places = np.arange(400).reshape(20, 20)
        return np.append(places[1:], places[:, 1:]), np.append(places[:-1], places[:, :-1])
    if shape == "crossed":
        return rng.integers(0, 340, 1200), rng.integers(340, 400, 1200)
    return np.zeros((2, 0), int)


def factored(shape, shift=0.5):
    rng = np.random.default_rng(1)
    rows, columns = links(shape, rng)
    places = places_for(shape) if shape in ("map", "islands") else None
    if places is not None:
        places[::50] = np.nan
    pattern, matrix = Pattern(400, rows, columns, places), np.zeros((400, 400))
    matrix[rows, columns] = matrix[columns, rows] = -1 - (rows + columns) % 3
    matrix += np.diag(shift - matrix.sum(axis=1))
    values = np.zeros(pattern.count)
    values[:400], values[pattern.slots] = matrix.diagonal(), matrix[rows, columns]
    return Factor(pattern, values), matrix, (rows, columns)


@pytest.mark.parametrize("shape", ["chain", "chains", "grid", "crossed", "diagonal", "map", "islands"])
def test_determinant_solution_and_selected_inverse(shape):
    factor, matrix, entries = factored(shape)
    inverse, right = np.linalg.inv(matrix), np.random.default_rng(2).normal(size=(400, 3))
    assert factor.pattern.widest < 200
    assert factor.log_determinant == pytest.approx(np.linalg.slogdet(matrix)[1])
    assert factor.solve(right) == pytest.approx(inverse @ right)
    assert factor.solve(right[:, 0]) == pytest.approx(inverse @ right[:, 0])
    assert factor.inverse[:400] == pytest.approx(inverse.diagonal())
    assert factor.inverse[factor.pattern.slots] == pytest.approx(inverse[entries])


@pytest.mark.parametrize("shape", ["chains", "grid", "map"])
def test_draws_have_the_inverse_as_their_covariance(shape):
    class Unit:
        def standard_normal(self, shape):
            return np.eye(*shape)

    factor, matrix, _ = factored(shape)
    root = factor.draw(Unit(), 400)
    assert np.allclose(root @ root.T, np.linalg.inv(matrix))


@pytest.mark.parametrize("shift", [-0.01, -50])
@pytest.mark.parametrize("shape", ["chain", "grid", "map"])
def test_an_indefinite_matrix_is_refused(shape, shift):
    with pytest.raises(np.linalg.LinAlgError):
        factored(shape, shift)
