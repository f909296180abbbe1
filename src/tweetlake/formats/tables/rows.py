"""From one row of a table to a post."""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any

from tweetlake.formats.batch import Batch
from tweetlake.formats.json_values import list_at, text_at
from tweetlake.formats.tables import cells
from tweetlake.formats.tables.columns import Columns
from tweetlake.formats.tables.dates import corrected_by_id, read_time
from tweetlake.formats.tables.layouts import TWARC_CSV, TWEETLAKE, YTK
from tweetlake.formats.tweet_text import client_name, detect_retweet_by_text, set_point, unescape
from tweetlake.model.post import DECODED, FULL_SCHEMA, Post
from tweetlake.text.entities import find_entities, spelled_as_in
from tweetlake.text.times import is_unix_time

Row = Sequence[Any]
FROM_TABLE = 0
_COUNTS = [column.name for column in DECODED if str(column.type) == "int64"]
_LISTS = [column.name for column in DECODED if str(column.type).startswith("list")]
_IDS = [name for name in DECODED.names if name == "id" or name.endswith("_id")]
_READERS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(_COUNTS, cells.count),
    **dict.fromkeys(_IDS, cells.identifier),
    **dict.fromkeys(("author", "retweet_of_author", "reply_to_author", "quote_of_author"), cells.handle),
    **dict.fromkeys(("author_name", "author_description", "author_location", "place", "platform"), cells.label),
    **dict.fromkeys(("hashtags", "cashtags", "mentions", "mention_ids"), cells.names),
    **dict.fromkeys(("urls", "media"), cells.links),
    **dict.fromkeys(("lat", "lon"), cells.degrees),
    "lang": lambda value: cells.label(value[0] if value and isinstance(value, list) else value),
    "client": lambda value: client_name(cells.label(value)),
    "truncated": cells.flag,
}
_STATUS_LINK = re.compile(r"https?://(?:\w+\.)?(?:twitter|x)\.com/(\w+)/status(?:es)?/([0-9]+)")
# How the API ended a text that it had cut to 140 characters.
_CUT = re.compile(r"… https://t\.co/\w+$")
_GUARDED = re.compile(r"'+[=+\-@\t\r]")
_REFERENCES = {
    "retweeted": "retweet_of",
    "retweet": "retweet_of",
    "quoted": "quote_of",
    "quote": "quote_of",
    "replied_to": "reply_to",
}


class RowReader:
    def __init__(
        self, columns: Columns, date_order: str | None, sample: Sequence[Row] = (), guarded: bool = False
    ) -> None:
        """Prepares a reader for each column.

        `sample` shows which id columns were rounded. `guarded` text has a `'` before what looks like a formula.
        """
        self._columns, self._layout, self._places = columns, columns.layout, columns.places
        self._date_order, self._guarded = date_order, guarded
        self._is_export = self._layout is TWEETLAKE
        # An export of only some columns cannot be told from another table, but the `'` before its formulas must still
        # go.
        self._is_cut_export = set(columns.header) <= set(FULL_SCHEMA.names)
        readers = _READERS | (self._exact_readers() if self._is_export else {})
        for name in self._places.keys() & _IDS if sample else ():
            texts = [row[self._places["text"]] for row in sample] if name == "id" else []
            if cells.looks_rounded([row[self._places[name]] for row in sample], texts):
                readers[name] = _short_identifier
        self._readers = [(name, place, readers[name]) for name, place in self._places.items() if name in readers]
        self._helpers = {name: place for name, place in self._places.items() if name not in DECODED.names}
        self._text, self._time = self._places["text"], self._places.get("created_at")

    def add(self, row: Row, raw: bytes, context: bytes | None, batch: Batch) -> None:
        post = Post(None, self._layout.platform)
        post.raw, post.context = raw, context
        for name, place, read in self._readers:
            try:
                setattr(post, name, read(row[place]))
            except cells.DamagedIdError:
                batch.note(
                    f"has ids in column '{self._columns.header[place]}' that a spreadsheet or script has rounded",
                    f"such as {row[place]}. They are treated as unknown, and no rows are merged on them",
                )
            except ValueError:
                self._note_unreadable(place, row, batch)
        text = row[self._text]
        post.text = text if type(text) is str else "" if text is None else cells.as_written(text)
        if not post.text.strip() and not (post.id and (post.id.isdigit() or ":" in post.id or self._is_export)):
            batch.reject("not a post: the row has neither text nor an id", raw)
            return
        if not post.text and not self._is_export:
            batch.note(
                "has rows without text", f"such as line {batch.line + 1}. A spreadsheet may have taken it for a formula"
            )
        if self._time is not None:
            self._set_time(post, self._time, row, batch)
        if "inlined" in self._helpers and cells.label(row[self._helpers["inlined"]]):
            batch.notice("context", None, raw, self._layout.name)
            return
        if self._is_export:
            self._restore(post, row)
        else:
            self._complete(post, row)
        batch.add(post, self._layout.name, FROM_TABLE, None if post.id else self._content(post, row))

    def _note_unreadable(self, place: int, row: Row, batch: Batch) -> None:
        what = f"has cells in column '{self._columns.header[place]}' that cannot be read"
        batch.note(what, f"such as '{str(row[place])[:60]}'. They are treated as unknown, and stay in raw")

    def _set_time(self, post: Post, place: int, row: Row, batch: Batch) -> None:
        value = row[place]
        if is_unix_time(text := str(value)):
            post.created_at = text
            return
        if "clock" in self._helpers and (clock := cells.label(row[self._helpers["clock"]])) and ":" not in str(value):
            value = f"{value} {clock}"
        try:
            zone = cells.label(row[self._helpers["zone"]]) if "zone" in self._helpers else None
            time = read_time(value, self._date_order, zone)
            post.created_at = time and corrected_by_id(time, post.id).isoformat()
        except ValueError:
            self._note_unreadable(place, row, batch)

    def _complete(self, post: Post, row: Row) -> None:
        text = post.text if post.text.isascii() else cells.repaired(post.text)
        if self._layout is TWARC_CSV:
            text = _undo_twarc_escapes(text)
        if self._is_cut_export:
            text = self._exact_text(text) or ""
        post.text = unescape(text) if self._layout.escaped else text
        lat, lon, post.lat, post.lon = post.lat, post.lon, None, None
        if lat is not None and lon is not None:
            set_point(post, lat, lon)
        if self._helpers:
            self._use_helpers(post, {name: row[place] for name, place in self._helpers.items()})
        if post.platform == "twitter":
            # Twitter's account ids are numbers, and some tables put the handle under that name.
            if not post.author and post.author_id and not post.author_id.isdigit() and len(post.author_id) <= 15:
                post.author, post.author_id = post.author_id, None
            _add_entities(post, has_urls="urls" in self._places or "entities" in self._places)
            post.truncated |= 100 < len(post.text) <= 140 and "… " in post.text and bool(_CUT.search(post.text))
            known_author = post.retweet_of_author
            detect_retweet_by_text(post)
            post.retweet_of_author = known_author or post.retweet_of_author
            if self._layout is YTK and post.reply_to_author_id and post.text[:1] == "@" and post.mentions:
                post.reply_to_author = post.mentions[0]
        if len(post.mention_ids) != len(post.mentions):
            post.mention_ids = [None] * len(post.mentions)
        post.platform = post.platform or self._layout.platform

    def _use_helpers(self, post: Post, values: dict[str, Any]) -> None:
        link = _STATUS_LINK.match(str(values.get("link")))
        # A retweet's link may lead to its original, so a link counts only if it agrees with the row.
        if link and (post.author or link[1]).lower() == link[1].lower() and post.id in (None, link[2]):
            post.id, post.author = link[2], post.author or (link[1] if link[1] != "i" else None)
        match cells.numbers(values.get("lat_lon")), cells.numbers(values.get("lon_lat")):
            case ([lat, lon], _) | (_, [lon, lat]):
                set_point(post, lat, lon)
        if more := cells.links(values.get("more_urls")):
            post.urls = [*post.urls, *more]
        if entities := cells.structure(values.get("entities")):
            post.hashtags, post.urls = (
                cells.names(list_at(entities, "hashtags")),
                cells.links(list_at(entities, "urls")),
            )
            accounts = [account for account in list_at(entities, "user_mentions") if text_at(account, "screen_name")]
            post.mentions = [account["screen_name"] for account in accounts]
            post.mention_ids = [text_at(account, "id_str") for account in accounts]
            post.media = [url for item in list_at(entities, "media") if (url := text_at(item, "media_url_https"))]
        for reference in list_at(cells.structure(values.get("references"))):
            if prefix := _REFERENCES.get(text_at(reference, "type") or ""):
                setattr(post, f"{prefix}_id", text_at(reference, "id"))
        if prefix := _REFERENCES.get(str(values.get("other_kind"))):
            setattr(post, f"{prefix}_author", cells.handle(values.get("other_author")))
            for suffix in ("id", "author_id"):
                if (other := cells.label(values.get(f"other_{suffix}"))) and other.isdigit():
                    setattr(post, f"{prefix}_{suffix}", other)

    def _exact_readers(self) -> dict[str, Callable[[Any], Any]]:
        """Cell readers for tweetlake's exports, whose values need no cleaning."""
        texts = [name for name, read in _READERS.items() if read not in (cells.count, cells.degrees, cells.flag)]
        return dict.fromkeys(texts, self._exact_text) | {name: _exact_list(name) for name in _LISTS}

    def _exact_text(self, value: Any) -> str | None:
        text = cells.as_written(value) if value else None
        return text[1:] if text and self._guarded and _GUARDED.match(text) else text

    def _restore(self, post: Post, row: Row) -> None:
        post.text, post.platform = self._exact_text(post.text) or "", post.platform or "twitter"
        # An export can be opened and saved in a spreadsheet, too.
        for name in _IDS:
            if (value := getattr(post, name)) and not value.isdigit():
                try:
                    cells.identifier(value)
                except cells.DamagedIdError:
                    setattr(post, name, None)
        if "raw" in self._places and (raw := row[self._places["raw"]]):
            context = row[self._places["context"]] if "context" in self._places else None
            post.raw = raw if isinstance(raw, bytes) else (self._exact_text(raw) or "").encode()
            post.context = context if isinstance(context, bytes) else str(context).encode() if context else None

    def _content(self, post: Post, row: Row) -> bytes:
        """The bytes that a made-up id is hashed from. They are the same however the table was saved."""
        timing = {self._text, self._time, self._helpers.get("clock")}
        others = sorted(filter(None, (cells.label(cell) for place, cell in enumerate(row) if place not in timing)))
        return json.dumps([post.text, post.created_at, others]).encode()


def _short_identifier(value: Any) -> str | None:
    text = cells.identifier(value)
    if text and cells.ends_in_zeros(text):
        raise cells.DamagedIdError
    return text


def _exact_list(name: str) -> Callable[[Any], list[Any]]:
    def read(value: Any) -> list[Any]:
        items = list_at(cells.structure(value))
        return [item for item in items if isinstance(item, str) or (item is None and name == "mention_ids")]

    return read


def _undo_twarc_escapes(text: str) -> str:
    """Undoes twarc-csv's escapes. Early versions wrote text as a JSON string; later ones only escape line breaks."""
    if text[:1] == text[-1:] == '"' and text.isascii() and isinstance(parsed := cells.structure(f"[{text}]"), list):
        return str(parsed[0]) if len(parsed) == 1 else text
    return text.replace("\\n", "\n")


def _add_entities(post: Post, has_urls: bool) -> None:
    """Finds in the text what the row does not list."""
    found = find_entities(post.text)
    # Some tables give only how many there are.
    for name in ("hashtags", "cashtags", "mentions") if post.hashtags or post.cashtags or post.mentions else ():
        if (
            len(listed := getattr(post, name)) == 1
            and listed[0].replace(".", "").isdigit()
            and listed != getattr(found, name)
        ):
            setattr(post, name, ())
    if post.hashtags and found.hashtags:
        post.hashtags = spelled_as_in(found.hashtags, list(post.hashtags))
    post.hashtags = post.hashtags or found.hashtags
    post.cashtags = post.cashtags or found.cashtags
    post.mentions = post.mentions or found.mentions
    if not has_urls or (post.urls and "/" not in post.urls[0] and not post.urls[0].strip("0123456789.")):
        post.urls = found.urls
