"""The posts that a notice or their source record restricts: withheld ones, private ones, and scrubbed locations."""

from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.formats.json_values import UnreadableError, dict_at, dig, parse
from tweetlake.index.definitions import WITHHELD
from tweetlake.index.encoding import encode
from tweetlake.index.reading import IndexFile
from tweetlake.index.sets import STATUSES
from tweetlake.query.matchers import AnyOf, HasKey, Listed, Matcher
from tweetlake.query.snapshot import Snapshot
from tweetlake.query.values import among
from tweetlake.runtime.arrays import INT64_MAX, NO_INTS, Ints
from tweetlake.store.tables import NOTICES


def withheld(snapshot: Snapshot, as_of: int | None) -> Matcher:
    """Matches the posts that are withheld: by a notice for the post or its author, or by their source record."""
    matchers: list[Matcher] = [
        HasKey(snapshot.indexes.attach(WITHHELD).definitions[0].name, lambda keys: range(len(keys)))
    ]
    for kind, inner, index in (("status_withheld", "status", "id"), ("user_withheld", "user", "author_id")):
        ids = [_id_in(dict_at(notice.get(inner)) or notice, "id") for notice in _notices(snapshot, kind, as_of)]
        matchers.append(HasKey(index, among(encode(pa.array(ids, pa.string()), "id")[0])))
    return AnyOf(matchers)


def private(snapshot: Snapshot) -> Matcher:
    """Matches Mastodon's direct and followers-only statuses."""

    def rows_in(file: IndexFile) -> Ints:
        if not with_statuses(snapshot, file):
            return NO_INTS
        index = file[STATUSES.definitions[1].name]
        return index.pairs(range(len(index.keys)))[1]

    return Listed(rows_in)


def with_statuses(snapshot: Snapshot, file: IndexFile) -> bool:
    """Whether the file has posts from Mastodon. If so, this also attaches the indexes of their records."""
    return bool(len(file["platform"].keys.exactly("mastodon")) and snapshot.indexes.attach(STATUSES, file))


def location_scrubbed(snapshot: Snapshot) -> Matcher | None:
    """Matches the posts whose location is scrubbed. Each notice names an author's posts up to some id."""
    up_to: dict[str, int] = {}
    for notice in _notices(snapshot, "scrub_geo", None):
        author, last = _id_in(notice, "user_id"), _id_in(notice, "up_to_status_id")
        if author.isdecimal() and last.isdecimal():
            up_to[author] = min(max(int(last), up_to.get(author, 0)), INT64_MAX)
    if not up_to:
        return None
    authors, codes = encode(pa.array(list(up_to)), "id")
    lasts = np.array(list(up_to.values()))[np.argsort(codes)]

    def rows_in(file: IndexFile) -> Ints:
        found, ids = file["author_id"].keys.find(authors), file["id"]
        places, rows = file["author_id"].pairs(found[found >= 0])
        return np.sort(rows[ids.code_of(rows) < ids.keys.numbers.searchsorted(lasts[found >= 0][places], "right")])

    return Listed(rows_in)


def _notices(snapshot: Snapshot, kind: str, as_of: int | None) -> list[dict[str, Any]]:
    found = []
    for file in NOTICES.files(snapshot.manifest):
        rows = NOTICES.read(snapshot.folder, [file], ["kind", "load"])
        wanted = pc.and_(
            pc.equal(rows["kind"], kind), pc.less_equal(rows["load"], INT64_MAX if as_of is None else as_of)
        )
        if pc.any(wanted).as_py():
            for record in NOTICES.read(snapshot.folder, [file], ["record"])["record"].filter(wanted).to_pylist():
                with suppress(UnreadableError):
                    found.append(dict_at(dig(value := parse(record), kind) or dig(value, "data", kind)))
    return found


def _id_in(notice: dict[str, Any], name: str) -> str:
    return str(notice.get(f"{name}_str") or notice.get(name))
