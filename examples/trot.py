"""Write one stride of a trot for the Unitree Go2, in the CSV that robots' tools share.

python examples/trot.py [trot.csv]
"""

import sys

import numpy as np

RATE, FRAMES = 30, 14  # Frames a second, and in a stride.
SPEED, HEIGHT, LIFT = 0.6, 0.31, 0.07  # Metres: a second, of the trunk, and of a swinging foot.
BONE, PAW = 0.213, 0.022  # The length of the thigh and of the calf, and the paw's radius.
PHASES = 0.0, 0.5, 0.5, 0.0  # Front left, front right, rear left, rear right.


def leg(phase: np.ndarray) -> np.ndarray:
    """(frames, 3) angles of hip, thigh and calf. The foot stands for the first half of the phase."""
    swing, reach = (2 * phase - 1).clip(0), SPEED * FRAMES / RATE
    forward = reach * (0.25 - phase + swing - np.sin(2 * np.pi * swing) / (2 * np.pi))
    down = HEIGHT - PAW - LIFT * np.sin(np.pi * swing) ** 2
    bend = np.arccos(np.hypot(forward, down) / (2 * BONE))
    return np.column_stack([0 * bend, bend - np.arctan2(forward, down), -2 * bend])


frames = np.arange(FRAMES + 1)
root = np.tile([0, 0, HEIGHT, 0, 0, 0, 1], (len(frames), 1))  # Z is up, and w comes last.
root[:, 0] = SPEED * frames / RATE
legs = [leg((frames / FRAMES + phase) % 1) for phase in PHASES]
np.savetxt(sys.argv[1] if sys.argv[1:] else "trot.csv", np.hstack([root, *legs]), "%.6f", ",")
