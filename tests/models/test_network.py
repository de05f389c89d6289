import math
from unittest import mock

import pytest
import torch
import transformers

from replaymap.errors import InputError
from replaymap.models import tree
from replaymap.models.folders import open_model_folder
from replaymap.models.network import EmbeddingCache, Network
from replaymap.models.tiny import FAMILIES
from replaymap.models.tokens import Tokens
from replaymap.models.tree import PrefixTree
from tests.models.tiny_models import conversations, noise, stock_logprobs, tiny


@pytest.mark.parametrize("family", FAMILIES)
def test_a_tree_gives_the_stock_models_logprobs_and_gradients(family, monkeypatch):
    monkeypatch.setattr(tree, "_CPU_COSTS", tree._CPU_COSTS._replace(longest_run=32))
    folder = tiny(family)
    sequences = [folder.chat.encode(messages) for messages in conversations()]
    stock = folder.load(torch.float32)
    expected = torch.cat([stock_logprobs(folder, stock, tokens, 0.7) for tokens in sequences])
    network = Network(folder.load(torch.float32), folder.chat.image_processor, None)
    got = network(sequences, 0.7)
    torch.testing.assert_close(got, expected)
    for logprobs in (got, expected):
        (logprobs * torch.linspace(-1, 1, len(got))).sum().backward()
    for ours, theirs in zip(network.parameters(), stock.parameters(), strict=True):
        torch.testing.assert_close(ours.grad, theirs.grad, atol=2e-4, rtol=1e-3)


def test_the_vision_encoder_attends_to_all_windows_of_one_size_at_once():
    folder = open_model_folder(tiny("qwen2.5-vl").source, max_pixels=10**6)
    reader, stock = folder.chat.image_processor, folder.load(torch.float32)
    network = Network(folder.load(torch.float32), reader, None)
    # Windows are 64 px wide, so these have whole ones, halves and a quarter.
    sizes = ((352, 288), (64, 96), (352, 288))
    images = [reader.read(noise(seed, size)) for seed, size in enumerate(sizes)]
    attend = torch.nn.functional.scaled_dot_product_attention
    with mock.patch("torch.nn.functional.scaled_dot_product_attention", wraps=attend) as calls:
        expected = torch.cat(stock.get_image_features(**reader.batch(images)).pooler_output)
        assert calls.call_count == 62 + 3  # The windowed layer's, and the full one's.
        calls.reset_mock()
        (got,) = network.encode_images(images)
        assert calls.call_count == 3 + 2
    torch.testing.assert_close(got, expected)
    for embeddings in (got, expected):
        embeddings.square().sum().backward()
    towers = (model.model.visual.parameters() for model in (network.model, stock))
    for ours, theirs in zip(*towers, strict=True):
        torch.testing.assert_close(ours.grad, theirs.grad, atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize("settings", [{}, {"image_mean": [0.5] * 3}, {"do_normalize": False}])
def test_cached_patches_are_those_of_the_models_own_processor(settings):
    reader = open_model_folder(tiny("qwen3-vl").source).chat.image_processor
    vars(reader.processor).update(settings)
    images = [noise(0, (96, 64)), noise(1, (150, 333))]
    expected = reader.processor([image.pixels() for image in images], return_tensors="pt")
    got = reader.batch([reader.read(image) for image in images])
    torch.testing.assert_close(got, dict(expected), atol=0, rtol=0)


def test_a_model_is_loaded_with_no_kernels_from_the_hub():
    assert not tiny("text").load(torch.float32).use_kernels


def test_running_a_model_leaves_the_settings_of_the_process_as_they_were():
    torch.backends.cuda.enable_cudnn_sdp(True)
    Network(tiny("text").load(torch.float32), None, None)([Tokens((1, 0), loss_positions=(1,))])
    assert transformers.logging.set_tqdm_hook(None) is None
    assert torch.backends.cuda.cudnn_sdp_enabled()


def test_what_sequences_share_is_one_run_of_nodes():
    chat, shared = tiny("qwen3-vl").chat, PrefixTree()
    north, nowhere, _, other_image, _ = (shared.add(chat.encode(m)) for m in conversations())
    assert len(north.images) == 3
    assert (chat.tokenizer.decode(nowhere.ids), nowhere.images) == ("where<|im_end|>", ())
    assert len(other_image.images) == 1


def test_a_frozen_tower_sees_each_image_once():
    folder = tiny("smolvlm")
    network = Network(folder.load(torch.float32), folder.chat.image_processor, EmbeddingCache())
    calls = []
    network.model.model.vision_model.register_forward_hook(lambda *_: calls.append(1))
    sequences = [folder.chat.encode(messages) for messages in conversations()]
    assert torch.equal(network(sequences), network(sequences))
    assert len(calls) == 4


@pytest.mark.parametrize("family", ["smolvlm", "qwen3-vl"])
def test_a_batch_with_no_image_still_gives_the_tower_a_gradient_of_zero(family):
    folder = tiny(family)
    network = Network(folder.load(torch.float32), folder.chat.image_processor, None)
    network([folder.chat.encode(conversations()[-1])]).sum().backward()
    tower = [weight.grad for name, weight in network.named_parameters() if ".vis" in name]
    assert tower
    assert all(grad is not None and not grad.any() for grad in tower)


def test_a_likely_token_keeps_its_gradient_in_bfloat16():
    folder = tiny("text")
    network = Network(folder.load(torch.bfloat16), None, None)
    logits = torch.tensor([[8.0, 0.0, 0.0]], dtype=torch.bfloat16, requires_grad=True)
    network.logits = lambda hidden: logits
    network([Tokens((1, 0), loss_positions=(1,))]).sum().backward()
    rest = 1 / (math.exp(8) + 2)
    assert logits.grad[0].tolist() == pytest.approx([2 * rest, -rest, -rest], rel=0.01)


def small_model(model_type, dtype=torch.float32, **settings):
    sizes = {"hidden_size": 32, "intermediate_size": 32, "vocab_size": 100, "num_hidden_layers": 2}
    sizes |= {"num_attention_heads": 2, "num_key_value_heads": 2, "pad_token_id": 0}
    config = transformers.AutoConfig.for_model(model_type, **sizes | settings)
    torch.manual_seed(0)
    return transformers.AutoModelForCausalLM.from_config(config, dtype=dtype).eval()


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize(
    ("model_type", "scaling"),
    [
        ("granite", {"logits_scaling": 6.0}),
        ("cohere", {"logit_scale": 0.0625}),
        ("hyperclovax", {"logits_scaling": 0.125}),
    ],
)
def test_a_model_that_scales_its_logits_gets_its_own_logprobs(model_type, scaling, dtype):
    model, tokens = small_model(model_type, dtype, **scaling), Tokens.written(range(5, 15))
    tokens = Tokens((4,)) + tokens
    expected = model(torch.tensor([tokens.ids])).logits[0].float().log_softmax(-1)
    expected = expected[range(10), range(5, 15)]
    tolerance = 1e-5 if dtype == torch.float32 else 2e-3
    torch.testing.assert_close(
        Network(model, None, None)([tokens]), expected, atol=tolerance, rtol=0
    )


def test_a_model_that_mixes_tokens_outside_attention_is_kept_off_the_tree():
    model = small_model("llama")
    model.model.layers[0].mlp.register_forward_hook(lambda _, __, output: output.cumsum(1))
    with pytest.raises(InputError, match="other logits than its own forward pass"):
        Network(model, None, None)
