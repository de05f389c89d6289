"""One of a system's tools, for verl's own `tool_agent` loop."""

import asyncio
from typing import Any
from weakref import WeakKeyDictionary

from msgspec.structs import replace

from replaymap.agent.data_gaps import require_data
from replaymap.agent.rollout import Rollout
from replaymap.agent.task import Task
from replaymap.agent.tool import ToolCall
from replaymap.errors import InputError, needs_extra
from replaymap.integrations.hosting import Hosted, open_hosted, unpacked
from replaymap.integrations.verl.reward import FAILURE, ROW_SYSTEM, ROW_TASK

with needs_extra("verl"):
    from verl.tools.base_tool import BaseTool
    from verl.tools.schemas import OpenAIFunctionToolSchema, ToolResponse

# verl creates and releases a tool around every call: only its `agent_data` lasts an episode.
_ROLLOUTS: WeakKeyDictionary[Any, Rollout] = WeakKeyDictionary()
_UNKNOWN_TASK = Task(id="", clue="of a row that replaymap did not write")


class Tool(BaseTool):  # type: ignore[misc]
    """Its `config` names the `snapshot`, the `system` and the `tool`."""

    def __init__(self, config: dict[str, Any], tool_schema: Any = None) -> None:
        hosted = _open(config)
        system = hosted.system
        if config["tool"] not in system.tools:
            raise InputError(f"{system.name} has the tools {', '.join(system.tools)}")
        require_data(hosted.backend.snapshot, replace(system, tools=(config["tool"],)))
        self._tool = system.tool(config["tool"])
        super().__init__(config, tool_schema)

    def get_openai_tool_schema(self) -> Any:
        tool = self._tool
        function = {"name": tool.name, "description": tool.description, "parameters": tool.schema}
        return OpenAIFunctionToolSchema(type="function", function=function)

    async def execute(
        self, instance_id: str, parameters: dict[str, Any], *, agent_data: Any, **_: object
    ) -> tuple[Any, float, dict[str, Any]]:
        call = ToolCall(self._tool.name, parameters if isinstance(parameters, dict) else {})
        try:
            observation = await asyncio.to_thread(self._rollout(agent_data).use, call)
        except Exception as error:
            # verl would show it to the model and train on. The reward raises it again.
            agent_data.extra_fields[FAILURE] = f"{call.name} failed: {error}"
            raise
        # Even `image=None` is refused.
        images = {"image": [i.pixels() for i in observation.images]} if observation.images else {}
        return ToolResponse(text=observation.text, **images), 0.0, {}

    def _rollout(self, agent_data: Any) -> Rollout:
        if agent_data not in _ROLLOUTS:
            row = agent_data.tools_kwargs or {}
            task = unpacked(row[ROW_TASK]) if row.get(ROW_TASK) else _UNKNOWN_TASK
            _ROLLOUTS[agent_data] = _open(self.config, row.get(ROW_SYSTEM)).rollout(task)
        return _ROLLOUTS[agent_data]


def _open(config: dict[str, Any], system: str | None = None) -> Hosted:
    return open_hosted(
        config["snapshot"], system or config["system"], config.get("plugin_file", "")
    )
