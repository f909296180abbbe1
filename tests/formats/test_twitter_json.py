"""What becomes of each field of a tweet."""

import json
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.helpers import ids, lines, load, only_post, rows, tweet
from tests.odd_values import JSON, with_value_somewhere
from tweetlake.demo.tweets import made_up_tweets
from tweetlake.formats.batch import Batch
from tweetlake.formats.json.records import decode_lines


def pick(post, *names):
    return tuple(post[name] for name in names)


def test_id_str_wins_and_no_id_passes_through_a_float(lake):
    record = b'{"id":1234567890123456800,"id_str":"1234567890123456789","text":"a","user":{"id":8.15e+17},"in_reply_to_status_id":1234567890123456781,"quoted_status_id_str":"8.15E+17"}'  # noqa: E501
    post = only_post(lake, record)
    assert pick(post, "id", "author_id", "reply_to_id", "quote_of_id") == (
        "1234567890123456789",
        None,
        "1234567890123456781",
        None,
    )
    assert post["raw"] == record


def test_a_retweet_has_the_whole_original(lake):
    original = {"id_str": "1", "full_text": "river is rising #flood"}
    post = only_post(lake, {"id_str": "2", "text": "RT @ada_x: river is ri…", "retweeted_status": original})
    assert pick(post, "text", "truncated", "retweet_of_id", "mentions") == (
        "RT @ada_x: river is rising #flood",
        False,
        "1",
        ["ada_x"],
    )
    assert ids(lake, "rising") == ids(lake, "#flood") == ids(lake, "flood") == ["2"]


def test_a_retweet_without_its_original_is_truncated(lake):
    load(lake, [{"id_str": "2", "text": "RT @ada_x: river is ri…"}])
    load(
        lake,
        [{"data": [{"id": "3", "text": "RT @ada_x: ri…", "referenced_tweets": [{"type": "retweeted", "id": "1"}]}]}],
    )
    assert rows(lake.select("retweets_of:ada_x is:retweet").search(columns=["id", "truncated"])) == [
        ("3", True),
        ("2", True),
    ]


LONG = {"full_text": "long story #levee", "entities": {"hashtags": [{"text": "levee"}]}}
NOTE = {"text": "long story #levee", "entities": {"hashtags": [{"tag": "levee"}]}}


@pytest.mark.parametrize(
    "record",
    [
        {"text": "long…", "truncated": True, "entities": {"hashtags": []}, "extended_tweet": LONG},
        tweet(2, "RT…", retweeted_status=tweet(1, "long…", truncated=True, extended_tweet=LONG)),
        {"data": {"id": "1", "text": "long…", "note_tweet": NOTE}},
        {
            "data": {"id": "2", "text": "RT…", "referenced_posts": [{"type": "retweeted", "id": "1"}]},
            "includes": {"posts": [{"id": "1", "text": "long…", "note_post": NOTE}]},
        },
    ],
)
def test_the_fullest_text_comes_with_its_own_entities(lake, record):
    post = only_post(lake, record)
    assert post["text"].endswith("long story #levee")
    assert pick(post, "hashtags", "truncated") == (["levee"], False)


def test_escapes_are_decoded_once(lake):
    entities = {"hashtags": [{"text": "tag", "indices": [10, 14]}]}
    post = only_post(lake, tweet(1, "A &amp; B #tag &amp;lt; ?a&copy=1", entities=entities))
    assert pick(post, "text", "hashtags") == ("A & B #tag &lt; ?a&copy=1", ["tag"])


def test_hashtags_are_counted_folded_and_kept_as_written(lake):
    tags = ["Café", "CAFÉ", "cafe\u0301", "cafe"]
    load(lake, [tweet(number, f"#{tag}") for number, tag in enumerate(tags)])
    assert rows(lake.select().top("hashtag")) == [("café", 3), ("cafe", 1)]
    assert lake.select().batches().read_all()["hashtags"].to_pylist() == [[tag] for tag in tags]


def test_invalid_unicode_is_replaced_and_controls_part_words(lake):
    record = b'{"id_str":"1","text":"a\\ud83d b\xff c\\u0000d\te \\ud83c\\udf0a"}'
    post = only_post(lake, record)
    assert pick(post, "text", "raw") == ("a\ufffd b\ufffd c\0d\te 🌊", record)
    assert ids(lake, '"c d e"') == ["1"]


def test_absent_lists_are_empty_and_absent_numbers_null(lake):
    post = only_post(lake, {"id_str": "1", "text": "hi #there", "entities": {}})
    assert pick(post, "hashtags", "likes", "followers", "created_at", "author") == ([], None, None, None, None)


def test_an_odd_field_costs_only_itself(lake):
    user = {"screen_name": "ada_x", "followers_count": "12", "friends_count": 10**30, "name": 5}
    entities = {"hashtags": [{"text": "a"}, 7, {"text": None}, {"text": "b"}], "urls": "none"}
    record = tweet(
        1,
        user=user,
        entities=entities,
        retweet_count="100+",
        favorite_count=3,
        geo={"coordinates": [1]},
        created_at="?",
    )
    post = only_post(lake, record)
    names = "author", "followers", "friends", "author_name", "hashtags", "retweets", "likes", "lat", "created_at"
    assert pick(post, *names) == ("ada_x", 12, None, None, ["a", "b"], None, 3, None, None)


def test_position_client_and_links(lake):
    link = {"url": "https://t.co/a", "expanded_url": "http://bit.ly/a", "unwound": {"url": "http://news.example/a"}}
    record = tweet(
        1,
        coordinates={"coordinates": [-80.4, 37.2]},
        place={"full_name": "Hill Town"},
        source='<a href="http://x.example" rel="nofollow">A &amp; B</a>',
        entities={"urls": [link, {"url": "http://old.example", "expanded_url": None}]},
    )
    assert pick(only_post(lake, record), "lat", "lon", "place", "client", "urls") == (
        *(37.2, -80.4, "Hill Town", "A & B"),
        ["http://news.example/a", "http://old.example"],
    )


def test_a_missing_time_comes_from_a_snowflake_id(lake):
    load(lake, [{"id_str": "1050118621198921728", "text": "a"}, {"id_str": "29700859247", "text": "b"}])
    assert lake.select().search()["created_at"].to_pylist() == [datetime(2018, 10, 10, 20, 19, 24, 211000, UTC), None]


def test_days_follow_the_chosen_zone_and_not_the_machine(lake, monkeypatch):
    monkeypatch.setenv("TZ", "Pacific/Auckland")
    load(lake, [tweet(1, created_at="Sun Oct 02 23:30:00 +0000 2016")])
    assert rows(lake.select().count(by="day")) == [("2016-10-02", 1)]
    assert rows(lake.select("since:2016-10-03").count(by="day", tz="Europe/Amsterdam")) == [("2016-10-03", 1)]
    assert ids(lake, "since:2016-10-03") == []
    assert ids(lake, "since:2016-10-03T00:00+02:00") == ["1"]


def test_records_without_ids_get_stable_ones(lake):
    records = [{"text": "same"}, {"text": "other"}, {"text": "same"}]
    assert load(lake, records)["added"] == 3
    assert pick(load(lake, [*records, {"text": "same"}]), "added", "duplicates") == (1, 3)


def test_embedded_tweets_are_context(lake):
    page = {
        "data": [{"id": "2", "referenced_tweets": [{"type": "retweeted", "id": "1"}]}],
        "includes": {"tweets": [{"id": "1", "text": "hi"}, {"id": "9", "text": "unrelated"}]},
    }
    post = only_post(lake, page)
    assert json.loads(post["raw"]) == page["data"][0]
    assert json.loads(post["context"]) == {"tweets": [{"id": "1", "text": "hi"}]}
    load(lake, [{"id": "1", "text": "hi"}])
    assert ids(lake) == ["1", "2"]


def test_missing_includes_leave_nulls(lake):
    page = {
        "data": [
            {"id": "5", "author_id": "70", "text": "yes", "referenced_tweets": [{"type": "replied_to", "id": "4"}]}
        ]
    }
    assert pick(only_post(lake, page), "author_id", "author", "reply_to_id", "reply_to_author") == (
        "70",
        None,
        "4",
        None,
    )


def test_a_page_and_its_flattened_form_agree(lake):
    ada = {"id": "70", "username": "ada_x", "public_metrics": {"followers_count": 5, "following_count": 6}}
    bo, quoted = {"id": "71", "username": "bo"}, {"id": "1", "text": "q", "author_id": "71"}
    picture = {"media_key": "3_1", "url": "https://pictures.example/1.jpg"}
    links = [{"expanded_url": "https://a.example"}, {"expanded_url": "https://x.example/photo/1", "media_key": "3_1"}]
    own = {
        "id": "2",
        "text": "see",
        "author_id": "70",
        "created_at": "2021-04-08T19:34:16.000Z",
        "entities": {"urls": links},
    }
    reference = {"type": "quoted", "id": "1"}
    includes = {
        "users": [ada, bo],
        "tweets": [quoted],
        "media": [picture],
        "places": [{"id": "p", "full_name": "Old Port"}],
    }
    paged = own | {"referenced_tweets": [reference], "attachments": {"media_keys": ["3_1"]}, "geo": {"place_id": "p"}}
    flat = own | {
        "author": ada,
        "referenced_tweets": [reference | quoted | {"author": bo}],
        "attachments": {"media": [picture]},
        "geo": {"full_name": "Old Port"},
    }
    load(lake, [{"data": [paged], "includes": includes}], "paged")
    load(lake, [flat], "flat")
    columns = ["author", "followers", "friends", "quote_of_author", "urls", "media", "place", "created_at"]
    wanted = (
        "ada_x",
        5,
        6,
        "bo",
        ["https://a.example"],
        [picture["url"]],
        "Old Port",
        datetime(2021, 4, 8, 19, 34, 16, 0, UTC),
    )
    for name in ("paged", "flat"):
        assert rows(lake.select(f"collection:{name}").search(columns=columns)) == [wanted]


def test_notices_are_counted_and_deletions_applied(lake):
    snowflake = "1050118621198921728"
    records = [
        *(tweet(number) for number in (1, 2, 3, snowflake)),
        {"limit": {"track": 12}},
        {"scrub_geo": {"user_id_str": "70", "up_to_status_id_str": "9"}},
        {"status_withheld": {"id": 1}},
        {"errors": [{"title": "operational-disconnect"}]},
        {"meta": {"result_count": 0}},
        {"data": {"delete": {"tweet": {"id": "2"}}}},
        {"id": snowflake, "action": "delete", "created_at": "2018-10-10T20:19:24.211Z", "reason": "deleted"},
        # An account that has the same number as a post.
        {"id": "3", "action": "delete", "created_at": "2013-06-04T16:25:04+00:00", "reason": "protected"},
    ]
    assert pick(load(lake, records), "added", "notices", "rejected") == (4, 8, 0)
    assert ids(lake) == ["1", "3"]


def test_a_search_response_holds_many_tweets(lake):
    assert load(lake, [{"statuses": [tweet(1), tweet(2)], "search_metadata": {}}])["added"] == 2


V2_PAGE = {
    "data": [{"id": "2", "text": "a", "author_id": "7", "geo": {"place_id": "p"},
              "entities": {"mentions": [{"username": "u"}]},
              "referenced_tweets": [{"type": "retweeted", "id": "1"}], "public_metrics": {"like_count": 1}}],
    "includes": {"users": [{"id": "7", "username": "u"}],
                 "tweets": [{"id": "1", "text": "b", "entities": {"urls": [{}]}}]},
}  # fmt: skip
SAMPLES = [*made_up_tweets(40, seed=3), *[V2_PAGE] * 30, *[{"delete": {"status": {"id": 1}}}] * 5]


@settings(max_examples=400)
@given(record=st.sampled_from(SAMPLES), value=JSON, data=st.data())
def test_no_value_in_any_field_stops_a_load(record, value, data):
    record = with_value_somewhere(record, value, data)
    batch = Batch()
    findings = batch.end_piece(decode_lines(lines(record), batch))
    assert len(batch.table()) == findings.posts
    assert findings.posts + len(findings.notices) + len(findings.rejects) >= 1
    if "id_str" in record:
        assert findings.posts == 1 or value in (record["id_str"], record["text"])


def test_ids_that_a_database_has_retyped(lake):
    rounded = {"id": 262345678901234560, "id_str": 262345678901234567, "text": "a"}
    load(lake, [rounded, {"id": {"$numberLong": "262345678901234568"}, "text": "a"}])
    assert ids(lake) == ["262345678901234567", "262345678901234568"]
