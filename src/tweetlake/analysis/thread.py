"""The posts of a conversation, found through replies and conversation ids."""

from collections.abc import Iterable

import pyarrow as pa

from tweetlake.index.encoding import encode
from tweetlake.query.fetch import scan
from tweetlake.query.matchers import AnyOf, HasKey, Matcher
from tweetlake.query.selected import Selected
from tweetlake.query.values import among

_TIES = ("id", "reply_to_id", "conversation_id")


def thread(posts: Selected, post_id: str) -> Selected:
    """Selects the conversation that a post is in. Replies to a post that the lake lacks still belong together."""
    known: set[str] = set()
    fresh = {post_id}
    while fresh:
        known |= fresh
        found = (row for table in scan(posts.narrowed(_tied_to(fresh)), _TIES) for row in table.to_pylist())
        fresh = {value for row in found for value in row.values() if value} - known
    return posts.narrowed(_tied_to(known))


def _tied_to(ids: Iterable[str]) -> Matcher:
    keys, _ = encode(pa.array(list(ids), pa.string()), "id")
    return AnyOf([HasKey(name, among(keys)) for name in _TIES])
