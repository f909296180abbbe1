"""What an index is made from. The built-in indexes are definitions like any other."""

from typing import Literal, NamedTuple

# text: compared as written. folded: after NFKC and case folding. id: digits as numbers, anything else as text.
KeyKind = Literal["text", "folded", "id", "number"]


class Definition(NamedTuple):
    name: str
    kind: KeyKind
    # The columns that the keys come from. Without a function there is one, and its values are the keys.
    columns: tuple[str, ...]
    # The name of a function in `key_functions` that takes the columns and gives a key, or a list, for each post.
    function: str | None = None
    # Whether each entry carries the position of the key in its post's list, as a field.
    positions: bool = False
    # Whether the file also lists each post's keys, so that they can be counted for a selection at its own cost.
    by_post: bool = True


# The bits of the `traits` index.
TRAITS = {
    name: 1 << bit
    for bit, name in enumerate(
        ["is:retweet", "is:reply", "is:quote", "has:links", "has:hashtags", "has:mentions", "has:media", "has:geo"]
    )
}
_REFERENCES = (
    *("retweet_of_id", "retweet_of_author", "retweet_of_author_id"),
    *("reply_to_id", "reply_to_author", "reply_to_author_id", "quote_of_id"),
)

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
            "traits", "number", (*_REFERENCES, "urls", "hashtags", "mentions", "media", "lat", "place"), "traits"
        ),
        Definition("fullness", "number", ("fullness",)),
        Definition("repeated", "number", ("repeated",), "where_true", by_post=False),
        Definition("replaced_in", "number", ("replaced_in",), by_post=False),
        Definition("deleted_in", "number", ("deleted_in",), by_post=False),
    )
}
# These serve the lake's own bookkeeping, and are not offered to queries by name.
INTERNAL = {"traits", "fullness", "repeated", "replaced_in", "deleted_in"}
PUBLIC = [name for name in BUILT_IN if name not in INTERNAL]
INDEXED_COLUMNS = sorted({"created_at", *(column for index in BUILT_IN.values() for column in index.columns)})
