"""Linear algebra on one thread, as in the workflow's jobs.

NumPy and SciPy each bring a BLAS, whose idle threads spin while the other's work. That doubled the time of a field.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import scipy.linalg  # noqa: F401 (only a BLAS that is loaded can be found)
from threadpoolctl import ThreadpoolController

_libraries = cache(ThreadpoolController)


@contextmanager
def one_thread() -> Iterator[None]:
    """Also a decorator. The caller's own setting comes back afterwards."""
    with _libraries().limit(limits=1, user_api="blas"):
        yield
