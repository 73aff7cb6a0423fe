"""A Keras network of your own. Usage: residual_network.py [SAMPLES [WORKERS]]"""

import sys

import keras

import deepmimic


def residual(input_size, output_size):
    inputs = keras.Input((input_size,))
    values = keras.layers.Dense(128)(inputs)
    block = keras.layers.Dense(128, "relu")(keras.layers.LayerNormalization()(values))
    values = keras.layers.LayerNormalization()(values + keras.layers.Dense(128)(block))
    return keras.Model(inputs, keras.layers.Dense(output_size)(values))


run = deepmimic.train(
    "train_humanoid3d_walk_args.txt",
    engine="vector",
    network=residual,
    max_samples=sys.argv[1] if len(sys.argv) > 1 else 1_500_000,
    num_workers=sys.argv[2] if len(sys.argv) > 2 else 2,
    output_path="output_residual",
)
print(deepmimic.evaluate(model_files=run.model_file, episodes=4, seconds=5, pushes=False))
