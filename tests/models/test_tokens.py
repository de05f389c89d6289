from pathlib import Path
from types import SimpleNamespace

import pytest
import trl

from replaymap.errors import InputError
from replaymap.models.chat import Sampling
from replaymap.models.folders import open_model_folder
from replaymap.models.local import stream_replies
from replaymap.models.sampler import SampleRequest
from replaymap.models.tiny import write_tiny
from replaymap.models.tokens import ChatFormat, Tokens
from tests.models.tiny_models import conversations, noise, reply, tiny, user


def chat_with(template, family):
    """A tiny tokenizer under a real model's template, of which TRL keeps copies."""
    stock = tiny(family).chat
    text = (Path(trl.__file__).parent / "chat_templates" / f"{template}.jinja").read_text()
    return ChatFormat(stock.tokenizer, text, stock.image_processor)


def said(chat, text):
    return Tokens.written(chat.tokenizer.encode(text, add_special_tokens=False))


@pytest.mark.parametrize(
    ("template", "family"),
    [
        ("qwen3_vl", "qwen3-vl"),
        ("qwen2_5_vl", "qwen2.5-vl"),
        ("smolvlm", "smolvlm"),
        ("smollm2", "text"),
        ("qwen2_5", "text"),
    ],
)
def test_turn_by_turn_tokens_are_the_whole_templates_with_no_separator_lost(template, family):
    chat, messages = chat_with(template, family), conversations()[0][:4]
    expected = chat.render(messages, cue=True)
    tokens = chat.encode(messages)
    ids = list(tokens.ids)
    for at, image in reversed(tokens.images):
        assert tokens.ids[at : at + len(image.ids)] == image.ids
        ids[at : at + len(image.ids)] = [chat.image_processor.token_id]
    assert chat.tokenizer.decode(ids) == expected
    assert len(tokens.images) == (0 if family == "text" else 3)
    own = [tokens.ids[index] for index in tokens.loss_positions]
    assert (chat.tokenizer.decode(own[:-1]).strip(), own[-1]) == ("look", chat.end_id)


def test_earlier_tokens_stay_a_prefix_under_a_template_that_drops_old_thoughts():
    chat = chat_with("qwen3", "text")
    thought = "<think>\nA red bus.\n</think>\n\nsearch"
    assert "red bus" not in chat.render([user("Where?"), reply(thought), user("London")], cue=True)
    before = chat.encode([user("Where?")]) + said(chat, f"{thought}<|im_end|>")
    after = chat.extend(before, [user("London")])
    assert after.ids[: len(before)] == before.ids
    assert chat.tokenizer.decode(after.ids[len(before) :]) == (
        "\n<|im_start|>user\nLondon<|im_end|>\n<|im_start|>assistant\n"
    )


def test_a_reply_keeps_its_sampled_ids_though_its_text_has_a_shorter_spelling(tmp_path):
    write_tiny("text", tmp_path, texts=["search"] * 3)
    chat = open_model_folder(str(tmp_path)).chat
    spelt = Tokens.written([*chat.tokenizer.convert_tokens_to_ids(list("search")), chat.end_id])
    assert len(said(chat, chat.text(spelt))) == 1
    tokens = chat.extend(chat.encode([user("Where?")]) + spelt, [user("Found")])
    assert tuple(tokens.ids[index] for index in tokens.loss_positions) == spelt.ids


def test_a_reply_that_was_cut_off_is_closed_by_a_token_that_bears_no_loss():
    chat = tiny("text").chat
    before = chat.encode([user("Where?")]) + said(chat, "sea")
    after = chat.extend(before, [user("More")])
    assert after.ids[len(before)] == chat.end_id
    assert after.loss_positions == before.loss_positions


def test_a_template_that_drops_an_image_is_named_before_the_model_crashes():
    stock = tiny("qwen3-vl").chat
    chat = ChatFormat(
        stock.tokenizer, stock.template.replace("<|image_pad|>", ""), stock.image_processor
    )
    with pytest.raises(InputError, match="showed 0 of a turn's 1 images"):
        chat.encode([user("Map:", noise(0))])


@pytest.mark.parametrize("family", ["smolvlm", "qwen3-vl", "text"])
def test_a_place_named_like_a_control_token_stays_text(family):
    chat = tiny(family).chat
    special = {token.content: i for i, token in chat.tokenizer.added_tokens_decoder.items()}

    def controls(text):
        tokens = chat.encode([user(text), reply(text), user(text)])
        return [token for token in tokens.ids if token in special.values()]

    assert controls("".join(special)) == controls("Helsinki")


def test_no_limit_cuts_an_image_or_leaves_tokens_after_the_last_loss():
    whole = tiny("qwen3-vl").chat.encode(conversations()[0])
    for limit in range(len(whole) + 1):
        cut = whole.within(limit)
        assert len(cut) == (cut.loss_positions[-1] + 1 if cut.loss_positions else 0) <= limit
        assert all(at + len(image.ids) < len(cut) for at, image in cut.images)
    assert cut == whole


def test_a_folder_that_is_no_model_is_refused(tmp_path):
    with pytest.raises(InputError, match="is not a model's folder"):
        open_model_folder(str(tmp_path))


def test_a_smolvlm_that_reads_smaller_images_is_refused_for_vllm():
    smaller = open_model_folder(tiny("smolvlm").source, max_pixels=32 * 32).chat.image_processor
    with pytest.raises(InputError, match="set max_pixels = 4096"):
        smaller.vllm_settings  # noqa: B018


@pytest.mark.parametrize("template", ["qwen3", "qwen3_thinking_2507", "qwen3_8", "qwen2_5"])
def test_a_teachers_reasoning_is_learnt_in_one_think_block_under_any_template(template):
    chat, text = chat_with(template, "text"), "<think>\nA red bus.\n</think>\n\nLondon"
    tokens = chat.encode([user("Where?"), reply(text)])
    assert chat.tokenizer.decode(tokens.ids).endswith(f"assistant\n{text}<|im_end|>")
    assert chat.text(Tokens.written(tokens.ids[tokens.loss_positions[0] :])) == text


def test_a_local_reasoning_model_gets_room_to_reason_beyond_a_limit_for_one_line():
    chat = chat_with("qwen3_8", "text")
    whole = said(chat, "A red bus.</think>London<|im_end|>").ids
    sampler = SimpleNamespace(
        stream=lambda asked: [(0, Tokens.written(whole[: asked[0].sampling.max_tokens]))]
    )
    request = SampleRequest(chat.encode([user("Where?")]), Sampling(max_tokens=4), 0)
    assert dict(stream_replies(sampler, chat, {0: request}, 8192))[0].ids == whole
