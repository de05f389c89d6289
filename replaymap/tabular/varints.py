"""Decoding Protocol Buffers into arrays: many variable-length integers, or messages, at once."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from replaymap.ndarrays import Ints

_MOST_BYTES = 10
_LENGTH_DELIMITED = 2


def varints(content: bytes) -> tuple[Ints, Ints]:
    """The numbers in some bytes, and the offset at which each ends.

    Raises ValueError if one is too long.
    """
    data = np.frombuffer(content, np.uint8)
    last = np.flatnonzero(data < 0x80)
    values, sizes = data[last].astype(np.int64), np.diff(last, prepend=-1)
    longer = np.flatnonzero(sizes > 1)
    for back in range(1, _MOST_BYTES):
        values[longer] = values[longer] << 7 | data[last[longer] - back] & 0x7F
        if not len(longer := longer[sizes[longer] > back + 1]):
            return values, last + 1
    raise ValueError("a number is too long")


def signed(numbers: Ints) -> Ints:
    """Undoes the zigzag encoding."""
    return (numbers.view(np.uint64) >> 1).view(np.int64) ^ -(numbers & 1)


def rows_of(starts: NDArray[Any], counts: NDArray[Any]) -> Ints:
    """The indices of several slices, one after another."""
    shifts: Ints = np.repeat(starts - (counts.cumsum() - counts), counts)
    return np.arange(len(shifts)) + shifts


class Messages:
    """Messages that hold only integers and packed lists of them, in fields up to `last_field`.

    Raises ValueError or IndexError if they hold anything else.
    """

    def __init__(self, messages: Sequence[bytes], last_field: int) -> None:
        numbers, ends = varints(b"".join(messages))
        limits = ends.searchsorted(np.cumsum(list(map(len, messages))), "right")
        # For each field's number, where its value starts and ends in `numbers`.
        spans = np.zeros((last_field + 1, 2, len(messages)), np.int64)
        at = np.append(0, limits[:-1])
        for _ in range(last_field):
            if not len(rows := np.flatnonzero(at < limits)):
                break
            keys, value_at = numbers[at[rows]], at[rows] + 1
            is_list = keys & 7 == _LENGTH_DELIMITED
            at[rows] = ends.searchsorted(ends[value_at] + is_list * numbers[value_at], "right")
            spans[keys >> 3, 0, rows], spans[keys >> 3, 1, rows] = value_at + is_list, at[rows]
        if (at != limits).any():
            raise ValueError("a message has the wrong length")
        self._numbers, self._spans = numbers, spans

    def values(self, field: int) -> Ints:
        """Of a field that each message has."""
        values: Ints = self._numbers[self._spans[field, 0]]
        return values

    def lists(self, field: int) -> tuple[Ints, Ints]:
        """A list field's numbers, and the message of each."""
        starts, ends = self._spans[field]
        owners = np.repeat(np.arange(len(starts)), ends - starts)
        return self._numbers[rows_of(starts, ends - starts)], owners


def parsers(schema: Mapping[str, Mapping[int, str]]) -> dict[str, Callable[[bytes], Any]]:
    """protobuf's parser of each message. A field is declared as `name type` or `name type[]`."""
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    file = descriptor_pb2.FileDescriptorProto(name="schema.proto")
    for name, fields in schema.items():
        message = file.message_type.add(name=name)
        for number, declaration in fields.items():
            name, kind = declaration.removesuffix("[]").split()
            field = message.field.add(name=name, number=number)
            field.label = field.LABEL_REPEATED if "[]" in declaration else field.LABEL_OPTIONAL
            if kind in schema:
                field.type_name = kind
            else:
                field.type = getattr(field, f"TYPE_{kind.upper()}")
    types = descriptor_pool.DescriptorPool().AddSerializedFile(file.SerializeToString())
    return {
        name: message_factory.GetMessageClass(types.message_types_by_name[name]).FromString
        for name in schema
    }
