"""Multi-turn GRPO: sample a group of episodes for each task, and update on their advantages."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from replaymap.agent.rollout import Rollout
from replaymap.backends.base import Backend
from replaymap.backends.misses import MissLog
from replaymap.core.messages import Source
from replaymap.errors import InputError
from replaymap.models.folders import in_checkpoint_layout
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
    """One sequence of an episode, with all that its loss needs."""

    tokens: Tokens
    advantage: float
    weight: float
    """The weight of each of its tokens in the mini-batch's mean."""
    old: torch.Tensor | None = None
    reference: torch.Tensor | None = None


class GrpoSteps:
    """Call it to take one step: sync the sampler, collect rollouts, score them and update."""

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
            embedding_cache=learner.embedding_cache,
            vllm_options={"max_model_len": context} | settings.vllm,
        )
        self.collector = RolloutCollector(self.sampler, folder.chat, settings.temperature, context)

    def __call__(
        self, task_specs: Sequence[TaskSpec], learning_rate: float, seed: int, metrics: Metrics
    ) -> None:
        """Every rank is given the whole batch of tasks, and plays its share of them."""
        with metrics.phase("sync"):
            self.sync()
        groups = self.play(task_specs, seed, metrics)
        with metrics.phase("sync"):
            self.sampler.sleep()
        size = self.settings.mini_batch or len(task_specs)
        mini_batches = [
            self.samples([group for slot, group in groups.items() if slot // size == n], metrics)
            for n in range(len(task_specs) // size)
        ]
        with metrics.phase("score"):
            # The first mini-batch is on-policy, so it needs no pass for old log-probabilities.
            mini_batches = [self.scored(some, old=n > 0) for n, some in enumerate(mini_batches)]
        with metrics.phase("update"):
            for samples in mini_batches:
                self.update(samples, learning_rate, metrics)
        self.check_gap(metrics)

    def sync(self) -> None:
        whole = self.sampler.loads_checkpoints
        weights = self.learner.weights(frozen=whole)
        self.sampler.load(in_checkpoint_layout(self.learner.model, weights) if whole else weights)

    def play(self, task_specs: Sequence[TaskSpec], seed: int, metrics: Metrics) -> dict[int, Group]:
        """This rank's groups, by their task's index in the batch."""
        size, slots = self.settings.group_size, self.ranks.share(range(len(task_specs)))
        rollouts = [
            Rollout(task_specs[slot].system, task_specs[slot].task, self.backend, sample)
            for slot in slots
            for sample in range(slot * size, (slot + 1) * size)
        ]
        played: list[Trajectory] = []
        for start in range(0, len(rollouts), wave := self.settings.concurrent_episodes):
            played += self.collector.play(rollouts[start : start + wave], seed, metrics)
        if not any(self.ranks.gather([any(each.sequences for each in played)])):
            raise InputError(
                f"no prompt of a whole batch fits context_tokens = {self.collector.context_tokens}"
            )
        for trajectory in played:
            metrics.add_episode(trajectory.episode, trajectory.policy_token_count)
        self.log_misses(played)
        return {slot: played[n * size : (n + 1) * size] for n, slot in enumerate(slots)}

    def samples(self, groups: Sequence[Group], metrics: Metrics) -> list[TrainingSample]:
        """Episodes with no gradient are left out, but still count in the mean's denominator."""
        settings = self.settings
        played = [trajectory for group in groups for trajectory in group]
        gains: list[float] = []
        for group in groups:
            gains += (of_group := advantages([each.episode.reward for each in group], settings))
            metrics.add("flat_groups", not any(of_group))
        counts = [
            0 if settings.mask_truncated and t.truncated else t.policy_token_count for t in played
        ]
        weights = token_weights(counts, self.ranks.gather(counts), settings)
        return [
            TrainingSample(tokens, gain, weight)
            for trajectory, gain, weight, count in zip(played, gains, weights, counts, strict=True)
            if count and (gain or settings.kl)
            for tokens in trajectory.sequences
        ]

    def scored(self, samples: list[TrainingSample], *, old: bool) -> list[TrainingSample]:
        """Adds the log-probabilities under the old policy and, with a KL term, the reference."""
        sequences, temperature = [each.tokens for each in samples], self.settings.temperature
        if old:
            scores = self.learner.logprobs(sequences, temperature)
            samples = [replace(each, old=s) for each, s in zip(samples, scores, strict=True)]
        if self.settings.kl:
            scores = self.learner.logprobs(sequences, temperature, reference=True)
            samples = [replace(each, reference=s) for each, s in zip(samples, scores, strict=True)]
        return samples

    def update(self, samples: list[TrainingSample], learning_rate: float, metrics: Metrics) -> None:
        def loss(indexes: list[int], logprobs: torch.Tensor) -> torch.Tensor:
            return samples_loss([samples[i] for i in indexes], logprobs, self.settings, metrics)

        sequences = [each.tokens for each in samples]
        norm = self.learner.update(sequences, loss, learning_rate, self.settings.temperature)
        metrics.add("grad_norm", norm)

    def log_misses(self, played: Sequence[Trajectory]) -> None:
        unrecorded = {
            (call.request.url, call.request.body, each.episode.task_hash): call
            for each in played
            for call in each.episode.all_receipts
            if call.source is not Source.RECORDED
        }
        for (_, _, task), call in unrecorded.items():
            self.misses.add(call.request, call.source, task)

    def check_gap(self, metrics: Metrics) -> None:
        gap = Metrics.merged(self.ranks.gather([metrics])).get("logprob_gap", 0)
        if not gap <= self.settings.max_gap:
            raise MismatchError(
                f"the sampler's log-probabilities are {gap:.3g} a token from the trainer's, over "
                f"max_gap = {self.settings.max_gap}: their weights or prompts differ"
            )


def samples_loss(
    samples: Sequence[TrainingSample], logprobs: torch.Tensor, settings: Grpo, metrics: Metrics
) -> torch.Tensor:
    """These samples' part of the mini-batch's loss. `logprobs` is concatenated over them."""

    def by_token(values: list[float]) -> torch.Tensor:
        counts = [len(each.tokens.loss_positions) for each in samples]
        return logprobs.new_tensor(values).repeat_interleave(logprobs.new_tensor(counts).long())

    olds = [each.old for each in samples if each.old is not None]
    references = [each.reference for each in samples if each.reference is not None]
    old = torch.cat(olds) if olds else logprobs.detach()
    sampled = logprobs.new_tensor([value for each in samples for value in each.tokens.logprobs])
    losses = grpo_losses(
        logprobs,
        by_token([each.advantage for each in samples]),
        settings,
        old=old,
        reference=torch.cat(references) if references else None,
        sampled=sampled if settings.sampler == "vllm" else None,
    )
    gap = (old - sampled).abs()
    for name, values in {"logprob_gap": gap, "kl": losses.kl, "clipped": losses.clipped}.items():
        metrics.add(name, values.sum().item(), len(values))
    loss = losses.loss @ by_token([each.weight for each in samples])
    metrics.add_total("loss", loss.item())
    return loss
