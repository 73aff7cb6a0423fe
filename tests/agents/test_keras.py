import json

import numpy as np
import pytest

import deepmimic
from deepmimic.agents.networks.dense import DenseNetwork
from deepmimic.agents.networks.device import CPU
from deepmimic.agents.networks.keras_architecture import rebuild
from deepmimic.agents.networks.keras_network import KerasNetwork
from deepmimic.agents.networks.stored import read_network
from deepmimic.agents.networks.tensorflow_setup import keras, tf
from deepmimic.cli.main import main
from deepmimic.models.model_file import read_header
from deepmimic.util.errors import InputError
from support.gym_toys import QUICK, gym_agent
from support.helpers import FIXTURES, actor_of, small_run
from support.toy import toy_agent

layers = keras.layers


def dense(inputs, outputs):
    return keras.Sequential(
        [
            keras.Input((inputs,)),
            layers.Dense(7, "elu"),
            layers.Dense(6, "elu"),
            layers.Dense(outputs),
        ]
    )


class Block(layers.Layer):
    def __init__(self):
        super().__init__()
        self.norm, self.inner = layers.LayerNormalization(), layers.Dense(16, "gelu")

    def call(self, values):
        return values + 0.5 * self.inner(self.norm(values))


class Residual(keras.Model):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.first, self.block, self.last = layers.Dense(16), Block(), layers.Dense(outputs)

    def call(self, values):
        return self.last(keras.ops.tanh(self.block(self.first(values))))


def built(build, scale=None, seed=0):
    return KerasNetwork.initial(build, (5, 3), np.random.default_rng(seed), scale)


def test_keras_gives_numpys_outputs_and_gradients():
    random, theirs = np.random.default_rng(0), built(dense)
    theirs.parameters += random.normal(0, 0.1, theirs.parameters.shape)
    inputs, slopes = (random.normal(size=(9, width)).astype("f") for width in (5, 3))
    ours, trace = (
        DenseNetwork([5, 7, 6, 3], "elu", theirs.parameters).trace(inputs),
        CPU.tracer(theirs)(inputs),
    )
    assert trace.outputs == pytest.approx(ours.outputs, abs=1e-5)
    assert trace.gradient(slopes) == pytest.approx(ours.gradient(slopes), abs=1e-5)
    assert trace.input_gradient(slopes, 2) == pytest.approx(
        ours.input_gradient(slopes, 2), abs=1e-5
    )


def test_a_subclassed_model_is_stored_as_keras_layers_alone():
    model, inputs = Residual(5, 3), np.random.default_rng(0).normal(size=(4, 5)).astype("f")
    arrays = built(lambda *_: model).to_arrays("actor")
    assert b"Block" not in arrays["actor_keras"].tobytes()
    assert read_network(arrays, "actor")(inputs) == pytest.approx(model(inputs).numpy(), abs=1e-5)


def test_a_seed_gives_the_weights_and_the_actor_starts_near_zero():
    first, again, other = (built(Residual, 0.001, seed) for seed in (0, 0, 1))
    assert (first.parameters == again.parameters).all() and (
        first.parameters != other.parameters
    ).any()
    assert first.summary == other.summary != built(dense).summary
    assert np.abs(first(np.ones((1, 5), "f"))).max() < 0.016


class Gain(layers.Layer):
    def build(self, shape):
        self.gain = self.add_weight(shape=(), initializer="ones")

    def call(self, values):
        return self.gain * values


@pytest.mark.parametrize(
    ("middle", "message"),
    [
        (lambda: layers.Dropout(0.1), "Leave dropout out"),
        (layers.BatchNormalization, "running statistics"),
        (lambda: layers.Dense(4), r"output shape \(None, 3\), not \(None, 4\)"),
        (lambda: layers.Activation(lambda values: values), "without code"),
        (lambda: layers.Lambda(tf.tanh), "use keras.ops"),
        (Gain, "not in one of Keras's own layers"),
    ],
)
def test_what_cannot_be_trained_or_stored_is_refused(middle, message):
    with pytest.raises(InputError, match=message):
        built(lambda _, outputs: keras.Sequential([layers.Dense(outputs), middle()]))


@pytest.mark.parametrize(
    ("module", "name"),
    [
        ("os", "system"),
        ("keras.layers", "Lambda"),
        ("keras.utils", "get_file"),
        ("keras.layers", "TFSMLayer"),
    ],
)
def test_a_stored_architecture_cannot_name_code(module, name):
    content = json.loads(built(dense).architecture)
    content["config"]["layers"][1] |= {"module": module, "class_name": name}
    with pytest.raises(ValueError, match="without code"):
        rebuild(json.dumps(content))


def test_a_keras_network_learns():
    agent = toy_agent(network=Residual, ReturnScaling=True)
    assert agent.test(agent.env, 16)["Score"] < 0.55
    for _ in range(30):
        agent.train()
    assert agent.test(agent.env, 16)["Score"] > 0.9


def test_a_keras_network_learns_off_policy():
    agent = gym_agent("Slide-v0", "td3.txt", network=Residual, **QUICK, UpdatesPerSample=0.5)
    assert agent.test(agent.env, 20)["Return"] < -2
    while agent.samples < 1500:
        agent.train()
    assert agent.test(agent.env, 20)["Return"] > -1


def test_it_trains_on_two_ranks_resumes_and_plays(capsys):
    run = deepmimic.train(**small_run(num_workers=2), network=Residual)
    assert "WhitenHidden is off" in capsys.readouterr().err
    before = actor_of(run)
    deepmimic.train(resume=True, max_samples=192, num_workers=1, network=Residual)
    assert (actor_of(run) != before).any() and read_header(run.model_file)["version"] == 3
    controller = deepmimic.load_controller(run.model_file)
    assert controller.act(*controller.reference_state()).shape == (36,)
    with pytest.raises(InputError, match="other layers than `network`"):
        deepmimic.train(resume=True, network=dense)
    assert main(["export", "--model_files", "output", "-o", "a.onnx"]) == 2


def test_a_version_3_model_still_plays():
    scores = deepmimic.evaluate(
        model_files=FIXTURES / "model_version_3.ckpt", episodes=2, seconds=0.5, pushes=False
    )
    assert scores["return"] > 0.6
