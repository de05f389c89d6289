"""Opening the policy or model that a command line names."""

import re

from replaymap.agent.baselines import baseline, random_guess
from replaymap.agent.policy import ModelPolicy, Policy
from replaymap.agent.system_spec import System
from replaymap.errors import InputError, needs_extra
from replaymap.models.chat import ChatModel

_MODELS = "openai:MODEL@URL, transformers:MODEL or vllm:MODEL"
_SCRIPTED = {"baseline": baseline, "random": random_guess}


def open_policy(spec: str, system: System) -> Policy:
    """`baseline`, `random`, or a model as `open_model` takes it."""
    if spec in _SCRIPTED:
        return _SCRIPTED[spec](system)
    if ":" not in spec:
        raise InputError(f"no policy is called {spec!r}: use {', '.join(_SCRIPTED)}, {_MODELS}")
    return ModelPolicy(open_model(spec))


def open_model(spec: str) -> ChatModel:
    """`openai:MODEL@URL`, or `transformers:` or `vllm:` and a folder or a name on the Hub."""
    engine, _, model = spec.partition(":")
    if engine == "openai" and model:
        from replaymap.models.openai import OpenAIChat

        # A model's name may have an @ of its own.
        return OpenAIChat(*re.split(r"@(?=\w+://)", model, maxsplit=1))
    if engine in ("transformers", "vllm") and model:
        with needs_extra("train"):
            from replaymap.models.local import LocalChat

        return LocalChat(model, "vllm" if engine == "vllm" else "transformers")
    raise InputError(f"a model is named as {_MODELS}")
