"""Raise the stock jump's landing, put a box under it, and learn that. An argument sets the samples."""

import json
import sys
from pathlib import Path

import numpy as np
import pybullet_data

import deepmimic

HEIGHT, FLIGHT = 0.3, (0.78, 1.2)  # Metres, and the seconds of take-off and landing.
stock = Path(pybullet_data.getDataPath(), "data/motions/humanoid3d_jump.txt")
frames = np.array(json.loads(stock.read_text())["Frames"])
frames[:, 2] += np.interp(np.cumsum(frames[:, 0]) - frames[:, 0], FLIGHT, (0, HEIGHT))
Path("box_jump.txt").write_text(json.dumps({"Loop": "none", "Frames": frames.tolist()}))
box = {"Center": [1.3, HEIGHT / 2, 0], "Size": [1, HEIGHT, 1.2]}
Path("box.txt").write_text(json.dumps({"Props": [box]}))

samples = int(sys.argv[1]) if len(sys.argv) > 1 else 4_000_000
flags = {"engine": "vector", "max_samples": samples, "output_path": "output_box"}
run = deepmimic.train(motion_file="box_jump.txt", terrain="box.txt", **flags)
print(deepmimic.evaluate(model_files=run.model_file))
