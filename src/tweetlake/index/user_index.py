"""The definition of a user index, as the manifest stores it."""

from typing import Any, NamedTuple

from tweetlake.index.definitions import KeyKind

# Stands for the key in `types`.
KEY = "key"


class UserIndex(NamedTuple):
    """An index that a user defined. Its values are named by columns, or by paths such as `raw.user.time_zone`."""

    name: str
    # The values that make the key, or those that the function is given.
    key: list[str]
    function: str | None
    order: str
    descending: bool
    fields: list[str]
    # For the key, the order and each field.
    types: dict[str, KeyKind]

    @classmethod
    def stored(cls, content: dict[str, Any]) -> "UserIndex":
        return cls(**content)

    @property
    def entry_values(self) -> list[str]:
        return list(dict.fromkeys([self.order, *self.fields]))
