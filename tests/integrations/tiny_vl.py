"""A tiny Qwen3-VL processor. transformers' own needs torchvision, for its videos."""

import transformers


class Qwen3VLProcessor(transformers.Qwen3VLProcessor):
    def check_argument_for_proper_class(self, name, argument):
        """Lets the video processor be missing."""


def processor_of(folder):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, padding_side="left")
    pictures = transformers.Qwen2VLImageProcessorPil.from_pretrained(folder)
    return Qwen3VLProcessor(pictures, tokenizer, chat_template=tokenizer.chat_template)


def write_model(folder):
    """A random model, with the real model's chat template."""
    from trl.chat_template_utils import qwen3_vl_chat_template

    from replaymap.models.tiny import write_tiny

    write_tiny("qwen3-vl", folder)
    (folder / "chat_template.jinja").write_text(qwen3_vl_chat_template)
    return folder
