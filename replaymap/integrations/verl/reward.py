"""A system's reward, as verl's `custom_reward_function`."""

from replaymap.integrations.hosting import open_hosted, unpacked


def compute_score(
    solution_str: str, ground_truth: str, *, snapshot: str, system: str, **_: object
) -> dict[str, float]:
    """Marks the last turn alone: the tools' replies before it are full of coordinates."""
    last_turn = solution_str.rpartition("<tool_response>")
    reply = last_turn[2].partition("</tool_response>")[2] if last_turn[1] else solution_str
    episode = open_hosted(snapshot, system).marked(unpacked(ground_truth), reply)
    return {"score": episode.reward, "answered": float(episode.guess is not None)}
