"""A system's reward, as verl's `custom_reward_function`."""

import re
from collections.abc import Mapping
from typing import Final

from replaymap.agent.tool import Observation
from replaymap.errors import ReplaymapError
from replaymap.integrations.hosting import open_hosted, unpacked

FAILURE: Final = "replaymap_failure"
"""Where in an episode's `extra_info` a tool leaves an error that is not the model's doing."""
TRUNCATED: Final = "replaymap_truncated"
"""Where the reward manager says that a response was cut off at the token limit."""
_RESULT: Final = re.compile(r"<tool_response>(.*?)(?:</tool_response>|\Z)", re.DOTALL)


def compute_score(
    solution_str: str,
    ground_truth: str,
    extra_info: Mapping[str, object] | None = None,
    *,
    snapshot: str,
    system: str,
    plugin_file: str = "",
    **_: object,
) -> dict[str, float]:
    """The reward of a decoded response, split into turns at its tool results."""
    if extra_info and (failure := extra_info.get(FAILURE)):
        raise ReplaymapError(failure)
    pieces = _RESULT.split(solution_str)
    results = (
        Observation(text.strip(), error=text.strip().startswith("Error: ")) for text in pieces[1::2]
    )
    steps = list(zip(pieces[::2], (*results, None), strict=True))
    hosted = open_hosted(snapshot, system, plugin_file)
    truncated = bool(extra_info and extra_info.get(TRUNCATED))
    episode = hosted.episode(unpacked(ground_truth), steps, truncated=truncated)
    return {"score": episode.reward, "answered": float(episode.guess is not None)}
