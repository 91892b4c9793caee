"""Names for array types, and for the members of a batch of one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# NumPy's stubs lose the element type through ufuncs and SciPy, so these names document it without enforcing it.
Floats = NDArray[Any]
Integers = NDArray[Any]
Flags = NDArray[Any]

ONLY: Integers = np.zeros(1, np.intp)
