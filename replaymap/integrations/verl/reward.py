"""A system's reward, as verl's `custom_reward_function`."""

import re
from collections.abc import Mapping
from typing import Any, Final

from replaymap.agent.tool import Observation
from replaymap.errors import ReplaymapError
from replaymap.integrations.hosting import open_hosted, unpacked

ROW_TASK: Final = "replaymap_task"
ROW_SYSTEM: Final = "replaymap_system"
"""These two are keys of a row's `tools_kwargs`, which is all that a tool sees of the row."""
FAILURE: Final = "replaymap_failure"
"""Where in an episode's `extra_info` a tool leaves an error that is not the model's doing."""
TRUNCATED: Final = "replaymap_truncated"
"""Where the reward manager says that a response was cut off at the token limit."""
_RESULT: Final = re.compile(r"<tool_response>(.*?)(?:</tool_response>|\Z)", re.DOTALL)


def row_system(extra_info: Mapping[str, Any] | None) -> str | None:
    """An exported row names its system. Any other is played by the configuration's."""
    return ((extra_info or {}).get("tools_kwargs") or {}).get(ROW_SYSTEM)


def compute_score(
    solution_str: str,
    ground_truth: str,
    extra_info: Mapping[str, Any] | None = None,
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
    hosted = open_hosted(snapshot, row_system(extra_info) or system, plugin_file)
    truncated = bool(extra_info and extra_info.get(TRUNCATED))
    episode = hosted.episode(unpacked(ground_truth), steps, truncated=truncated)
    return {"score": episode.reward, "answered": float(episode.guess is not None)}
