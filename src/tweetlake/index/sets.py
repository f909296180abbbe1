"""The sets of indexes whose keys need computing, and the list of all sets that a lake may have sidecars for."""

import json
import re
import zlib
from functools import partial
from typing import TYPE_CHECKING

from tweetlake.index.definitions import (
    ON_DEMAND,
    ROLES,
    WORDING_INDEXES,
    Definition,
    IndexSet,
    KeyKind,
)
from tweetlake.index.user_index import KEY, UserIndex
from tweetlake.model.post import SCHEMA
from tweetlake.store.manifest import Manifest

if TYPE_CHECKING:
    import pyarrow as pa

# Matches a path that may lead into another post, or to a post's location. An author's profile has neither.
_CONCEALABLE = re.compile(
    r"^context\.|^(?!raw\.(?:user|author|account|actor)\.).*"
    r"(?:quot|status\b|reblog|embed|reason|reply\b|parent|referenced|includes|object|data\b|legacy|source\.|normalized"
    r"|geo|coord|place|location|country|bbox|(?<![a-z])(?:lat|lon|lng))",
    re.IGNORECASE,
)


# The functions that compute keys are imported only when they run, since most commands build no index.
def _built_in_keys(function: str, posts: "pa.Table") -> "pa.Table":
    from tweetlake.index import key_functions

    return getattr(key_functions, function)(posts)


def _user_keys(index: UserIndex, posts: "pa.Table") -> "pa.Table":
    from tweetlake.index.user_values import derive

    return derive(index, posts)


def _of_function(name: str, columns: tuple[str, ...], kinds: dict[str, KeyKind]) -> IndexSet:
    """An index set whose keys come from the function `name` in `key_functions`, a column for each index."""
    definitions = tuple(Definition(index, kind, (index,)) for index, kind in kinds.items())
    return IndexSet(name, definitions, columns, partial(_built_in_keys, name))


WORDINGS = _of_function(
    "wordings",
    ("text", "author_id", "author", "retweet_of_id", "retweet_of_author", "retweet_of_author_id"),
    WORDING_INDEXES,
)
# What a post quotes, if twitwi has appended that to its text.
APPENDED_QUOTES = _of_function(
    "appended_quotes",
    ("text", "quote_of_id", "quote_of_author_id"),
    {"appended quote_of_id": "id", "appended quote_of_author_id": "id"},
)


def user_set(index: UserIndex) -> IndexSet:
    """The index set of a user index: first the key's index, then one for the order and for each field.

    Being indexes, the order and the fields are searched as keys are.
    """
    name = f"{index.name}-{zlib.crc32(json.dumps(index).encode()):08x}"
    definitions = [Definition(f"{name} {value}", index.types[value], (value,)) for value in [KEY, *index.entry_values]]
    columns = {value.partition(".")[0] for value in [*index.key, *index.entry_values]}
    if "raw" in columns:
        # A table's row cannot be read without its header.
        columns.add("context")
    is_concealable = any("." in value and _CONCEALABLE.search(value) for value in [*index.key, *index.entry_values])
    return IndexSet(name, tuple(definitions), tuple(sorted(columns)), partial(_user_keys, index), is_concealable)


def has_states(index_set: IndexSet) -> bool:
    """Whether its keys can change while its segments stay: with annotations, or with what is concealed."""
    return index_set.reads_concealable or not set(index_set.columns) <= set(SCHEMA.names)


def user_sets(manifest: Manifest) -> list[IndexSet]:
    """Those that a commit keeps up to date. One that has states is built when a question needs it."""
    sets = (user_set(UserIndex.stored(content)) for content in manifest.indexes.values())
    return [index_set for index_set in sets if not has_states(index_set)]


def every_set(manifest: Manifest) -> list[IndexSet]:
    sets = (*user_sets(manifest), *ON_DEMAND.values(), *ROLES.values(), WORDINGS, APPENDED_QUOTES)
    return list({index_set.name: index_set for index_set in sets}.values())
