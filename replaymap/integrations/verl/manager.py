"""verl's default reward manager, which here also says whether a response was cut off."""

from typing import Any

from replaymap.errors import needs_extra
from replaymap.integrations.verl.reward import TRUNCATED

with needs_extra("verl"):
    from verl.experimental.reward_loop.reward_manager.naive import NaiveRewardManager


class RewardManager(NaiveRewardManager):  # type: ignore[misc]
    async def run_single(self, data: Any) -> Any:
        row = data[-1]
        ids = row.batch["responses"]
        length = int(row.batch["attention_mask"][-len(ids) :].sum())
        is_full = length >= self.config.actor_rollout_ref.rollout.response_length
        truncated = is_full and int(ids[length - 1]) != self.tokenizer.eos_token_id
        # The episodes of one task may share its `extra_info`, so it is replaced and not changed.
        data.non_tensor_batch["extra_info"][-1] = row.non_tensor_batch["extra_info"] | {
            TRUNCATED: truncated
        }
        return await super().run_single(data)
