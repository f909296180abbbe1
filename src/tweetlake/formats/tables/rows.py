"""From one row of a table to a post."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from tweetlake.formats.batch import Batch
from tweetlake.formats.identity import is_global_id
from tweetlake.formats.json_values import list_at, text_at
from tweetlake.formats.platforms import stored_posts
from tweetlake.formats.tables import cells
from tweetlake.formats.tables.columns import Columns
from tweetlake.formats.tables.dates import corrected_by_id, read_time, time_text
from tweetlake.formats.tables.layouts import OTHER, TWARC_CSV, TWEETLAKE, YTK, plain_name
from tweetlake.formats.tweet_text import (
    VISIBILITY_IF_PROTECTED,
    client_name,
    detect_retweet_by_text,
    set_first_id,
    set_point,
    unescape,
)
from tweetlake.model.post import DECODED, PRIVATE_VISIBILITIES, Post
from tweetlake.text.entities import find_entities, retweeted_author, spelled_as_in
from tweetlake.text.times import is_unix_time

Row = Sequence[Any]
FROM_TABLE = 0
_COUNTS = [column.name for column in DECODED if str(column.type) == "int64"]
_LISTS = [column.name for column in DECODED if str(column.type).startswith("list")]
ID_COLUMNS = [name for name in DECODED.names if name == "id" or (name.endswith("_id") and name != "local_id")]
# The columns that an export may lack, or that older ones lack, though its source record gives them.
FROM_RECORD = (
    *("visibility", "edited_at", "promoted", "author_created_at", "verified", "retweet_of_retweets"),
    *("retweet_of_likes", "first_id", "withheld", "alias", "event_at"),
)
_HAND_MADE = ("platform", "author", "client", *ID_COLUMNS)
_PLATFORMS = ("twitter", "bluesky", "mastodon")
READERS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(_COUNTS, cells.count),
    **dict.fromkeys(ID_COLUMNS, cells.identifier),
    **dict.fromkeys(("author", "retweet_of_author", "reply_to_author", "quote_of_author"), cells.handle),
    **dict.fromkeys(("author_name", "author_description", "author_location", "place", "alias"), cells.label),
    **dict.fromkeys(("promoted", "verified"), cells.flag_or_none),
    **dict.fromkeys(("hashtags", "cashtags", "mentions", "mention_ids"), cells.names),
    **dict.fromkeys(("urls", "media"), cells.links),
    **dict.fromkeys(("lat", "lon"), cells.degrees),
    "lang": lambda value: cells.label(value[0] if value and isinstance(value, list) else value),
    "client": lambda value: client_name(cells.label(value)),
    "truncated": cells.flag,
    "withheld": cells.is_filled,
    "visibility": cells.visibility,
    # In other tables the column may name a device.
    "platform": lambda value: name if (name := str(value).strip().lower()) in _PLATFORMS else None,
}
_STATUS_LINK = re.compile(r"https?://(?:\w+\.)?(?:twitter|x)\.com/(\w+)/status(?:es)?/([0-9]+)")
# The address of a tweet, or of a status whose number is long enough to be unique.
_POST_ADDRESS = re.compile(r"\b(?:twitter|x)\.com/[\w/#!]*status(?:es)?/([0-9]+)|/(?:@[\w.]+|statuses)/([0-9]{15,})")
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
        self._is_partial_export = columns.is_partial_export
        # An export of only `id` and `text` cannot be told from another table, but the `'` before its formulas must
        # still go.
        self._may_be_export = columns.has_export_names
        self._ids_are_global = self._layout not in (OTHER, TWEETLAKE) and "id" not in dict(columns.choices)
        readers = READERS | dict.fromkeys(("edited_at", "author_created_at", "event_at"), self._time_text)
        if self._is_export or self._is_partial_export:
            readers |= self._exact_readers()
        elif self._layout is OTHER and "id" in self._places and plain_name(columns.header[self._places["id"]]) == "id":
            readers["id"] = _row_number
        for name in self._places.keys() & ID_COLUMNS if sample else ():
            texts = [row[self._places["text"]] for row in sample] if name == "id" else []
            if cells.looks_rounded([row[self._places[name]] for row in sample], texts):
                readers[name] = _short_identifier
        # Most cells of a wide table are blank, so what that gives is worked out once.
        self._readers = [
            (name, place, readers[name], () if name in _LISTS else readers[name](""))
            for name, place in self._places.items()
            if name in readers
        ]
        self._helpers = {name: place for name, place in self._places.items() if name not in DECODED.names}
        self._text, self._time = self._places["text"], self._places.get("created_at")

    def add(self, row: Row, raw: bytes, context: bytes | None, batch: Batch) -> None:
        post = Post(None, self._layout.platform)
        post.raw, post.context = raw, context
        for name, place, read, blank in self._readers:
            try:
                setattr(post, name, blank if (cell := row[place]) == "" else read(cell))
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
        if self._is_export or self._is_partial_export:
            self._restore(post, row)
        else:
            self._complete(post, row)
        post.local_id = self._is_local(post, row)
        if (self._is_export or self._is_partial_export) and "raw" in self._places:
            self._restore_record(post, row, batch)
        batch.add(post, self._layout.name, FROM_TABLE)

    def _is_local(self, post: Post, row: Row) -> bool:
        """Whether nothing in the row or its header shows that its id is the platform's."""
        if post.id is None or self._ids_are_global:
            return False
        stated = row[self._places["local_id"]] if "local_id" in self._places else None
        # Another table's column of that name holds numbers.
        if (word := str(stated).lower()) in ("true", "false"):
            return word == "true"
        if is_global_id(post):
            return False
        end = f"/{post.id}"
        # A text may link to any tweet.
        addresses = (cell for cell in row if type(cell) is str and end in cell and cell is not row[self._text])
        return not any(post.id in found for cell in addresses for found in _POST_ADDRESS.findall(cell))

    def _time_text(self, value: Any) -> str | None:
        return time_text(value, self._date_order)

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
            post.created_at = time and (time if self._is_export else corrected_by_id(time, post.id)).isoformat()
        except ValueError:
            self._note_unreadable(place, row, batch)

    def _complete(self, post: Post, row: Row) -> None:
        text = post.text if post.text.isascii() else cells.repaired(post.text)
        if self._layout is TWARC_CSV:
            text = _undo_twarc_escapes(text)
        if self._may_be_export:
            text = self._exact_text(text) or ""
        post.text = unescape(text) if self._layout.escaped else text
        post.platform = post.platform or self._layout.platform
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
        if "protected" in values and post.visibility not in PRIVATE_VISIBILITIES:
            is_protected = cells.flag_or_none(values["protected"])
            post.visibility = "protected" if is_protected else post.visibility or VISIBILITY_IF_PROTECTED[is_protected]
        if "versions" in values and (versions := cells.names(values["versions"])) and post.id in versions:
            set_first_id(post, versions[0])
        if prefix := _REFERENCES.get(str(values.get("other_kind"))):
            setattr(post, f"{prefix}_author", cells.handle(values.get("other_author")))
            for suffix in ("id", "author_id"):
                if (other := cells.label(values.get(f"other_{suffix}"))) and other.isdigit():
                    setattr(post, f"{prefix}_{suffix}", other)

    def _exact_readers(self) -> dict[str, Callable[[Any], Any]]:
        """Cell readers for tweetlake's exports, whose values need no cleaning."""
        texts = [column.name for column in DECODED if str(column.type) == "string" and column.name != "text"]
        # A table that somebody made by hand may look like a partial export.
        texts = [name for name in texts if name != "visibility" and (self._is_export or name not in _HAND_MADE)]
        lists = {name: _exact_list(name) for name in _LISTS if self._is_export or name == "mention_ids"}
        return dict.fromkeys(texts, self._exact_text) | lists

    def _exact_text(self, value: Any) -> str | None:
        text = (value if type(value) is str else cells.as_written(value)) if value else None
        return text[1:] if text and text[0] == "'" and self._guarded and _GUARDED.match(text) else text

    def _restore(self, post: Post, row: Row) -> None:
        post.text, post.platform = self._exact_text(post.text) or "", post.platform or "twitter"
        # An export can be opened and saved in a spreadsheet, too.
        for name in ID_COLUMNS:
            if (value := getattr(post, name)) and not value.isdigit():
                try:
                    cells.identifier(value)
                except cells.DamagedIdError:
                    setattr(post, name, None)
        if self._is_partial_export:
            self._derive_missing(post)

    def _derive_missing(self, post: Post) -> None:
        """Finds in the text what a partial export has no column for."""
        for name, found in find_entities(post.text)._asdict().items():
            if name not in self._places:
                setattr(post, name, found)
        if "retweet_of_author" not in self._places:
            post.retweet_of_author = retweeted_author(post.text)
        if len(post.mention_ids) != len(post.mentions):
            post.mention_ids = [None] * len(post.mentions)

    def _restore_record(self, post: Post, row: Row, batch: Batch) -> None:
        if not (raw := row[self._places["raw"]]):
            return
        context = row[self._places["context"]] if "context" in self._places else None
        post.raw = raw if isinstance(raw, bytes) else (self._exact_text(raw) or "").encode()
        post.context = context if isinstance(context, bytes) else str(context).encode() if context else None
        batch.defer(self._complete_from_records, (post, post.id))

    def _complete_from_records(self, restored: list[tuple[Post, str | None]]) -> None:
        records = stored_posts((post.raw, post.context) for post, _ in restored)
        for (post, stated_id), found in zip(restored, records, strict=True):
            if not found or stated_id not in (None, found[0].id):
                continue
            for name in FROM_RECORD:
                if name not in self._places or getattr(post, name) is None:
                    setattr(post, name, getattr(found[0], name))
            if "local_id" not in self._places:
                post.local_id &= found[0].local_id


def _row_number(value: Any) -> str | None:
    """Reads a plain column `id`, in which 0 is the first row's number and not a placeholder."""
    return "0" if value in ("0", 0) else cells.identifier(value)


def _short_identifier(value: Any) -> str | None:
    text = cells.identifier(value)
    if text and cells.ends_in_zeros(text):
        raise cells.DamagedIdError
    return text


def _exact_list(name: str) -> Callable[[Any], list[Any]]:
    def read(value: Any) -> list[Any]:
        if value == "[]":
            return []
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
