"""One animation of a glTF file, as curves that can be sampled and cut."""

import functools
from typing import Any, NamedTuple

import numpy as np
import scipy
from scipy.spatial.transform import Rotation, Slerp

from deepmimic.anim.formats.gltf_file import GltfFile
from deepmimic.anim.formats.scene_nodes import Scene, Transform, checked
from deepmimic.util.arrays import Array
from deepmimic.util.errors import InputError
from deepmimic.util.smoothing import interpolated

RESTS = {"translation": [0, 0, 0], "rotation": [0, 0, 0, 1], "scale": [1, 1, 1]}
SAME_TIME = 1e-4  # Seconds. Keys have single precision.
CUBIC = "CUBICSPLINE"


class Curve(NamedTuple):
    keys: Array  # (keys,) seconds, rising.
    values: Array  # (keys, width). A cubic one has (keys, 3, width): arriving slope, value, leaving slope.
    method: str
    turns: bool  # Whether the values are quaternions.

    @property
    def points(self) -> Array:
        return self.values[:, 1] if self.method == CUBIC else self.values

    def _spline(self) -> Any:
        arriving, values, leaving = self.values.transpose(1, 0, 2)
        third = np.diff(self.keys)[:, None] / 3
        controls = [
            values[:-1],
            values[:-1] + third * leaving[:-1],
            values[1:] - third * arriving[1:],
            values[1:],
        ]
        return scipy.interpolate.BPoly(np.array(controls), self.keys)

    def at(self, times: Array) -> Array:
        """(times, width), or one row if it never changes."""
        keys, values, times = self.keys, self.points, times.clip(self.keys[0], self.keys[-1])
        if len(keys) == 1 or (self.method != CUBIC and (values == values[0]).all()):
            return values[:1]
        if self.method == "STEP":
            return values[np.searchsorted(keys, times + SAME_TIME, "right") - 1]
        if self.method == CUBIC:
            return self._spline()(times)
        if self.turns:
            return Slerp(keys, Rotation.from_quat(values))(times).as_quat()
        return interpolated(times, keys, values)

    def cut(self, start: float, end: float) -> "Curve":
        """The same course from `start` to `end`, moved to begin at zero."""
        inside = (self.keys > start + SAME_TIME) & (self.keys < end - SAME_TIME)
        ends = np.array([start, end])
        rows = np.broadcast_to(self.at(ends), (2, self.values.shape[-1]))
        if self.method == CUBIC:
            slopes = np.zeros_like(rows)
            if len(self.keys) > 1:
                # Each end needs the slope on its inner side, which is flat beyond the keys.
                inner = ends + np.array([SAME_TIME, -SAME_TIME])
                within = (inner > self.keys[0]) & (inner < self.keys[-1])
                spline, back = self._spline(), (ends - inner)[within, None]
                slopes[within] = spline(inner[within], 1) + back * spline(inner[within], 2)
            rows = np.stack([slopes, rows, slopes], axis=1)
            if self.turns:
                rows /= np.linalg.norm(rows[:, 1:2], axis=2, keepdims=True)
        values = self.values.copy()
        if self.method == CUBIC:  # The outer slopes were never used, and now would be.
            values[0, 0] = values[-1, 2] = 0
        return self._replace(
            keys=np.r_[start, self.keys[inside], end] - start,
            values=np.concatenate([rows[:1], values[inside], rows[1:]]),
        )


def empty_take(name: str) -> dict[str, Any]:
    return {"name": name, "channels": [], "samplers": []}


class Take:
    """Its methods raise as those of `GltfFile` do. Without a number, it leaves every node at rest."""

    def __init__(self, file: GltfFile, number: int | None) -> None:
        self.file, self.number = file, number
        self.content: dict[str, Any] = (
            empty_take("") if number is None else file.content["animations"][number]
        )
        self.name = str(self.content.get("name", number))
        # By node and part. The specification has a channel without a node ignored.
        self.channels: dict[tuple[int, str], dict[str, Any]] = {
            (target["node"], target["path"]): channel
            for channel in self.content["channels"]
            if "node" in (target := channel["target"])
            and file.entry("nodes", target["node"]) is not None
        }
        self.animated = {node for node, part in self.channels if part in RESTS}
        self._keys = functools.cache(self._read_keys)

    def _read_keys(self, accessor: int) -> Array:
        keys = self.file.array(accessor)[:, 0]
        if (np.diff(keys) <= 0).any():
            raise InputError(
                f"{self.file.path}, accessors[{accessor}]: the keys' times do not rise"
            )
        return keys

    def sampler(self, channel: dict[str, Any]) -> dict[str, Any]:
        return self.content["samplers"][channel["sampler"]]

    def keys(self, channel: dict[str, Any]) -> Array:
        return self._keys(self.sampler(channel)["input"])

    def curve(self, channel: dict[str, Any]) -> Curve:
        sampler, keys, target = self.sampler(channel), self.keys(channel), channel["target"]
        method, values = sampler.get("interpolation", "LINEAR"), self.file.array(sampler["output"])
        width = len(RESTS[target["path"]]) if target["path"] in RESTS else -1
        shape = (len(keys), 3, width) if method == CUBIC else (len(keys), width)
        pointer = target.get("extensions", {}).get("KHR_animation_pointer", {}).get("pointer", "")
        turns = target["path"] == "rotation" or pointer.endswith("/rotation")
        values = values.reshape(shape)
        return Curve(keys, values, method, turns and values.shape[-1] == 4)

    def moves(self) -> bool:
        outputs = (
            self.file.array(self.sampler(channel)["output"])
            for (_, part), channel in self.channels.items()
            if part in RESTS
        )
        return any(np.ptp(values, axis=0).max() > 1e-4 for values in outputs)

    def local(self, scene: Scene, node: int, times: Array) -> Transform:
        """A node in its parent's axes."""
        parts = scene.nodes[node].rest._asdict()
        for part in RESTS:
            if channel := self.channels.get((node, part)):
                parts[part] = np.roll(self.curve(channel).at(times), part == "rotation", axis=1)
        return checked(scene.path, scene.nodes[node].name, Transform(**parts))


class WorldMatrices(dict[int, Array]):
    """Each node's (times, 4, 4) matrices in a take, worked out when first asked for."""

    def __init__(self, scene: Scene, take: Take, times: Array) -> None:
        super().__init__({-1: np.tile(np.eye(4), (len(times), 1, 1))})
        self._scene, self._take, self._times = scene, take, times

    def __missing__(self, node: int) -> Array:
        local = self._take.local(self._scene, node, self._times).matrices()
        self[node] = self[self._scene.nodes[node].parent] @ local
        return self[node]
