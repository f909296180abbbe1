"""What an index is made from. The built-in indexes are definitions like any other."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    import pyarrow as pa

# In the name of a set that follows annotations, and of its indexes, this comes before the name of their state.
IN_STATE = "-at-"
# How many states of such a set are kept, so that questions with and without `--as-of` do not evict each other.
KEPT_STATES = 4

# text: compared as written. folded: after NFKC and case folding. id: digits as numbers, anything else as text.
# time: microseconds, shown and asked for as dates.
KeyKind = Literal["text", "folded", "id", "number", "time"]


class Definition(NamedTuple):
    name: str
    kind: KeyKind
    # The columns that the keys come from. Without a function there is one, and its values are the keys.
    columns: tuple[str, ...]
    # The name of a function in `key_functions` that takes the columns and gives a key, or a list, for each post.
    function: str | None = None
    # Whether each entry carries the position of the key in its post's list, as a field.
    positions: bool = False
    # Whether the file also lists each post's keys, so that they can be counted in time proportional to a selection.
    by_post: bool = True


class IndexSet(NamedTuple):
    """Indexes that are stored in a sidecar: a file for each group, with the same rows as the group's index file."""

    # Goes into the files' names, so it must change whenever what they hold does.
    name: str
    definitions: tuple[Definition, ...]
    # The columns to read from segments.
    columns: tuple[str, ...]
    # Makes the definitions' columns from those, where they are not the same. It is sent to workers.
    derive: "Callable[[pa.Table], pa.Table] | None" = None
    # Whether it reads a part of source records that may have to be concealed.
    reads_concealable: bool = False

    def in_state(self, state: str) -> "IndexSet":
        """The set for one state of the annotations that it follows."""
        definitions = tuple(index._replace(name=index.name + IN_STATE + state) for index in self.definitions)
        return self._replace(name=self.name + IN_STATE + state, definitions=definitions)


def _of_columns(name: str, *definitions: Definition) -> IndexSet:
    return IndexSet(name, definitions, tuple(sorted({column for index in definitions for column in index.columns})))


# A trait that queries do not name.
LOCAL_ID = "local id"
# The bits of the `traits` index.
TRAITS = {
    name: 1 << bit
    for bit, name in enumerate(
        [
            *(
                "is:retweet",
                "is:reply",
                "is:quote",
                "has:links",
                "has:hashtags",
                "has:mentions",
                "has:media",
                "has:geo",
            ),
            *("has:cashtags", "is:promoted", "is:edited", "is:private", "is:withheld", LOCAL_ID),
        ]
    )
}
_REFERENCES = (
    *("retweet_of_id", "retweet_of_author", "retweet_of_author_id"),
    *("reply_to_id", "reply_to_author", "reply_to_author_id", "quote_of_id"),
)

_FLAGGED = ("cashtags", "promoted", "edited_at", "first_id", "visibility", "withheld", "local_id")

BUILT_IN = {
    definition.name: definition
    for definition in (
        Definition("word", "text", ("text",), "words", positions=True, by_post=False),
        Definition("url", "text", ("urls",)),
        Definition("id", "id", ("id",)),
        Definition("hashtag", "folded", ("hashtags",)),
        Definition("cashtag", "folded", ("cashtags",)),
        Definition("mention", "folded", ("mentions",)),
        Definition("domain", "folded", ("urls",), "domains"),
        Definition("author", "folded", ("author",)),
        Definition("author_id", "id", ("author_id",)),
        Definition("to", "folded", ("reply_to_author",), by_post=False),
        Definition("retweets_of", "folded", ("retweet_of_author",)),
        Definition("retweet_of_id", "id", ("retweet_of_id",)),
        Definition("reply_to_id", "id", ("reply_to_id",), by_post=False),
        Definition("conversation_id", "id", ("conversation_id",)),
        Definition("collection", "text", ("collection",)),
        Definition("platform", "folded", ("platform",)),
        Definition("load", "number", ("load",)),
        Definition("lang", "folded", ("lang",)),
        Definition("client", "text", ("client",)),
        Definition("kind", "folded", _REFERENCES, "kinds"),
        Definition("likes", "number", ("likes",)),
        Definition("retweets", "number", ("retweets",)),
        Definition("followers", "number", ("followers",)),
        Definition("lat", "number", ("lat",), by_post=False),
        Definition("lon", "number", ("lon",), by_post=False),
        Definition(
            "traits",
            "number",
            (*_REFERENCES, "urls", "hashtags", "mentions", "media", "lat", "place", *_FLAGGED),
            "traits",
        ),
        Definition("retweeted_account", "id", ("retweet_of_author_id",), by_post=False),
        Definition("post_key", "id", ("post_key",)),
        Definition("alias", "id", ("alias",)),
        Definition("edited_at", "time", ("edited_at",)),
        Definition("event_at", "time", ("event_at",)),
        Definition("fullness", "number", ("fullness",)),
        Definition("repeated", "number", ("repeated",), "where_true", by_post=False),
        Definition("replaced_in", "number", ("replaced_in",)),
        Definition("deleted_in", "number", ("deleted_in",), by_post=False),
    )
}
# These serve the lake's bookkeeping, and are not offered to queries by name.
INTERNAL = {
    "traits",
    "retweeted_account",
    "post_key",
    "alias",
    "edited_at",
    "event_at",
    "fullness",
    "repeated",
    "replaced_in",
    "deleted_in",
}
PUBLIC = [name for name in BUILT_IN if name not in INTERNAL]


def _role(name: str, *between: Definition) -> IndexSet:
    ids, handles = f"{name}_author_id", f"{name}_author"
    return _of_columns(
        name, Definition(ids, "id", (ids,)), *between, Definition(f"{handles} as written", "text", (handles,))
    )


# The accounts that a post names. Built when a question first needs them, which spares every load their time and size.
ROLES = {
    "author": _of_columns("author", Definition("author as written", "text", ("author",))),
    "retweet_of": _role("retweet_of"),
    "reply_to": _role("reply_to"),
    "quote_of": _role("quote_of", Definition("quote_of_author", "folded", ("quote_of_author",))),
    "mention": _of_columns("mention", Definition("id and mention", "text", ("mention_ids", "mentions"), "pairs")),
}
# For each index of an enriched column: the column.
_OF_ENRICHED = {
    "person": "people",
    "organization": "organizations",
    "location": "locations",
    "lemma": "lemmas",
    "label": "labels",
    "event": "events",
    **{name: name for name in ("language", "geo_name", "country", "spam_reason", "cluster", "predicted_label")},
}
# Indexes whose keys are counted as they are written, but searched whatever their case.
AS_WRITTEN = {"language", "geo_name", "country", "label", "event", "predicted_label", "cluster"}
ENRICHED_INDEXES = {
    index.name: index
    for index in (
        *(
            Definition(name, "text" if name in AS_WRITTEN else "folded", (column,))
            for name, column in _OF_ENRICHED.items()
        ),
        *(Definition(name, "number", (name,)) for name in ("cluster_probability", "predicted_probability")),
        *(Definition(name, "folded", (name,), "words") for name in ("text_masked", "text_plain", "text_tagged")),
        Definition("spam", "folded", ("spam",), "as_text"),
        Definition("enriched", "text", ("enriched",)),
    )
}


def of_user_column(name: str, kind: str) -> Definition:
    """The index of a column that `annotate` added."""
    if kind == "boolean":
        return Definition(name, "folded", (name,), "as_text")
    return Definition(name, "text" if kind == "text" else "number", (name,))


# An index can also be named by its column.
ALIASES = {column: name for name, column in _OF_ENRICHED.items() if column != name} | {"theme": "cluster"}


# Hashes that tell that a text has been posted before: by anyone, and by the same author.
WORDING_INDEXES: dict[str, KeyKind] = {"wording of anyone": "number", "wording of author": "number"}
ON_DEMAND = {index.name: role for role in ROLES.values() for index in role.definitions if " " not in index.name}
ON_DEMAND |= {"visibility": _of_columns("visibility", Definition("visibility", "folded", ("visibility",)))}
ON_DEMAND |= {"load_source": _of_columns("source", Definition("load_source", "text", ("source",)))}
# The columns whose values are compared whatever their case.
FOLDED_COLUMNS = {
    *(index.columns[0] for index in BUILT_IN.values() if index.kind == "folded" and not index.function),
    "quote_of_author",
}
INDEXED_COLUMNS = sorted({"created_at", *(column for index in BUILT_IN.values() for column in index.columns)})
