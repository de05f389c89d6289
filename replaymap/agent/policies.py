"""Opening the policy that a command line names."""

from replaymap.agent.baselines import baseline
from replaymap.agent.policy import Policy
from replaymap.agent.system import System
from replaymap.errors import InputError


def open_policy(spec: str, system: System) -> Policy:
    if spec == "baseline":
        return baseline(system)
    raise InputError(f"no policy is called {spec!r}")
