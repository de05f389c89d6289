"""Variable-length attention for Qwen's vision encoders, in plain PyTorch.

Patches attend only within their image or their window. Without FlashAttention, transformers makes a
call for each: 165 a layer for a 2-megapixel photo in Qwen2.5-VL. Here, all of one length are one
batch. Windows differ only at an image's edges, so that is at most four calls, with no padding.
"""

from typing import Any

import numpy as np
import torch
from transformers import AttentionInterface

VARLEN_ATTENTION = "replaymap_flash_varlen"
"""Transformers passes the windows' bounds only to an implementation with "flash" in its name."""


def _attend(
    module: Any,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    *,
    cu_seq_lens_q: torch.Tensor,
    scaling: float,
    **_: Any,
) -> tuple[torch.Tensor, None]:
    """Takes (1, heads, patches, width) and gives (1, patches, heads, width)."""
    lengths = np.diff(cu_seq_lens_q.tolist())
    by_patch = np.repeat(lengths, lengths)
    order = torch.from_numpy(np.argsort(by_patch, kind="stable")).to(query.device)
    distinct, patch_counts = (each.tolist() for each in np.unique(by_patch, return_counts=True))
    parts = (
        torch.split(each[0].transpose(0, 1).index_select(0, order), patch_counts)
        for each in (query, key, value)
    )
    outputs = []
    for length, *inputs in zip(distinct, *parts, strict=True):
        queries, keys, values = (x.unflatten(0, (-1, length)).transpose(1, 2) for x in inputs)
        output = torch.nn.functional.scaled_dot_product_attention(
            queries, keys, values, scale=scaling
        )
        outputs.append(output.transpose(1, 2).flatten(0, 1))
    return torch.cat(outputs).index_select(0, order.argsort())[None], None


AttentionInterface.register(VARLEN_ATTENTION, _attend)
