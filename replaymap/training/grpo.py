"""Multi-turn GRPO: play a group of episodes for each task, and move toward each group's best."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from replaymap.agent.rollout import Rollout
from replaymap.backends.base import Backend
from replaymap.backends.misses import MissLog
from replaymap.core.messages import Source
from replaymap.errors import InputError
from replaymap.models.folders import as_published
from replaymap.models.local import open_sampler
from replaymap.models.sampler import MismatchError
from replaymap.models.tokens import Tokens
from replaymap.training.advantages import advantages
from replaymap.training.learner import Learner
from replaymap.training.losses import grpo_losses, token_weights
from replaymap.training.metrics import Metrics
from replaymap.training.recipe import Grpo
from replaymap.training.rollouts import RolloutCollector, Trajectory
from replaymap.training.task_specs import TaskSpec

Group = Sequence[Trajectory]


@dataclass(frozen=True)
class TrainingSample:
    """A sequence to learn from."""

    tokens: Tokens
    advantage: float
    weight: float
    """Of each of its tokens, in the mini-batch's mean."""
    old: torch.Tensor | None = None
    reference: torch.Tensor | None = None


class GrpoSteps:
    def __init__(self, settings: Grpo, learner: Learner, backend: Backend, misses: Path) -> None:
        self.settings, self.learner, self.backend = settings, learner, backend
        self.ranks, self.misses = learner.ranks, MissLog(misses)
        folder = learner.folder
        context = settings.context_within(folder.context_tokens)
        self.sampler = open_sampler(
            folder,
            settings.sampler,
            learner.dtype,
            self.ranks.device,
            features=learner.features,
            vllm_options={"max_model_len": context} | settings.vllm,
        )
        self.player = RolloutCollector(self.sampler, folder.chat, settings.temperature, context)

    def __call__(
        self, problems: Sequence[TaskSpec], rate: float, seed: int, tally: Metrics
    ) -> None:
        """One step. Every rank is given all of its problems, and plays a share of them."""
        with tally.phase("sync"):
            self.sync()
        groups = self.play(problems, seed, tally)
        with tally.phase("sync"):
            self.sampler.rest()
        size = self.settings.mini_batch or len(problems)
        mini_batches = [
            self.lessons([group for slot, group in groups.items() if slot // size == number], tally)
            for number in range(len(problems) // size)
        ]
        with tally.phase("score"):
            # The first mini-batch meets the old policy itself, and needs no pass to record it.
            mini_batches = [self.scored(some, old=n > 0) for n, some in enumerate(mini_batches)]
        with tally.phase("update"):
            for lessons in mini_batches:
                self.update(lessons, rate, tally)
        self.check_gap(tally)

    def sync(self) -> None:
        whole = self.sampler.loads_checkpoints
        weights = self.learner.weights(frozen=whole)
        self.sampler.load(as_published(self.learner.model, weights) if whole else weights)

    def play(self, problems: Sequence[TaskSpec], seed: int, tally: Metrics) -> dict[int, Group]:
        """This rank's groups, by their problem's place in the batch."""
        size, slots = self.settings.group_size, self.ranks.share(range(len(problems)))
        rollouts = [
            Rollout(problems[slot].system, problems[slot].task, self.backend, sample)
            for slot in slots
            for sample in range(slot * size, (slot + 1) * size)
        ]
        played: list[Trajectory] = []
        for start in range(0, len(rollouts), wave := self.settings.concurrent_episodes):
            played += self.player.play(rollouts[start : start + wave], seed, tally)
        if not any(self.ranks.gather([any(each.sequences for each in played)])):
            raise InputError(
                f"no prompt of a whole batch fits context_tokens = {self.player.context_tokens}"
            )
        for trajectory in played:
            tally.add_episode(trajectory.episode, trajectory.own_count)
        self.log_misses(played)
        return {slot: played[n * size : (n + 1) * size] for n, slot in enumerate(slots)}

    def lessons(self, groups: Sequence[Group], tally: Metrics) -> list[TrainingSample]:
        """Episodes with no gradient are left out, but still count in the mean's denominator."""
        settings = self.settings
        played = [trajectory for group in groups for trajectory in group]
        gains: list[float] = []
        for group in groups:
            gains += (own := advantages([each.episode.reward for each in group], settings))
            tally.add("flat_groups", not any(own))
        counts = [0 if settings.mask_truncated and t.truncated else t.own_count for t in played]
        weights = token_weights(counts, self.ranks.gather(counts), settings)
        return [
            TrainingSample(tokens, gain, weight)
            for trajectory, gain, weight, count in zip(played, gains, weights, counts, strict=True)
            if count and (gain or settings.kl)
            for tokens in trajectory.sequences
        ]

    def scored(self, lessons: list[TrainingSample], *, old: bool) -> list[TrainingSample]:
        sequences, temperature = [each.tokens for each in lessons], self.settings.temperature
        if old:
            scores = self.learner.logprobs(sequences, temperature)
            lessons = [replace(each, old=s) for each, s in zip(lessons, scores, strict=True)]
        if self.settings.kl:
            scores = self.learner.logprobs(sequences, temperature, reference=True)
            lessons = [replace(each, reference=s) for each, s in zip(lessons, scores, strict=True)]
        return lessons

    def update(self, lessons: list[TrainingSample], rate: float, tally: Metrics) -> None:
        def loss(indexes: list[int], logprobs: torch.Tensor) -> torch.Tensor:
            return lessons_loss([lessons[i] for i in indexes], logprobs, self.settings, tally)

        sequences = [each.tokens for each in lessons]
        norm = self.learner.update(sequences, loss, rate, self.settings.temperature)
        tally.add("grad_norm", norm)

    def log_misses(self, played: Sequence[Trajectory]) -> None:
        unrecorded = {
            (receipt.request.url, receipt.request.body, each.episode.task_hash): receipt
            for each in played
            for receipt in each.episode.all_receipts
            if receipt.source is not Source.RECORDED
        }
        for (_, _, task), receipt in unrecorded.items():
            self.misses.add(receipt.request, receipt.source, task)

    def check_gap(self, tally: Metrics) -> None:
        gap = Metrics.merged(self.ranks.gather([tally])).get("logprob_gap", 0)
        if not gap <= self.settings.max_gap:
            raise MismatchError(
                f"the sampler's log-probabilities are {gap:.3g} a token from the trainer's, over "
                f"max_gap = {self.settings.max_gap}: its weights or its prompts are not ours"
            )


def lessons_loss(
    lessons: Sequence[TrainingSample], logprobs: torch.Tensor, settings: Grpo, tally: Metrics
) -> torch.Tensor:
    """Their part of the mini-batch's loss, from their tokens' log-probabilities end to end."""

    def by_token(values: list[float]) -> torch.Tensor:
        counts = torch.tensor([len(each.tokens.own) for each in lessons], device=logprobs.device)
        return logprobs.new_tensor(values).repeat_interleave(counts)

    olds = [each.old for each in lessons if each.old is not None]
    references = [each.reference for each in lessons if each.reference is not None]
    old = torch.cat(olds) if olds else logprobs.detach()
    sampled = logprobs.new_tensor([value for each in lessons for value in each.tokens.logprobs])
    losses = grpo_losses(
        logprobs,
        by_token([each.advantage for each in lessons]),
        settings,
        old=old,
        reference=torch.cat(references) if references else None,
        sampled=sampled if settings.sampler == "vllm" else None,
    )
    gap = (old - sampled).abs()
    for name, values in {"logprob_gap": gap, "kl": losses.kl, "clipped": losses.clipped}.items():
        tally.add(name, values.sum().item(), len(values))
    loss = losses.loss @ by_token([each.weight for each in lessons])
    tally.add_total("loss", loss.item())
    return loss
