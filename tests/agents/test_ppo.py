from dataclasses import replace

import numpy as np
import pytest

from deepmimic.agents.losses.ppo import ActorBatch, CriticBatch, neighbouring_outputs
from deepmimic.agents.networks.tensorflow_setup import tf
from deepmimic.agents.normalizer import Normalizer
from deepmimic.agents.optimizers import Optimizer, SyncedOptimizer
from deepmimic.agents.path import Path
from deepmimic.agents.replay_buffer import ReplayBuffer
from deepmimic.agents.returns import lambda_returns
from deepmimic.agents.rl_agent import Mode
from deepmimic.agents.settings.network import NetworkSettings
from deepmimic.interfaces.environment import End
from deepmimic.interfaces.spaces import ActionSpace
from deepmimic.runtime.actor import ACTIVATIONS
from deepmimic.util.communicator import SerialCommunicator
from support.toy import EchoEnv, toy_agent

STEP = np.dtype([("reward", np.float32)])


def path_of(rewards, end):
    return Path(
        np.zeros((len(rewards) + 1, 1), np.float32), np.array([(r,) for r in rewards], STEP), end
    )


def test_returns_match_hand_worked_numbers():
    buffer = ReplayBuffer(100, 1, STEP)
    for rewards, end in [
        ([1, 2], End.FAIL),
        ([1], End.SUCCESS),
        ([1], End.TIMEOUT),
        ([3], End.CUT),
    ]:
        buffer.store(path_of(rewards, end))
    values = [9, 4, 7, 9, 7, 9, 6, 9, 8]
    returns = lambda_returns(buffer.batch(), values, 0.5, 0.25, (0, 2))
    assert returns.tolist() == [1 + 0.5 * (0.75 * 4 + 0.25 * 2), 2, 2, 4, 7]
    assert buffer.batch().rows.tolist() == [0, 1, 3, 5, 7]


def test_a_full_buffer_drops_its_oldest_paths_whole():
    buffer = ReplayBuffer(4, 1, STEP)
    for rewards in ([1, 2], [3], [4, 5]):
        buffer.store(path_of(rewards, End.CUT))
    assert buffer.batch().steps["reward"].tolist() == [3, 4, 5]


def test_normalizer_groups():
    values = (
        np.random.default_rng(0)
        .normal([1, 2, 3, 4, 5], [1, 2, 3, 4, 0], (500, 5))
        .astype(np.float32)
    )
    normalizer = Normalizer(np.full(5, 0.5), np.full(5, 0.01), np.array([0, -1, 7, 7, 0]), clip=5)
    for part in np.split(values, [100, 100]):
        normalizer.update(part, SerialCommunicator())
    pooled = values[:, 2:4]
    assert normalizer.mean == pytest.approx(
        [values[:, 0].mean(), 0.5, pooled.mean(), pooled.mean(), 5], 1e-5
    )
    assert normalizer.deviation == pytest.approx(
        [values[:, 0].std(), 0.01, pooled.std(), pooled.std(), 0.02], 1e-5
    )
    assert normalizer.normalize(values).max() == 5


def tensorflow_outputs(network, parameters, values):
    pieces = tf.split(parameters, [int(np.prod(shape)) for shape in network.shapes])
    for layer, (kernel, bias) in enumerate(zip(pieces[::2], pieces[1::2], strict=True)):
        values = getattr(tf.nn, network.activation)(values) if layer else values
        values = values @ tf.reshape(kernel, [-1, len(bias)]) + bias
    return values


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_ppo_gradients_match_tensorflow(activation):
    random = np.random.default_rng(0)
    env = EchoEnv()
    env.spec = replace(env.spec, action=ActionSpace(*np.outer([0, 1, -0.1, 0.1], np.ones(3))))
    agent = toy_agent(
        env,
        ActorNet=[7, 6],
        Activation=activation,
        ActorInitOutputScale=1,
        ExpParamsBeg={"Noise": 1},
    )
    policy, inputs = agent.policy, random.normal(size=(40, 2)).astype(np.float32)
    actions, old_means = (policy.actor(inputs) + random.normal(0, 0.3, (2, 40, 3))).astype("f")
    advantages, targets = random.normal(size=(2, 40)).astype(np.float32)
    weights = policy.actor.parameters, policy.critic.parameters, np.float32([0.2, 0, -0.1])
    actor, critic, shares = map(tf.Variable, weights)
    with tf.GradientTape() as tape:
        noise = tf.exp(shares - tf.reduce_mean(shares))
        means = tensorflow_outputs(policy.actor, actor, inputs)
        closer = (actions - old_means) ** 2 - ((actions - means) / noise) ** 2
        ratios = tf.exp(tf.reduce_sum(closer, 1) / 2)
        gains = tf.minimum(ratios * advantages, tf.clip_by_value(ratios, 0.8, 1.2) * advantages)
        loss = tf.nn.l2_loss(tf.nn.relu(tf.abs(means) - 0.1)) - tf.reduce_sum(gains)
        loss += tf.nn.l2_loss(tensorflow_outputs(policy.critic, critic, inputs)[:, 0] - targets)
    expected = np.concatenate(tape.gradient(loss, [actor, critic, shares]))
    batch = ActorBatch(inputs, actions, old_means, advantages)
    policy.noise_shares[:] = weights[2]
    flat = agent._loss(batch, CriticBatch(inputs, targets, targets))
    assert 0 < flat[-3] < 40, "some ratios are clipped, and some are not"
    assert flat[: len(expected)] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("method", ["momentum", "adam"])
def test_optimizers_match_tensorflow(method):
    random = np.random.default_rng(0)
    weights, theirs = np.ones(5, np.float32), tf.Variable(tf.ones(5))
    first, second = tf.Variable(tf.zeros(5)), tf.Variable(tf.zeros(5))
    optimizer = Optimizer(weights, method, NetworkSettings((), 0.1, 0.9, 0))
    for step in range(1, 20):
        gradient = random.normal(size=5).astype(np.float32)
        optimizer.step(4 * gradient, 4)
        shared = {"var": theirs.handle, "lr": 0.1, "grad": gradient}
        if method == "adam":
            powers = {"beta1_power": 0.9**step, "beta2_power": 0.99**step}
            tf.raw_ops.ResourceApplyAdam(
                m=first.handle,
                v=second.handle,
                beta1=0.9,
                beta2=0.99,
                epsilon=1e-8,
                **powers,
                **shared,
            )
        else:
            tf.raw_ops.ResourceApplyMomentum(accum=first.handle, momentum=0.9, **shared)
    assert weights == pytest.approx(theirs.numpy(), abs=1e-5)


def test_a_gradient_that_is_not_finite_is_skipped():
    weights = np.ones(2, np.float32)
    solver = SyncedOptimizer(
        {"a": Optimizer(weights, "adam", NetworkSettings((), 0.1, 0.9, 0))}, SerialCommunicator()
    )
    solver.step(np.array([1, np.nan, 1], np.float32))
    assert weights.tolist() == [1, 1]


def test_ppo_losses_match_hand_worked_numbers():
    agent = toy_agent(ActorNet=[], CriticNet=[], ActorWeightDecay=0.5, ExpParamsBeg={"Noise": 1})
    # The mean is 3 and the value 1 for both samples. The second's ratio is exp(0.5).
    agent.policy.actor.parameters[:], agent.policy.critic.parameters[:] = [2, 0, 1], [0, 0, 1]
    batch = ActorBatch(*map(np.float32, ([[1, 0]] * 2, [[3], [3]], [[3], [2]], [2, 1])))
    flat = agent._loss(batch, CriticBatch(batch.inputs, np.array([0, 4]), np.ones(2)))
    bound, decay, surrogate = 2 * 0.5 * (3 - 2) ** 2, 2 * 0.5 * 0.5 * 2**2, 2 + 1.2
    assert flat[7:-1] == pytest.approx([2, 2, 2, bound + decay - surrogate, 0.5 * (1 + 9), 1, 0.5])
    assert flat[:6] == pytest.approx([2 + 2 * 0.5 * 2, 0, 2, -2, 0, -2])


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"TargetKL": 0.02, "ActorStepsize": 1e-4},
        {
            "Optimizer": "momentum",
            "ExpParamsBeg": {"Rate": 0.5, "Noise": 0.3},
            "ExpParamsEnd": {"Rate": 0.5, "Noise": 0.3},
        },
    ],
)
def test_ppo_learns(changes):
    agent = toy_agent(**changes)
    assert agent.test(agent.env, 16)["Score"] < 0.55
    for _ in range(40):
        agent.train()
    assert agent.test(agent.env, 16)["Score"] > 0.95


@pytest.mark.parametrize(("end", "share"), [(End.TIMEOUT, 1), (End.FAIL, 0.5)])
def test_time_limits_bootstrap_and_failures_do_not(end, share):
    agent = toy_agent(EchoEnv(length=1, end=end))
    for _ in range(40):
        reward = agent.train()["Train_Reward"]
    assert agent.policy.value(agent.env.observations).mean() == pytest.approx(
        2 * reward * share, abs=0.15
    )


def test_modes():
    agent = toy_agent(EchoEnv(length=10))
    agent.train()
    assert (agent.mode, agent.samples, agent.episodes, agent.replay_buffer.size) == (
        Mode.TRAIN,
        256,
        24,
        0,
    )
    agent.finish_episodes()
    assert (agent.mode, agent.replay_buffer.batch().lengths.tolist()) == (Mode.TRAIN_END, [8] * 8)
    count = agent.policy.normalizer.count
    agent.test(agent.env, 11)
    assert (agent.mode, agent.replay_buffer.size, agent.policy.normalizer.count) == (
        Mode.TEST,
        64,
        count,
    )
    assert agent.train()["Samples"] == 256 + 64 + 256


def test_exploded_episodes_are_dropped_and_counted():
    agent = toy_agent(EchoEnv(length=8, end=End.EXPLODED))
    before = agent.policy.actor.parameters.copy()
    assert agent.train()["Exploded"] == 32
    assert agent.policy.normalizer.count == 0
    assert (agent.policy.actor.parameters == before).all()


def test_stock_schedule_keys():
    rates = {"ExpParamsBeg": {"Rate": 1}, "ExpParamsEnd": {"Rate": 0}}
    agent = toy_agent(
        InitSamples=300, NormalizerSamples=600, ExpAnnealSamples=1024, TarClipFrac=10, **rates
    )
    rows, counts = [], []
    for _ in range(9):
        agent.set_progress(0)
        rows.append(agent.train())
        counts.append(agent.policy.normalizer.count)
    assert [np.isnan(row["Critic_Loss"]) for row in rows[:3]] == [True, True, False]
    assert counts[1] < counts[2] == counts[-1]
    assert [row["Exp_Rate"] for row in rows[:6]] == [1, 0.75, 0.5, 0.25, 0, 0]
    assert [row["Actor_Stepsize"] for row in rows[6:]] == [3e-3, 6e-3, 1e-2]
    assert toy_agent(UpdatePeriod=2.5).rollout_length == 40


def test_noise_moves_to_the_action_that_does_not_matter():
    class WithIdleAction(EchoEnv):
        spec = replace(
            EchoEnv.spec, action=ActionSpace(*np.repeat([[0.0], [1], [-2], [2]], 2, axis=1))
        )

    agent = toy_agent(WithIdleAction(), NoiseStepsize=0.01, NoiseSpread=1.3)
    for _ in range(15):
        agent.train()
    assert np.exp(agent.policy.noise_shares) == pytest.approx([1 / 1.3, 1.3], abs=0.03)


def test_smoothness_has_the_slope_of_the_squared_changes_within_paths():
    agent = toy_agent(ActorNet=[], CriticNet=[], BoundLossWeight=0)
    # Paths of 3 and 2 steps, whose outputs are their first inputs: 0.5 / 2 × (1² + 2² + 4²) w² in all.
    agent.policy.actor.parameters[:] = [1, 0, 0]
    inputs, zeros = np.float32([[0, 0], [1, 0], [3, 0], [9, 0], [5, 0]]), np.zeros(5, np.float32)
    outputs = inputs[:, :1]
    batch = ActorBatch(
        inputs,
        outputs,
        outputs,
        zeros,
        neighbouring_outputs(outputs, np.array([0, 1, 2, 4, 5])),
        0.5,
    )
    assert agent._loss(batch, CriticBatch(inputs, zeros, zeros))[:3] == pytest.approx([10.5, 0, 0])
