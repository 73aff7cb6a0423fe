"""The C runtime from Python: building it, calling it as its header declares, and bones to feed it."""

import ctypes
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from deepmimic.anim.bodies.files import read_clip_for
from deepmimic.anim.formats.rig import Placement
from deepmimic.anim.kinematics import ROTATION, posed
from deepmimic.anim.live.roaming import STAND
from deepmimic.anim.live.sources import ClipSource
from deepmimic.export.rig_map import bone_rotation
from deepmimic.util.quaternions import to_rotations
from deepmimic.util.resources import BULLET_DATA

NATIVE = Path(__file__).parent.parent / "native"
SOURCES = sorted(NATIVE.glob("*.c"))
MEMORY, DAMAGED, UNSUPPORTED, NOT_FINITE, RANGE, FULL, MISMATCH = range(-1, -8, -1)
FOLLOWING, DOWN, GETTING_UP = range(3)
TRUNK, HEAD, RIGHT_ARM, LEFT_ARM, RIGHT_LEG, LEFT_LEG = range(6)
UNTURNED = (0, 0, 0, 1)
_SCALARS = {"float": ctypes.c_float, "size_t": ctypes.c_size_t, "void": None}


class Refusal(Exception):
    """Its argument is the error's code."""


def compiled(output, *words, compiler=("cc",)):
    """The runtime and further files or flags, as a program or a library."""
    subprocess.run([*compiler, *SOURCES, *words, "-lm", "-o", output], check=True)
    return output


def _c_type(declaration):
    if re.match(r"const char \*", declaration):
        return ctypes.c_char_p
    if "*" in declaration or "[" in declaration:
        return ctypes.c_void_p
    return _SCALARS.get(declaration.split()[0], ctypes.c_int)


class Library:
    """`library.world_step(...)` calls `dm_world_step`, and raises `Refusal` for an error.

    A sequence is passed as floats, and an array as it is.
    """

    def __init__(self, folder):
        path = compiled(
            Path(folder) / "runtime.so", NATIVE / "tests/probe.c", "-O2", "-shared", "-fPIC"
        )
        self.load(path)

    def load(self, path):
        loaded = ctypes.CDLL(str(path))
        text = (NATIVE / "deepmimic.h").read_text() + (NATIVE / "tests/probe.c").read_text()
        pattern = r"^(?:DM_API )?(\w[\w ]* \*?)((?:dm|probe)_\w+)\(([^)]*)\);"
        for result, name, parameters in re.findall(pattern, text, re.MULTILINE):
            function = getattr(loaded, name)
            function.restype = _c_type(result)
            function.argtypes = [_c_type(own.strip()) for own in parameters.split(",")]
            setattr(self, name.removeprefix("dm_"), self._wrapped(function, "dm_error" in result))

    @staticmethod
    def _wrapped(function, fails):
        def call(*values):
            values = [np.array(a, np.float32) if isinstance(a, list | tuple) else a for a in values]
            assert all(a.flags.c_contiguous for a in values if isinstance(a, np.ndarray))
            result = function(*(a.ctypes.data if isinstance(a, np.ndarray) else a for a in values))
            if fails and result:
                raise Refusal(result)
            return result

        return call

    @staticmethod
    def created(function, *values):
        pointer = ctypes.c_void_p()
        function(*values, ctypes.byref(pointer))
        return pointer

    @staticmethod
    def written(function, shape, *values):
        """What a function writes to its last parameter."""
        function(*values, out := np.zeros(shape, np.float32))
        return out

    def bundle(self, content):
        return self.created(self.bundle_create, content, len(content))


class Game:
    """A world with one character. Without `bones`, it starts in its rest pose."""

    def __init__(self, library, bundle, bones=None, floor=0.0, room=(1, 16, 4, 1024)):
        self.library, self.bundle = library, bundle
        self._shape = library.bundle_bone_count(bundle), 7
        self.rest = library.written(library.bundle_rest_bones, self._shape, bundle)
        self.world = library.created(library.world_create, *room)
        self.hero = self.add(self.rest if bones is None else bones, floor)

    def __del__(self):
        self.library.world_destroy(self.world)

    def add(self, bones, floor=0.0):
        return self.library.created(
            self.library.character_create, self.world, self.bundle, bones, floor
        )

    def bones(self, character=None):
        library = self.library
        return library.written(library.character_bones, self._shape, character or self.hero)

    def body(self, name="root", character=None):
        library = self.library
        body = library.bundle_find_body(self.bundle, name.encode())
        return library.written(library.character_body, 7, character or self.hero, body)

    def thing(self, slot):
        return self.library.written(self.library.object_transform, 7, self.world, slot)

    def frame(self, bones, seconds=1 / 30, floor=0.0):
        self.library.character_animate(self.hero, bones, floor)
        self.library.world_step(self.world, seconds)

    def wait(self, seconds):
        """The character's activities in turn."""
        seen = []
        for _ in range(round(30 * seconds)):
            self.library.world_step(self.world, 1 / 30)
            if seen[-1:] != [activity := self.library.character_activity(self.hero)]:
                seen.append(activity)
        return seen

    def join(self, frames):
        """Play frames of 1/30 s from full speed on. Yields the index of the one that it has reached."""
        library = self.library
        late = round(30 * library.character_delay(self.hero))
        library.character_teleport(self.hero, frames[0], 0.0)
        library.character_set_asleep(self.hero, 1)
        for index in range(1, len(frames) + late):
            library.character_set_asleep(self.hero, index < late + 3)
            self.frame(frames[min(index, len(frames) - 1)])
            if index >= late + 3:
                yield index - late

    def snapshot(self):
        library = self.library
        out = np.zeros(library.world_snapshot_size(self.world), np.uint8)
        library.world_save(self.world, out, len(out))
        return out

    def state(self):
        """The pose and the velocity, laid out as in Python."""
        pose, velocity = np.zeros(43), np.zeros(34)
        self.library.probe_state(self.hero, pose, velocity)
        return pose, velocity


def bones_of(placed: Placement, joints):
    """(frames, bones, 7) in the runtime's layout."""
    turns = np.stack([bone_rotation(placed, joint).as_quat() for joint in joints], axis=1)
    return np.concatenate([placed.positions(joints), turns], axis=2).astype(np.float32)


def carried(bones, move=(0, 0, 0), yaw=0.0):
    """Turned about the world's Y axis, and then moved."""
    turn, rows = Rotation.from_rotvec([0, yaw, 0]), bones.reshape(-1, 7)
    turned = turn.apply(rows[:, :3]) + move, (turn * Rotation.from_quat(rows[:, 3:])).as_quat()
    return np.hstack(turned).reshape(bones.shape).astype(np.float32)


def bones_for(mapped, poses):
    """The rig's (frames, bones, 7) in those poses of its body. Each bone turns with one body."""
    arrays, character = mapped.arrays, mapped.body.character
    places, turns = arrays["rest"][:, :3], to_rotations(arrays["rest"][:, 3:])
    bodies = posed(character, poses).bodies[:, [0, *character.driven], ROTATION : ROTATION + 4]
    changes = [
        to_rotations(bodies[:, body]) * (turns[bone] * to_rotations(arrays["turns"][body])).inv()
        for body, bone in enumerate(arrays["carriers"])
    ]
    out, owners = np.zeros((len(poses), len(places), 7)), arrays["bodies"][:, 1]
    for bone, parent in enumerate(arrays["parent"]):
        out[:, bone, 3:] = (changes[owners[bone]] * turns[bone]).as_quat()
        if bone:
            span = changes[owners[parent]].apply(places[bone] - places[parent])
            out[:, bone, :3] = out[:, parent, :3] + span
    hips = out[:, np.take(arrays["carriers"], [3, 8]), :3].mean(axis=1)
    out[..., :3] += (poses[:, :3] - hips)[:, None]
    return out.astype(np.float32)


def clip_bones(mapped, motion, seconds, rate=30):
    times = np.arange(round(seconds * rate) + 1) / rate
    return bones_for(mapped, ClipSource(mapped.body.character, motion).poses(times))


def stock_motion(character, name):
    path = BULLET_DATA / f"data/motions/humanoid3d_{name}.txt"
    return read_clip_for(STAND if name == "stand" else path, character)


_WASI = """
const options = {version: "preview1", args: process.argv.slice(1), preopens: {".": "."}};
const wasi = new (require("node:wasi").WASI)(options);
const code = new WebAssembly.Module(require("node:fs").readFileSync(process.argv[1]));
process.exitCode = wasi.start(new WebAssembly.Instance(code, wasi.getImportObject()));
"""


def cost(mapped, bundle_file, web=False, quick=False):
    """What native/tests/cost.c finds for a walk. It works in the bundle's folder."""
    folder, character = bundle_file.parent, mapped.body.character
    walk = ClipSource(character, stock_motion(character, "walk"))
    times = np.arange(120 if quick else 240) / 60
    bones_for(mapped, walk.poses(times - 0.5 * -np.expm1(-times / 0.5))).tofile(folder / "bones")
    words = [
        NATIVE / "tests/cost.c",
        "-O0" if quick and not web else "-O2",
        "-Dcalloc=counted_calloc",
    ]
    if web:
        zig = sys.executable, "-m", "ziglang", "cc", "-target", "wasm32-wasi", "-msimd128"
        compiled(folder / "cost.wasm", *words, compiler=zig)
        command = ["node", "--no-warnings", "-e", _WASI, "cost.wasm"]
    else:
        command = [compiled(folder / "cost", *words)]
    command += [bundle_file.name, "bones", "0" if quick else "60"]
    return json.loads(subprocess.check_output(command, cwd=folder))
