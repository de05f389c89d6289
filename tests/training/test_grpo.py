import contextlib

import datasets
import pytest
import torch
import trl
from deepspeed.utils import safe_get_full_optimizer_state
from msgspec.structs import replace

from replaymap.agent.episode import Stop
from replaymap.agent.rollout import Rollout
from replaymap.agent.systems import load_system
from replaymap.agent.task import Task
from replaymap.models.folders import open_model_folder
from replaymap.training.grpo import Group, GrpoSteps
from replaymap.training.learner import Learner
from replaymap.training.losses import grpo_losses
from replaymap.training.metrics import Metrics
from replaymap.training.plan import make_plan
from replaymap.training.ranks import join_ranks
from replaymap.training.recipe import Grpo, TaskSet, read_recipe
from replaymap.training.recording import TrainingBackend
from tests.models.tiny_models import stock_logprobs


@pytest.fixture
def played(game_recipe, tmp_path):
    """The steps of a recipe, and their groups for its first four tasks."""
    with contextlib.ExitStack() as stack:

        def play(family, **grpo):
            plan = make_plan(read_recipe(game_recipe(tmp_path / "out", family, grpo=grpo)))
            recipe = plan.recipe
            learner = Learner(
                open_model_folder(recipe.model), recipe.engine, recipe.grpo, join_ranks(), seed=0
            )
            stack.callback(learner.close)
            backend = TrainingBackend(plan.backend, learner.ranks)
            plan.out.mkdir(exist_ok=True)
            steps = GrpoSteps(recipe.grpo, learner, backend, plan)
            return steps, list(steps.play(plan.task_specs[:4], 0, Metrics()).values())

        yield play


def flat(group):
    return Group(group.spec, [group.trajectories[0]] * len(group.trajectories))


def trl_batch(steps, trajectories, folder, **options):
    """TRL's trainer, and what it makes of the same episodes: advantages, masks, reference."""
    sequences = [trajectory.sequences[0] for trajectory in trajectories]

    def rollouts(prompts, trainer):
        spans = [range(tokens.loss_positions[0], len(tokens)) for tokens in sequences]
        pairs = list(zip(sequences, spans, strict=True))
        return {
            "prompt_ids": [list(tokens.ids[: span.start]) for tokens, span in pairs],
            "completion_ids": [list(tokens.ids[span.start :]) for tokens, span in pairs],
            "env_mask": [
                [int(index in tokens.loss_positions) for index in span] for tokens, span in pairs
            ],
            "logprobs": None,
        }

    settings, rows = steps.settings, [{"prompt": "-"}] * len(sequences)
    config = trl.GRPOConfig(
        str(folder),
        use_cpu=not torch.cuda.is_available(),
        model_init_kwargs={"use_kernels": False},
        bf16=False,
        gradient_checkpointing=False,
        report_to="none",
        num_generations=settings.group_size,
        per_device_train_batch_size=len(sequences),
        temperature=settings.temperature,
        beta=settings.kl,
        epsilon=settings.clip,
        importance_sampling_level=settings.ratio,
        scale_rewards="group" if settings.scale_advantages else "none",
        epsilon_high=settings.clip_high,
        mask_truncated_completions=settings.mask_truncated,
        use_bias_correction_kl=False,
        **options,
    )
    trainer = trl.GRPOTrainer(
        steps.learner.folder.source,
        lambda **_: [trajectory.episode.reward for trajectory in trajectories],
        config,
        train_dataset=datasets.Dataset.from_list(rows),
        rollout_func=rollouts,
    )
    trainer.model.train()
    trainer.current_gradient_accumulation_steps = 1
    return trainer, trainer._generate_and_score_completions(rows)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("loss_type", "grpo"),
    [
        ("grpo", {"average": "episode", "kl": 0.3, "temperature": 0.9}),
        ("grpo", {"average": "episode"}),
        ("dapo", {"clip_high": 0.28, "mask_truncated": True}),
        ("grpo", {"average": "episode", "ratio": "sequence", "clip": 0.05}),
        ("dapo", {"scale_advantages": False}),
    ],
)
def test_loss_and_gradients_are_those_of_trl(loss_type, grpo, played, tmp_path):
    steps, groups = played("text", max_grad_norm=1e9, min_spread=0, **grpo)
    trajectories = [trajectory for group in groups for trajectory in group.trajectories]
    assert {Stop.TOKEN_LIMIT, Stop.ANSWERED} <= {each.episode.stop for each in trajectories}
    assert len({len(each.episode.turns) for each in trajectories}) > 1
    trainer, batch = trl_batch(steps, trajectories, tmp_path, loss_type=loss_type)
    samples = steps.scored(steps.samples(groups, Metrics()), old=True)
    ids = torch.cat([batch["prompt_ids"], batch["completion_ids"]], dim=1)
    mask = torch.cat([batch["prompt_mask"], batch["completion_mask"]], dim=1)
    with torch.no_grad():
        batch["old_per_token_logps"] = trainer._get_per_token_logps_and_entropies(
            trainer.model, ids, mask, batch["completion_ids"].shape[1]
        )[0]
        # Both policies then move alike, far enough for the clip and the KL term to act.
        ours = dict(steps.learner.model.named_parameters())
        rng = torch.Generator().manual_seed(0)
        for name, weight in trainer.model.named_parameters():
            nudge = 0.02 * torch.randn(weight.shape, generator=rng)
            ours[name].copy_(weight.add_(nudge.to(weight.device)))

    expected = trainer._compute_loss(trainer.model, batch)
    expected.backward()
    steps.update(samples, 0.0, metrics := Metrics())
    values = Metrics.merged([metrics])
    assert 0 < values["clipped"] < 1
    assert values["loss"] == pytest.approx(expected.item(), rel=1e-4)
    for name, weight in trainer.model.named_parameters():
        # After one step, Adam's first moment is a tenth of the gradient.
        gradient = 10 * safe_get_full_optimizer_state(ours[name], "exp_avg")
        torch.testing.assert_close(gradient, weight.grad, rtol=1e-3, atol=1e-5)


def test_masked_episodes_are_in_no_denominator(played):
    steps, groups = played("text", mask_truncated=True, kl=0.1)
    samples = steps.samples(groups, Metrics())
    assert 0 < len(samples) < 16
    assert sum(each.weight * len(each.tokens.loss_positions) for each in samples) == pytest.approx(
        1
    )


def test_dynamic_sampling_replaces_flat_groups_and_leaves_the_rest_out_of_the_mean(
    played, monkeypatch
):
    def reward(episode, task, *_):
        """Only the tasks with an even id have groups whose rewards differ."""
        return replace(episode, reward=episode.sample % 2 * (1 - int(task.id) % 2))

    monkeypatch.setattr("replaymap.agent.rollout.with_reward", reward)
    _, plain = played("text")
    steps, groups = played("text", dynamic_sampling=20)
    assert [group.is_flat for group in plain] == [False, True, False, True]
    assert [group.is_flat for group in groups] == [False] * 4
    assert [g.episodes for g in groups[::2]] == [g.episodes for g in plain[::2]]
    # DAPO's objective is the mean over the tokens of groups whose rewards differ.
    samples = steps.samples(plain, Metrics())
    assert len(samples) == 8
    assert sum(s.weight * len(s.tokens.loss_positions) for s in samples) == pytest.approx(1)


def test_entropy_estimates_that_of_the_policys_distribution(played):
    steps, groups = played("text", group_size=16, temperature=2.0)
    (group,) = steps.play([groups[1].spec], 0, metrics := Metrics()).values()
    stock, exact = steps.learner.folder.load(torch.float32), []
    for (tokens,) in (each.sequences for each in group.trajectories):
        with torch.no_grad():
            logits = stock(torch.tensor([tokens.ids])).logits[
                0, [n - 1 for n in tokens.loss_positions]
            ]
        exact += torch.distributions.Categorical(logits=logits / 2).entropy().tolist()
    assert Metrics.merged([metrics])["entropy"] == pytest.approx(sum(exact) / len(exact), rel=0.05)


def test_a_batch_with_no_advantage_makes_no_pass_and_no_update(played):
    steps, groups = played("text", weight_decay=0.5)
    before = [weight.clone() for weight in steps.learner.model.parameters()]
    samples = steps.samples([flat(group) for group in groups], metrics := Metrics())
    steps.update(samples, 0.1, metrics)
    assert (samples, Metrics.merged([metrics])["flat_groups"]) == ([], 1)
    assert all(map(torch.equal, before, steps.learner.model.parameters()))


@pytest.mark.parametrize("family", ["smolvlm", "qwen2.5-vl"])
def test_a_tools_image_that_overflows_the_context_is_left_out_whole(family, played):
    steps, groups = played(family)
    stock, folder = steps.learner.folder.load(torch.float32), steps.learner.folder
    # The first task alone has a photo.
    sequences = [each.sequences[0] for group in groups[1:] for each in group.trajectories]
    first_image = min(tokens.images[0][0] for tokens in sequences if tokens.images)
    steps, groups = played(family, context_tokens=first_image + 1)
    later = [each for group in groups[1:] for each in group.trajectories]
    cut = [t for t in later if any(seen.images for seen in t.episode.observations)]
    assert cut
    for trajectory in cut:
        (tokens,) = trajectory.sequences
        assert (trajectory.episode.stop, tokens.images) == (Stop.TOKEN_LIMIT, ())
        expected = stock_logprobs(folder, stock, tokens)
        torch.testing.assert_close(steps.learner.logprobs([tokens], 1.0)[0].cpu(), expected)


def test_a_system_that_restarts_its_context_trains_each_turn_once(played, game):
    steps, _ = played("qwen3-vl")
    system = load_system(game.SYSTEM, {"memory": 1, "sampling": {"temperature": 1.0}})
    rollouts = [
        Rollout(system, Task(id="1", clue="Sea"), steps.backend.replay, sample)
        for sample in range(8)
    ]
    trajectories = steps.collector.play(rollouts, 0, Metrics())
    assert max(len(each.sequences) for each in trajectories) > 1
    for each in trajectories:
        own = ([tokens.ids[index] for index in tokens.loss_positions] for tokens in each.sequences)
        texts = [
            steps.collector.chat.tokenizer.decode(ids, skip_special_tokens=True) for ids in own
        ]
        assert [text.strip() for text in texts] == [turn.reply for turn in each.episode.turns]


def test_tokens_from_another_sampler_are_reweighted_within_a_cap(played):
    settings, logprobs = played("text")[0].settings, torch.tensor([0.2, 0.2, 0.2]).log()
    sampled = torch.tensor([0.2, 0.4, 0.01]).log()
    losses = grpo_losses(logprobs, torch.ones(3), settings, old=logprobs, sampled=sampled)
    assert losses.loss.tolist() == pytest.approx([-1, -0.5, -2])


@pytest.mark.parametrize("distance", [6.0, 12.0, 200.0])
@pytest.mark.parametrize(("advantage", "sign"), [(-1.0, 1), (1.0, 1), (0.0, -1)])
def test_no_token_has_an_unbounded_loss_or_gradient(distance, advantage, sign):
    settings = Grpo(batch=1, learning_rate=1, kl=0.001, tasks=(TaskSet(path="t"),))
    logprobs = torch.tensor([-300.0], requires_grad=True)
    other = logprobs.detach() - sign * distance
    losses = grpo_losses(logprobs, torch.tensor([advantage]), settings, old=other, reference=other)
    losses.loss.backward()
    assert abs(losses.loss.item()) <= 3 + 0.001 * 10 + 1e-6
    assert abs(logprobs.grad.item()) <= 0.001
