"""The real SmolVLM-256M, which must have been downloaded before the tests run."""

import PIL.Image
import PIL.ImageDraw
import pytest
from transformers import AutoProcessor

from replaymap.models.chat import Image, Prompt, Sampling
from replaymap.models.local import LocalChat
from tests.models.tiny_models import user

SMOLVLM = "HuggingFaceTB/SmolVLM-256M-Instruct"


def sign_question():
    sign = PIL.Image.new("RGB", (512, 512), "white")
    PIL.ImageDraw.Draw(sign).text((256, 256), "Springfield", "black", anchor="mm", font_size=72)
    question = user(Image.of_pixels(sign), "What does the sign say?")
    return Prompt((question,), Sampling(temperature=0, max_tokens=24))


@pytest.mark.live
def test_smolvlm_is_given_its_own_processors_inputs_and_reads_a_sign():
    model, prompt = LocalChat(SMOLVLM), sign_question()
    (question,) = prompt.messages
    processor = AutoProcessor.from_pretrained(SMOLVLM, do_image_splitting=False)
    content = [{"type": "image"}, {"type": "text", "text": question.text}]
    text = processor.apply_chat_template(
        [{"role": "user", "content": content}], add_generation_prompt=True
    )
    stock = processor(text=text, images=[question.images[0].pixels()])
    assert list(model.folder.chat.encode([question]).ids) == list(stock["input_ids"][0])
    (said,) = model.complete([prompt])
    assert "springfield" in said.text.lower()
    assert not said.truncated
