"""GeoVista's cold start: a teacher model proposes regions, then searches, then the final reasoning.

Each phase's instruction goes to the teacher alone. The episode keeps the system's own prompts, so
SFT and RL see the same ones.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Final

from msgspec.structs import replace

from replaymap.agent.policy import ModelPolicy, PolicyInput
from replaymap.agent.syntax import syntax_named
from replaymap.agent.system_spec import System
from replaymap.agent.tool import ToolError
from replaymap.errors import InputError
from replaymap.models.chat import ChatModel, Completion, Prompt, total_usage

PREFIX: Final = "cold-start:"

_SEARCHES: Final = 2
_REGION: Final = (
    "Choose one region of the photo that may hold a clue to the place, and that you have not seen "
    "closely. Say why it is worth a look, then call {tool} on it."
)
_SEARCH: Final = (
    "Choose one web search that would test what you have seen, and that you have not made. "
    "Say what it should settle, then call {tool} with it."
)
_MAY_SKIP: Final = " If no other would help, reply with the word NEXT alone."
_CONCLUDE: Final = "Call no more tools. Reason from all the evidence to the place, then answer."
_ASIDE: Final = "\n\nFor this turn: {} Write as if it were your own idea: don't mention this note."


class ColdStartTeacher(ModelPolicy):
    def __init__(self, model: ChatModel, system: System) -> None:
        super().__init__(model)
        self.name, self._system = PREFIX + model.name, system
        keys = {system.tool(key).needs: key for key in system.tools}
        if not keys.keys() >= {"photo", "pages"} or system.max_turns < 3:
            raise InputError(
                "a cold start needs a zoom tool, a web search and three turns, as in geovista"
            )
        zoom, search = keys["photo"], keys["pages"]
        searches = min(system.max_calls.get(search, _SEARCHES), system.max_turns - 2)
        regions = system.max_turns - 1 - searches
        self._phases = (
            (system.tool(zoom).name, min(regions, system.max_calls.get(zoom, regions)), _REGION),
            (system.tool(search).name, searches, _SEARCH),
        )

    def act(self, inputs: Sequence[PolicyInput]) -> list[Completion]:
        """Asks in rounds, as a teacher that ends a phase is asked again for the next."""
        replies = [Completion("")] * len(inputs)
        waiting = {at: self._questions(each.prompt) for at, each in enumerate(inputs)}
        while waiting:
            asked = {at: questions.pop(0) for at, questions in waiting.items()}
            completions = self.model.complete([prompt for _, prompt in asked.values()])
            for (at, (tool, _)), reply in zip(asked.items(), completions, strict=True):
                is_in_order = self._called(reply.text) == tool
                if is_in_order or reply.refused or reply.truncated or not waiting[at]:
                    del waiting[at]
                # A call in place of the conclusion is not run, and SFT does not imitate it.
                replies[at] = replace(
                    reply,
                    truncated=reply.truncated or not is_in_order,
                    usage=total_usage((replies[at].usage, reply.usage)),
                )
        return replies

    def _questions(self, prompt: Prompt) -> list[tuple[str, Prompt]]:
        """For each phase that is still open, the tool that it calls and the teacher's prompt."""
        calls = Counter(self._called(m.text) for m in prompt.messages if m.role == "assistant")
        notes = [("", _CONCLUDE)]
        for tool, most, note in reversed(self._phases):
            if calls[tool] < most:
                notes.insert(0, (tool, note.format(tool=tool) + _MAY_SKIP * bool(calls[tool])))
            if calls[tool]:
                break
        return [(tool, _with_note(prompt, note)) for tool, note in notes]

    def _called(self, reply: str) -> str | None:
        """The tool's name, which is empty if there is no call, or None for a malformed one."""
        try:
            call = syntax_named(self._system.syntax).read(reply, self._system.toolset)
        except ToolError:
            return None
        return call.name if call else ""


def _with_note(prompt: Prompt, note: str) -> Prompt:
    *earlier, last = prompt.messages
    noted = replace(last, parts=(*last.parts, _ASIDE.format(note)))
    return replace(prompt, messages=(*earlier, noted))
