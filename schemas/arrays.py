"""Array aliases for signatures."""

from typing import Any

from numpy.typing import NDArray

# The element type is left open: NumPy's and OpenCV's stubs disagree about it at every call.
Array = NDArray[Any]
