"""Measuring a rig: its bones, the skin around them, and its size in metres."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.bodies.measures import Measures, workable
from deepmimic.anim.formats.gltf_writer import is_stick_figure
from deepmimic.anim.formats.registry import read_surfaces
from deepmimic.anim.formats.rig import Placement, Rig
from deepmimic.anim.poses import unit
from deepmimic.anim.retarget.canonical_frames import frame_from, middle, standing_frame
from deepmimic.anim.retarget.limb_pairs import sampled
from deepmimic.anim.retarget.roles import LIMB_JOINTS, LIMBS, SIDES, Roles, limb
from deepmimic.anim.retarget.world_axes import ADULT_LEG, unit_size
from deepmimic.util.arrays import Array

# Metres. A figure outside the first heights is scaled into them. Outside the second, its file's unit is wrong.
HEIGHTS, BELIEVED_HEIGHTS, USUAL_HEIGHT, SHORTEST_LEG = (0.8, 3.0), (0.25, 10.0), 1.75, 0.15
STIFF_FOOT = 0.85  # The share of a foot's reach that does not bend with the toes.
LEAST_POINTS = 4
# Whatever a skin is bound to, a radius stays within these multiples of a bare skeleton's.
THINNEST, THICKEST = 0.4, 10.0


def _length(placed: Placement, pairs: list[tuple[int, int]]) -> float:
    return float(np.mean([np.median(np.linalg.norm(placed.bone(*pair), axis=1)) for pair in pairs]))


def rests_standing(rig: Rig, roles: Roles) -> bool:
    """Whether it has a rest pose to measure. A capture's zero pose may have its collar bones anywhere."""
    return bool(rig.binding) and standing_frame(Placement(rig.zero_pose()), roles) is not None


def bone_measures(rig: Rig, roles: Roles) -> Measures:
    """In the rig's units, with the stock humanoid's shapes at that size.

    They are those of the rest pose if it `rests_standing`, and else the medians over the take.
    """
    placed = Placement(rig.zero_pose()) if rests_standing(rig, roles) else sampled(rig)

    def bone(kind: str, first: int) -> float:
        ends = (limb(roles, side, kind)[first : first + 2] for side in SIDES)
        return _length(placed, [(start, end) for start, end in ends])

    def width(part: str) -> float:
        return _length(placed, [(roles[f"left_{part}"], roles[f"right_{part}"])])

    hips, stock = middle(placed, roles, "hip"), Measures()
    trunk = middle(placed, roles, "shoulder") - hips
    shoulders = float(np.median(np.linalg.norm(trunk, axis=1)))
    thigh, shin = bone("leg", 0), bone("leg", 1)
    usual = stock.scaled((thigh + shin + shoulders) / (stock.leg + stock.shoulder_height))
    neck, head = shoulders * stock.neck_height / stock.shoulder_height, usual.head
    line = rig.ancestry(roles.get("head", roles["chest"]))
    if above := line[line.index(rig.fork(line[-1], roles["chest"])) + 1 :]:
        # The joints of a neck share its bend, so the head turns about their middle.
        rises = [
            np.median(((placed.position(own) - hips) * unit(trunk)).sum(axis=1)) for own in above
        ]
        neck = float(np.clip(np.mean(rises), 0.9 * shoulders, 1.35 * shoulders))
        head = float(np.clip(rises[-1] + 0.8 * usual.head_radius - neck, 0.8 * head, 2 * head))
    return usual._replace(
        thigh=thigh,
        shin=shin,
        hip_width=width("hip"),
        shoulder_width=width("shoulder"),
        shoulder_height=shoulders,
        neck_height=neck,
        head=head,
        upper_arm=bone("arm", 0),
        forearm=bone("arm", 1),
    )


def has_bones_of(rig: Rig, roles: Roles, measures: Measures) -> bool:
    """Whether the rig's limbs have those proportions, at any size."""
    own, other = (
        np.divide([each.thigh, each.upper_arm, each.forearm], each.leg)
        for each in (bone_measures(rig, roles), measures)
    )
    return bool(np.allclose(own, other, rtol=0.005))


class _Points(NamedTuple):
    places: Array  # (points, 3)
    areas: Array  # (points,): of the skin that each stands for.

    def __bool__(self) -> bool:
        return len(self.areas) >= LEAST_POINTS

    def where(self, chosen: Array) -> "_Points":
        return _Points(self.places[chosen], self.areas[chosen])

    def quantile(self, values: Array, share: float) -> float:
        order = np.argsort(values)
        sums = np.cumsum(self.areas[order])
        return float(values[order[np.searchsorted(sums, share * sums[-1])]])

    @property
    def middle(self) -> Array:
        return (
            np.array([self.quantile(own, 0.1) + self.quantile(own, 0.9) for own in self.places.T])
            / 2
        )

    def girth(self, start: Array, end: Array, span: tuple[float, float]) -> float | None:
        """The usual distance from their own middle line, between those shares of the way along a bone."""
        bone = end - start
        along = (self.places - start) @ bone / (bone @ bone)
        across = _Points(self.places - np.outer(along, bone), self.areas)
        if not (ring := across.where((along > span[0]) & (along < span[1]))):
            return None
        return ring.quantile(np.linalg.norm(ring.places - ring.middle, axis=1), 0.55)


class _Skin:
    """At rest and in the rig's units, with +X forward and +Y up."""

    def __init__(self, rig: Rig, roles: Roles) -> None:
        rest, self._rig, self._roles = Placement(rig.zero_pose()), rig, roles
        trunk = (middle(rest, roles, "shoulder") - middle(rest, roles, "hip"))[0]
        across = rest.bone(roles["left_hip"], roles["right_hip"])[0]
        standing: Rotation | None = standing_frame(rest, roles)
        self.stands = standing is not None
        unturn = (frame_from(trunk, across) if standing is None else standing).inv()
        self._joints = unturn.apply(rig.rest_places())
        rows = [
            np.zeros((0, 6))
        ]  # A place, an area, the joint that it follows, and whether it is rigid.
        for surface in [] if is_stick_figure(rig) else read_surfaces(rig):
            owners = surface.joints[range(len(surface.joints)), surface.weights.argmax(axis=1)]
            corners = unturn.apply(surface.positions)[surface.triangles]
            sides = corners[:, 1:] - corners[:, :1]
            areas = np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=1)
            # A long triangle has its corners only at a limb's ends, so points within it count too.
            for corner in range(3):
                own = (
                    areas,
                    owners[surface.triangles[:, corner]],
                    np.full(len(areas), surface.rigid),
                )
                rows.append(np.column_stack([corners[:, corner], *own]))
                rows.append(np.column_stack([(corners[:, corner] + corners.sum(axis=1)) / 4, *own]))
        table = np.concatenate(rows)
        self._table = table[np.isfinite(table).all(axis=1) & (table[:, 3] > 0)]

    def joint(self, role: str) -> Array:
        return self._joints[self._roles[role]]

    def between(self, part: str) -> Array:
        return (self.joint(f"right_{part}") + self.joint(f"left_{part}")) / 2

    def _on(self, joints: set[int]) -> _Points:
        """What hangs rigidly, as a sword, a helmet or a cape may, counts only where there is no skin."""
        rows = self._table[np.isin(self._table[:, 4], list(joints))]
        if (skinned := rows[:, 5] == 0).sum() >= LEAST_POINTS:
            rows = rows[skinned]
        return _Points(rows[:, :3], rows[:, 3])

    def limb_part(self, side: str, kind: str, index: int) -> _Points:
        own, *lower = (
            set(self._rig.below(joint)) for joint in limb(self._roles, side, kind)[index:]
        )
        return self._on(own.difference(*lower))

    def trunk(self) -> _Points:
        """Without what has bones of its own, such as a cape, a skirt or a tail."""
        tops = (self._roles[f"{side}_{LIMB_JOINTS[kind][0]}"] for side, kind in LIMBS)
        return self._on({joint for top in tops for joint in self._rig.ancestry(top)[:-1]})

    def head(self) -> _Points:
        if "head" not in self._roles:
            return self._on(set())
        head = self._roles["head"]
        # The face may have bones of its own. Those further down are hair.
        return self._on({head, *self._rig.children[head]})


def _foot(skin: _Skin, side: str) -> dict[str, float]:
    foot, ankle = skin.limb_part(side, "leg", 2), skin.joint(f"{side}_ankle")
    if not (foot and skin.stands) or (depth := ankle[1] - foot.places[:, 1].min()) <= 0:
        return {}
    # An ankle's own skin, or a boot's shaft, is no part of the sole.
    sole = foot.where(foot.places[:, 1] < ankle[1] - depth / 2) or foot
    ahead, _, across = (sole.places - ankle).T
    heel = -sole.quantile(ahead, 0.02)
    return {
        "ankle_height": depth,
        "heel": heel,
        "foot_length": heel + STIFF_FOOT * sole.quantile(ahead, 0.99),
        "foot_width": sole.quantile(across, 0.95) - sole.quantile(across, 0.05),
    }


def _limbs(skin: _Skin, side: str) -> dict[str, float | None]:
    found: dict[str, float | None] = {**_foot(skin, side)}
    for kind, names in (("leg", ("thigh", "shin")), ("arm", ("upper_arm", "forearm"))):
        joints = [skin.joint(f"{side}_{part}") for part in LIMB_JOINTS[kind]]
        for index, name in enumerate(names):
            points = skin.limb_part(side, kind, index)
            found[f"{name}_radius"] = points.girth(joints[index], joints[index + 1], (0.1, 0.9))
    if hand := skin.limb_part(side, "arm", 2):
        radius = 0.8 * hand.quantile(np.linalg.norm(hand.places - hand.middle, axis=1), 0.5)
        found["hand_radius"] = min(radius, 2 * (found["forearm_radius"] or radius))
        found["hand"] = float((hand.middle - joints[2]) @ unit(joints[2] - joints[1]))
    return found


def _trunk_and_head(skin: _Skin, neck_height: float) -> dict[str, float | None]:
    hips, shoulders, trunk = skin.between("hip"), skin.between("shoulder"), skin.trunk()
    found = {
        "pelvis_radius": trunk.girth(hips, shoulders, (0.0, 0.4)),
        "chest_radius": trunk.girth(hips, shoulders, (0.5, 0.9)),
    }
    if head := skin.head():
        found["head_radius"] = head.quantile(np.linalg.norm(head.places - head.middle, axis=1), 0.5)
        found["head"] = float(head.middle[1] - hips[1]) - neck_height
    return found


def rig_measures(rig: Rig, roles: Roles) -> Measures:
    """In the rig's units, as means over its two sides. A part without a skin keeps the stock humanoid's shape."""
    bare, skin = bone_measures(rig, roles), _Skin(rig, roles)
    found = [_trunk_and_head(skin, bare.neck_height), *(_limbs(skin, side) for side in SIDES)]
    fitted = {}
    for name, usual in bare._asdict().items():
        if values := [value for own in found if (value := own.get(name)) is not None]:
            bounds = (THINNEST * usual, THICKEST * usual) if usual else (0, np.inf)
            fitted[name] = float(np.clip(np.mean(values), *bounds))
    return workable(bare._replace(**fitted))


def metres_of(rig: Rig, measures: Measures) -> float:
    """For each of the rig's units. They are the file's, if that makes a figure of a size that can be simulated."""
    metres = rig.metres or unit_size(measures.leg) or ADULT_LEG / measures.leg
    if not BELIEVED_HEIGHTS[0] < metres * measures.height < BELIEVED_HEIGHTS[1]:
        metres = unit_size(measures.leg) or USUAL_HEIGHT / measures.height
    low, high = (height / measures.height for height in HEIGHTS)
    return max(min(metres, high), low, SHORTEST_LEG / measures.leg)
