"""Letting threads share a controller, such as a camera's and a game's."""

import threading
from typing import Any


class Turns:
    """A lock that one thread may take twice, and that a copied controller gets anew."""

    def __init__(self) -> None:
        self._lock = threading.RLock()

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def __reduce__(self) -> tuple[Any, ...]:
        return Turns, ()
