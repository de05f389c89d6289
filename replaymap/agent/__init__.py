"""The agent's side: tasks, tools, policies, rewards and the episode loop.

A `System` (`system_spec`, `systems`) names the prompts, tools, call syntax, answer reader and
reward. A `Rollout` runs it on one `Task`: each reply of a `Policy` is parsed into a tool call,
whose `Observation` becomes the next message, or into a `Guess`, which ends the `Episode`. Tools
reach maps only through a `Backend`, so the same episode runs live or offline.
"""
