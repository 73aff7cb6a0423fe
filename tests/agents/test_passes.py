"""The compiled passes and the sharded optimizer, against TensorFlow and plain NumPy."""

import numpy as np
import pytest
from scipy import linalg

from deepmimic.agents.networks.dense import DenseNetwork
from deepmimic.agents.networks.device import CPU, Device
from deepmimic.agents.optimizers import Optimizer
from deepmimic.agents.settings.network import NetworkSettings
from deepmimic.agents.shards import Shards
from deepmimic.agents.symmetry import Symmetry
from deepmimic.agents.whitening import DAMPING, Whitening
from deepmimic.interfaces.environment import Mirror
from deepmimic.util.communicator import SerialCommunicator
from deepmimic.util.lane_bits import HAS_BFLOAT16
from support.toy import toy_agent


def random_mirror(size, random):
    """Two thirds of the values have twins. The rest are their own images, or their own negatives."""
    order = np.arange(size)
    first, second = random.permutation(size)[: size // 3 * 2].reshape(2, -1)
    order[first], order[second] = second, first
    return Mirror(order, random.choice(np.float32([-1, 1]), size)[np.minimum(order, range(size))])


def random_network(widths, symmetric, random):
    """With its two mirrors, or with None."""
    network = DenseNetwork.initial(widths, "relu", random)
    network.parameters += random.normal(0, 0.05, len(network.parameters))
    if not symmetric:
        return network, None
    mirrors = random_mirror(widths[0], random), random_mirror(widths[-1], random)
    Symmetry(network, *mirrors).impose()
    return network, mirrors


def tied(network, mirrors, flat):
    """The mean of each two twins."""
    if mirrors:
        Symmetry(network.over(flat), *mirrors).impose()
    return flat


def distance(found, expected):
    return np.linalg.norm(found - expected) / (np.linalg.norm(expected) or 1)


@pytest.mark.parametrize("symmetric", [False, True])
@pytest.mark.parametrize("widths", [(3, 2), (5, 7, 1), (41, 70, 34, 19), (401, 132, 6, 40)])
def test_passes_match_tensorflow(widths, symmetric):
    random = np.random.default_rng(widths)
    network, mirrors = random_network(widths, symmetric, random)
    oracle, gradient = Device("tensorflow").tracer(network), np.ones_like(network.parameters)
    mirror = mirrors and mirrors[0]
    exact, _ = CPU.passes(network, network, mirror)
    actor, critic = CPU.passes(network, network, mirror, bfloat16=True)
    # The memory grows, and is then used again for fewer rows.
    for rows in (5, 431, 50, 0):
        inputs, slopes = (random.normal(size=(rows, widths[at])).astype("f") for at in (0, -1))
        trace = oracle(inputs)
        expected = tied(network, mirrors, trace.gradient(slopes))
        for passes, reach in ((exact, 1e-5), (actor, 0.01 if HAS_BFLOAT16 else 1e-5)):
            assert distance(passes.forward(inputs), trace.outputs) < 1e-5
            passes.backward(slopes, gradient)
            assert distance(tied(network, mirrors, gradient), expected) < reach
        assert distance(critic.forward(inputs, seen=True), trace.outputs) < 0.02
        assert distance(exact(inputs), trace.outputs) < 1e-5


@pytest.mark.skipif(not HAS_BFLOAT16, reason="needs a processor that multiplies bfloat16")
@pytest.mark.parametrize(("noise", "rounded"), [(1, True), (0.001, False)])
def test_the_actor_is_rounded_only_while_its_noise_hides_that(noise, rounded):
    levels = {"Rate": 1, "Noise": noise}
    agent = toy_agent(Bfloat16=True, TargetKL=0.05, ActorInitOutputScale=1, ExpParamsBeg=levels)
    agent.train()
    agent.begin_rollout()
    observations, policy = agent.env.observations, agent.policy
    exact = policy.actor(policy.normalizer.normalize(observations))
    error = distance(agent.decide(observations)[1]["output"], exact)
    assert error < 0.02 and (error > 1e-5) == rounded


def test_a_nan_reaches_its_own_row_and_no_later_pass():
    network, _ = random_network((3, 4, 4, 1), False, np.random.default_rng(0))
    passes, gradient = CPU.passes(network, network, bfloat16=True)[1], network.parameters.copy()
    outputs = passes.forward(np.float32([[1, 2, 3], [np.nan, 0, 0]]))
    assert np.isnan(outputs[:, 0]).tolist() == [False, True]
    passes.backward(outputs, gradient)
    passes.take_weights()
    passes.backward(passes.forward(np.float32([[1, 2, 3]])), gradient)
    assert np.isfinite(gradient).all()


@pytest.mark.parametrize("symmetric", [False, True])
@pytest.mark.parametrize("ranks", [1, 2, 7, 64])
def test_shards_hold_each_weight_once(ranks, symmetric):
    random = np.random.default_rng(ranks)
    network, mirrors = random_network((137, 70, 9, 40, 11), symmetric, random)
    symmetry = mirrors and Symmetry(network, *mirrors)
    kernels = Whitening(network, SerialCommunicator()).kernels
    shards = Shards(len(network.parameters), kernels, symmetry, ranks)
    flat = random.normal(size=len(network.parameters)).astype("f")
    assert shards.sizes.sum() < 1.5 * len(flat), "padding must not grow with the ranks"
    rows, back = np.full(shards.sizes.sum() + 3, np.nan, np.float32), np.zeros_like(flat)
    starts = shards.starts + 3
    assert shards.collect(flat, rows, starts)
    shards.add(rows, starts, back)
    assert np.array_equal(back, tied(network, mirrors, flat))
    assert np.isfinite(rows[3:]).all() and np.isnan(rows[:3]).all()
    for place in (0, -1):
        spoiled = flat.copy()
        spoiled[np.flatnonzero(flat)[place]] = np.inf
        assert not shards.collect(spoiled, rows, starts)


@pytest.mark.parametrize("paired", sorted({False, HAS_BFLOAT16}))
@pytest.mark.parametrize(("widths", "symmetric"), [((5, 70, 8, 6), True), ((5, 7, 40, 6), False)])
def test_a_whitened_step_is_by_the_inverse_moments_of_a_batch_and_its_image(
    widths, symmetric, paired
):
    random = np.random.default_rng(0)
    network, mirrors = random_network(widths, symmetric, random)
    inputs = both = random.normal(size=(200, 5)).astype("f")
    if mirrors:
        both = np.vstack([inputs, mirrors[0].signs * inputs[:, mirrors[0].order]])
    gradient = random.normal(size=len(network.parameters)).astype("f")
    expected = network.over(tied(network, mirrors, gradient.copy()))
    for values, kernel in zip(network.hidden_outputs(both), expected.kernels[1:], strict=True):
        moments = values.T @ values / np.sum(values**2) * values.shape[1]
        kernel[:] = linalg.solve(moments + DAMPING * np.eye(len(moments)), kernel)
    whitening = Whitening(network, SerialCommunicator(), symmetric, paired)
    whitening.refresh(inputs, 0)
    before, symmetry = network.parameters.copy(), mirrors and Symmetry(network, *mirrors)
    settings = NetworkSettings((), 1, 0, 0)
    Optimizer(network.parameters, "momentum", settings, whitening, symmetry).step(gradient, 1)
    assert distance(before - network.parameters, expected.parameters) < (0.01 if paired else 1e-4)
    assert not symmetry or symmetry.holds()
