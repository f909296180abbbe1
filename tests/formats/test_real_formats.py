"""Checks on other tools' real files and on Twitter's conformance cases, in the folder that TWEETLAKE_DATA names."""

import pytest
import yaml

from tests.helpers import load
from tweetlake.text.entities import find_entities

# The format and the number of records of posts, as the files' sources count them.
SAMPLES = {
    "formats/gnip/twitter_sample.json": ("gnip", 60),
    "formats/gnip/twitter_sample_2.json.gz": ("gnip", 100),
    "formats/russian-troll/Pamela_Moore13.csv.gz": ("table", 6242),
    "formats/sfm/export-2016-debatetweets.csv": ("sfm", 1000),
    "formats/sfm/export-2018-replies.csv": ("sfm", 81),
    "formats/sfm/v1-filter-stream-2015.warc.gz": ("twitter-v1", 111),
    "formats/sfm/v1-search-2015.warc.gz": ("twitter-v1", 1229),
    "formats/sfm/v1-timeline-2016.warc.gz": ("twitter-v1", 244),
    "formats/sfm/v2-search-2023-b.warc.gz": ("twitter-v2", 9),
    "formats/sfm/v2-user-timeline.warc.gz": ("twitter-v2", 2),
    "formats/snscrape/text-query-tweets.jsonl.gz": ("snscrape", 538),
    "formats/tags/tidytags-sample-data.csv": ("tags", 10),
    # Its fourth row is a quoted tweet, which is context.
    "formats/twarc-csv/small_sample.csv": ("twarc-csv", 3),
    "formats/twitwi/normalized-tweets-v2.json": ("twitwi", 20),
    "formats/twitwi/tweet-export.csv": ("twitwi", 4),
    "formats/twitwi/tweet-export.jsonl": ("twitwi", 4),
    "formats/x-graphql/raw_search.json.gz": ("x-graphql", 20),
    "formats/ytk-made-up/2012-10-30-twapper.z_312": ("yourtwapperkeeper", 4),
    "formats/ytk-made-up/export.json": ("yourtwapperkeeper", 4),
    "formats/zeeschuimer/zeeschuimer-export-twitter.com-2026-01-23T160038.ndjson": ("zeeschuimer", 77),
    "bluesky/jetstream-window.jsonl": ("bluesky", 32),
    "bluesky/twitwi-bluesky-posts.json": ("bluesky", 123),
    "bluesky/twitwi-bluesky-posts-export.csv": ("twitwi-bluesky", 157),
    "bluesky/twitwi-bluesky-tap-posts.json": ("bluesky", 14),
    "mastodon/bigbone-public_timeline.json": ("mastodon", 20),
    "mastodon/rtoot-stream-broken-line.jsonl": ("mastodon", 49),
    "mastodon/rtoot-thread-context.json": ("mastodon", 59),
    "mastodon/stream-docs-examples.sse": ("mastodon", 9),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_sample(lake, data, name):
    row = load(lake, data / name)
    assert (row["format"], row["added"] + row["replaced"] + row["duplicates"], row["problem"]) == (*SAMPLES[name], None)
    assert lake.sql("FROM posts WHERE coalesce(author, author_id) IS NULL").num_rows == 0
    assert lake.sql("FROM posts WHERE created_at IS NULL").num_rows <= 1


def cases(data, name):
    return yaml.safe_load((data / "twitter-text" / name).read_text())["tests"]


def test_entities_in_text(data):
    kinds = {"mentions": "screen_name", "hashtags": "hashtag", "cashtags": "cashtag", "urls": "url"}
    failed = []
    for section, listed in cases(data, "extract.yml").items():
        for kind in (kind for kind in kinds if kind in section):
            for case in listed:
                wanted = [item[kinds[kind]] if isinstance(item, dict) else item for item in case["expected"]]
                if getattr(find_entities(case["text"]), kind) != wanted:
                    failed.append((case["text"][:200], wanted, getattr(find_entities(case["text"]), kind)))
    assert failed == []


def test_top_level_domains(data):
    listed = [case for section in cases(data, "tlds.yml").values() for case in section]
    share = sum(find_entities(case["text"]).urls == case["expected"] for case in listed) / len(listed)
    print(f"{share:.1%} of {len(listed)}")
    assert share > 0.9
