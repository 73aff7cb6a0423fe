"""Run by test_mpi.py on several ranks. Each rank saves what it ended up with."""

import sys

import numpy as np

from deepmimic.util.communicator import connect
from support.toy import EchoEnv, toy_agent

communicator = connect()
rank, size = communicator.rank, communicator.size
if sys.argv[1] == "shared batch":
    whole = {"MiniBatchSize": 256, "Epochs": 3, "Optimizer": sys.argv[2], "ActorWeightDecay": 0.01}
    source = toy_agent(**whole)
    paths = []
    source.replay_buffer.store = lambda path: paths.append(path)
    source.train()
    agent = toy_agent(communicator=communicator, **whole)
    for path in paths[rank::size]:
        agent.replay_buffer.store(path)
    agent.update(learn=True)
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
