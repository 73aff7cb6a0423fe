"""A bundle's container: a header, a table and named little-endian arrays, which C can use where they lie."""

import math
import struct
import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError
from deepmimic.util.files import MEGABYTE, read_bytes, replacing

MAGIC, VERSION = b"DMBUNDLE", 1
# Magic, version, the CRC-32 of all that follows it, the file's bytes, and the count of entries.
HEADER, CHECKED_FROM = struct.Struct("<8sIIII"), 16
ENTRY = struct.Struct("<48sII4II")  # Name, type, dimensions, shape, offset.
TYPES = tuple(map(np.dtype, ("u1", "<i4", "<f4", "<f8")))
ALIGNMENT, MAX_SIZE = 64, 2047 * MEGABYTE


def _stored(value: ArrayLike) -> Array:
    if isinstance(value, str):
        return np.frombuffer(value.encode(), "u1")
    array = np.asarray(value)
    return array.astype(f"<f{array.itemsize}" if array.dtype.kind == "f" else "<i4")


def write_arrays(path: Path, values: Mapping[str, ArrayLike]) -> None:
    """Text becomes UTF-8 bytes, and whole numbers and truth values take 32 bits."""
    table, data, start = bytearray(), bytearray(), HEADER.size + len(values) * ENTRY.size
    for name, value in values.items():
        array = _stored(value)
        data += bytes(-(start + len(data)) % ALIGNMENT)
        shape, kind = (*array.shape, 1, 1, 1, 1)[:4], TYPES.index(array.dtype)
        table += ENTRY.pack(name.encode(), kind, array.ndim, *shape, start + len(data))
        data += array.tobytes()
        if start + len(data) > MAX_SIZE:
            raise InputError(f"{path}: would be over {MAX_SIZE // MEGABYTE} MB. Name fewer clips.")
    checked = struct.pack("<II", start + len(data), len(values)) + table + data
    with replacing(path) as scratch:
        scratch.write_bytes(MAGIC + struct.pack("<II", VERSION, zlib.crc32(checked)) + checked)


def read_arrays(path: Path) -> dict[str, Array]:
    """Raises `InputError` for another kind or version of file, and ValueError or LookupError for a damaged one."""
    content = read_bytes(path, MAX_SIZE)
    if len(content) < HEADER.size or not content.startswith(MAGIC):
        raise InputError(
            f"{path}: is not a bundle. `deepmimic export -o policy.bundle` writes one."
        )
    _, version, checksum, size, count = HEADER.unpack_from(content)
    if version > VERSION:
        raise InputError(f"{path}: is a bundle of version {version}, and needs a newer deepmimic")
    if size != len(content):
        raise ValueError(f"it has {len(content)} of its {size} bytes")
    if not version or checksum != zlib.crc32(content[CHECKED_FROM:]):
        raise ValueError("it does not match its checksum")
    arrays, end = {}, HEADER.size + count * ENTRY.size
    for name, kind, rank, *shape, offset in ENTRY.iter_unpack(content[HEADER.size : end]):
        values = np.frombuffer(content, TYPES[kind], math.prod(shape), offset)
        arrays[name.rstrip(b"\0").decode()] = values.reshape(shape[:rank])
    return arrays
