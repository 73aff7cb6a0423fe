"""PPO's losses and their gradient, as one TensorFlow graph."""

from collections.abc import Callable
from typing import Any

from deepmimic.agents.policy import Policy
from deepmimic.agents.settings import AgentSettings
from deepmimic.agents.tensors import Tensor, compile_graph, forward, tf, unflatten
from deepmimic.records import ActionSpace
from deepmimic.util.compiled import Array

# What follows the gradients in the flat result. All are sums over samples.
STATISTICS = (
    "actor_count",
    "critic_count",
    "noise_count",
    "actor_loss",
    "critic_loss",
    "clipped",
    "kl",
)


def build_gradient(
    policy: Policy, space: ActionSpace, settings: AgentSettings
) -> Callable[..., Array]:
    """A function from weights and a minibatch to the flat vector that `Solver.step` takes.

    Observations, actions and values are all normalized.
    """
    low, high = (
        tf.constant((bound - policy.action_mean) / policy.action_deviation, tf.float32)
        for bound in (space.low, space.high)
    )

    def decay(weights: list[Tensor], coefficient: float) -> Tensor:
        return (
            coefficient * tf.add_n([tf.nn.l2_loss(kernel) for kernel in weights[::2]])
            if coefficient
            else 0.0
        )

    def gradient(
        actor_parameters: Tensor, critic_parameters: Tensor, shares: Tensor,
        level: Tensor, old_noise: Tensor,
        actor_inputs: Tensor, actions: Tensor, old_means: Tensor, advantages: Tensor,
        critic_inputs: Tensor, value_targets: Tensor,
    ) -> Tensor:  # fmt: skip
        actor, critic = (
            unflatten(policy.actor, actor_parameters),
            unflatten(policy.critic, critic_parameters),
        )
        counts = [tf.cast(tf.size(values), tf.float32) for values in (advantages, value_targets)]
        with tf.GradientTape() as tape:
            tape.watch([*actor, *critic, shares])
            noise = level * tf.exp(shares - tf.reduce_mean(shares))
            means = forward(policy.actor, actor, actor_inputs)
            # The densities' constant factors cancel, as the noise's geometric mean is fixed.
            closer = tf.square((actions - old_means) / old_noise) - tf.square(
                (actions - means) / noise
            )
            ratio = tf.exp(tf.minimum(tf.reduce_sum(closer, axis=1) / 2, 20.0))
            held = tf.clip_by_value(ratio, 1 - settings.ratio_clip, 1 + settings.ratio_clip)
            surrogate = tf.reduce_sum(tf.minimum(ratio * advantages, held * advantages))
            overshoot = tf.nn.relu(means - high) + tf.nn.relu(low - means)
            actor_loss = settings.bound_loss_weight * tf.nn.l2_loss(overshoot) - surrogate
            actor_loss += counts[0] * decay(actor, settings.actor.weight_decay)
            critic_loss = tf.nn.l2_loss(
                forward(policy.critic, critic, critic_inputs) - value_targets[:, None]
            )
            critic_loss += counts[1] * decay(critic, settings.critic.weight_decay)
            loss = actor_loss + critic_loss
        clipped = tf.reduce_sum(tf.cast(tf.abs(ratio - 1) > settings.ratio_clip, tf.float32))
        kl = tf.nn.l2_loss((means - old_means) / old_noise)
        gradients = [
            tf.reshape(piece, [-1]) for piece in tape.gradient(loss, [*actor, *critic, shares])
        ]
        return tf.concat(
            [*gradients, tf.stack([*counts, counts[0], actor_loss, critic_loss, clipped, kl])],
            axis=0,
        )

    inputs, outputs = [None, policy.actor.widths[0]], [None, policy.actor.widths[-1]]
    parameters = policy.actor.parameters.shape, policy.critic.parameters.shape
    shapes: tuple[Any, ...] = (
        *parameters,
        outputs[1:],
        [],
        outputs[1:],
        inputs,
        outputs,
        outputs,
        [None],
        inputs,
        [None],
    )
    return compile_graph(gradient, shapes)
