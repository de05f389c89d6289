from collections import Counter

import pytest
import torch

from replaymap.agent.systems import load_system
from replaymap.errors import InputError
from replaymap.models.chat import Prompt, Sampling
from replaymap.models.local import LocalChat, stream_replies
from replaymap.models.sampler import SampleRequest, TransformersSampler
from replaymap.models.tiny import FAMILIES
from tests.models.tiny_models import (
    conversations,
    noise,
    sample,
    stock_inputs,
    stock_logprobs,
    tiny,
    user,
)

SHORT = Sampling(temperature=0.8, max_tokens=5)


def sampler_of(folder):
    return TransformersSampler(folder, torch.float32, torch.device("cpu"))


def openings(folder):
    return [folder.chat.encode(messages[:2]) for messages in conversations()]


def nodes_read(sampler):
    counts = []
    sampler.network.model.get_decoder().register_forward_hook(
        lambda module, inputs, output: counts.append(output.last_hidden_state.shape[1])
    )
    return counts


@pytest.mark.parametrize("family", FAMILIES)
def test_replies_over_two_turns_have_the_stock_models_logprobs(family):
    folder = tiny(family)
    sampler, sequences = sampler_of(folder), openings(folder)
    for turn in range(2):
        replies = sample(
            sampler, [SampleRequest(t, SHORT, seed) for seed, t in enumerate(sequences)]
        )
        sequences = [
            folder.chat.extend(tokens + reply, [user("Seen:", noise(turn, (64, 32)))])
            for tokens, reply in zip(sequences, replies, strict=True)
        ][turn:]
    stock = folder.load(torch.float32)
    for tokens in sequences:
        expected = stock_logprobs(folder, stock, tokens, SHORT.temperature)
        torch.testing.assert_close(torch.tensor(tokens.logprobs), expected)


def test_a_reply_depends_on_its_seed_and_not_on_its_batch():
    folder = tiny("qwen3-vl")
    requests = [SampleRequest(tokens, SHORT, seed) for seed, tokens in enumerate(openings(folder))]
    together = [reply.ids for reply in sample(sampler_of(folder), requests)]
    alone = sampler_of(folder)
    assert together == [sample(alone, [request])[0].ids for request in requests]
    assert len(set(together)) == len(requests)


def test_a_group_reads_its_prompt_once_and_a_later_turn_only_what_is_new():
    folder = tiny("smolvlm")
    sampler, prompt = sampler_of(folder), openings(folder)[0]
    counts = nodes_read(sampler)
    greedy = Sampling(temperature=0, max_tokens=3)
    replies = sample(sampler, [SampleRequest(prompt, greedy, seed) for seed in range(8)])
    assert counts == [len(prompt), 1, 1]
    later = folder.chat.extend(prompt + replies[0], [user("More")])
    sample(
        sampler, [SampleRequest(later, SHORT, 0), SampleRequest(later, Sampling(max_tokens=2), 1)]
    )
    assert counts[3:] == [len(later) - len(prompt) - 2, 2, 1, 1, 1]


@pytest.mark.parametrize(("options", "kept"), [({"top_k": 3}, 3), ({"top_p": 1e-6}, 1), ({}, None)])
def test_tokens_are_drawn_by_their_odds_and_never_stand_for_an_image(options, kept):
    folder = tiny("qwen3-vl")
    prompt, sampling = openings(folder)[0], Sampling(temperature=0.1, max_tokens=1, **options)
    replies = sample(
        sampler_of(folder), [SampleRequest(prompt, sampling, seed) for seed in range(4000)]
    )
    drawn = Counter(reply.ids[0] for reply in replies)
    logits = folder.load(torch.float32)(**stock_inputs(folder, prompt)).logits[0, -1].detach()
    logits[folder.suppressed_token_ids] = -torch.inf
    logits[logits.argsort(descending=True)[kept or len(logits) :]] = -torch.inf
    probs = (logits / sampling.temperature).softmax(0)
    assert all(probs[token] > 0 for token in drawn)
    assert max(abs(drawn[token] / 4000 - p) for token, p in enumerate(probs.tolist())) < 0.03


def test_new_weights_are_used_and_old_keys_forgotten():
    folder = tiny("text")
    sampler, request = sampler_of(folder), SampleRequest(openings(folder)[0], SHORT, 0)
    sample(sampler, [request])
    changed = folder.load(torch.float32).requires_grad_(False)
    for weight in changed.parameters():
        weight *= 2
    sampler.load(changed.named_parameters())
    (reply,) = sample(sampler, [request])
    expected = stock_logprobs(folder, changed, request.context + reply, SHORT.temperature)
    torch.testing.assert_close(torch.tensor(reply.logprobs), expected)


def test_a_reply_ends_with_the_context():
    folder = tiny("text")
    long, *_, short = openings(folder)[::-1]
    requests = {0: SampleRequest(long, SHORT, 0), 1: SampleRequest(short, SHORT, 0)}
    for room, lengths in ((len(short) + 2, [0, 2]), (1, [0, 0])):
        replies = dict(stream_replies(sampler_of(folder), folder.chat, requests, room))
        assert [len(replies[n]) for n in requests] == lengths


def test_a_local_chat_model_completes_prompts():
    model = LocalChat(tiny("smolvlm").source)
    first, again = model.complete([Prompt(tuple(conversations()[0][:4]), SHORT, seed=3)] * 2)
    assert first == again
    assert first.text
    assert first.truncated


@pytest.mark.parametrize("setting", [{"temperature": -1}, {"top_p": 95}, {"top_k": -2}])
def test_a_sampling_setting_out_of_range_is_refused(setting):
    with pytest.raises(InputError, match=f"sampling.{next(iter(setting))}"):
        load_system("minimal", {"sampling": setting})


def test_a_top_k_of_minus_one_is_no_limit_as_in_vllm():
    folder = tiny("text")
    requests = [SampleRequest(openings(folder)[0], Sampling(1, 1, k, 8), 0) for k in (None, -1)]
    unset, minus_one = sample(sampler_of(folder), requests)
    assert unset.ids == minus_one.ids
