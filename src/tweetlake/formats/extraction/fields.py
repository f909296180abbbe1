"""A shape's fields as tables of numbers, which tell the extractor what to keep and where."""

from functools import cache
from typing import Any

import msgspec
import numpy as np
from msgspec import inspect

# What a field holds. An id is a text or a whole number, and is kept as a text. A real number is kept as it is written.
SKIPPED, TEXT, ID, COUNT, FLAG, REAL, OBJECT, LIST = range(8)
# The columns of `Fields.table`. `INNER` is an object's shape, or the field of a list's items.
KIND, INNER, SLOTS, OWNER, SLOT, KEY_START, KEY_LENGTH = range(7)
# Field 0 stands for all that is skipped.
ROOT = 1
BUCKET_BITS = 11
MIXER = 0x9E3779B97F4A7C15
_SCALARS = {inspect.StrType: TEXT, inspect.IntType: COUNT, inspect.BoolType: FLAG, inspect.FloatType: REAL}


class StrictShape(msgspec.Struct, gc=False):
    """Base of the shapes whose values are never converted: `"5"` is no count, and `1` no flag."""


class Fields:
    """Numbers the fields of a struct and of all structs in it. An object has a slot for each of its fields.

    A subclass has its base's fields in the same slots, so rules can mix objects of the two.
    """

    def __init__(self, shape: type[msgspec.Struct]) -> None:
        self.rows: list[list[int]] = [[SKIPPED] * 7]
        # For each shape: its fields' numbers by their names, in the order of their slots.
        self.members: list[dict[str, int]] = []
        self._shapes: dict[type, int] = {}
        self._keys = bytearray()
        # A hash table of the fields, by shape and key.
        self.buckets = np.zeros(1 << BUCKET_BITS, np.int64)
        self._add(inspect.type_info(shape))
        self.table = np.array(self.rows, np.int64)
        # Keys are compared eight bytes at a time.
        self.keys = np.frombuffer(self._keys + bytes(8), np.uint8)

    def shape_of(self, field: int) -> Any:
        """The struct of an object's field."""
        return list(self._shapes)[self.rows[field][INNER]]

    def _add(self, kind: inspect.Type, owner: int = -1, slot: int = 0, key: bytes = b"") -> int:
        number = len(self.rows)
        self.rows.append(row := [SKIPPED, 0, 0, owner, slot, len(self._keys), len(key)])
        self._keys += key
        options: dict[type, Any] = {type(option): option for option in getattr(kind, "types", [kind])}
        if struct := options.get(inspect.StructType):
            row[KIND], row[INNER], row[SLOTS] = OBJECT, self._shape(struct), len(struct.fields)
        elif listed := options.get(inspect.ListType):
            row[KIND], row[INNER] = LIST, self._add(listed.item_type)
        elif inspect.StrType in options and inspect.IntType in options:
            row[KIND] = ID
        else:
            (row[KIND],) = (scalar for option, scalar in _SCALARS.items() if option in options)
        if key:
            bucket = (int.from_bytes(key[:8], "little") + len(key) + (owner << 6)) * MIXER % 2**64 >> 64 - BUCKET_BITS
            while self.buckets[bucket]:
                bucket = (bucket + 1) % len(self.buckets)
            self.buckets[bucket] = number
        return number

    def _shape(self, struct: inspect.StructType) -> int:
        if struct.cls not in self._shapes:
            number = self._shapes[struct.cls] = len(self.members)
            self.members.append(members := {})
            for slot, field in enumerate(struct.fields):
                members[field.name] = self._add(field.type, number, slot, field.encode_name.encode())
        return self._shapes[struct.cls]


@cache
def fields_of(shape: type[msgspec.Struct]) -> Fields:
    return Fields(shape)
