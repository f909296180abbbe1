"""An index of the user's own, as the manifest keeps it."""

import json
import zlib
from typing import TYPE_CHECKING, Any, NamedTuple

from tweetlake.index.definitions import ON_DEMAND, ROLES, STATUSES, WITHHELD, WORDINGS, Definition, IndexSet, KeyKind
from tweetlake.store.manifest import Manifest

if TYPE_CHECKING:
    import pyarrow as pa

# Stands for the key in `types`.
KEY = "key"


class OwnIndex(NamedTuple):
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
    def stored(cls, content: dict[str, Any]) -> "OwnIndex":
        return cls(**content)

    @property
    def entry_values(self) -> list[str]:
        return list(dict.fromkeys([self.order, *self.fields]))

    def index_set(self) -> IndexSet:
        """The key's index comes first. The order and each field are one too, so they are searched as keys are."""
        name = f"{self.name}-{zlib.crc32(json.dumps(self).encode()):08x}"
        definitions = [
            Definition(f"{name} {value}", self.types[value], (value,)) for value in [KEY, *self.entry_values]
        ]
        columns = {value.partition(".")[0] for value in [*self.key, *self.entry_values]}
        # A table's row cannot be read without its header.
        return IndexSet(
            name, tuple(definitions), tuple(sorted(columns | ({"context"} if "raw" in columns else set()))), self.derive
        )

    def derive(self, posts: "pa.Table") -> "pa.Table":
        from tweetlake.index.own_values import derive

        return derive(self, posts)


def own_sets(manifest: Manifest) -> list[IndexSet]:
    return [OwnIndex.stored(content).index_set() for content in manifest.indexes.values()]


def every_set(manifest: Manifest) -> list[IndexSet]:
    """All that may have files beside the groups' own."""
    sets = (*own_sets(manifest), *ON_DEMAND.values(), *ROLES.values(), STATUSES, WITHHELD, WORDINGS)
    return list({index_set.name: index_set for index_set in sets}.values())
