"""Testing a policy in PyBullet while it trains in another engine."""

import contextlib
import math
import time
from dataclasses import replace

import numpy as np

from deepmimic.agents.rl_agent import RLAgent
from deepmimic.request import Request
from deepmimic.training.logs import Row
from deepmimic.world import build_env

# The share of the run's time that the checks may take.
TIME_SHARE = 0.06
# A fall in return beyond this is worth a warning.
NOTABLE_GAP = 0.1


class CrossCheck:
    """Runs as many episodes as its share of the time has paid for. They never affect learning."""

    def __init__(self, request: Request, agent: RLAgent) -> None:
        self._request = replace(request, settings=replace(request.settings, engine="pybullet"))
        self._agent, self._started = agent, time.monotonic()
        self._spent = 0.0
        self._round_seconds = 0.5  # For one episode on each rank; a guess until it is measured.

    def run(self, last: bool) -> Row:
        agent, started = self._agent, time.monotonic()
        ranks = agent.communicator.size
        affordable = (TIME_SHARE * (started - self._started) - self._spent) / self._round_seconds
        affordable = agent.communicator.sum(np.array([affordable]))[0] / ranks
        rounds = min(int(affordable), math.ceil(agent.settings.test_episodes / ranks))
        if rounds * ranks < min(4, agent.settings.test_episodes) and not last:
            return {}
        rounds = max(rounds, 1)
        with contextlib.closing(build_env(self._request, 1)) as env:
            figures = agent.test(env, rounds * ranks)
        seconds = time.monotonic() - started
        self._spent += seconds
        # Episodes grow longer as the policy improves, so never expect them to get cheaper.
        self._round_seconds = max(self._round_seconds, seconds / rounds)
        return {"PyBullet_Score": figures["Score"], "PyBullet_Episodes": rounds * ranks}


def gap_warning(tests: Row) -> str:
    own, judged = tests.get("Test_Score", 0), tests.get("PyBullet_Score", math.inf)
    if own - judged <= NOTABLE_GAP:
        return ""
    return (
        f"The return is {own:.2f} in the vector engine but {judged:.2f} in {tests['PyBullet_Episodes']:.0f} "
        "PyBullet episodes. If `eval` confirms the gap, go on with --resume --engine pybullet and a larger budget."
    )
