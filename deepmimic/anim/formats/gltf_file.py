"""The container of glTF, GLB and VRM files: JSON, and arrays in binary buffers.

pygltflib would leave the arrays to us as well, and takes ten seconds to parse a library of 50 takes.
"""

import base64
import hashlib
import json
import mimetypes
import os
import struct
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import numpy as np

from deepmimic.anim.formats.rig import MAX_CAPTURE_SIZE
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError, brief
from deepmimic.util.files import read_bytes, replacing
from deepmimic.util.json_file import read_json
from deepmimic.util.protection import protect

_TYPES = {5120: "<i1", 5121: "<u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
MAX_VALUES = 2**25  # In one accessor.
_COMPRESSIONS = {"EXT_meshopt_compression", "KHR_meshopt_compression"}


def _padded(content: bytes | bytearray, filler: bytes = b"\0") -> bytes:
    return bytes(content) + filler * (-len(content) % 4)


def _with_whole_numbers(value: Any) -> Any:
    """The specification lets an integer be written as 2.0. What programs add is left as it is."""
    if isinstance(value, dict):
        return {
            key: own if key == "extras" else _with_whole_numbers(own) for key, own in value.items()
        }
    if isinstance(value, list):
        return [_with_whole_numbers(own) for own in value]
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
    return int(value) if is_whole else value


def file_inside(folder: Path, name: str) -> Path | None:
    """The file of that name, if it is in a scene's folder or below it. No other is ever read."""
    file = (folder.resolve() / name).resolve()
    return file if file.is_relative_to(folder.resolve()) else None


class GltfFile:
    """Its methods raise LookupError, TypeError or ValueError for content of the wrong form."""

    def __init__(self, path: Path, content: dict[str, Any], binary: bytes = b"") -> None:
        self.path, self.content, self._binary = path, content, binary
        self._buffers: dict[int, bytes] = {}
        self._added, self._digest = bytearray(), b""

    @classmethod
    def read(cls, path: Path) -> "GltfFile":
        whole = read_bytes(path, MAX_CAPTURE_SIZE)
        if whole[:4] == b"glTF":
            end = 20 + int.from_bytes(whole[12:16], "little")
            file = cls(path, json.loads(whole[20:end]), whole[end + 8 :])
        else:
            file = cls(path, read_json(path, MAX_CAPTURE_SIZE).content)
        file.content = _with_whole_numbers(file.content)
        if not str(version := file.content["asset"]["version"]).startswith("2."):
            raise InputError(f"{path}: is glTF {brief(version)}. Export it as glTF 2.0.")
        if _COMPRESSIONS & set(file.content.get("extensionsRequired", [])):
            raise InputError(f"{path}: is compressed with meshopt. Export it without compression.")
        file._digest = hashlib.sha256(whole).digest()
        file._protect_neighbours()
        return file

    def _protect_neighbours(self) -> None:
        for entry in (*self.content.get("buffers", []), *self.content.get("images", [])):
            if "uri" in entry and ":" not in entry["uri"]:
                protect(self.path.parent / unquote(entry["uri"]))

    def is_current(self) -> bool:
        """Whether `read` would give the same now. If so, the files are protected as it protects them."""
        if hashlib.sha256(read_bytes(self.path, MAX_CAPTURE_SIZE)).digest() != self._digest:
            return False
        self._protect_neighbours()
        uris = {index: self.entry("buffers", index).get("uri") for index in self._buffers}
        return all(self._referred(uri) == self._buffers[at] for at, uri in uris.items() if uri)

    def entry(self, kind: str, index: Any) -> dict[str, Any]:
        entries = self.content.get(kind, [])
        if type(index) is not int or not 0 <= index < len(entries):
            raise InputError(
                f"{self.path}: refers to {kind}[{brief(index)}], which it does not have"
            )
        return entries[index]

    def _inside(self, uri: str) -> Path | None:
        return file_inside(self.path.parent, unquote(uri)) if ":" not in uri else None

    def _referred(self, uri: str) -> bytes:
        if uri.startswith("data:"):
            return base64.b64decode(uri.partition(",")[2])
        if not (file := self._inside(uri)):
            raise InputError(
                f"{self.path}: refers to {brief(uri)}, outside its own folder. Export it as a GLB."
            )
        return read_bytes(file, MAX_CAPTURE_SIZE)

    def _buffer(self, index: int) -> bytes | bytearray:
        if self._added:  # Then it is the only one.
            return self._added
        if index not in self._buffers:
            buffer = self.entry("buffers", index)
            self._buffers[index] = (
                self._referred(buffer["uri"]) if "uri" in buffer else self._binary
            )
        return self._buffers[index]

    def _view(self, index: int) -> memoryview:
        view = self.entry("bufferViews", index)
        start = view.get("byteOffset", 0)
        return memoryview(self._buffer(view["buffer"]))[start : start + view["byteLength"]]

    def _rows(self, where: dict[str, Any], component: int, count: int, width: int) -> Array:
        view, kind = self.entry("bufferViews", where["bufferView"]), np.dtype(_TYPES[component])
        content = self._view(where["bufferView"])
        stride, offset = view.get("byteStride") or width * kind.itemsize, where.get("byteOffset", 0)
        end = offset + (count - 1) * stride + width * kind.itemsize
        if min(stride, offset) < 0 or end > len(content):
            raise InputError(f"{self.path}: bufferViews[{where['bufferView']}] is cut short")
        return np.ndarray((count, width), kind, content, offset, (stride, kind.itemsize))

    def array(self, index: int) -> Array:
        """An accessor's values as (count, width) floats."""
        accessor = self.entry("accessors", index)
        count = accessor["count"]
        width = _WIDTHS[accessor["type"]]
        component = accessor["componentType"]
        if not 0 < count * width <= MAX_VALUES:
            raise InputError(
                f"{self.path}, accessors[{index}]: {brief(count)} rows; the limit is {MAX_VALUES} numbers"
            )
        values = np.zeros((count, width))
        with np.errstate(invalid="ignore"):
            if "bufferView" in accessor:
                values[:] = self._rows(accessor, component, count, width)
            if sparse := accessor.get("sparse"):
                rows = self._rows(
                    sparse["indices"], sparse["indices"]["componentType"], sparse["count"], 1
                )
                values[rows[:, 0]] = self._rows(sparse["values"], component, sparse["count"], width)
        if not np.isfinite(values).all():
            raise InputError(
                f"{self.path}, accessors[{index}]: holds a value that is not a finite number"
            )
        if accessor.get("normalized") and component != 5126:
            return np.maximum(values / np.iinfo(_TYPES[component]).max, -1)
        return values

    def image(self, index: int) -> bytes | None:
        """An image's file, or None if it is missing or may not be read."""
        image = self.entry("images", index)
        if "bufferView" in image:
            return bytes(self._view(image["bufferView"]))
        uri = image["uri"]
        is_there = uri.startswith("data:") or ((file := self._inside(uri)) and file.is_file())
        return self._referred(uri) if is_there else None

    def append(self, kind: str, entry: dict[str, Any]) -> int:
        self.content.setdefault(kind, []).append(entry)
        return len(self.content[kind]) - 1

    def _add_view(self, content: bytes, **more: Any) -> int:
        view = {"buffer": 0, "byteOffset": len(self._added), "byteLength": len(content), **more}
        self._added += _padded(content)
        return self.append("bufferViews", view)

    def add_array(
        self, values: Array, component: int = 5126, bounds: bool = False, **view: Any
    ) -> int:
        """An accessor for (count, width) values, in a file that is new or `packed`."""
        values = np.ascontiguousarray(values, _TYPES[component])
        kind = next(name for name, width in _WIDTHS.items() if width == values.shape[1])
        accessor = {"componentType": component, "count": len(values), "type": kind}
        if bounds:
            accessor |= {"min": values.min(axis=0).tolist(), "max": values.max(axis=0).tolist()}
        return self.append(
            "accessors", {"bufferView": self._add_view(values.tobytes(), **view), **accessor}
        )

    def add_image(self, content: bytes, mime_type: str) -> int:
        return self.append("images", {"bufferView": self._add_view(content), "mimeType": mime_type})

    def packed(self, folder: Path) -> "GltfFile":
        """A copy to add to and write into `folder`, with all its buffers and images in one.

        An image that may not be read, or is missing, stays a reference to the same place.
        """
        copy, starts = GltfFile(self.path, json.loads(json.dumps(self.content))), []
        for index, buffer in enumerate(self.content.get("buffers", [])):
            starts.append(len(copy._added))
            copy._added += _padded(self._buffer(index)[: buffer["byteLength"]])
        for view in copy.content.get("bufferViews", []):
            if view["buffer"]:
                view.update(buffer=0, byteOffset=starts[view["buffer"]] + view.get("byteOffset", 0))
        for image in copy.content.get("images", []):
            if ":" in (uri := image.get("uri", ":")):
                continue
            if (file := self._inside(uri)) and file.is_file():
                image.setdefault(
                    "mimeType", mimetypes.guess_type(uri)[0] or f"image/{file.suffix[1:]}"
                )
                image["bufferView"] = copy._add_view(self._referred(image.pop("uri")))
            elif not os.path.isabs(uri):
                place = self.path.parent.resolve() / unquote(uri)
                image["uri"] = quote(os.path.relpath(place, folder.resolve()))
        return copy

    def write(self, path: Path) -> None:
        """As a GLB."""
        self.content["buffers"] = [{"byteLength": len(self._added)}]
        text = _padded(json.dumps(self.content, separators=(",", ":")).encode(), b" ")
        with replacing(path) as scratch, scratch.open("wb") as file:
            file.write(struct.pack("<4sII", b"glTF", 2, 28 + len(text) + len(self._added)))
            for name, chunk in ((b"JSON", text), (b"BIN\0", self._added)):
                file.write(struct.pack("<I4s", len(chunk), name))
                file.write(chunk)
