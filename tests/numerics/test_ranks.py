import numpy as np
import pytest
from verosim.numerics.ranks import lexical_order


@pytest.mark.parametrize("seed", range(5))
def test_the_order_is_that_of_lexsort(seed):
    rng = np.random.default_rng(seed)
    kinds = [rng.integers(7, size=500), rng.normal(size=500).round(1), rng.integers(-(10**12), 10**12, 500) // 10**11]
    kinds += [np.where(rng.random(500) < 0.2, np.inf, rng.integers(300, size=500)) for _ in range(9)]
    keys = [kinds[each] for each in rng.permutation(len(kinds))[: 1 + 3 * seed]]
    assert (lexical_order(keys, 500) == np.lexsort(keys[::-1])).all()
