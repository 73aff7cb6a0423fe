"""A reward of your own: walk with the right hand up. Usage: raised_hand.py [SAMPLES [WORKERS]]"""

import sys

import numpy as np

import deepmimic


def raised_hand(step):
    above_head = step.character.body("right_wrist")[:, 1] - step.character.body("neck")[:, 1]
    return np.exp(-2 * np.maximum(0.1 - above_head, 0))


run = deepmimic.train(
    "train_humanoid3d_walk_args.txt",
    engine="vector",
    rewards={"raised_hand": (1.0, raised_hand)},
    max_body_gap=2,  # Metres. By default, a hand this far from the clip's ends the episode.
    max_samples=sys.argv[1] if len(sys.argv) > 1 else 600_000,
    num_workers=sys.argv[2] if len(sys.argv) > 2 else 2,
    output_path="output_raised_hand",
)
print("The term went from {:.2f} to {:.2f}".format(*run.history["Reward_raised_hand"][[0, -1]]))
print(deepmimic.evaluate(model_files=run.model_file, episodes=4, seconds=5, pushes=False))
