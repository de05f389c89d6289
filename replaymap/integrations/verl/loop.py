"""replaymap's episode loop as a verl agent loop: training sees just what `eval` shows."""

import asyncio
import uuid
from collections.abc import Sequence
from typing import Any

from replaymap.agent.rollout import Rollout
from replaymap.errors import needs_extra
from replaymap.integrations.hosting import content_of, open_hosted, unpacked
from replaymap.integrations.verl.reward import row_system
from replaymap.models.chat import Message

with needs_extra("verl"):
    from verl.experimental.agent_loop.agent_loop import AgentLoopBase, AgentLoopOutput
    from verl.utils.profiler import simple_timer


class Loop(AgentLoopBase):  # type: ignore[misc]
    """verl makes one for each episode."""

    def __init__(
        self, *args: Any, snapshot: str, system: str, plugin_file: str = "", **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        self._snapshot, self._system, self._plugin_file = snapshot, system, plugin_file
        self._ids: list[int] = []
        self._mask: list[int] = []
        """For each token after the prompt, whether the model wrote it."""
        self._logprobs: list[float] | None = None
        self._images: list[Any] = []
        self._timings: dict[str, float] = {}
        self._extra: dict[str, Any] = {}
        self._request_id = uuid.uuid4().hex

    async def run(self, sampling_params: dict[str, Any], **row: Any) -> Any:
        task = unpacked(row["reward_model"]["ground_truth"])
        system = row_system(row.get("extra_info")) or self._system
        hosted = open_hosted(self._snapshot, system, self._plugin_file)
        rollout = await asyncio.to_thread(Rollout, hosted.system, task, hosted.backend)
        self._add_images(rollout.messages)
        self._ids = await self.ct_build_initial_tokens(
            _chat(rollout.messages), images=self._images or None
        )
        while not rollout.done:
            limit = min(self._room(self._mask), rollout.system.sampling.max_tokens)
            reply, truncated = await self._generate(sampling_params | {"max_tokens": limit})
            with simple_timer("tool_calls", self._timings):
                new = await asyncio.to_thread(rollout.step, reply, truncated=truncated)
            if new and not await self._show(rollout.messages, new):
                rollout.cut_short()

        episode = await asyncio.to_thread(lambda: rollout.episode)  # A user's reward may be slow.
        start, end = len(self._ids) - len(self._mask), self.rollout_config.response_length
        answered = {"score": episode.reward, "answered": float(episode.guess is not None)}
        return AgentLoopOutput(
            prompt_ids=self._ids[:start],
            response_ids=self._ids[start:][:end],
            response_mask=self._mask[:end],
            response_logprobs=self._logprobs and self._logprobs[:end],
            multi_modal_data={"images": self._images} if self._images else {},
            mm_processor_kwargs=self._get_mm_processor_kwargs(),
            reward_score=episode.reward,
            num_turns=2 * len(episode.turns),
            metrics=self._timings,
            extra_fields=self._extra | {"reward_extra_info": answered},
        )

    async def _generate(self, sampling: dict[str, Any]) -> tuple[str, bool]:
        """The model's reply, and whether it ran out of tokens."""
        with simple_timer("generate_sequences", self._timings):
            output = await self.server_manager.generate(
                request_id=self._request_id,
                prompt_ids=self._ids,
                sampling_params=dict(sampling),
                image_data=self._images or None,
                mm_processor_kwargs=self._get_mm_processor_kwargs(),
            )
        # The oldest weights are the first turn's, and the newest the last turn's.
        newest = {key: value for key, value in output.extra_fields.items() if "max_" in key}
        self._extra = output.extra_fields | self._extra | newest
        merged, self._mask, self._logprobs = await self.ct_merge_assistant_token(
            self._ids,
            output.token_ids,
            self._mask,
            self._logprobs or ([] if output.log_probs else None),
            assistant_logprobs=output.log_probs or None,
        )
        self._ids = merged.token_ids
        ended = output.token_ids[-1:] == [self.tokenizer.eos_token_id]
        text = self.tokenizer.decode(output.token_ids, skip_special_tokens=True)
        return text, len(output.token_ids) >= sampling["max_tokens"] and not ended

    async def _show(self, messages: Sequence[Message], new: Sequence[Message]) -> bool:
        """Appends an observation if it leaves room to reply: half an image can't be trained on."""
        chat = _chat(messages)
        merged, mask, logprobs = await self.ct_merge_context_msg(
            chat[: -len(new)], chat, self._ids, self._mask, self._logprobs
        )
        if self._room(mask) <= 0:
            return False
        self._add_images(new)
        self._ids, self._mask, self._logprobs = merged.token_ids, mask, logprobs
        return True

    def _add_images(self, messages: Sequence[Message]) -> None:
        images = [image.pixels() for message in messages for image in message.images]
        self._assert_mm_supported(bool(images))
        self._images = self._images + images

    def _room(self, mask: Sequence[int]) -> int:
        return int(self.rollout_config.response_length) - len(mask)


def _chat(messages: Sequence[Message]) -> list[dict[str, Any]]:
    return [{"role": message.role, "content": content_of(*message.parts)} for message in messages]
