"""Writing a known humanoid motion as BVH files of the kinds that people bring, with none of our code."""

import functools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from support.helpers import stock_clip, stock_link_states

X, Y, Z = np.eye(3)
NAMES = {
    "mixamo": "Hips Spine Neck Head {S}Shoulder {S}Arm {S}ForeArm {S}Hand {S}UpLeg {S}Leg {S}Foot {S}ToeBase",
    "daz": "hip abdomen neck head {s}Collar {s}Shldr {s}ForeArm {s}Hand {s}Thigh {s}Shin {s}Foot {s}Toe",
    "unity": "Hips Spine Neck Head Shoulder_{L} UpperArm_{L} LowerArm_{L} Hand_{L} UpperLeg_{L} LowerLeg_{L} Foot_{L} Toes_{L}",
    "misleading": "Pelvis Back Neck Skull {S}Collar {S}Shoulder {S}Elbow {S}Wrist {S}Hip {S}Leg {S}Toe {S}Tip",
    "japanese": "腰 上半身 首 頭 {J}肩 {J}腕 {J}ひじ {J}手首 {J}足 {J}ひざ {J}足首 {J}つま先",
    "none": "a b c d e{n} f{n} g{n} h{n} i{n} j{n} k{n} m{n}",
}  # fmt: skip


@dataclass
class Kind:
    names: str = "mixamo"
    scale: float = 100
    rest: str = "t"  # t, a, splayed or line (every bone along its own X axis)
    z_up: bool = False
    root_order: str = "ZXY"
    order: str = "ZXY"
    positions: str = ""  # replace or add: every joint has six channels
    dummy_root: bool = False
    posed_first_frame: bool = False
    spine: int = 2
    clavicles: bool = True
    toes: bool = True
    helpers: bool = False  # Joints of no length, and twist joints half-way along bones.
    tail: bool = False
    stretch: float = 0  # How much bones change in length, as when they are estimated from video.
    arm: tuple = (0.28, 0.21, 0.08)  # Upper arm, forearm and hand, in metres.
    fingers: int = 0
    heel: bool = False  # A bone beside the foot, from the knee.
    strands: str = ""  # head, chest or hips: where a pair of long, swaying chains hangs.
    world: tuple = (
        0,
        0,
        0,
    )  # A rotation vector, in degrees, that takes the floor to the file's axes.
    heading: float = 2.1  # Radians.
    origin: tuple = (3, 0, -2)  # Where it starts, in metres and before `heading` and `world`.


def link_rotations(poses):
    states = [stock_link_states(pose, np.zeros(34)) for pose in poses]
    return [Rotation.from_quat([state[5][link] for state in states]) for link in range(15)]


def rig_joints(kind):
    """(name, parent, offset when standing with arms down, the stock link that moves it, rest turn)."""
    joints, still = [], Rotation.identity()

    def add(name, parent, offset, link, turn=still):
        joints.append((name, parent, np.array(offset, float), link, turn))
        return len(joints) - 1

    def bone(name, parent, offset, link, turn):
        if kind.helpers and np.linalg.norm(offset) > 0.25:
            offset = np.divide(offset, 2)
            parent = add(f"twist{len(joints)}", parent, offset, *joints[parent][3:])
        if kind.helpers:
            parent, offset = add(f"helper{len(joints)}", parent, offset, *joints[parent][3:]), 0 * X
        return add(name, parent, offset, link, turn)

    hips, spine, neck, head = NAMES[kind.names].split()[:4]
    top = add(hips, -1, 0 * X, 0)
    for index in range(kind.spine):
        top = add(f"{spine}{index}", top, 0.3 / kind.spine * Y, int(index == kind.spine - 1))
    skull = add(head, add(neck, top, 0.2 * Y, 1), 0.1 * Y, 2)
    add("", skull, 0.15 * Y, 2)
    if kind.tail:
        add("", add("extra2", add("extra1", 0, -0.1 * X, 0), -0.4 * X, 0), -0.4 * X, 0)
    for side, sign, leg, arm in (("Left", -1, 9, 12), ("Right", 1, 3, 6)):
        spelled = {"S": side, "s": side[0].lower(), "L": side[0], "J": "左右"[sign > 0], "n": leg}
        names = NAMES[kind.names].format(**spelled).split()[4:]
        if kind.strands:
            at = {"head": skull, "chest": top, "hips": 0}[kind.strands]
            for index, offset in enumerate([sign * 0.1 * Z - 0.05 * X, *[-0.3 * Y] * 3]):
                at = add(f"strand{leg}_{index}", at, offset, (2, 1)[index % 2])
            add("", at, -0.2 * Y, 1)
        raised = Rotation.from_rotvec(-sign * X * {"a": 0.8}.get(kind.rest, np.pi / 2))
        at = add(names[0], top, 0.15 * Y, 1) if kind.clavicles else top
        at = add(names[1], at, 0.15 * Y * (at == top) + sign * 0.19 * Z, arm, raised)
        upper, lower, hand = np.outer(kind.arm, -Y)
        at = bone(names[3], bone(names[2], at, upper, arm + 1, raised), lower, arm + 1, raised)
        for finger in range(kind.fingers):
            tip = at
            for index, offset in enumerate([0.02 * finger * X, 0.4 * hand, 0.35 * hand]):
                tip = add(f"digit{leg}_{finger}{index}", tip, offset, arm + 1, raised)
            add("", tip, 0.25 * hand, arm + 1, raised)
        if not kind.fingers:
            add("", at, hand, arm + 1, raised)
        splay = Rotation.from_rotvec(-sign * X * 0.35 * (kind.rest == "splayed"))
        at = add(names[4], 0, sign * 0.085 * Z, leg, splay)
        knee = bone(names[5], at, -0.42 * Y, leg + 1, splay)
        if kind.heel:
            add(
                "",
                add(f"heel{leg}", knee, -0.45 * Y - 0.04 * X, leg + 1, splay),
                -0.16 * X,
                leg + 1,
            )
        at = bone(names[6], knee, -0.41 * Y, leg + 2, splay)
        at = add(names[7], at, 0.13 * X - 0.05 * Y, leg + 2, splay) if kind.toes else at
        add("", at, 0.06 * X if kind.toes else 0.18 * X - 0.05 * Y, leg + 2, splay)
    return joints


def write_rig(path, kind, root_positions, rotations, frame_time=1 / 30):
    joints, frames = rig_joints(kind), len(root_positions)
    faces_z = Rotation.from_rotvec(-np.pi / 2 * Y)
    world = Rotation.from_rotvec(np.pi / 2 * X * kind.z_up) * Rotation.from_rotvec(kind.heading * Y)
    world = Rotation.from_rotvec(kind.world, degrees=True) * world
    rests = [faces_z * joint[4] for joint in joints]
    if kind.rest == "line":
        for _, parent, offset, *_ in reversed(joints[1:]):
            if offset.any():
                rests[parent] = Rotation.align_vectors([X], [offset])[0]
    turns = [
        world * rotations[joint[3]] * rest.inv() for joint, rest in zip(joints, rests, strict=True)
    ]
    lines, columns = [], []

    def write(index):
        name, parent, offset, *_ = joints[index]
        offset = rests[parent].apply(offset) * kind.scale
        title = "ROOT" if parent < 0 and not kind.dummy_root else "JOINT"
        lines.extend(
            [f"{title} {name}" if name else "End Site", "{", "OFFSET {} {} {}".format(*offset)]
        )
        if name:
            order, moves = (
                (kind.root_order, True) if parent < 0 else (kind.order, bool(kind.positions))
            )
            channels = [f"{axis}position" for axis in "XYZ" * moves] + [
                f"{axis}rotation" for axis in order
            ]
            lines.append(f"CHANNELS {len(channels)} {' '.join(channels)}")
            if parent < 0:
                columns.append(world.apply(np.add(root_positions, kind.origin)) * kind.scale)
            elif moves:
                columns.append(
                    np.outer(
                        1 + kind.stretch * np.sin(np.arange(frames) + index),
                        offset * (kind.positions == "replace"),
                    )
                )
            angles = (turns[parent].inv() * turns[index] if parent >= 0 else turns[index]).as_euler(
                order, True
            )
            if kind.posed_first_frame:
                angles[0] = 0
            columns.append(angles)
        for child, joint in enumerate(joints):
            if joint[1] == index:
                write(child)
        lines.append("}")

    write(0)
    if kind.dummy_root:
        lines = [
            "ROOT reference",
            "{",
            "OFFSET 0 0 0",
            "CHANNELS 3 Xposition Yposition Zposition",
            *lines,
            "}",
        ]
        columns.insert(0, np.zeros((frames, 3)))
    rows = [" ".join(f"{value:.5f}" for value in row) for row in np.hstack(columns)]
    head = ["MOTION", f"Frames: {frames}", f"Frame Time: {frame_time}"]
    Path(path).write_text("\n".join(["HIERARCHY", *lines, *head, *rows, ""]))
    return Path(path)


@functools.cache
def known(skill):
    motion = stock_clip(skill)
    return motion, link_rotations(motion.poses)


def capture(skill="walk", kind=None, path="in.bvh"):
    motion, rotations = known(skill)
    return write_rig(path, kind or Kind(), motion.poses[:, :3], rotations, motion.times[1])
