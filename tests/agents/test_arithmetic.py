"""The learners' parts against SciPy, TensorFlow and hand-worked numbers."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import linalg, stats

from deepmimic.agents.losses.bounded_actions import Squashed
from deepmimic.agents.losses.distributions import Categorical
from deepmimic.agents.losses.ppo import CriticBatch
from deepmimic.agents.memory import in_runs
from deepmimic.agents.networks.dense import DenseNetwork
from deepmimic.agents.networks.device import CPU, Device
from deepmimic.agents.normalizer import Normalizer
from deepmimic.agents.optimizers import Optimizer
from deepmimic.agents.path import Path as StepPath
from deepmimic.agents.replay_buffer import ReplayBuffer
from deepmimic.agents.samplers import Priorities, in_hindsight
from deepmimic.agents.settings.network import NetworkSettings
from deepmimic.agents.transitions import TransitionBuffer
from deepmimic.agents.whitening import DAMPING, Whitening
from deepmimic.interfaces.environment import End
from deepmimic.util.communicator import SerialCommunicator
from deepmimic.util.products import product
from support.gym_toys import RECALL, SPOT, gym_agent
from support.toy import EchoEnv, toy_agent


@pytest.mark.parametrize(
    ("name", "base"), [("Pendulum-v1", "sac.txt"), (SPOT, "ppo.txt"), (RECALL, "ppo_recurrent.txt")]
)
def test_tensorflow_gives_numpys_outputs_and_gradients(name, base):
    network, random = gym_agent(name, base, 1).policy.critic, np.random.default_rng(0)
    inputs = random.normal(size=(5, network.input_size)).astype("f")
    slopes = random.normal(size=(5, 1)).astype("f")
    inputs[:, -1] = 1
    trace = Device("tensorflow").tracer(network)(inputs)
    assert trace.outputs == pytest.approx(network(inputs), abs=1e-4)
    if isinstance(network, DenseNetwork):
        assert trace.gradient(slopes) == pytest.approx(
            network.trace(inputs).gradient(slopes), abs=1e-4
        )
        assert trace.input_gradient(slopes, 3) == pytest.approx(
            network.trace(inputs).input_gradient(slopes, 3), abs=1e-5
        )


def test_a_recurrent_update_sees_the_memories_that_acting_had():
    agent = gym_agent(
        RECALL, "ppo_recurrent.txt", BatchSize=64, NormalizerSamples=0, ActorInitOutputScale=1
    )
    agent.train()
    batch = agent.latest_batch
    order = in_runs(batch.rows, 4, np.random.default_rng(0))
    inputs = agent._gather(agent.policy.normalizer.normalize(batch.observations), batch.rows[order])
    assert 0.1 < inputs[:, -1].mean() < 0.6
    inputs[inputs[:, -1] == 0, 2:-1] = 9
    assert CPU.tracer(agent.policy.actor)(inputs).outputs == pytest.approx(
        batch.steps["output"][order], abs=1e-5
    )


def slope(function, values):
    steps = 1e-3 * np.eye(values.size).reshape(-1, *values.shape)
    return (
        np.reshape(
            [function(values + step) - function(values - step) for step in steps], values.shape
        )
        / 2e-3
    )


def test_squashed_actions_match_scipy_and_finite_differences():
    outputs = np.random.default_rng(1).normal(0, 0.5, (3, 4))

    def draw(values):
        return Squashed(values, np.random.default_rng(0))

    drawn = draw(outputs)
    density = stats.norm.logpdf(np.arctanh(drawn.actions), outputs[:, :2], np.exp(outputs[:, 2:]))
    assert drawn.log_chances == pytest.approx(
        np.sum(density - np.log(1 - drawn.actions**2), axis=1), abs=1e-5
    )
    expected = slope(
        lambda values: 3 * draw(values).actions.sum() + 0.7 * draw(values).log_chances.sum(),
        outputs,
    )
    assert drawn.slopes(np.full((3, 2), 3), 0.7) == pytest.approx(expected, abs=1e-3)


def test_categorical_matches_scipy_and_finite_differences():
    (new, old) = np.random.default_rng(0).normal(size=(2, 4, 3))
    actions = np.array([[0], [2], [1], [2]])

    def compare(values):
        return Categorical().compare(values, old, actions)

    found = compare(new)
    assert found.entropy == pytest.approx(stats.entropy(np.exp(new), axis=1).sum())
    assert found.kl == pytest.approx(stats.entropy(np.exp(old), np.exp(new), axis=1).sum())
    assert found.scores == pytest.approx(
        slope(lambda values: compare(values).log_ratios.sum(), new), abs=1e-5
    )
    assert found.entropy_slopes == pytest.approx(
        slope(lambda values: compare(values).entropy, new), abs=1e-5
    )


def test_ppo_options():
    def trained(**changes):
        agent = toy_agent(**changes)
        return agent, [agent.train() for _ in range(6)][-1]

    assert trained(StopKL=1e-9)[0].solver.optimizers["actor"].steps == 6 * 2
    assert (
        trained(LearnNoise=True, EntropyWeight=5)[1]["Entropy"]
        > trained(LearnNoise=True)[1]["Entropy"] + 0.05
    )
    agent, _ = trained(ValueClip=0.5)
    # Past the clip and nearer to the target: no pull. Past it and further: the full one.
    judged = CriticBatch(None, np.array([3.0, 3, 3]), np.zeros(3))
    errors, loss = agent._loss._value_errors(np.array([0.2, 1, -1]), judged)
    assert errors == pytest.approx([-2.8, 0, -4]) and loss == pytest.approx(
        (2.8**2 + 2.5**2 + 16) / 2
    )
    before = agent.policy.value(agent.env.observations)
    agent.policy.rescale_values(-40, 7)
    assert agent.policy.value(agent.env.observations) == pytest.approx(before, abs=1e-4)
    weights = np.zeros(2, np.float32)
    Optimizer(weights, "momentum", NetworkSettings((), 1, 0, 0, 0.5)).step(np.float32([6, 8]), 2)
    assert weights == pytest.approx([-0.3, -0.4])


def test_priorities_match_hand_worked_chances():
    priorities = Priorities(5, 0.5)
    priorities.revise(np.arange(3), np.array([1, -4, 25]))
    drawn, weights = priorities.draw(800, 1, np.random.default_rng(0))
    assert np.bincount(drawn) == pytest.approx([100, 200, 500], abs=2)
    assert weights == pytest.approx(np.take([1, 0.5, 0.2], drawn), 1e-4)


def test_hindsight_goals_come_from_later_in_the_same_episode():
    step = np.dtype([("reward", np.float32)])
    paths = ReplayBuffer(7, 2, step)
    buffer = TransitionBuffer(paths, whole_episodes=True)
    # Two episodes, interleaved and cut, the second of which wraps round the ring.
    for env, first, count, end in [
        (0, 10, 2, End.CUT),
        (1, 20, 2, End.CUT),
        (0, 12, 2, End.TIMEOUT),
        (1, 22, 3, End.FAIL),
    ]:
        places = np.float32([[first + index, -1] for index in range(count + 1)])
        paths.store(StepPath(places, np.full(count, -1, step), end, env))
        buffer.add(paths.batch())
        paths.clear()
    buffer.save(Path("replay.npz"))
    reloaded = TransitionBuffer(paths)
    reloaded.load(Path("replay.npz"))
    spec = replace(
        EchoEnv.spec, goal_rule=lambda achieved, wanted: (1.0 * (achieved == wanted)[:, 0], None)
    )
    for source in (buffer, reloaded):
        drawn = in_hindsight(source, np.arange(700) % 7, spec, 1, np.random.default_rng(0))
        pairs = {tuple(row) for row in drawn.following.tolist()}
        assert pairs == {
            (a, b) for span in (range(13, 15), range(21, 26)) for a in span for b in span if b >= a
        }
        assert (drawn.steps["reward"] == (drawn.following[:, 0] == drawn.following[:, 1])).all()
    assert (buffer.stored.following[:, 1] == -1).all()


def test_a_whitened_step_matches_scipy():
    random = np.random.default_rng(0)
    network = DenseNetwork.initial([3, 6, 5, 2], "relu", random)
    inputs = random.normal(size=(40, 3)).astype("f")
    gradient = random.normal(size=len(network.parameters)).astype("f")
    expected, values = network.over(network.parameters - 0.1 * gradient), inputs
    for layer in (1, 2):
        values = np.maximum(values @ network.kernels[layer - 1], 0)
        moments = values.T @ values / np.sum(values**2) * values.shape[1]
        # Plain descent between two whitenings is a step by the inverse of the moments.
        step = linalg.solve(
            moments + DAMPING * np.eye(len(moments)), network.over(gradient).kernels[layer]
        )
        expected.kernels[layer][:] = network.kernels[layer] - 0.1 * step
    whitening = Whitening(network, SerialCommunicator())
    whitening.refresh(inputs, 99)
    settings = NetworkSettings((), 0.1, 0, 0)
    Optimizer(network.parameters, "momentum", settings, whitening).step(gradient, 1)
    assert network.parameters == pytest.approx(expected.parameters, abs=1e-4)


def test_a_nan_passes_the_normalizer_and_relu():
    normalizer = Normalizer(np.ones(3), np.full(3, 2), np.zeros(3, int), clip=5)
    inputs = normalizer.normalize(np.array([[2, 99, -np.inf], [np.nan, 1, 1]]))
    assert inputs[0].tolist() == [0.5, 5, -5]
    outputs = DenseNetwork.initial((3, 4, 1), "relu", np.random.default_rng(0))(inputs)
    assert np.isnan(outputs[:, 0]).tolist() == [False, True]


@pytest.mark.parametrize("seed", range(12))
def test_products_of_any_shape_match_numpy(seed):
    random = np.random.default_rng(seed)
    rows, inner, columns = random.integers(1, 90, 3)
    left, right = (
        random.normal(size=shape).astype(np.float32) for shape in [(rows, inner), (inner, columns)]
    )
    exact = left.astype(float) @ right
    for pair in [(left, right), (np.asfortranarray(left), np.asfortranarray(right))]:
        assert product(*pair) == pytest.approx(exact, abs=1e-4)
