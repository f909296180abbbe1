"""From the fields of Bluesky's events and post views to the columns of posts."""

from contextlib import suppress
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.formats.extraction.values import Values, lists_of
from tweetlake.formats.post_columns import posts_with
from tweetlake.formats.reposts import as_reposts
from tweetlake.formats.shaped_posts import Columns, joined
from tweetlake.formats.tweet_text import UNKNOWN_EDIT_TIME
from tweetlake.model.post import TIME
from tweetlake.runtime.arrays import Ints, text_buffers, to_ints, to_mask, with_rows
from tweetlake.text.times import from_microseconds, parse_time

PLATFORM = "bluesky"
POST, REPOST = "app.bsky.feed.post", "app.bsky.feed.repost"
_CDN = "https://cdn.bsky.app/img/feed_fullsize/plain"
_REVISION_DIGITS = "234567abcdefghijklmnopqrstuvwxyz"
_USUAL_TIME = r"^20\d\d-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,9})?(Z|[+-]\d\d:\d\d)$"
_COUNTS = {"likes": "like_count", "retweets": "repost_count", "replies": "reply_count", "quotes": "quote_count"}


def posts_of_events(events: Values) -> pa.Table:
    commits = events["commit"]
    collections, records = commits["collection"].texts(), commits["record"]
    uris = joined("at://", events["did"].texts(), "/", collections, "/", commits["rkey"].texts())
    arrivals = _arrivals(events["time_us"])
    columns = _from_records(uris, records, arrivals)
    times = _as_text(arrivals)
    if times.null_count:
        clues = zip(commits["rev"].texts().to_pylist(), events["account"]["time"].texts().to_pylist(), strict=True)
        times = pc.coalesce(times, _as_text(pa.array([event_time(None, *clue) for clue in clues], TIME)))
    is_repost = to_mask(pc.equal(collections, REPOST))
    originals = records["subject"]["uri"].where(is_repost).nonempty()
    is_edit = pc.equal(commits["operation"].texts(), "update")
    columns |= {"retweet_of_id": originals, "retweet_of_author_id": _did_in(originals), "event_at": times}
    columns["edited_at"] = pc.if_else(is_edit, pc.coalesce(times, columns["created_at"], UNKNOWN_EDIT_TIME), None)
    return posts_with(columns | {"truncated": pa.array(is_repost)})


def posts_of_views(views: Values) -> pa.Table:
    columns = _from_records(views["uri"].nonempty(), views["record"], _times(views["indexed_at"]))
    columns |= _about_authors(views["author"], columns["author_id"])
    columns |= {name: views[field].counts() for name, field in _COUNTS.items()}
    quoted = views["embed"]["record"]
    handles = (quoted["record"] | quoted)["author"]["handle"]
    columns["quote_of_author"] = handles.where(to_mask(columns["quote_of_id"].is_valid())).nonempty()
    posts = posts_with(columns)
    if not (is_repost := views["reason"].present).any():
        return posts
    reasons, originals = views["reason"].take(is_repost), posts.filter(is_repost)
    columns = _about_authors(reasons["by"], pa.nulls(len(reasons), pa.string()))
    # Older feeds do not give a repost's own address. Who reposted what identifies it just as well.
    implied = joined(originals["id"].fill_null("None"), "#reposted-by-", columns["author_id"].fill_null("None"))
    columns |= {"id": pc.coalesce(reasons["uri"].nonempty(), implied), "created_at": reasons["indexed_at"].nonempty()}
    columns |= {name: originals[name] for name in ("platform", "visibility")}
    return as_reposts(with_rows(posts, is_repost, posts_with(columns)), is_repost, originals)


def event_time(microseconds: int | None, revision: str | None, stated: str | None) -> datetime | None:
    return from_microseconds(microseconds) or _revision_time(revision or "") or parse_time(stated or "")


def _revision_time(revision: str) -> datetime | None:
    """The time in a commit's `rev`: 13 digits in base 32, of which the last two name a clock."""
    if len(revision) != 13 or revision.strip(_REVISION_DIGITS):
        return None
    microseconds = 0
    for digit in revision[:11]:
        microseconds = 32 * microseconds + _REVISION_DIGITS.index(digit)
    return from_microseconds(microseconds)


def _arrivals(microseconds: Values) -> pa.Array:
    counts = to_ints(microseconds.counts())
    return pa.array(counts, TIME, mask=(counts <= 0) | (counts >= 10**17))


def _times(values: Values) -> pa.Array:
    """Does what `parse_time` does. Clients write up to nine decimals, which Arrow reads only as nanoseconds."""
    texts = values.nonempty()
    times = pa.nulls(len(texts), TIME)
    with suppress(pa.ArrowInvalid):
        usual = pc.if_else(pc.match_substring_regex(texts, _USUAL_TIME), texts, None)
        times = usual.cast(pa.timestamp("ns", "UTC")).cast(TIME, safe=False)
    if (is_other := values.filled & to_mask(times.is_null())).any():
        others = pa.array(map(parse_time, texts.filter(is_other).to_pylist()), TIME)
        times = pc.replace_with_mask(times, pa.array(is_other), others)
    return times


def _as_text(times: pa.Array) -> pa.Array:
    return joined(times.cast(pa.timestamp("us")).cast(pa.string()), "Z")


def _did_in(uris: pa.Array) -> pa.Array:
    addresses = pc.if_else(pc.starts_with(uris, "at://"), uris, None)
    return pc.list_element(pc.split_pattern(addresses, "/", max_splits=3), 2)


def _from_records(uris: pa.Array, records: Values, arrivals: pa.Array) -> Columns:
    embeds, authors, texts = records["embed"], _did_in(uris), records["text"].texts().fill_null("")
    parents = records["reply"]["parent"]["uri"].nonempty()
    quoted = (embeds["record"]["uri"] | embeds["record"]["record"]["uri"]).texts()
    quoted = pc.if_else(pc.match_substring(quoted, f"/{POST}/"), quoted, None)
    media = embeds["media"] | embeds
    return _entities(records, texts, media["external"]["uri"].nonempty()) | {
        "id": uris,
        "platform": pa.repeat(PLATFORM, len(uris)),
        "visibility": pa.repeat("public", len(uris)),
        "text": texts,
        "author_id": authors,
        "lang": records["langs"].item(0).nonempty(),
        # A client may write any time it likes, but a post cannot be younger than its arrival.
        "created_at": _as_text(
            pc.min_element_wise(_times(records["created_at"]).cast(pa.int64()), arrivals.cast(pa.int64()))
        ),
        "reply_to_id": parents,
        "reply_to_author_id": _did_in(parents),
        "conversation_id": pc.coalesce(records["reply"]["root"]["uri"].nonempty(), uris),
        "quote_of_id": quoted,
        "quote_of_author_id": _did_in(quoted),
        "media": _addresses(media, authors.fill_null("None")),
    }


def _addresses(media: Values, authors: pa.Array) -> pa.Array:
    videos = media["video"]["ref"]["link"]
    images = media["images"].where(~videos.filled).items()
    names = images.values["image"]["ref"]["link"].nonempty()
    pictures = joined(f"{_CDN}/", authors.take(images.rows), "/", names, "@jpeg")
    films = joined("https://video.bsky.app/watch/", authors, "/", videos.nonempty(), "/playlist.m3u8")
    return lists_of(len(media), (images.rows, pictures), (np.arange(len(media)), films))


def _entities(records: Values, texts: pa.Array, cards: pa.Array) -> Columns:
    count, listed, facets = len(records), records["tags"].items(), records["facets"].items()
    in_facets = facets.values["features"].items()
    features, rows = in_facets.values, facets.rows[in_facets.rows]
    tags = pa.concat_arrays([listed.values.texts(), features["tag"].nonempty()])
    tag_rows, is_cash = np.concatenate([listed.rows, rows]), pc.starts_with(tags, "$")
    urls = features["uri"].where(~features["tag"].filled).nonempty()
    is_new = np.ones(count, bool)
    is_new[rows[to_mask(pc.equal(urls, cards.take(rows)))]] = False
    is_mention = features["did"].filled & ~(features["tag"] | features["uri"]).filled
    dids, mentioning = features["did"].take(is_mention).texts(), rows[is_mention]
    handles = _handles(texts, mentioning, facets.values["index"].take(in_facets.rows[is_mention]))
    return {
        "hashtags": lists_of(count, (tag_rows, pc.if_else(is_cash, None, tags))),
        "cashtags": lists_of(count, (tag_rows, pc.if_else(is_cash, pc.utf8_slice_codeunits(tags, 1), None))),
        "urls": lists_of(count, (rows, urls), (np.flatnonzero(is_new), cards.filter(is_new))),
        "mentions": lists_of(count, (mentioning, pc.coalesce(handles, dids))),
        "mention_ids": lists_of(count, (mentioning, dids)),
    }


def _handles(texts: pa.Array, rows: Ints, spans: Values) -> pa.Array:
    bounds, content = text_buffers(texts)
    sizes = np.diff(bounds)[rows]
    starts, ends = (np.minimum(to_ints(spans[name].counts(), 0), sizes) for name in ("byte_start", "byte_end"))
    # Offsets count UTF-8 bytes. A handle has at most 253.
    ends = np.minimum(ends, starts + 254)
    places = zip((bounds[rows] + starts).tolist(), (bounds[rows] + ends).tolist(), strict=True)
    view = content.data
    return pa.array([str(view[a:b], "utf-8", "replace").lstrip("@") or None for a, b in places], pa.string())


def _about_authors(authors: Values, dids: pa.Array) -> Columns:
    return {
        "author_id": pc.coalesce(authors["did"].nonempty(), dids),
        "author": authors["handle"].nonempty(),
        "author_name": authors["display_name"].nonempty(),
        "author_description": authors["description"].nonempty(),
        "author_created_at": authors["created_at"].nonempty(),
        "verified": pc.equal(authors["verification"]["verified_status"].nonempty(), "valid"),
    }
