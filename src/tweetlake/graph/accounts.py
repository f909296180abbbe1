"""The accounts that posts name, keyed by id so that a rename does not split one."""

from collections.abc import Mapping, Sequence
from datetime import UTC
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.graph.model import Nodes
from tweetlake.index.definitions import ROLES
from tweetlake.index.encoding import encode, fold_all, unite
from tweetlake.index.keys import Keys
from tweetlake.index.reading import IndexFile
from tweetlake.query.fetch import in_threads
from tweetlake.query.rows import Rows
from tweetlake.query.select import select
from tweetlake.query.selected import Selected
from tweetlake.query.syntax import parse
from tweetlake.runtime.arrays import LOW_HALF, NO_TIME, Ints, from_parts, join, tally, to_ints, unique

# For each role, the index that finds a handle whatever its case.
_BY_HANDLE = {
    "author": "author",
    "retweet_of": "retweets_of",
    "reply_to": "to",
    "quote_of": "quote_of_author",
    "mention": "mention",
}


class Sightings(NamedTuple):
    """The accounts that some rows of one file name in one role. A code is -1 where the post does not say."""

    file: IndexFile
    rows: Ints
    ids: Keys
    id_codes: Ints
    handles: Keys
    handle_codes: Ints


def sightings(selected: Selected, role: str) -> list[Sightings]:
    """Reads the accounts in a role from each file with selected rows. A row has one item, except for mentions."""
    selected.snapshot.indexes.attach(ROLES[role])
    names = [index.name for index in ROLES[role].definitions]

    def in_file(file: IndexFile, rows: Ints) -> Sightings:
        if role != "mention":
            ids, handles = file["author_id" if role == "author" else names[0]], file[names[-1]]
            return Sightings(file, rows, ids.keys, ids.code_of(rows), handles.keys, handles.code_of(rows))
        places, codes = file[names[0]].codes_of(rows)
        pairs, codes = used_keys(file[names[0]].keys, codes)
        id_texts, handle_texts = _halves(pairs)
        (id_keys, id_codes), (handle_keys, handle_codes) = encode(id_texts, "id"), encode(handle_texts, "text")
        return Sightings(file, rows[places], id_keys, id_codes[codes], handle_keys, handle_codes[codes])

    return list(in_threads(lambda entry: in_file(entry[0], entry[1].array()), selected.by_file()))


def used_codes(codes: Ints, bound: int) -> tuple[Ints, Ints]:
    """The distinct codes, and each code's place among them. -1 stays."""
    if len(codes) * 32 < bound:
        used = tally(codes[codes >= 0], bound)[0]
        return used, np.where(codes < 0, -1, used.searchsorted(codes))
    is_used = np.zeros(bound + 1, bool)
    is_used[codes] = True
    used, places = np.flatnonzero(is_used[:-1]), np.full(bound + 1, -1)
    places[used] = np.arange(len(used))
    return used, places[codes]


def used_keys(keys: Keys, codes: Ints) -> tuple[Keys, Ints]:
    used, places = used_codes(codes, len(keys))
    return keys.subset(used), places


def united(coded_keys: Sequence[tuple[Keys, Ints]]) -> tuple[Keys, list[Ints]]:
    """Merges the used keys of several sets into one, and returns each set's codes in it. -1 stays."""
    used = list(in_threads(lambda pair: used_keys(*pair), coded_keys))
    keys, code_maps = unite([keys for keys, _ in used] or [Keys.of()])
    return keys, [np.append(code_map, -1)[codes] for (_, codes), code_map in zip(used, code_maps, strict=False)]


class Accounts:
    """Numbers the accounts that posts name. An account whose id is unknown is keyed by its handle."""

    def __init__(self, selected: Selected, by_role: Mapping[str, list[Sightings]]) -> None:
        self._seen = [seen for by_file in by_role.values() for seen in by_file]
        without_id = [np.flatnonzero((seen.id_codes < 0) & (seen.handle_codes >= 0)) for seen in self._seen]
        handles, handle_codes = _folded(
            [(seen.handles, seen.handle_codes[at]) for seen, at in zip(self._seen, without_id, strict=True)]
        )
        stand_ins, stand_in_codes = encode(_ids_or_handles(selected, handles), "id")
        self.keys, (*self._numbers, of_handles) = united(
            [*((seen.ids, seen.id_codes) for seen in self._seen), (stand_ins, stand_in_codes)]
        )
        for numbers, at, codes in zip(self._numbers, without_id, handle_codes, strict=True):
            numbers[at] = of_handles[codes]
        in_order = iter(self._numbers)
        # For each role and file, the account of each sighting, or -1.
        self.numbers = {role: [next(in_order) for _ in by_file] for role, by_file in by_role.items()}
        self._latest: tuple[Ints, Ints] | None = None

    def nodes(self) -> Nodes:
        return Nodes(len(self.keys), self.keys.texts_at, self.handles)

    def handles(self, accounts: Ints) -> pa.Array:
        """Each account's handle, as spelled in the latest post that names it."""
        seen_in, codes = self._latest = self._latest or self._latest_handles()
        return from_parts([seen.handles.texts_at for seen in self._seen], seen_in[accounts], codes[accounts])

    def _latest_handles(self) -> tuple[Ints, Ints]:
        latest = np.full((len(self.keys), 2), NO_TIME)
        for number, (seen, accounts) in enumerate(zip(self._seen, self._numbers, strict=True)):
            keep_latest(latest, accounts, seen.file.times[seen.rows], seen.handle_codes, number << 32)
        return np.maximum(latest[:, 1] >> 32, -1), latest[:, 1] & LOW_HALF


def keep_latest(latest: Ints, accounts: Ints, times: Ints, codes: Ints, file_bits: int) -> None:
    """Updates each account's row of `latest`: its latest time, and `file_bits | code` at that time."""
    if not (known := (accounts >= 0) & (codes >= 0)).all():
        places = np.flatnonzero(known)
        accounts, times, codes = accounts.take(places), times.take(places), codes.take(places)
    newest = latest[:, 0].copy()
    np.maximum.at(newest, accounts, times)
    latest[:, 0] = newest
    # Of several at the same time, the last is assigned last.
    best = np.flatnonzero(times == newest.take(accounts))
    latest[accounts[best], 1] = codes[best].astype(np.int64) | file_bits


def _folded(coded_keys: Sequence[tuple[Keys, Ints]]) -> tuple[Keys, list[Ints]]:
    written, codes = united(coded_keys)
    keys, folded = encode(written.texts, "folded")
    return keys, [folded[file_codes] for file_codes in codes]


def _ids_or_handles(selected: Selected, handles: Keys) -> pa.Array:
    """For each handle, its id if the whole lake knows exactly one, else the handle itself."""
    # A handle of digits alone must not pass for an id.
    plain = pc.replace_substring_regex(handles.texts.cast(pa.string()), "^([0-9]+)$", r"@\1")
    if not len(handles):
        return plain
    everything = select(selected.snapshot, parse(""), UTC, selected.as_of, every_copy=True)
    for role in ROLES.values():
        selected.snapshot.indexes.attach(role)
    work = [(*entry, role) for entry in everything.by_file() for role in ROLES]
    seen = list(in_threads(lambda task: _ids_with(handles, *task), work))
    ids, id_codes = united([(keys, codes) for _, keys, codes in seen])
    pairs = unique(join([asked for asked, _, _ in seen]) << 32 | join(id_codes))
    pairs = pairs[np.bincount(pairs >> 32, minlength=1)[pairs >> 32] == 1]
    is_known = np.zeros(len(handles), bool)
    is_known[pairs >> 32] = True
    return pc.replace_with_mask(plain, pa.array(is_known), ids.texts_at(pairs & LOW_HALF).cast(pa.string()))


def _ids_with(handles: Keys, file: IndexFile, rows: Rows, role: str) -> tuple[Ints, Keys, Ints]:
    """The ids that these rows give for some of the folded handles: each pair's handle, and its code among ids."""
    index = file[_BY_HANDLE[role]]
    found = np.flatnonzero((codes := index.keys.find(handles)) >= 0)
    if role != "mention":
        ids = file["author_id" if role == "author" else f"{role}_author_id"]
        places, named = index.pairs(codes[found])
        asked, keys, id_codes = found[places], ids.keys, np.where(rows.contains(named), ids.code_of(named), -1)
    else:
        naming = rows.intersect(tally(index.pairs(codes[found])[1], file.rows)[0])
        pairs = file[ROLES[role].definitions[0].name]
        id_texts, handle_texts = _halves(used_keys(pairs.keys, pairs.codes_of(naming.array())[1])[0])
        keys, id_codes = encode(id_texts, "id")
        asked = to_ints(pc.index_in(fold_all(handle_texts.fill_null("")), handles.subset(found).texts))
        asked = np.append(found, -1)[asked]
    pairs_of = unique((asked << 32 | id_codes)[(asked >= 0) & (id_codes >= 0)])
    return pairs_of >> 32, keys, pairs_of & LOW_HALF


def _halves(pairs: Keys) -> list[pa.Array]:
    """Splits the keys of mentions into ids and handles."""
    halves = pc.split_pattern(pairs.texts, "\t", max_splits=1)
    return [pc.if_else(pc.equal(texts := pc.list_element(halves, half), ""), None, texts) for half in (0, 1)]
