"""twitwi appends a quoted post to the quoting post's text, as `« name: text »`, and its entities to that post's."""

import re
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.runtime.arrays import Mask, to_mask, with_rows
from tweetlake.text.fold import fold

APPENDED_QUOTE = re.compile(r"(?s)\s*« @?[\w.:-]+: .*»")
_ENTITY_COLUMNS = ("hashtags", "cashtags", "mentions", "mention_ids", "urls", "media")
# The columns of a post that an appended quote is part of.
TEXT_COLUMNS = ["text", *_ENTITY_COLUMNS]


def has_appended_quote(texts: pa.Array | pa.ChunkedArray) -> Mask:
    # Compiling a class of all letters would take longer than matching a page of posts.
    return to_mask(pc.match_substring_regex(texts, r"(?s)« [^ ]+: .*»"))


def outside_quote(entities: list[Any], text: str) -> list[Any]:
    """The tags, handles or links, without those that stand only in the quoted post appended to the text."""

    def stands_in(entity: Any, passage: str) -> bool:
        return bool(re.search(rf"(?<!\w){re.escape(fold(str(entity)))}(?!\w)", fold(passage)))

    rest = APPENDED_QUOTE.sub("", text)
    return [entity for entity in entities if stands_in(entity, rest) or not stands_in(entity, text)]


def without_appended_quotes(posts: pa.Table, due: Mask) -> pa.Table:
    """Removes the appended quote from some posts' text, and its entities from their lists."""
    columns = posts.select(TEXT_COLUMNS)
    shortened = columns.filter(due).to_pylist()
    for post in shortened:
        mentioned = dict(zip(post["mentions"], post["mention_ids"], strict=False))
        post |= {name: outside_quote(post[name], post["text"]) for name in _ENTITY_COLUMNS if name != "mention_ids"}
        post["mention_ids"] = [mentioned.get(handle) for handle in post["mentions"]]
        post["text"] = APPENDED_QUOTE.sub("", post["text"])
    return with_rows(posts, due, pa.Table.from_pylist(shortened, columns.schema))
