"""Writing TensorBoard events.

The libraries that do so import TensorFlow or PyTorch where those are installed, which takes longer
than a short run. So the few protocol-buffer fields needed are encoded here.
"""

import math
import struct
import time
from pathlib import Path

import numpy as np

from deepmimic.util.arrays import Array
from deepmimic.util.compiled import kernel

HISTOGRAM_BINS = 60


@kernel
def _crc32c(content: Array) -> int:
    remainder = 0xFFFFFFFF
    for byte in content:
        remainder ^= int(byte)
        for _ in range(8):
            remainder = (remainder >> 1) ^ (0x82F63B78 * (remainder & 1))
    return remainder ^ 0xFFFFFFFF


def _checked(content: bytes) -> bytes:
    """With the masked checksum that a TFRecord puts after it."""
    crc = _crc32c(np.frombuffer(content, np.uint8))
    return content + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)


def _nested(field: int, content: bytes) -> bytes:
    return bytes([field << 3 | 2]) + _varint(len(content)) + content


def _double(field: int, value: float) -> bytes:
    return struct.pack("<Bd", field << 3 | 1, value)


def _histogram(values: Array) -> bytes:
    counts, edges = np.histogram(
        values, HISTOGRAM_BINS, (values.min(), values.max() + 1e-6 * (1 + abs(values.max())))
    )
    totals = values.min(), values.max(), len(values), values.sum(), values @ values
    lists = _nested(6, edges[1:].astype("<f8").tobytes()) + _nested(
        7, counts.astype("<f8").tobytes()
    )
    return b"".join(_double(field, float(total)) for field, total in enumerate(totals, 1)) + lists


class EventWriter:
    """Starts the file anew. With `restart`, a reader drops what earlier files gave it."""

    def __init__(self, path: Path, restart: bool) -> None:
        self._path = path
        self._write(_nested(3, b"brain.Event:2"), "wb")
        if restart:
            self._write(_nested(7, bytes([1 << 3, 1])))  # A SessionLog of status START, at step 0.

    def _write(self, fields: bytes, mode: str = "ab") -> None:
        event = _double(1, time.time()) + fields
        try:
            with self._path.open(mode) as file:
                file.write(_checked(struct.pack("<Q", len(event))) + _checked(event))
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self._path)) from None

    def _write_summary(self, step: int, values: dict[str, bytes]) -> None:
        summary = b"".join(
            _nested(1, _nested(1, tag.encode()) + value) for tag, value in values.items()
        )
        self._write(bytes([2 << 3]) + _varint(step) + _nested(5, summary))

    def write(self, step: int, figures: dict[str, float]) -> None:
        sound = {name: value for name, value in figures.items() if math.fabs(value) < 1e38}
        self._write_summary(
            step, {name: struct.pack("<Bf", 2 << 3 | 5, value) for name, value in sound.items()}
        )

    def write_histograms(self, step: int, tables: dict[str, Array]) -> None:
        """One of all the finite values in each table, whatever its shape."""
        finite = {name: table[np.isfinite(table)].astype(float) for name, table in tables.items()}
        self._write_summary(
            step,
            {
                name: _nested(5, _histogram(values))
                for name, values in finite.items()
                if len(values)
            },
        )
