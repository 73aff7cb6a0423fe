"""Run by test_mpi.py on several ranks. Each rank saves what it ended up with."""

import os
import sys

import numpy as np

from deepmimic.util import communicator as communication
from support.toy import EchoEnv, toy_agent

if "by messages" in sys.argv:
    communication.MOST_SHARED_BYTES = 0
communicator = communication.connect()
rank, size = communicator.rank, communicator.size
if sys.argv[1] == "shared batch":
    whole = {"MiniBatchSize": 256, "Epochs": 3, "Optimizer": "momentum", "ActorWeightDecay": 0.01}
    whole |= {"ActorNet": [40, 70], "WhitenHidden": True, "MaxGradientNorm": 0.5}
    source = toy_agent(**whole)
    paths = []
    source.replay_buffer.store = lambda path: paths.append(path)
    source.train()
    agent = toy_agent(communicator=communicator, **whole)
    for path in paths[rank::size]:
        agent.replay_buffer.store(path)
    if os.path.exists("earlier.npz"):
        agent.restore(dict(np.load("earlier.npz")))
    agent.update(learn=True)
    agent.prepare_to_save()
    if not rank:
        np.savez(f"state-{size}.npz", **agent.to_arrays())
else:
    agent = toy_agent(EchoEnv(size=1 + rank, length=[1, 500, 7][rank]), communicator)
    for _ in range(3):
        agent.train()
        agent.finish_episodes()
        agent.test(agent.env, 2)
    if sys.argv[1] == "disagree":
        agent.policy.critic.parameters[0] += rank * 1e-6
        agent.solver.check_agreement()
policy = agent.policy
np.save(
    f"{size}-{rank}.npy",
    np.r_[policy.actor.parameters, policy.critic.parameters, policy.normalizer.deviation],
)
