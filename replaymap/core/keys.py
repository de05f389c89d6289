"""Hashes of record keys: the order of a table's rows, and ids for APIs whose ids are numbers."""

from collections.abc import Iterable
from hashlib import blake2b
from typing import TYPE_CHECKING, Final

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

SHORT_HASH_BITS: Final = 52
"""Few enough for a JavaScript number."""
SHORT_KEY_PREFIX: Final = "#:"
"""Starts a key that names a record by its short hash. `Table.full_key` resolves it."""

_HASH = blake2b(digest_size=8)  # Copying one is quicker than making one.


def hash_key(key: str) -> int:
    state = _HASH.copy()
    state.update(key.encode(errors="replace"))
    return int.from_bytes(state.digest())


def hash_keys(keys: Iterable[bytes]) -> "NDArray[np.uint64]":
    """`hash_key` of keys in UTF-8."""
    import numpy as np

    digests, fresh = [], _HASH.copy
    for key in keys:
        state = fresh()
        state.update(key)
        digests.append(state.digest())
    return np.frombuffer(b"".join(digests), ">u8").astype(np.uint64)


def short_hash_of(key: str) -> int:
    """The leading bits of a record's hash, from its full key or its short one."""
    if key.startswith(SHORT_KEY_PREFIX) and (digits := key[len(SHORT_KEY_PREFIX) :]).isdecimal():
        return int(digits[:20])
    return hash_key(key) >> 64 - SHORT_HASH_BITS
