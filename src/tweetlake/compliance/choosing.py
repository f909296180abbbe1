"""From a query or an account to the entries of a withdrawal."""

import re
from collections.abc import Iterator, Sequence
from datetime import tzinfo
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.errors import UsageError, check_account_id
from tweetlake.formats.redaction import version_ids
from tweetlake.graph.accounts import sightings
from tweetlake.index.definitions import LOCAL_ID, ROLES
from tweetlake.index.encoding import fold_all
from tweetlake.index.keys import as_id
from tweetlake.index.lookup import Lookup
from tweetlake.index.posts import post_keys
from tweetlake.index.row_values import text_hashes
from tweetlake.model.notices import CONCEALING
from tweetlake.query.fetch import scan, schema_of
from tweetlake.query.matchers import Listed
from tweetlake.query.select import select
from tweetlake.query.selected import Selected
from tweetlake.query.snapshot import Snapshot
from tweetlake.query.syntax import AND, OR, Group, Node, Not, Term, split_list, terms_of, unquote
from tweetlake.runtime.arrays import NO_INTS, Ints, join, to_ints, to_mask, unique
from tweetlake.text.id_tokens import DISTINCTIVE_ID_LENGTH
from tweetlake.text.times import snowflake_time
from tweetlake.write.withdrawal_log import (
    ACCOUNT,
    HANDLE,
    POST,
    SIGNED_COLUMNS,
    WORDING,
    Entry,
    hashed_handle,
    hashed_wording,
    id_kinds,
    signature_entries,
)
from tweetlake.write.wordings import retweeted, wordings_of_original

_IS_ID = re.compile(r"[0-9]+|made-[0-9a-f-]+|(did:|at://|https?://)\S+")
# A retweet matches these operators by its original's words or author.
_OF_ORIGINAL = {None, "word", "hashtag", "cashtag", "mention", "url", "domain", "retweets_of", "lemma"}
# These narrow a query without singling out a retweet from its original.
_OF_BOTH = {"collection", "category", "load", "load_source", "since", "until", "lang", "platform", "has"}
_FLAGS_OF_BOTH = {f"is:{kind}" for kind in CONCEALING}
_CAPTURE_COLUMNS = [*SIGNED_COLUMNS, "post_key", "first_id", "retweet_of_author", "retweet_of_id", "raw"]


class Original(NamedTuple):
    """A post that the lake holds only inside others."""

    id: str | None
    author: str | None
    author_id: str | None
    text: str


class Chosen(NamedTuple):
    entries: list[Entry]
    # The posts among them that the lake has no capture of, so that only their copies can tell their words.
    absent: set[str]


def by_query(snapshot: Snapshot, query: Node, zone: tzinfo) -> Chosen:
    """The selected posts, the ids that a query of ids alone names, and originals that it means by their retweets."""
    lookup = Lookup(snapshot.files)
    rows = _rows_of(select(snapshot, query, zone, None, with_deleted=True))
    _check_unambiguous(lookup, query, rows)
    named = pa.array(named_ids(query), pa.string())
    places, namesakes = lookup.find("id", named)
    # A number that names a table's row must not bar a tweet.
    ids = named.take(np.setdiff1d(np.arange(len(named)), places)).to_pylist()
    entries = entries_of_posts(snapshot, join([rows, namesakes]))
    if by_content := _by_original(query):
        matching = _rows_of(select(snapshot, by_content, zone, None, with_deleted=True))
        originals = _absent_originals(snapshot, matching[lookup.have("is:retweet", matching)])
        ids += [original.id for original in originals if original.id]
        entries += entries_of_originals([original for original in originals if not original.id])
    chosen = with_held_posts(snapshot, [(POST, post_id) for post_id in ids])
    return chosen._replace(entries=entries + chosen.entries)


def by_account(snapshot: Snapshot, account: str) -> Chosen:
    """An account's id, every handle that it had in any role in any post, and its posts."""
    check_account_id(account)
    everything, handles = Selected.every_row(snapshot), set()
    for seen in (seen for role in ROLES for seen in sightings(everything, role)):
        codes = seen.handle_codes[np.isin(seen.id_codes, seen.ids.exactly(as_id(account))) & (seen.handle_codes >= 0)]
        handles.update(seen.handles.texts_at(unique(codes)).to_pylist())
    entries = [(ACCOUNT, account), *((HANDLE, hashed) for hashed in sorted(set(map(hashed_handle, handles))))]
    posts = Lookup(snapshot.files).find("author_id", pa.array([account]))[1]
    return Chosen(entries + entries_of_posts(snapshot, posts), set())


def with_held_posts(snapshot: Snapshot, entries: list[Entry]) -> Chosen:
    """Adds what the lake knows about the posts that some entries name by id: from captures, or else from retweets."""
    lookup = Lookup(snapshot.files)
    ids = pa.array([entry for kind, entry in entries if kind == POST], pa.string())
    places, rows = _held(lookup, ids)
    absent = ids.take(np.setdiff1d(np.arange(len(ids)), places))
    originals = _absent_originals(snapshot, lookup.find("retweet_of_id", absent)[1])
    known = entries_of_posts(snapshot, rows) + entries_of_originals(originals)
    return Chosen(entries + known, set(absent.to_pylist()))


def named_ids(query: Node) -> list[str]:
    """The ids of those alternatives of a query that are only an `id:` term."""
    if isinstance(query, Group) and query.joiner == OR:
        return [post_id for operand in query.operands for post_id in named_ids(operand)]
    if not (isinstance(query, Term) and query.operator == "id"):
        return []
    items = map(unquote, split_list(query.value))
    return [item for item in items if _IS_ID.fullmatch(item) and not item.endswith("*")]


def entries_of_posts(snapshot: Snapshot, rows: Ints) -> list[Entry]:
    """The entries that find the posts of these rows again, from all of their captures."""
    entries: list[Entry] = []
    signed = [schema_of([*SIGNED_COLUMNS, "post_key"]).empty_table()]
    for posts in _read(snapshot, Lookup(snapshot.files).with_siblings(rows), _CAPTURE_COLUMNS):
        ids = [*posts["id"].filter(~to_mask(posts["local_id"])).to_pylist(), *posts["first_id"].drop_null().to_pylist()]
        written = posts.filter(pc.and_(posts["retweet_of_author"].is_null(), posts["retweet_of_id"].is_null()))
        edited = written["raw"].filter(pc.match_substring(written["raw"], '"edit_'))
        ids += [version for record in edited.to_pylist() for version in version_ids(record)]
        entries += [(POST, post_id) for post_id in ids]
        entries += _wordings(written)
        signed.append(posts.select(signed[0].column_names))
    captures = pa.concat_tables(signed).combine_chunks()
    # A table's row stands for no other post than the one that it is known to be a capture of.
    codes = to_ints(post_keys(captures).combine_chunks().dictionary_encode().indices)
    strongest = np.zeros(len(captures), np.int64)
    np.maximum.at(strongest, codes, id_kinds(captures))
    return entries + signature_entries(captures, strongest[codes])


def entries_of_originals(originals: Sequence[Original]) -> list[Entry]:
    known = [original._asdict() | {"created_at": snowflake_time(original.id)} for original in originals]
    posts = pa.Table.from_pylist(known, schema_of(SIGNED_COLUMNS))
    return [*_wordings(posts), *signature_entries(posts, id_kinds(posts))]


def _wordings(posts: pa.Table) -> Iterator[Entry]:
    for author, text in zip(posts["author"].to_pylist(), posts["text"].to_pylist(), strict=True):
        if author and text:
            yield from ((WORDING, hashed_wording(author, wording)) for wording in sorted(wordings_of_original(text)))


def _check_unambiguous(lookup: Lookup, query: Node, rows: Ints) -> None:
    named = [post_id for term in terms_of(query) for post_id in named_ids(term)]
    places, namesakes = lookup.find("id", pa.array(named, pa.string()))
    is_selected = np.isin(namesakes, lookup.with_siblings(rows)) if len(namesakes) else np.zeros(0, bool)
    posts: dict[int, dict[str, str]] = {}
    keys, collections = lookup.post_keys(namesakes[is_selected]), lookup.texts("collection", namesakes[is_selected])
    for place, key, collection in zip(places[is_selected], keys.to_pylist(), collections.to_pylist(), strict=True):
        posts.setdefault(place, {})[key] = collection
    for place, found in posts.items():
        if len(found) > 1:
            raise UsageError(
                f"id:{named[place]} names {len(found)} posts, since tables number their own rows. They are in "
                f"{', '.join(sorted(set(found.values())))}. Add collection: or a word of the one that you mean. "
                "Nothing was withdrawn."
            )


def _by_original(node: Node) -> Node | None:
    """The query narrowed to the ways in which a retweet matches it by its original, or None if there are none."""
    if isinstance(node, Term):
        return node if _is_of_original(node) else None
    if isinstance(node, Not) or not (ways := tuple(filter(None, map(_by_original, node.operands)))):
        return None
    if node.joiner == OR:
        return Group(OR, ways)
    rest = _not_by_retweet(node)
    return rest and Group(AND, (rest, Group(OR, ways)))


def _not_by_retweet(node: Node) -> Node | None:
    """The query narrowed to the ways of matching it that ask nothing about the retweet itself."""
    if isinstance(node, Term | Not):
        is_shared = (
            _is_of_original(term) or term.operator in _OF_BOTH or term.text.lower() in _FLAGS_OF_BOTH
            for term in terms_of(node)
        )
        return node if all(is_shared) else None
    ways = tuple(filter(None, map(_not_by_retweet, node.operands)))
    is_possible = len(ways) == len(node.operands) if node.joiner == AND else bool(ways)
    return Group(node.joiner, ways) if is_possible else None


def _is_of_original(term: Term) -> bool:
    return term.operator in _OF_ORIGINAL and term.value.lower() != "rt"


def _absent_originals(snapshot: Snapshot, retweets: Ints) -> list[Original]:
    """The originals of these retweets that the lake has no capture of."""
    lookup, found = Lookup(snapshot.files), set()
    columns = ["retweet_of_id", "retweet_of_author", "retweet_of_author_id", "text", "local_id"]
    for posts in _read(snapshot, unique(retweets), columns):
        distinct = posts.group_by(columns).aggregate([]).select(columns)
        for post_id, author, author_id, text, is_local in zip(*distinct.to_pydict().values(), strict=True):
            is_row_number = is_local and len(post_id or "") < DISTINCTIVE_ID_LENGTH
            handle, words = retweeted(author, text)
            found.add(Original(None if is_row_number else post_id, handle, author_id, words))
    originals = list(found)
    is_held = np.zeros(len(originals), bool)
    is_held[_held(lookup, pa.array([original.id for original in originals], pa.string()))[0]] = True
    unnamed = pa.array([None if original.id else original.author for original in originals], pa.string())
    places, rows = lookup.find("author", fold_all(unnamed), "text")
    wanted = text_hashes(pa.array([original.text for original in originals], pa.string()))
    is_held[places[lookup.values("text_hash", rows) == wanted[places]]] = True
    return [original for original, held in zip(originals, is_held, strict=True) if not held]


def _held(lookup: Lookup, ids: pa.Array) -> tuple[Ints, Ints]:
    """A pair for each capture that has one of the platform's ids, or is a later version of it."""
    places, rows = lookup.find("id", ids)
    is_platforms = ~lookup.have(LOCAL_ID, rows)
    later_places, later_rows = lookup.find("post_key", ids)
    return join([places[is_platforms], later_places]), join([rows[is_platforms], later_rows])


def _rows_of(selected: Selected) -> Ints:
    return join([number << 32 | rows.array() for number, rows in enumerate(selected.rows)])


def _read(snapshot: Snapshot, rows: Ints, columns: Sequence[str]) -> Iterator[pa.Table]:
    """The stored posts of ascending rows, with nothing concealed."""
    listed = {file: within for file, _, within in Lookup(snapshot.files).by_file(rows)}
    everything = Selected.every_row(snapshot)._replace(revealed=frozenset(CONCEALING))
    return scan(everything.narrowed(Listed(lambda file: listed.get(file, NO_INTS))), columns)
