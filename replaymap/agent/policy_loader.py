"""Opening the policy or model that a command line names."""

import re
from functools import partial

from replaymap import plugins
from replaymap.agent.baselines import any_town, follow_clue
from replaymap.agent.cold_start import PREFIX, ColdStartTeacher
from replaymap.agent.policy import ModelPolicy, Policy, ScriptedPolicy
from replaymap.agent.systems import SystemName, load_system
from replaymap.errors import InputError, needs_extra
from replaymap.models.chat import ChatModel
from replaymap.snapshot.store import Snapshot, SnapshotName, open_snapshot

_MODELS = "openai:MODEL@URL, transformers:MODEL or vllm:MODEL"
_MODEL_PREFIXES = ("openai:", "transformers:", "vllm:", PREFIX)
_SCRIPTED = {"baseline": follow_clue, "random": any_town}


def open_policy(
    spec: str | Policy,
    system: SystemName = "minimal",
    snapshot: SnapshotName | Snapshot | None = None,
) -> Policy:
    """The policy that `spec` names, as `--policy` does.

    That is a model (`openai:MODEL@URL`, `transformers:MODEL` or `vllm:MODEL`), a model after
    `cold-start:`, which then writes GeoVista's SFT data, a scripted baseline
    (`baseline`, `random` or `blind`), or `module:attribute`: a `Policy`, its class, or a function
    from a `Prompt` to a reply. A baseline answers in the format of `system`, and `blind` needs
    `snapshot`. Raises InputError for any other name, and MissingExtraError for a missing engine.
    """
    if not isinstance(spec, str):
        return spec
    if spec in _SCRIPTED:
        return ScriptedPolicy(spec, partial(_SCRIPTED[spec], load_system(system)))
    if spec == "blind":
        from replaymap.agent.blind import blind_policy

        if snapshot is None:
            raise InputError("`blind` answers from a snapshot: name one")
        return blind_policy(open_snapshot(snapshot), load_system(system).datum)
    if spec.startswith(PREFIX):
        return ColdStartTeacher(open_model(spec.removeprefix(PREFIX)), load_system(system))
    if is_plugin_policy(spec):
        return _plugin_policy(spec)
    if ":" not in spec:
        names = ", ".join((*_SCRIPTED, "blind", _MODELS))
        raise InputError(f"no policy is called {spec!r}: use {names}")
    return ModelPolicy(open_model(spec))


def is_plugin_policy(spec: str) -> bool:
    return plugins.is_plugin(spec) and not spec.startswith(_MODEL_PREFIXES)


def _plugin_policy(spec: str) -> Policy:
    try:
        part = plugins.load(spec)
    except InputError as error:  # It may be a model of an engine that we lack.
        raise InputError(f"{error}; a model is named as {_MODELS}") from error
    policy = part() if isinstance(part, type) and issubclass(part, Policy) else part
    if isinstance(policy, Policy):
        policy.name = getattr(policy, "name", spec)
        return policy
    if not callable(part):
        raise InputError(f"{spec} is neither a Policy nor a function of a prompt")
    return ScriptedPolicy(spec, part)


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
