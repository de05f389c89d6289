"""Tasks, tools, systems, policies, rewards and the episode loop."""
