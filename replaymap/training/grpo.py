"""Multi-turn GRPO: sample a group of episodes for each task, and update on their advantages."""

import functools
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import torch

from replaymap.agent.episode import Episode
from replaymap.agent.rollout import Rollout
from replaymap.backends.misses import MissLog
from replaymap.core.messages import Source
from replaymap.errors import InputError
from replaymap.models.folders import in_checkpoint_layout
from replaymap.models.local import open_sampler
from replaymap.models.sampler import MismatchError
from replaymap.models.tokens import Tokens
from replaymap.parallel import batched
from replaymap.training.advantages import advantages
from replaymap.training.balancing import deal
from replaymap.training.learner import Learner
from replaymap.training.losses import grpo_losses, token_weights
from replaymap.training.metrics import Metrics
from replaymap.training.plan import TrainingPlan
from replaymap.training.recipe import Grpo
from replaymap.training.recording import TrainingBackend
from replaymap.training.rollouts import RolloutCollector, Trajectory
from replaymap.training.task_specs import TaskSpec


@dataclass(frozen=True)
class Group:
    """The episodes of one task in one step."""

    spec: TaskSpec
    trajectories: Sequence[Trajectory]

    @property
    def episodes(self) -> list[Episode]:
        return [each.episode for each in self.trajectories]

    @property
    def is_flat(self) -> bool:
        """Whether its rewards are all equal, so that it gives no gradient."""
        return len({episode.reward for episode in self.episodes}) == 1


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

    def __init__(
        self, settings: Grpo, learner: Learner, backend: TrainingBackend, plan: TrainingPlan
    ) -> None:
        self.settings, self.learner, self.backend, self.plan = settings, learner, backend, plan
        self.ranks, self.misses = learner.ranks, MissLog(plan.out / "misses.jsonl")
        self.groups: dict[int, Group] = {}
        """This rank's groups of the last step, by their task's index in the batch."""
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
        self.collector = RolloutCollector(self.sampler, folder.chat, context)

    def __call__(
        self, task_specs: Sequence[TaskSpec], learning_rate: float, seed: int, metrics: Metrics
    ) -> None:
        """Every rank is given the whole batch of tasks, and plays its share of them."""
        with metrics.phase("sync"):
            self.sync()
        self.groups = groups = self.play(task_specs, seed, metrics)
        with metrics.phase("sync"):
            self.sampler.sleep()
        size = self.settings.mini_batch or len(task_specs)
        mini_batches = [
            self.samples([group for slot, group in groups.items() if slot // size == n], metrics)
            for n in range(len(task_specs) // size)
        ]
        with metrics.phase("score"):
            mini_batches = [self.balanced(some) for some in mini_batches]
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
        groups = self.backend.run(functools.partial(self._play_batch, task_specs, seed, metrics))
        played = [trajectory for group in groups.values() for trajectory in group.trajectories]
        if not any(self.ranks.gather([any(each.sequences for each in played)])):
            raise InputError(
                f"no prompt of a whole batch fits context_tokens = {self.collector.context_tokens}"
            )
        for group in groups.values():
            for each in group.trajectories:
                logprobs = [value for tokens in each.sequences for value in tokens.logprobs]
                metrics.add_episode(each.episode, group.spec, logprobs)
        self.log_misses(played)
        if self.settings.dynamic_sampling:
            metrics.add_total("resampled_groups", sum(n >= len(task_specs) for n in groups))
        # In order of number, so a replacement takes the place of the group before it.
        return {number % len(task_specs): groups[number] for number in sorted(groups)}

    def _play_batch(
        self, task_specs: Sequence[TaskSpec], seed: int, metrics: Metrics
    ) -> dict[int, Group]:
        """Numbered groups. Dynamic sampling replaces flat group `n` with group `n + batch`."""
        wanted = dict(self.ranks.share([*enumerate(task_specs)]))
        groups: dict[int, Group] = {}
        for _ in range(1 + self.settings.dynamic_sampling):
            groups |= self._play_groups(wanted, seed, metrics)
            replacements = [n + len(task_specs) for n in wanted if groups[n].is_flat]
            wanted = {
                n: random.Random(f"{seed} {n}").choice(self.plan.task_specs) for n in replacements
            }
        return groups

    def _play_groups(
        self, wanted: Mapping[int, TaskSpec], seed: int, metrics: Metrics
    ) -> dict[int, Group]:
        size, temperature = self.settings.group_size, self.settings.temperature
        wanted = {number: spec.at_temperature(temperature) for number, spec in wanted.items()}
        rollouts = [
            Rollout(spec.system, spec.task, self.backend.for_task(spec.task), sample)
            for number, spec in wanted.items()
            for sample in range(number * size, (number + 1) * size)
        ]
        played = self._collect(rollouts, seed, metrics)
        return {
            number: Group(spec, played[index * size : (index + 1) * size])
            for index, (number, spec) in enumerate(wanted.items())
        }

    def evaluate(self, rollouts: Sequence[Rollout], seed: int) -> list[Episode]:
        """Plays these with the current weights and their systems' own sampling settings."""
        self.sync()
        played = self._collect(rollouts, seed, Metrics())
        self.sampler.sleep()
        return [each.episode for each in played]

    def _collect(
        self, rollouts: Sequence[Rollout], seed: int, metrics: Metrics
    ) -> list[Trajectory]:
        waves = batched(rollouts, self.settings.concurrent_episodes)
        # Or timing would decide which requests the budget pays for.
        threads = 1 if self.backend.is_live else self.settings.tool_threads
        return [
            each for wave in waves for each in self.collector.play(wave, seed, metrics, threads)
        ]

    def samples(self, groups: Sequence[Group], metrics: Metrics) -> list[TrainingSample]:
        """Episodes with no gradient are left out, but still count in the mean's denominator."""
        settings = self.settings
        played: list[Trajectory] = []
        gains: list[float] = []
        for group in groups:
            of_group = advantages([episode.reward for episode in group.episodes], settings)
            metrics.add("flat_groups", not any(of_group))
            # DAPO's mean is over the groups that its filter lets through.
            if not (settings.dynamic_sampling and group.is_flat):
                played += group.trajectories
                gains += of_group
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

    def balanced(self, own: list[TrainingSample]) -> list[TrainingSample]:
        """This rank's even share of the samples of all ranks."""
        if self.ranks.count == 1:
            return own
        samples = self.ranks.gather(own)
        shares = deal(
            [each.tokens for each in samples],
            self.plan.recipe.engine.micro_batch_tokens,
            self.ranks.count,
        )
        return [samples[index] for index in shares[self.ranks.index]]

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
    counts = [len(each.tokens.loss_positions) for each in samples]

    def by_token(values: list[float]) -> torch.Tensor:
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
        lengths=counts,
    )
    gap = (old - sampled).abs()
    for name, values in {"logprob_gap": gap, "kl": losses.kl, "clipped": losses.clipped}.items():
        metrics.add(name, values.sum().item(), len(values))
    loss = losses.loss @ by_token([each.weight for each in samples])
    metrics.add_total("loss", loss.item())
    return loss
