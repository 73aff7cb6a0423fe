"""The type of arrays, apart from Numba so that naming it costs no import."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
