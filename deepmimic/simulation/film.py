"""A video of a simulated rig with its source, each in its own half of the picture."""

import collections
import itertools
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.formats.rig import Placement, Rig
from deepmimic.anim.retarget.roles import Roles
from deepmimic.anim.rig_editing import at_times
from deepmimic.render.camera import aimed, pixel_camera
from deepmimic.render.framing import Track, planned_aims, track
from deepmimic.render.look import Look, LookOptions
from deepmimic.render.mesh_drawing import Stage, draw_mesh, draw_with_ghost
from deepmimic.render.meshes import Mesh, box_mesh
from deepmimic.render.overlays import WHITE, draw_hit, write_label
from deepmimic.render.rig_figures import figure_of
from deepmimic.render.scenery import FIGURE, LAND, REFERENCE, drawing_threads
from deepmimic.render.video import write_video
from deepmimic.util.arrays import Array
from deepmimic.util.smoothing import interpolated
from deepmimic.util.vectors import Vector

RATE = 30
HIT_SECONDS = 0.2
# Frames that are posed at once, so that memory does not grow with the take: whole, and as outlines.
BATCH, OUTLINE_BATCH = 30, 120


class View(NamedTuple):
    """`Placement(rig, rotation, scale)` is Y up and +X forward, in the simulated body's metres."""

    rotation: Rotation
    scale: float
    joints: Roles
    floor: float  # Its height there.


class Shot(NamedTuple):
    """Seconds count from the rigs' first frames. The shorter rig holds its last pose."""

    before: Rig
    after: Rig
    views: tuple[View, View]
    boxes: Array  # (boxes, 10) as in `Course`, over the floor: what is drawn under each figure.
    hits: Sequence[tuple[float, int, Array]]  # Seconds, the joint of `after`, and the force (3,).


def _batches(times: Array, count: int) -> Iterator[Array]:
    return (times[start : start + count] for start in range(0, len(times), count))


class _Actor:
    """One rig of a shot, over a floor at zero."""

    def __init__(self, rig: Rig, view: View, colour: Vector) -> None:
        self._rig, self._view, self._floor = rig, view, np.array([0, view.floor, 0])
        self.figure = figure_of(rig, view.joints, colour)
        rest = self.figure.outline(Placement(rig.zero_pose(), view.rotation, view.scale))
        self.size = float(np.ptp(rest[0], axis=0).max())

    def _placed(self, times: Array) -> Placement:
        rig = self._rig
        first, last = np.clip([times.min(), times.max()], 0, rig.length) // rig.frame_time
        part = rig.select(slice(int(first), int(last) + 2))
        # `at_times` needs two. A rig that holds still stays one frame, however many are asked for.
        part = at_times(part, np.resize(times, max(len(times), 2)) - first * rig.frame_time)
        return Placement(part, self._view.rotation, self._view.scale)

    def places(self, joint: int, times: Array) -> Array:
        """(times, 3)."""
        return np.resize(self._placed(times).position(joint), (len(times), 3)) - self._floor

    def track(self, times: Array, view: tuple[float, ...]) -> Track:
        parts = []
        for batch in _batches(times, OUTLINE_BATCH):
            placed = self._placed(batch)
            frames = np.arange(len(batch)) % placed.rig.frames
            hips = placed.position(self._view.joints["pelvis"])[frames] - self._floor
            points = self.figure.outline(placed)[frames] - self._floor
            parts.append(track(hips, points, view, self.size))
        return Track(*map(np.concatenate, zip(*parts, strict=True)))

    def meshes(self, times: Array) -> Iterator[Mesh]:
        for batch in _batches(times, BATCH):
            placed = self._placed(batch)
            meshes = self.figure.meshes(placed)
            if placed.rig.frames == 1:
                meshes = itertools.repeat(next(meshes))
            for mesh in itertools.islice(meshes, len(batch)):
                yield mesh._replace(places=mesh.places - self._floor)


def _frame_times(shot: Shot) -> Array:
    return np.arange(max(round(max(shot.before.length, shot.after.length) * RATE), 1) + 1) / RATE


class _Film:
    def __init__(self, shot: Shot, look: Look) -> None:
        self._hits, self._look, self._times = shot.hits, look, _frame_times(shot)
        self._actors = [_Actor(shot.after, shot.views[1], FIGURE)]
        if look.reference != "none":
            self._actors.insert(0, _Actor(shot.before, shot.views[0], REFERENCE))
        beside = look.reference == "beside"
        groups = [[actor] for actor in self._actors] if beside else [self._actors]
        size = look.size[0] // len(groups), look.size[1]
        colours = np.resize(LAND, (len(shot.boxes), 3))
        props = [box_mesh(shot.boxes, colours)] if len(shot.boxes) else []
        self._stages = [
            Stage(size, max(actor.size for actor in group), props, group[-1].figure.has_skin)
            for group in groups
        ]
        tracks = [[actor.track(self._times, look.view) for actor in group] for group in groups]
        figures = [stage.figure for stage in self._stages]
        self._aims = planned_aims(tracks, figures, look.view, size[0] / size[1], RATE)

    def _cameras(self, time: float) -> list[Array]:
        near = slice(first := int(np.clip(time, 0, self._times[-1]) * RATE), first + 2)
        aims = (interpolated(np.array([time]), self._times[near], own[near]) for own in self._aims)
        return [pixel_camera(*aimed(aim[0], self._look.view), self._stages[0].size) for aim in aims]

    def _picture(self, time: float, meshes: Sequence[Mesh]) -> Array:
        cameras = self._cameras(time)
        if self._look.reference == "behind":
            panels = [draw_with_ghost(meshes[1], meshes[0], cameras[0], self._stages[0])]
        else:
            panels = list(map(draw_mesh, meshes, cameras, self._stages))
        for start, joint, force in self._hits:
            if 0 <= (age := round((time - start) / HIT_SECONDS, 6)) < 1:
                (place,) = self._actors[-1].places(joint, np.array([time]))
                draw_hit(panels[-1], cameras[-1], place, force, age)
        if len(panels) > 1:
            write_label(panels[0], "before")
            write_label(panels[1], "after")
            line = max(len(panels[0]) // 360, 1)
            panels[0][:, -line:] = panels[1][:, :line] = WHITE
        return np.hstack(panels)

    def pictures(self, times: Array) -> Iterator[Array]:
        threads = drawing_threads()
        drawing: collections.deque[Future[Array]] = collections.deque()
        posed = zip(times, *(actor.meshes(times) for actor in self._actors), strict=True)
        with ThreadPoolExecutor(threads) as pool:
            for time, *meshes in posed:
                drawing.append(pool.submit(self._picture, time, meshes))
                if len(drawing) > threads:
                    yield drawing.popleft().result()
            yield from (picture.result() for picture in drawing)


def pictures(shot: Shot, look: LookOptions, times: Iterable[float]) -> Iterator[Array]:
    """The video's frames at any seconds, as (height, width, 3) bytes."""
    film = _Film(shot, look.for_video(Path("film.mp4"), "beside"))
    return film.pictures(np.fromiter(times, float))


def write_comparison(path: Path, shots: Sequence[Shot], look: LookOptions) -> None:
    """One shot after the other."""
    own = look.for_video(path, "beside")
    frames = (_Film(shot, own).pictures(_frame_times(shot)) for shot in shots)
    write_video(path, itertools.chain.from_iterable(frames), RATE)
