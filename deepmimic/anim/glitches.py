"""Finding and bridging a tracker's glitches: steps of a joint that nothing leads up to or follows on from.

True motion, however fast, gathers speed over some frames. A glitch does not.
"""

import itertools
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.formats.rig import Rig
from deepmimic.anim.poses import unit
from deepmimic.util.arrays import Array
from deepmimic.util.quaternions import to_quaternions, to_rotations

# A jump is a step over both of these, in radians and rad/s...
JUMP_ANGLE, JUMP_SPEED = 0.45, 15.0
# ...of which neither neighbouring step covers this share, in the same direction.
JUMP_SHARE = 0.3
# A jump that is never undone is less sure to be a fault, and has to be larger.
LONE_ANGLE, LONE_SPEED = 0.8, 30.0
BRIDGE_SPEED = 12.0  # rad/s, at which a lone jump is made instead.
LONGEST_GAP = 0.35  # Seconds that may be interpolated.
LONGEST_FLIP = 2.0  # Seconds for which a joint may stay turned round, and be turned back.
END_SECONDS = 0.25  # A lone jump this near an end marks where the take really starts or stops.
LOST_JOINTS = 4
LEGS_PER_RADIAN = 0.4  # Makes travel comparable with turning.


class Repair(NamedTuple):
    """Frames `first` to `last` of a joint were replaced."""

    joint: int
    first: int
    last: int


class _Track:
    """One joint's (frames, 4) quaternions or (frames, 3) positions, which are changed in place."""

    def __init__(self, rows: Array, frame_time: float) -> None:
        self.rows, self.frame_time, self.turns = rows, frame_time, rows.shape[1] == 4

    def between(self, start: Array, end: Array) -> Array:
        if not self.turns:
            return end - start
        return (to_rotations(start).inv() * to_rotations(end)).as_rotvec()

    def moved(self, start: Array, steps: Array) -> Array:
        if not self.turns:
            return start + steps
        return to_quaternions(to_rotations(start) * Rotation.from_rotvec(steps))

    def steps(self) -> Array:
        return self.between(self.rows[:-1], self.rows[1:])

    def jumps(self, angle: float = JUMP_ANGLE, speed: float = JUMP_SPEED) -> Array:
        """The frames after which it jumps."""
        steps = self.steps()
        sizes, padded = np.linalg.norm(steps, axis=1), np.pad(steps, [(1, 1), (0, 0)])
        shared = np.max([np.sum(near * unit(steps), 1) for near in (padded[2:], padded[:-2])], 0)
        sudden = shared < JUMP_SHARE * sizes
        if self.turns:  # Half a turn there and back looks like a steady spin.
            sudden |= sizes > np.clip(130 * self.frame_time, angle, 2.1)
        return np.flatnonzero(sudden & (sizes > max(angle, speed * self.frame_time)))

    def interpolate(self, before: int, after: int) -> None:
        rows, shares = self.rows, np.linspace(0, 1, after - before + 1)[1:-1, None]
        rows[before + 1 : after] = self.moved(
            rows[before], shares * self.between(rows[before], rows[after])
        )

    def _offset(self, bad: int, good: int) -> Array:
        """From a frame to where the motion was heading at the good frame beside it."""
        rows, beyond = self.rows, np.clip(2 * good - bad, 0, len(self.rows) - 1)
        return self.between(
            rows[bad], self.moved(rows[good], self.between(rows[beyond], rows[good]))
        )

    def _undo(self, away: int, back: int, steady: bool) -> bool:
        """Mend the frames between two jumps, if the second undoes the first. `steady`: none lies between."""
        rows, count = self.rows, back - away
        first, last = self._offset(away + 1, away), self._offset(back, back + 1)
        size = np.linalg.norm(self.between(rows[away], rows[away + 1]))
        brief = count * self.frame_time <= LONGEST_GAP
        # A joint that is off by a fixed amount still moves truly, and that motion can be kept.
        change = self.between(self.moved(rows[back], first), self.moved(rows[back], last))
        if count > 2 and steady and np.linalg.norm(change) < 0.15 * size and (brief or size > 2):
            shares = np.linspace(0, 1, count)[:, None]
            rows[away + 1 : back + 1] = self.moved(
                self.moved(rows[away + 1 : back + 1], first), shares * change
            )
            return True
        around = [max(away - 1, 0), min(back + 2, len(rows) - 1)]
        pace = np.linalg.norm(self.between(rows[around], rows[[away, back + 1]]), axis=1).min()
        gap = np.linalg.norm(self.between(rows[away], rows[back + 1]))
        if brief and gap < 0.5 * size + min(pace, BRIDGE_SPEED * self.frame_time) * (count + 1):
            self.interpolate(away, back + 1)
            return True
        return False

    def bridge_returns(self) -> list[tuple[int, int]]:
        """Mend each stretch that it jumps into and out of. Returns their first and last frames."""
        jumps, mended = self.jumps().tolist(), [(-1, -1)]
        for index, away in enumerate(jumps):
            for back in jumps[index + 1 : index + 30] if away > mended[-1][1] else []:
                near = (back - away) * self.frame_time <= LONGEST_FLIP
                if near and self._undo(away, back, back == jumps[index + 1]):
                    mended.append((away + 1, back))
                    break
        return mended[1:]

    def bridge_lone(self, frame: int) -> tuple[int, int]:
        """Spread a turn over as many frames as it needs. A leap in position is taken out."""
        rows, before, after = self.rows, frame, frame + 1
        if not self.turns:
            rows[after:] += self._offset(after, before)
            return after, after
        for reach in range(1, len(rows)):
            before, after = max(frame - reach, 0), min(frame + 1 + reach, len(rows) - 1)
            gap = np.linalg.norm(self.between(rows[before], rows[after]))
            if gap < BRIDGE_SPEED * self.frame_time * (after - before):
                break
        self.interpolate(before, after)
        return before + 1, after - 1


def _tracks(rig: Rig, joint: int, leg: float) -> list[_Track]:
    columns = rig.quaternions[joint].copy(), rig.translations[joint] / (LEGS_PER_RADIAN * leg)
    return [_Track(rows, rig.frame_time) for rows in columns]


def broken_start(rig: Rig, joints: Collection[int], leg: float) -> int:
    """How many frames at the start a lone jump cuts off from the take. Reverse the rig for its end.

    `leg` is the figure's leg length, in the rig's units.
    """
    reach = min(max(END_SECONDS / rig.frame_time, 1), (rig.frames - 1) // 3)
    rig, counts = rig.select(slice(round(2 * LONGEST_FLIP / rig.frame_time) + 4)), [0]
    for track in (track for joint in joints for track in _tracks(rig, joint, leg)):
        if len(track.rows) > 2:
            track.bridge_returns()
            counts += [frame + 1 for frame in track.jumps(LONE_ANGLE).tolist() if frame < reach]
    return max(counts)


def _follow_parent(track: _Track, change: Rotation, spans: list[tuple[int, int]]) -> None:
    """Where the parent was turned by `change`, stay as in the world if that is the smoother."""
    held = to_quaternions(change.inv() * to_rotations(track.rows))
    for first, last in spans:
        part = slice(max(first - 1, 0), last + 2)
        moving, staying = (
            np.linalg.norm(_Track(rows[part], track.frame_time).steps(), axis=1).sum()
            for rows in (track.rows, held)
        )
        if staying < moving:
            track.rows[part] = held[part]


def bridge_glitches(
    rig: Rig, joints: Collection[int], leg: float, within: range
) -> tuple[Rig, list[Repair]]:
    """The rig with the glitches of `joints` mended. `leg` is the leg's length in the rig's units.

    A lone jump is left as it is unless both of its frames are `within` the range.
    """
    quaternions, translations = list(rig.quaternions), list(rig.translations)
    repairs: list[Repair] = []
    changes: dict[int, tuple[Rotation, list[tuple[int, int]]]] = {}  # In each joint's own axes.
    for joint in sorted(joints):
        turns, moves = _tracks(rig, joint, leg)
        change, spans = changes.get(rig.parents[joint], (Rotation.identity(), []))
        if spans and len(turns.rows) > 2:
            # A solver that flips one bone often turns the next one back, to keep it in place.
            _follow_parent(turns, change, spans)
        for track in (track for track in (turns, moves) if len(track.rows) > 2):
            mended = track.bridge_returns()
            for frame in track.jumps(LONE_ANGLE, LONE_SPEED).tolist():
                covered = mended and mended[-1][0] - 1 <= frame < mended[-1][1]
                if frame in within[:-1] and not covered:
                    mended.append(track.bridge_lone(frame))
            repairs += [Repair(joint, *span) for span in mended]
            spans = spans + mended
        if spans:
            quaternions[joint], translations[joint] = turns.rows, moves.rows * LEGS_PER_RADIAN * leg
            own = to_rotations(rig.quaternions[joint]).inv() * change * to_rotations(turns.rows)
            changes[joint] = own, spans
    # A frame in which many joints jump was lost whole, though some joints happen to be nearly right.
    for (first, last), count in Counter(repair[1:] for repair in repairs).items():
        if count >= LOST_JOINTS and (last + 1 - first) * rig.frame_time <= LONGEST_GAP:
            for column, joint in itertools.product((quaternions, translations), joints):
                if len(column[joint]) > 2:
                    column[joint] = column[joint].copy()
                    _Track(column[joint], rig.frame_time).interpolate(
                        first - 1, min(last + 1, rig.frames - 1)
                    )
    return replace(rig, quaternions=quaternions, translations=translations), repairs


def frame_span(first: int, last: int) -> str:
    """As in "frame 3" or "frames 3 to 5"."""
    return f"frame {first}" if first == last else f"frames {first} to {last}"


def describe_repairs(rig: Rig, repairs: list[Repair], start: int) -> str:
    """Frames and joints, with overlapping repairs merged. The rig's frame 0 is the file's `start`."""
    groups: list[list[Repair]] = []
    for repair in sorted(repairs, key=lambda repair: repair.first):
        if not groups or repair.first > max(other.last for other in groups[-1]) + 1:
            groups.append([])
        groups[-1].append(repair)
    return "; ".join(
        frame_span(start + group[0].first, start + max(repair.last for repair in group))
        + f" ({', '.join(dict.fromkeys(rig.label(repair.joint) for repair in group))})"
        for group in groups
    )
