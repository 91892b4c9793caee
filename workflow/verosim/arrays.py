"""Names for array types."""

from typing import Any

from numpy.typing import NDArray

# NumPy's stubs lose the element type through ufuncs and SciPy, so these names document it without enforcing it.
Floats = NDArray[Any]
Integers = NDArray[Any]
Flags = NDArray[Any]
