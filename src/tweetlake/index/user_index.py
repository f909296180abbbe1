"""An index of the user's own, as the manifest keeps it."""

from typing import Any, NamedTuple

from tweetlake.index.definitions import KeyKind

# Stands for the key in `types`.
KEY = "key"


class UserIndex(NamedTuple):
    """A value is named by a column, or by a path such as `raw.user.time_zone`."""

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
