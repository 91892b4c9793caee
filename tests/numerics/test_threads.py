"""A fit borrows one thread, and gives the caller's setting back."""

import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits
from verosim.numerics.threads import one_thread


def threads():
    return np.unique([each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"]).tolist()


def test_the_callers_threads_come_back():
    with threadpool_limits(2, "blas"):
        before = threads()
        assert set(one_thread()(threads)()) <= {1}
        assert threads() == before
