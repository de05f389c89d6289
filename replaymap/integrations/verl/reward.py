"""A system's reward, as verl's `custom_reward_function`."""

from collections.abc import Mapping
from typing import Final

from replaymap.errors import ReplaymapError
from replaymap.integrations.hosting import open_hosted, unpacked

FAILURE: Final = "replaymap_failure"
"""Where in an episode's `extra_info` a tool leaves an error that is not the model's doing."""


def compute_score(
    solution_str: str,
    ground_truth: str,
    extra_info: Mapping[str, object] | None = None,
    *,
    snapshot: str,
    system: str,
    **_: object,
) -> dict[str, float]:
    """Marks the last turn alone: the tools' replies before it are full of coordinates."""
    if extra_info and (failure := extra_info.get(FAILURE)):
        raise ReplaymapError(failure)
    last_turn = solution_str.rpartition("<tool_response>")
    reply = last_turn[2].partition("</tool_response>")[2] if last_turn[1] else solution_str
    episode = open_hosted(snapshot, system).marked(unpacked(ground_truth), reply)
    return {"score": episode.reward, "answered": float(episode.guess is not None)}
