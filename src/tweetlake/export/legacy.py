"""Posts under the names that Virginia Tech's Hadoop archive uses: its Avro records, HBase rows and Solr documents."""

from collections.abc import Callable, Mapping

import pyarrow as pa
import pyarrow.compute as pc

from tweetlake.formats.record_fields import KEPT_FIELDS, kept_fields
from tweetlake.query.snapshot import Snapshot
from tweetlake.runtime.streams import in_slices
from tweetlake.store.link_tables import LINKS, known_about

Columns = dict[str, pa.Array]
# The names in HBase and in Solr of the columns that a lake has only once they are computed.
_COMPUTED = {
    "text_masked": ("clean-tweet:clean-text-solr", "text_txt"),
    "text_plain": ("clean-tweet:clean-text-cla", None),
    "text_tagged": ("clean-tweet:clean-text-cta", None),
    "lemmas": ("clean-tweet:lemmatized", None),
    "language": ("clean-tweet:readable-lang", "language_s"),
    "geo_name": ("clean-tweet:geo-location", "location"),
    "people": ("clean-tweet:snr-people", "snr_people"),
    "organizations": ("clean-tweet:snr-organizations", "snr_org"),
    "locations": ("clean-tweet:snr-locations", "snr_loc"),
    "labels": ("clean-tweet:classification-label", "classification_s"),
    "events": ("clean-tweet:real-world-events", "events"),
    "importance": ("clean-tweet:tweet-importance", "t_importance_f"),
    "author_importance": ("clean-tweet:user-importance", "u_importance_f"),
    "themes": ("tweet-topic:label-list", "topic_label"),
    "theme_probabilities": ("tweet-topic:probability-list", "topic_probability"),
    "cluster": ("tweet-cluster:cluster-label", "cluster_label"),
    "cluster_probability": ("tweet-cluster:doc-probability", "cluster_probability"),
}


def in_legacy_form(name: str, posts: pa.RecordBatchReader, snapshot: Snapshot) -> pa.RecordBatchReader:
    form: Callable[[Columns], Columns] = {"avro": _avro, "hbase": _hbase, "solr": _solr}[name]
    labels, finals = collection_labels(snapshot), {}
    if name == "hbase":
        links = known_about(LINKS, snapshot.folder, snapshot.manifest, None, ["url", "final_url"]).drop_null()
        finals = dict(zip(*links.to_pydict().values(), strict=True))

    def convert(batch: pa.RecordBatch) -> pa.RecordBatch:
        post = _derived(batch, labels)
        return pa.RecordBatch.from_pydict(form(post | {"long_urls": _resolved(post["urls"], finals)}))

    schema = convert(pa.RecordBatch.from_pylist([], posts.schema)).schema
    return pa.RecordBatchReader.from_batches(schema, map(convert, in_slices(posts)))


def collection_labels(snapshot: Snapshot) -> dict[str, str]:
    """Each collection's number, or else its name."""
    collections = snapshot.manifest.collections
    return {name: str(name if about.get("number") is None else about["number"]) for name, about in collections.items()}


def _derived(batch: pa.RecordBatch, labels: Mapping[str, str]) -> Columns:
    post = dict(zip(batch.schema.names, batch.columns, strict=True))
    kept = list(map(kept_fields, post["raw"].to_pylist(), post["context"].to_pylist()))
    post |= {name: pa.array([row[place] for row in kept], pa.string()) for place, name in enumerate(KEPT_FIELDS)}
    seconds = pc.floor_temporal(post["created_at"], unit="second").cast(pa.timestamp("s"))
    label = pa.array([labels[name] for name in post["collection"].to_pylist()], pa.string())
    return post | {
        "label": label,
        "key": pc.binary_join_element_wise(label, post["id"], "-"),
        "seconds": seconds.cast(pa.int64()),
        "written_time": pc.strftime(seconds, "%a %b %d %H:%M:%S +0000 %Y"),
        "year": pc.year(seconds),
        "month": pc.month(seconds),
        "geo_type": pc.coalesce(post["geo_type"], pc.if_else(post["lat"].is_valid(), "Point", None)),
        "tags": _prefixed(post["hashtags"], "#"),
        "handles": _prefixed(post["mentions"], "@"),
    }


def _resolved(urls: pa.Array, links: Mapping[str, str]) -> pa.Array:
    finals = pa.array([links.get(url, url) for url in urls.values.to_pylist()], pa.string()) if links else urls.values
    return pa.ListArray.from_arrays(urls.offsets, finals)


def _prefixed(lists: pa.Array, prefix: str) -> pa.Array:
    return pa.ListArray.from_arrays(lists.offsets, pc.binary_join_element_wise(prefix, lists.values, ""))


def _avro(post: Columns) -> Columns:
    # yourTwapperKeeper keeps text as Twitter sent it, escaped, and readers of these files expect that.
    text = post["text"]
    for character, escape in (("&", "&amp;"), ("<", "&lt;"), (">", "&gt;")):
        text = pc.replace_substring(text, character, escape)
    return {
        "archivesource": post["archivesource"],
        "text": text,
        "to_user_id": post["reply_to_author_id"],
        "from_user": post["author"],
        "id": post["id"],
        "from_user_id": post["author_id"],
        "iso_language_code": post["lang"],
        "source": post["client"],
        "profile_image_url": post["profile_image_url"],
        "geo_type": post["geo_type"],
        "geo_coordinates_0": post["lat"],
        "geo_coordinates_1": post["lon"],
        "created_at": post["written_time"],
        "time": post["seconds"],
    }


def _hbase(post: Columns) -> Columns:
    record = _avro(post) | {"text": post["text"]}
    tweet = {"colnum": post["label"], "tweet_id": record.pop("id"), **record}
    tweet |= {"cleantext": pc.replace_substring(post["text"], ",", ""), "url": post["urls"]}
    clean = {
        "readable-collection": post["collection"],
        "created-year": post["year"],
        "created-month": post["month"],
        "rt": pc.or_(post["retweet_of_id"].is_valid(), post["retweet_of_author"].is_valid()).cast(pa.int8()),
        "hashtags": post["tags"],
        "mentions": post["handles"],
        "long-url": post["long_urls"],
    }
    return {
        "HBASE_ROW_KEY": post["key"],
        **{f"tweet:{name}": column for name, column in tweet.items()},
        **{f"clean-tweet:{name}": column for name, column in clean.items()},
        **{name: post[column] for column, (name, _) in _COMPUTED.items() if column in post},
        "doc-type:doc-type": pa.repeat("tweet", len(post["id"])),
    }


def _solr(post: Columns) -> Columns:
    return {
        "id": post["key"],
        "collection_name_s": post["collection"],
        "archive_source_s": post["archivesource"],
        "screen_name_s": post["author"],
        "created_time_dt": post["created_at"],
        "t_year_i": post["year"],
        "t_month_i": post["month"],
        "type": post["client"],
        "hashtags": post["tags"],
        "mentions": post["handles"],
        **{name: post[column] for column, (_, name) in _COMPUTED.items() if name and column in post},
        "doc_type_s": pa.repeat("tweet", len(post["id"])),
    }
