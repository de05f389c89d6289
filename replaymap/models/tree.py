"""Tree attention: many sequences as one prefix tree (trie), so shared tokens are computed once.

The episodes of a group share their prompt and image, and often their first turns; all episodes
share the system prompt. A node is a token in its context. The model's layers run on a flat list of
nodes, with no padding, and each node attends only to itself and its ancestors.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.attention.bias import causal_lower_right
from transformers import AttentionInterface

from replaymap.errors import InputError
from replaymap.models.tokens import Tokens
from replaymap.models.vision import ProcessedImage

ATTENTION = "replaymap_tree"

Path = NDArray[np.int64]
"""The nodes from a root down. A child's number is greater than its parent's."""

_MASK_ROWS = 1024


class _Costs(NamedTuple):
    """The overhead of an attention call and of gathering one key, in query-key products."""

    call: int
    fetch: int
    longest_run: int
    """A CPU materialises even a causal mask, so there a long branch is cut into runs."""


_CPU_COSTS, _GPU_COSTS = _Costs(2000, 16, _MASK_ROWS), _Costs(500_000, 64, 2**15)


@dataclass(frozen=True)
class Branch:
    """The nodes that one sequence added to a tree: the last `len(ids)` of its path."""

    path: Path
    ids: tuple[int, ...]
    positions: NDArray[np.int64]
    """Shape (3, len(ids))."""
    images: tuple[ProcessedImage, ...] = ()

    def __len__(self) -> int:
        return len(self.ids)


class PrefixTree:
    def __init__(self) -> None:
        self._children: dict[tuple[int, int | str], int] = {}

    def __len__(self) -> int:
        return len(self._children)

    def find(self, tokens: Tokens) -> Path:
        """The path of as much of `tokens` as the tree holds."""
        path, node = [], -1
        for label in _labels(tokens):
            if (node := self._children.get((node, label), -1)) < 0:
                break
            path.append(node)
        return np.array(path, dtype=np.int64)

    def add(self, tokens: Tokens) -> Branch:
        first_new, children, path, node = len(self), self._children, [], -1
        for label in _labels(tokens):
            path.append(node := children.setdefault((node, label), len(children)))
        start = len(tokens) - (len(self) - first_new)
        return tail(tokens, np.array(path, dtype=np.int64), start)

    def grow(self, branch: Branch, token: int, position: int) -> Branch:
        """One more token after `branch`. The result is empty if a sibling has already added it."""
        first_new = len(self)
        node = self._children.setdefault((int(branch.path[-1]), token), first_new)
        ids = (token,) * (node == first_new)
        return Branch(np.append(branch.path, node), ids, np.full((3, len(ids)), position))


def tail(tokens: Tokens, path: Path, start: int) -> Branch:
    """The prefix tree's branch for the tokens from `start` on. `start` must not split an image."""
    images = tuple(image for at, image in tokens.images if at >= start)
    return Branch(path, tokens.ids[start:], positions(tokens)[:, start:], images)


def positions(tokens: Tokens) -> NDArray[np.int64]:
    """M-RoPE position ids: each token's time, row and column. For text, the three are equal."""
    result = np.tile(np.arange(len(tokens)), (3, 1))
    for at, image in tokens.images:
        end = at + len(image.ids)
        result[:, at:end] = result[0, at] + image.offsets
        result[:, end:] -= len(image.ids) - 1 - image.offsets.max()
    return result


def _labels(tokens: Tokens) -> list[int | str]:
    labels: list[int | str] = list(tokens.ids)
    for at, image in tokens.images:
        labels[at] = image.image.digest
    return labels


class NodeStore:
    """The KV cache: for each layer, a tensor with a row for each node, grown as needed."""

    def __init__(self) -> None:
        self._tensors: dict[object, torch.Tensor] = {}

    def __getitem__(self, key: object) -> torch.Tensor:
        return self._tensors[key]

    def write(
        self, key: object, nodes: torch.Tensor, size: int, rows: torch.Tensor
    ) -> torch.Tensor:
        stored = self._tensors.get(key, rows[:0])
        if len(stored) < size:
            larger = rows.new_empty((size + size // 2, *rows.shape[1:]))
            larger[: len(stored)] = stored
            stored = self._tensors[key] = larger
        return stored.index_copy_(0, nodes, rows)

    def move(self, old: torch.Tensor, new: torch.Tensor, size: int) -> None:
        """Renumbers the nodes `old` as `new`, and forgets the rest."""
        for key in list(self._tensors):
            self.write(key, new, size, self._tensors.pop(key)[old])


class TreeAttentionMask:
    """The tree's attention mask, split into blocks that each take one attention call.

    Without a KV cache in `store`, the branches must be the whole tree, in order.
    """

    def __init__(
        self, branches: Sequence[Branch], device: torch.device, store: NodeStore | None = None
    ) -> None:
        nodes = np.concatenate([branch.path[-len(branch) :] for branch in branches])
        self.nodes, self.size = torch.from_numpy(nodes).to(device), int(nodes.max()) + 1
        self.store = store
        blocks = list(_blocks(branches, self.size, device))
        self.query_counts = [sum(count for _, count in runs) for runs, _ in blocks]
        self.keys = [torch.from_numpy(keys).to(device) for _, keys in blocks]
        self.masks = [_mask(runs, keys, device) for runs, keys in blocks]


_Run = tuple[Path, int]
"""A path, and how many nodes at its end are queries."""


def _blocks(
    branches: Sequence[Branch], size: int, device: torch.device
) -> Iterator[tuple[list[_Run], Path]]:
    """Greedily merges neighbouring runs while one call is cheaper than a call for each."""
    call, fetch, longest_run = _CPU_COSTS if device.type == "cpu" else _GPU_COSTS

    def cost(queries: int, keys: int) -> int:
        return call + (queries + fetch) * keys

    runs: list[_Run] = []
    queries, keys, seen = 0, 0, np.zeros(size, np.bool_)
    for branch in branches:
        for start in range(len(branch.path) - len(branch), len(branch.path), longest_run):
            path = branch.path[: start + longest_run]
            count, both = len(path) - start, keys + int(np.count_nonzero(~seen[path]))
            costlier = cost(queries + count, both) > cost(queries, keys) + cost(count, len(path))
            if runs and (costlier or queries + count > _MASK_ROWS):
                yield runs, np.flatnonzero(seen)
                runs, queries, both, seen[:] = [], 0, len(path), False
            runs.append((path, count))
            queries, keys, seen[path] = queries + count, both, True
    yield runs, np.flatnonzero(seen)


def _mask(runs: list[_Run], keys: Path, device: torch.device) -> torch.Tensor:
    """A single run needs only a causal mask, which GPU kernels never materialise."""
    if len(runs) == 1:
        return causal_lower_right(runs[0][1], len(keys))
    columns = np.empty(keys[-1] + 1, np.int64)
    columns[keys] = np.arange(len(keys))
    mask, row = np.zeros((sum(count for _, count in runs), len(keys)), np.bool_), 0
    for path, count in runs:
        mask[row : row + count, columns[path]] = path <= path[-count:, None]
        row += count
    return torch.from_numpy(mask).to(device)


def _attend(
    module: Any,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: None,
    *,
    tree_mask: TreeAttentionMask,
    scaling: float | None = None,
    **options: Any,
) -> tuple[torch.Tensor, None]:
    """Takes (1, heads, nodes, width) and gives (1, nodes, heads, width)."""
    if any(options.get(name) is not None for name in ("sliding_window", "softcap", "s_aux")):
        raise InputError("models with sliding-window, capped or sink attention are not supported")
    pairs = torch.stack([key[0].transpose(0, 1), value[0].transpose(0, 1)], dim=1)
    if tree_mask.store is not None:
        pairs = tree_mask.store.write(module.layer_idx, tree_mask.nodes, tree_mask.size, pairs)
    # Each key head is one batch entry, which its query heads share without a copy.
    grouped = torch.unflatten(query[0], 0, (key.shape[1], -1))
    outputs = []
    for queries, seen, mask in zip(
        torch.split(grouped, tree_mask.query_counts, dim=2),
        tree_mask.keys,
        tree_mask.masks,
        strict=True,
    ):
        chosen = pairs.index_select(0, seen).permute(1, 2, 0, 3).unsqueeze(2)
        keys, values = chosen.expand(-1, -1, grouped.shape[1], -1, -1)
        outputs.append(
            torch.nn.functional.scaled_dot_product_attention(
                queries, keys, values, mask, scale=scaling
            )
        )
    return torch.cat(outputs, dim=2).flatten(0, 1).transpose(0, 1).unsqueeze(0), None


AttentionInterface.register(ATTENTION, _attend)
