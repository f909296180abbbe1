"""The `includes` of v2's pages: looking objects up for many posts at once, and each post's copy of those it uses."""

import re
from itertools import chain, pairwise
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.formats.extraction.values import Values
from tweetlake.formats.json_values import Members, decode_as, dict_at, parse, readable_part
from tweetlake.formats.shaped_posts import joined
from tweetlake.formats.shared_rules import ids
from tweetlake.formats.twitter_v2_shape import Included
from tweetlake.runtime.arrays import Ints, join, offsets_of, run_starts, to_arrow, to_ints

# The lists of `includes`, in the order in which a context has them.
_LISTS = ("users", "tweets", "media", "places", "polls")
# What comes before an object in a context: for the first of all, for the first of a later list, and for any other.
_LEADS = [*(f'{{"{name}":[' for name in _LISTS), *(f'],"{name}":[' for name in _LISTS), ","]
# The parameters of a request that are kept. Any other could be a token or a secret.
_HARMLESS_PARAMETER = re.compile(
    r"(?:query|ids|usernames|(?:start|end)_time|(?:since|until)_id|max_results|sort_order|exclude|expansions"
    r"|backfill_minutes|partition|\w+\.fields)="
)
# An array of binary values holds less than twice this.
_CHUNK_BYTES = 1 << 30


class Page:
    """A page's included objects, still undecoded."""

    def __init__(self, members: Members) -> None:
        included = decode_as(Included, members.get("includes", b"{}"))
        self.lists = included.users, included.tweets + included.posts, included.media, included.places, included.polls
        # The members that end the context of each of its posts.
        self.about = msgspec.json.encode(_about_page(included, members))[1:-1]


def _about_page(included: Included, members: Members) -> dict[str, Any]:
    """Which rules a page's posts matched, and twarc's note of how and when it was fetched."""
    about: dict[str, Any] = {}
    if rules := members.get("matching_rules", included.matching_rules):
        about["matching_rules"] = parse(bytes(rules))
    if twarc := members.get("__twarc", included.twarc):
        about["__twarc"] = note = dict_at(parse(bytes(twarc)))
        if isinstance(note.get("url"), str):
            note["url"] = _without_secrets(note["url"])
    return about


def _without_secrets(url: str) -> str:
    address, _, query = url.partition("#")[0].partition("?")
    kept = "&".join(filter(_HARMLESS_PARAMETER.match, query.split("&")))
    return re.sub("//[^/]*@", "//", address) + (f"?{kept}" if kept else "")


_NO_PAGE = Page({})


class _Objects(NamedTuple):
    """One list of `includes`, of all pages. They are reversed, since of two with one id the later counts."""

    values: Values
    records: pa.Array
    # Each one's page, and that with its id.
    pages: pa.Array
    keys: pa.Array


class Includes:
    """Looks objects up in the posts' own pages, and remembers which each post has used."""

    def __init__(self, tweets: Values, pages: list[Page | None]) -> None:
        numbers: dict[Page, int] = {}
        self._page_of = np.array([numbers.setdefault(page or _NO_PAGE, len(numbers)) for page in pages], np.int64)
        self._pages = list(numbers)
        self._names = joined(pa.array(range(len(numbers)), pa.int64()).cast(pa.string()), " ")
        shaped_as = (tweets["author"], tweets["referenced_tweets"].item(0), tweets["attachments"]["media"].item(0))
        self._objects: dict[str, _Objects] = {}
        for place, (name, model) in enumerate(zip(_LISTS, (*shaped_as, tweets["geo"], tweets["geo"]), strict=True)):
            lists = [page.lists[place] for page in self._pages]
            values, records = model.read_alike(list(chain.from_iterable(lists))[::-1], readable_part)
            names = self._names.take(np.repeat(np.arange(len(lists)), list(map(len, lists)))[::-1])
            keys = values["id"].nonempty() if name == "media" else ids(values["id"])
            self._objects[name] = _Objects(values, records, names, joined(names, keys))
        # Posts, and the numbers of the objects that they use. The objects of all lists are numbered together.
        self._rows: list[Ints] = []
        self._used: list[Ints] = []
        self._firsts = offsets_of(np.array([len(objects.values) for objects in self._objects.values()]))

    def get(self, name: str, rows: Ints, keys: pa.Array) -> Values:
        """The object in this list that each key names, for the post in its row."""
        objects = self._objects[name]
        places = self._places(rows, keys, objects.keys)
        self._rows.append(rows[places >= 0])
        self._used.append(places[places >= 0] + self._firsts[_LISTS.index(name)])
        return objects.values.at(places)

    def user_ids(self, rows: Ints, handles: pa.Array) -> pa.Array:
        users = self._objects["users"]
        is_latest = self._places_in(users.keys, users.keys) == np.arange(len(users.keys))
        known = joined(users.pages, pc.utf8_lower(users.values["username"].where(is_latest).nonempty()))
        return ids(users.values["id"].at(self._places(rows, pc.utf8_lower(handles), known)))

    def context_bytes(self) -> int:
        parts, order, _ = self._layout()
        return int(to_ints(pc.binary_length(parts))[order].sum())

    def contexts(self) -> pa.ChunkedArray:
        """The objects that each post has used, in the shape of `includes`, and its page's origin."""
        parts, order, starts = self._layout()
        offsets = offsets_of(to_ints(pc.binary_length(parts))[order])[starts]
        cuts = np.append(np.flatnonzero(run_starts(offsets[:-1] // _CHUNK_BYTES)), len(self._page_of))
        chunks = []
        for first, last in pairwise(cuts):
            own = (offsets[first : last + 1] - offsets[first]).astype(np.int32)
            validity = pa.py_buffer(np.packbits(np.diff(own) > 0, bitorder="little"))
            content = parts.take(to_arrow(order[starts[first] : starts[last]])).buffers()[2]
            chunks.append(pa.Array.from_buffers(pa.binary(), last - first, [validity, pa.py_buffer(own), content]))
        return pa.chunked_array(chunks, pa.binary())

    def _layout(self) -> tuple[pa.Array, Ints, Ints]:
        """The parts that contexts are made of, the order in which to join them, and where each post's start in it."""
        rows, used, count = join(self._rows), join(self._used), int(self._firsts[-1])
        first_uses = np.sort(np.unique(rows * count + used, return_index=True)[1])
        rows, used = rows[first_uses], used[first_uses]
        lists = self._firsts.searchsorted(used, "right") - 1
        by_list = np.argsort(rows * len(_LISTS) + lists, kind="stable")
        rows, used, lists = rows[by_list], used[by_list], lists[by_list]
        leads = np.where(run_starts(rows), lists, np.where(run_starts(lists), len(_LISTS) + lists, len(_LEADS) - 1))
        # Each page has an ending for posts that use no object, and one for the others.
        endings = [
            ending
            for page in self._pages
            for ending in ((b"{%b}" % page.about, b"],%b}" % page.about) if page.about else (b"", b"]}"))
        ]
        uses = np.bincount(rows, minlength=len(self._page_of))
        starts = offsets_of(2 * uses + 1)
        order, places = np.empty(starts[-1], np.int64), 2 * np.arange(len(rows)) + rows
        order[places], order[places + 1] = count + leads, used
        order[starts[1:] - 1] = count + len(_LEADS) + 2 * self._page_of + (uses > 0)
        records = [objects.records for objects in self._objects.values()]
        return pa.concat_arrays([*records, pa.array([*_LEADS, *endings], pa.binary())]), order, starts

    def _places(self, rows: Ints, keys: pa.Array, known: pa.Array) -> Ints:
        if not len(known) or keys.null_count == len(keys):
            return np.full(len(keys), -1)
        return self._places_in(joined(self._names.take(self._page_of[rows]), keys), known)

    @staticmethod
    def _places_in(keys: pa.Array, known: pa.Array) -> Ints:
        return to_ints(pc.index_in(keys, known, skip_nulls=True))
