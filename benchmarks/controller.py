"""What the general policy's controllers cost: a step beside PyBullet's own, and loading beside a skill's.

python -m benchmarks.controller
"""

import statistics
import subprocess
import sys
import time

import deepmimic
from deepmimic.physics.engines.bullet.client import BulletWorld

LOADS = {
    "a skill": "'run_humanoid3d_walk_args.txt'",
    "the general policy": "motion_file='humanoid3d_walk.txt'",
    "roaming": "'run_humanoid3d_roam_args.txt'",
}


def loading(arguments: str) -> float:
    """Seconds of a whole process that loads a controller and acts once."""
    code = (
        f"import deepmimic; c = deepmimic.load_controller({arguments}); c.act(*c.reference_state())"
    )
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", code], check=True)
    return time.perf_counter() - start


def stepping(controller, before=lambda: None) -> tuple[float, float]:
    """Median milliseconds of the controller, and of the eight physics steps that follow it."""
    scene = BulletWorld()
    body, rows = controller.spawn(client=scene.client), []
    for _ in range(600):
        state, start = body.state(), time.perf_counter()
        before()
        targets, middle = controller.act(*state), time.perf_counter()
        for _ in range(8):
            body.drive(targets)
            scene.call("stepSimulation")
        rows.append((middle - start, time.perf_counter() - middle))
    own, physics = (1000 * statistics.median(column) for column in zip(*rows, strict=True))
    return own, physics


def crowding(roamer, count: int = 32) -> tuple[float, float]:
    """Median milliseconds for each character, in a crowd and one by one."""
    crowd, rows = deepmimic.Crowd([roamer.copy() for _ in range(count)]), []
    alone = [member.copy() for member in crowd]
    for _ in range(30):
        states, start = [member.reference_state() for member in crowd], time.perf_counter()
        crowd.act(states)
        middle = time.perf_counter()
        for member, state in zip(alone, states, strict=True):
            member.act(*state)
        rows.append((middle - start, time.perf_counter() - middle))
    together, apart = (1000 * statistics.median(own) / count for own in zip(*rows, strict=True))
    return together, apart


def main() -> None:
    tracker, fed = (
        deepmimic.load_controller(motion_file=f"humanoid3d_{name}.txt")
        for name in ("walk", "stand")
    )
    roamer, (pose, _) = (
        deepmimic.load_controller("run_humanoid3d_roam_args.txt"),
        fed.reference_state(),
    )
    roamer.set_goal(speed=1.0)
    for name, arguments in {
        "clip": [tracker],
        "fed poses": [fed, lambda: fed.feed(pose)],
        "roaming": [roamer],
    }.items():
        own, physics = stepping(*arguments)
        print(f"{name}: {own:.2f} ms a step, {own / physics:.2f} x its physics")
    together, apart = crowding(roamer)
    print(f"a crowd of 32: {together:.2f} ms each, {together / apart:.2f} x one by one")
    seconds = {
        name: statistics.median(loading(code) for _ in range(3)) for name, code in LOADS.items()
    }
    for name, value in seconds.items():
        print(f"{name}: loads in {value:.2f} s, {value / seconds['a skill']:.2f} x a skill")


if __name__ == "__main__":
    main()
