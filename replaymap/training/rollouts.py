"""Collecting episodes from the policy in training, with the exact tokens of each."""

from collections.abc import Sequence
from dataclasses import dataclass

from replaymap.agent.episode import Episode, Stop
from replaymap.agent.rollout import Rollout
from replaymap.models.chat import Message
from replaymap.models.local import completion, stream_replies
from replaymap.models.sampler import Sampler, SampleRequest
from replaymap.models.threads import DaemonPool
from replaymap.models.tokens import ChatFormat, Tokens
from replaymap.parallel import result_of
from replaymap.training.metrics import Metrics


@dataclass(frozen=True)
class Trajectory:
    episode: Episode
    sequences: tuple[Tokens, ...]
    """One, unless the system restarts the context. Each ends with a generated token."""

    @property
    def policy_token_count(self) -> int:
        return sum(len(tokens.loss_positions) for tokens in self.sequences)

    @property
    def truncated(self) -> bool:
        return self.episode.stop is Stop.TOKEN_LIMIT or self.episode.turns[-1].truncated


@dataclass(frozen=True)
class RolloutCollector:
    sampler: Sampler
    chat: ChatFormat
    context_tokens: int

    def play(
        self, rollouts: Sequence[Rollout], seed: int, metrics: Metrics, tool_threads: int = 1
    ) -> list[Trajectory]:
        """Runs episodes to their ends, each turn of all that are still going as one batch.

        A reply's tool runs in a thread as soon as the reply ends, while longer ones are sampled.
        The next turn waits for every tool, so timing changes no batch, and with it no rounding.
        """
        sequences: list[list[Tokens]] = [[] for _ in rollouts]
        contexts = {i: self._opening(rollout.messages) for i, rollout in enumerate(rollouts)}
        with DaemonPool(tool_threads) as pool:
            while contexts:
                prompts = {i: rollouts[i].policy_input(seed).prompt for i in contexts}
                requests = {
                    i: SampleRequest(contexts[i], p.sampling, p.seed) for i, p in prompts.items()
                }
                replies = stream_replies(self.sampler, self.chat, requests, self.context_tokens)
                steps = {}
                with metrics.phase("sample"):
                    for i, reply in replies:
                        if not reply:
                            # What didn't fit is left out whole, so no image is ever cut.
                            rollouts[i].cut_short()
                            continue
                        if contexts[i].loss_positions:
                            sequences[i].pop()
                        sequences[i].append(contexts[i] + reply)
                        said = completion(self.chat, contexts[i], reply)
                        steps[i] = pool.submit(rollouts[i].take, said)
                with metrics.phase("tools"):
                    shown = {i: result_of(steps[i]) for i in sorted(steps)}
                contexts = {
                    i: self._opening(rollouts[i].messages)
                    if rollouts[i].restarted
                    else self.chat.extend(sequences[i][-1], messages)
                    for i, messages in shown.items()
                    if not rollouts[i].done
                }
        return [Trajectory(r.episode, tuple(s)) for r, s in zip(rollouts, sequences, strict=True)]

    def _opening(self, messages: Sequence[Message]) -> Tokens:
        """Encodes a fresh context. Earlier replies in it have no loss: they had theirs already."""
        tokens = self.chat.encode(messages)
        return Tokens(tokens.ids, images=tokens.images)
