import math

import pytest
import torch

from replaymap.models import tree
from replaymap.models.network import Features, Network
from replaymap.models.tiny import FAMILIES
from replaymap.models.tokens import Tokens
from replaymap.models.tree import PrefixTree
from tests.models.tiny_models import conversations, stock_logprobs, tiny


@pytest.mark.parametrize("family", FAMILIES)
def test_a_tree_gives_the_stock_models_logprobs_and_gradients(family, monkeypatch):
    monkeypatch.setattr(tree, "_CPU_COSTS", tree._CPU_COSTS._replace(longest_run=32))
    folder = tiny(family)
    sequences = [folder.chat.encode(messages) for messages in conversations()]
    stock = folder.load(torch.float32)
    expected = torch.cat([stock_logprobs(folder, stock, tokens, 0.7) for tokens in sequences])
    network = Network(folder.load(torch.float32), folder.chat.pictures, None)
    got = network(sequences, 0.7)
    torch.testing.assert_close(got, expected)
    for logprobs in (got, expected):
        (logprobs * torch.linspace(-1, 1, len(got))).sum().backward()
    for ours, theirs in zip(network.parameters(), stock.parameters(), strict=True):
        torch.testing.assert_close(ours.grad, theirs.grad, atol=2e-4, rtol=1e-3)


def test_a_model_is_loaded_with_no_kernels_from_the_hub():
    assert not tiny("text").load(torch.float32).use_kernels


def test_what_sequences_share_is_one_run_of_nodes():
    chat, shared = tiny("qwen3-vl").chat, PrefixTree()
    north, nowhere, _, other_picture, _ = (shared.add(chat.encode(m)) for m in conversations())
    assert len(north.pictures) == 3
    assert (chat.tokenizer.decode(nowhere.ids), nowhere.pictures) == ("where<|im_end|>", ())
    assert len(other_picture.pictures) == 1


def test_a_frozen_tower_sees_each_picture_once():
    folder = tiny("smolvlm")
    network = Network(folder.load(torch.float32), folder.chat.pictures, Features())
    calls = []
    network.model.model.vision_model.register_forward_hook(lambda *_: calls.append(1))
    sequences = [folder.chat.encode(messages) for messages in conversations()]
    assert torch.equal(network(sequences), network(sequences))
    assert len(calls) == 4


@pytest.mark.parametrize("family", ["smolvlm", "qwen3-vl"])
def test_a_batch_with_no_picture_still_gives_the_tower_a_gradient_of_zero(family):
    folder = tiny(family)
    network = Network(folder.load(torch.float32), folder.chat.pictures, None)
    network([folder.chat.encode(conversations()[-1])]).sum().backward()
    tower = [weight.grad for name, weight in network.named_parameters() if ".vis" in name]
    assert tower
    assert all(grad is not None and not grad.any() for grad in tower)


def test_a_likely_token_keeps_its_gradient_in_bfloat16():
    folder = tiny("text")
    network = Network(folder.load(torch.bfloat16), None, None)
    logits = torch.tensor([[8.0, 0.0, 0.0]], dtype=torch.bfloat16, requires_grad=True)
    network.logits = lambda hidden: logits
    network([Tokens((1, 0), own=(1,))]).sum().backward()
    rest = 1 / (math.exp(8) + 2)
    assert logits.grad[0].tolist() == pytest.approx([2 * rest, -rest, -rest], rel=0.01)
