import pytest
import torch
import transformers

from replaymap.errors import InputError
from replaymap.models.chat import Message, Sampling
from replaymap.models.folders import open_model_folder
from replaymap.models.local import completion
from replaymap.models.network import Network
from replaymap.models.sampler import SampleRequest, TransformersSampler
from replaymap.models.stock import StockNetwork, open_network
from replaymap.models.tokens import ChatFormat, Tokens
from tests.models.other_families import FAMILIES, other, template, tokenizer_of
from tests.models.test_network import small_model
from tests.models.tiny_models import conversations, noise, sample, stock_logprobs, tiny, user

CPU, SHORT = torch.device("cpu"), Sampling(temperature=0.8, max_tokens=4)


def processed(folder, messages):
    """A whole conversation through the model's template and processor, in one call."""
    processor = folder.chat.image_processor.whole
    turns = [
        {
            "role": m.role,
            "content": m.text
            if m.role != "user" and folder.config.model_type == "glm4v"
            else [
                {"type": "text", "text": p} if isinstance(p, str) else {"type": "image"}
                for p in m.parts
            ],
        }
        for m in messages
    ]
    text = processor.tokenizer.apply_chat_template(
        turns, add_generation_prompt=True, tokenize=False
    )
    images = [image.pixels() for message in messages for image in message.images]
    return processor(text=[text], images=[images] if images else None, return_tensors="pt")


@pytest.mark.parametrize("family", FAMILIES)
def test_a_conversation_gets_the_tokens_and_logprobs_of_the_stock_processor_and_model(family):
    folder = other(family)
    stock = folder.load(torch.float32)
    network = open_network(folder.load(torch.float32), folder.chat.image_processor, None)
    image_first = [user(noise(5), "Where?"), *conversations()[2][2:]]
    for messages in (conversations()[0], image_first, conversations()[-1]):
        messages = [*messages, user("Sure?")]
        tokens, inputs = folder.chat.encode(messages), processed(folder, messages)
        assert list(tokens.ids) == inputs["input_ids"][0].tolist()
        own = torch.tensor(tokens.loss_positions)
        expected = (stock(**inputs).logits[0] / 0.7).log_softmax(-1)
        expected = expected[own - 1, inputs["input_ids"][0, own]]
        torch.testing.assert_close(got := network([tokens], 0.7), expected)
    # The last has no image, and ZeRO still needs a gradient for the vision encoder.
    got.sum().backward()
    patches = [w.grad for name, w in network.named_parameters() if "patch_emb" in name]
    assert patches
    assert all(grad is not None and not grad.any() for grad in patches)


@pytest.mark.parametrize("family", FAMILIES)
def test_replies_over_two_turns_have_the_logprobs_of_one_whole_pass(family):
    folder = other(family)
    sampler = TransformersSampler(folder, torch.float32, CPU)
    for opening in (conversations()[0][:2], conversations()[-1][:2]):
        tokens = folder.chat.encode(opening)
        for turn in range(2):
            tokens += sample(sampler, [SampleRequest(tokens, SHORT, turn)])[0]
            tokens = folder.chat.extend(tokens, [user("Seen:", noise(turn, (64, 32)))])
        expected = sampler.network([tokens], SHORT.temperature)
        torch.testing.assert_close(torch.tensor(tokens.logprobs), expected)


def test_both_paths_draw_the_same_reply_from_one_seed():
    folder = tiny("qwen3-vl")
    sampler, prompt = TransformersSampler(folder, torch.float32, CPU), conversations()[0][:4]
    request = SampleRequest(folder.chat.encode(prompt), SHORT, 1)
    assert isinstance(sampler.network, Network)
    (on_tree,) = sample(sampler, [request])
    sampler.network = StockNetwork(folder.load(torch.float32), folder.chat.image_processor)
    (stock,) = sample(sampler, [request])
    assert stock.ids == on_tree.ids
    assert stock.logprobs == pytest.approx(on_tree.logprobs, abs=1e-5)


@pytest.mark.parametrize(
    ("model_type", "settings"),
    [
        ("deepseek_v3", {"q_lora_rank": 8, "kv_lora_rank": 8}),
        ("falcon", {}),
        ("stablelm", {}),
        ("mistral", {"sliding_window": 4}),
        ("gemma2", {"head_dim": 16}),
        ("mamba", {}),
    ],
)
def test_a_text_model_that_cannot_run_on_a_tree_gets_its_own_logprobs(model_type, settings):
    model, tokens = small_model(model_type, **settings), Tokens((4,)) + Tokens.written(range(5, 15))
    expected = stock_logprobs(None, model, tokens)
    network = open_network(model, None, None)
    network.check(network)
    torch.testing.assert_close(network([tokens]), expected)


def test_a_model_that_sees_later_tokens_is_refused():
    network = open_network(small_model("bert", initializer_range=0.5), None, None)
    with pytest.raises(InputError, match=r"bert models are not supported.*later tokens"):
        network.check(network)


def test_an_encoder_decoder_is_refused(tmp_path):
    transformers.T5Config().save_pretrained(tmp_path)
    with pytest.raises(InputError, match="encoder-decoder"):
        open_model_folder(str(tmp_path))


def test_a_processor_that_numbers_its_images_is_refused(monkeypatch):
    source = other("glm4v").source
    monkeypatch.setattr(
        transformers.Glm4vProcessor,
        "replace_image_token",
        lambda self, inputs, image_idx, **_: f"{image_idx}<|image|>",
    )
    with pytest.raises(InputError, match="input_ids can't be built one image at a time"):
        open_model_folder(source)


@pytest.mark.parametrize("stop", ["<|user|>", "<|observation|>"])
def test_glm_ends_a_reply_with_either_role_token(stop):
    chat = other("glm4v").chat
    said = Tokens.written(chat.tokenizer.encode(f"look{stop}"))
    assert not completion(chat, Tokens(), said).truncated
    tokens = chat.extend(chat.encode([user("Where?")]) + said, [user("Seen")])
    assert chat.tokenizer.decode(tokens.ids).endswith(f"look{stop}\nSeen<|assistant|>\n")


def test_a_template_with_no_system_role_gets_the_instructions_from_the_user():
    chat = ChatFormat(other("gemma3").chat.tokenizer, template("gemma"), None)
    tokens = chat.encode([Message("system", ("Be brief.",)), user("Where?")])
    assert "user\nBe brief.\n\nWhere?<end_of_turn>" in chat.tokenizer.decode(tokens.ids)


@pytest.mark.parametrize("family", ["qwen3_5", "glm4v"])
def test_max_pixels_is_the_area_that_is_read_and_is_saved(family, tmp_path):
    folder = open_model_folder(other(family).source, max_pixels=64 * 64)
    folder.config.save_pretrained(tmp_path)
    folder.save(tmp_path)
    for each in (folder, open_model_folder(str(tmp_path))):
        assert len(each.chat.image_processor.read(noise(0, (256, 256))).ids) == 4


def test_max_pixels_is_refused_where_it_would_do_nothing():
    with pytest.raises(InputError, match="leave out max_pixels"):
        open_model_folder(other("gemma3").source, max_pixels=64 * 64)


def test_later_turns_are_kept_under_a_template_that_closes_the_last_reply_differently():
    text = template("olmo3_instruct")
    chat = ChatFormat(tokenizer_of(text, "<|im_start|> <|im_end|>", eos_token="</s>"), text, None)
    tokens = chat.encode(conversations()[-1])
    assert "pass</s>\n<|im_start|>user\nAgain<|im_end|>" in chat.tokenizer.decode(tokens.ids)
