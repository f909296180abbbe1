"""Deleted, private and hidden posts inside other records, and scrubbed locations."""

import json

import pytest

from tests.compliance.test_withdrawal import ADA, BO, SECRET, everything_in
from tests.helpers import cli, deletion, file_of, load, mastodon_status, tweet
from tests.serving import eventually, serving

ORIGINAL = tweet(1000001, f"{SECRET} #zanzibartag", user=ADA, lang="en")
TWITWI = (
    "id,timestamp_utc,user_id,user_screen_name,text,lang,retweeted_id,quoted_id,quoted_user,quoted_user_id,hashtags\n"
    f"262886476807733249,1351512000,9,cy,so true #mine « adahandle: {SECRET} #zanzibartag »,en,,1000001,adahandle,"
    "7000001,mine|zanzibartag\n"
)


def load_carriers(lake):
    reply = {"id": "5", "text": "a reply", "referenced_tweets": [{"type": "replied_to", "id": "1000001"}]}
    included = {"tweets": [{"id": "1000001", "text": SECRET, "author_id": "7000001"}]}
    quote = tweet(3, "my own words", user=BO, quoted_status=ORIGINAL, lang="en")
    records = [quote, tweet(4, user=BO, retweeted_status=quote), {"data": [reply], "includes": included}]
    load(lake, [*records, json.dumps(ORIGINAL).encode()[:-20]])
    load(lake, file_of(TWITWI.encode(), "twitwi.csv"))


def shown(lake, query="", **pinned):
    """All that the doors give."""
    selection = lake.select(query, **pinned)
    tables = [
        selection.search(raw=True),
        selection.search(columns="hashtags"),
        selection.search(columns="context"),
        selection.sql("SELECT * FROM posts"),
        selection.sql("SELECT unnest(hashtags) FROM posts"),
        selection.top("word"),
        selection.top("hashtag"),
        selection.topics(),
        lake.versions(3, raw=True, **pinned),
        lake.rejects(**pinned),
        lake.notices(**pinned),
    ]
    options = [word for step in pinned.values() for word in ("--as-of", step)]
    exports = [
        cli("export", query, "--format", *form, *options).stdout for form in (["raw"], ["csv", "--raw"], ["hbase"])
    ]
    return str([table.to_pylist() for table in tables] + exports)


@pytest.mark.parametrize("notice", ["delete", "user_delete", "user_protect", "hide"])
@pytest.mark.parametrize("is_held", [True, False])
def test_a_concealed_post_shows_inside_no_other(lake, notice, is_held):
    load_carriers(lake)
    load(lake, [ORIGINAL if is_held or notice == "hide" else tweet(6)], "original")
    before = shown(lake)
    if notice == "hide":
        lake.hide("id:1000001")
        if not is_held:
            lake.drop("original")
    else:
        load(lake, [deletion(1000001) if notice == "delete" else {notice: {"id": 7000001}}])
    after = shown(lake)
    assert "zanzibar" in before and "zanzibar" not in after and "my own words" in after and "so true #mine" in after
    flag = {"user_protect": "is:private", "hide": "is:hidden"}.get(notice, "is:deleted")
    assert b"zanzibar" in lake.select(f"{flag} OR id:3").search(raw=True, sort="oldest")["raw"][-1].as_py()
    assert "zanzibar" in str(lake.select("id:3", as_of=2).search(raw=True).to_pylist())
    assert b"zanzibar" in everything_in(lake.path)


def test_an_account_that_is_back_shows_again(lake):
    load_carriers(lake)
    load(lake, [{"user_protect": {"id": 7000001}}, {"user_unprotect": {"id": 7000001}}])
    assert "zanzibar" in lake.select("id:3").search(raw=True)["raw"][0].as_py().decode()


def test_a_copy_that_says_it_is_private_is_a_stub(lake):
    reply = {"id": "5", "text": "a reply", "referenced_tweets": [{"type": "quoted", "id": "1"}]}
    included = {
        "tweets": [{"id": "1", "text": SECRET, "author_id": "7"}],
        "users": [{"id": "7", "username": "ada", "protected": True}],
    }
    direct = mastodon_status(12, SECRET, visibility="direct")
    records = [
        tweet(3, user=BO, quoted_status=ORIGINAL | {"user": ADA | {"protected": True}}),
        {"data": [reply], "includes": included},
        mastodon_status(13, "mine", quote={"quoted_status": direct}),
        json.dumps(direct).encode()[:-1],
    ]
    load(lake, records)
    assert len(lake.select()) == 3 and "zanzibar" not in shown(lake)


def test_scrubbed_locations_never_show(lake):
    place = {"geo": {"coordinates": [12.3456, 65.4321]}, "place": {"full_name": "Zanzibar"}}
    located = tweet(1000001, user=ADA | {"location": "at home"}, **place)
    page = {
        "data": [{"id": "1000002", "text": "v2", "author_id": "7000001", "geo": {"place_id": "p1"}}],
        "includes": {"places": [{"id": "p1", "full_name": "Zanzibar"}]},
    }
    quote = tweet(3, user=BO, quoted_status=located | {"id_str": "1000000"}, geo={"coordinates": [7.25, 8.5]})
    load(lake, [located, page, quote])
    load(
        lake,
        b"id,user_id,user,text,latitude,longitude,link\n9,7000001,ada,row,12.3456,65.4321,https://x.com/ada/status/9\n",
    )
    load(lake, [{"scrub_geo": {"user_id_str": "7000001", "up_to_status_id_str": "2000000"}}])
    for output in (shown(lake), shown(lake, as_of=2), shown(lake, "is:deleted OR is:private OR is:hidden OR hello")):
        assert not [word for word in ("Zanzibar", "12.3456", "65.4321") if word in output]
        assert "at home" in output and "7.25" in output


def test_the_service_shows_nothing_of_them(lake):
    load_carriers(lake)
    load(lake, [ORIGINAL, tweet(8, "gone"), {"zanzibarkey": 1}])
    lake.withdraw("id:8", reason="zanzibar asked")
    asked = {"uid_start": 0, "uid_end": 10**9, "time_start": 0, "time_end": 2 * 10**9, "n1": 50, "n2": 9}
    with serving(lake.path, "--workers", "1") as client:
        assert b"zanzibar" in client.get("/q3", **asked).body
        lake.hide("id:1000001")
        eventually(lambda: b"own words" in (body := client.get("/q3", **asked).body) and b"zanzibar" not in body, 10)
        replies = [
            *(
                client.get(f"/api/{name}", format=form)
                for name in ("rejects", "withdrawals")
                for form in ("json", "csv")
            ),
            *(client.get(f"/api/{name}", raw="true", as_of=2) for name in ("search", "export")),
            client.get("/api/top", field="word"),
        ]
        assert [(reply.status, b"zanzibar" in reply.body) for reply in replies] == [(200, False)] * len(replies)
        assert [client.get("/api/count", q=f"is:{kind}").status for kind in ("deleted", "private", "hidden")] == [
            400
        ] * 3
        for path in ("/api/count", "/api/export"):
            assert "erased" in client.get(path, as_of=3).headers["x-warning"]
            assert "x-warning" not in client.get(path).headers


def test_an_index_into_records_follows_what_is_concealed(lake):
    point = {"type": "Point", "coordinates": [5.5, 12.25]}
    load(lake, [tweet(3, user=BO, quoted_status=ORIGINAL), tweet(4, user=BO, coordinates=point)])
    lake.index_add({"name": "quoted", "key": "raw.quoted_status.text"})
    lake.index_add({"name": "east", "key": "raw.coordinates.coordinates.0"})

    def values(**pinned):
        return [lake.select(**pinned).top(name)["value"].to_pylist() for name in ("quoted", "east")]

    assert values() == [[ORIGINAL["text"]], [5.5]]
    load(lake, [deletion(1000001), {"scrub_geo": {"user_id_str": BO["id_str"], "up_to_status_id_str": "9"}}])
    assert values() == [[], []] and len(lake.select("east:5..6")) == len(lake.select().index_scan("quoted")) == 0
    assert values(as_of=3) == [[ORIGINAL["text"]], []]
    lake.withdraw("id:1000001")
    assert SECRET.encode() not in everything_in(lake.path)
