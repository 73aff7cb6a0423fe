"""A small character in the original's format."""

import numpy as np

HOPPER = {
    "Skeleton": {"Joints": [
        {"ID": 1, "Name": "leg", "Type": "revolute", "Parent": 0, "AttachY": -0.2, "AttachThetaY": np.pi / 2,
         "LimLow0": -1, "LimHigh0": 2, "TorqueLim": 30},
        {"ID": 0, "Name": "body", "Type": "none", "Parent": -1, "AttachZ": 50},
    ]},
    "BodyDefs": [
        {"ID": 0, "Shape": "sphere", "Mass": 3, "Param0": 0.3},
        {"ID": 1, "Shape": "Capsule", "Mass": 1, "AttachY": -0.25, "Param0": 0.1, "Param1": 0.4},
    ],
}  # fmt: skip
