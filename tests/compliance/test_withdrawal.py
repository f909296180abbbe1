"""Withdrawing posts and accounts, dropping collections, and obeying notices."""

import gzip
import json
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from tests.helpers import cli, deletion, file_of, ids, lines, load, mastodon_status, rows, tweet, values_of
from tests.mock_web import reply, site
from tests.ranking.test_ranking import prepare
from tests.serving import eventually, serving
from tweetlake import Lake, UsageError

SECRET = "zanzibarquux is where the secret meeting was held today"
ADA, OLD_ADA = (
    {"id_str": "7000001", "screen_name": name, "description": "privatebio"} for name in ("adahandle", "oldhandle")
)
BO = {"id_str": "8000001", "screen_name": "bo"}
ORIGINAL = tweet(1000001, SECRET, user=ADA, lang="en")


def everything_in(folder):
    """Each file's bytes, unpacked."""
    found = b""
    for path in (path for path in Path(folder).rglob("*") if path.is_file()):
        found += repr(pq.read_table(path).to_pylist()).encode() if path.suffix == ".parquet" else path.read_bytes()
        found += gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else b""
    return found.lower()


def sources():
    quoting = tweet(3, "my own words", user=BO, quoted_status=ORIGINAL, quoted_status_id_str="1000001")
    included = {
        "tweets": [{"id": "1000001", "text": SECRET, "author_id": "7000001"}],
        "users": [{"id": "7000001", "username": "adahandle"}],
    }
    records = [
        ORIGINAL | {"truncated": True},
        ORIGINAL,
        tweet(2, user=BO, retweeted_status=ORIGINAL),
        quoting,
        tweet(4, user=BO, retweeted_status=quoting | {"id_str": "99"}),
        {
            "data": [{"id": "5", "text": "a reply", "referenced_tweets": [{"type": "replied_to", "id": "1000001"}]}],
            "includes": included,
        },
        tweet(6, "unrelated", user=BO),
        json.dumps(ORIGINAL).encode()[:-20],
    ]
    table = (
        f"id,user,text,quoted_status_id,quoted_text\n7,cy,RT @adahandle: {SECRET},,\n8,cy,so true,1000001,{SECRET}\n"
    )
    return [records, file_of(table.encode(), "table.csv")]


def test_a_post_goes_from_every_file_and_stays_away(lake):
    for source in sources():
        load(lake, source, "a")
    load(lake, [ORIGINAL, json.dumps({"text": SECRET}).encode()[:-9]], "b")
    load(lake, [deletion(1000001)], "b")
    lake.index_add({"name": "words", "key": "text"})
    lake.select().enrich("clean")
    lake.backup("backup")
    prepare(lake)
    untouched = lake.select("id:6").search(raw=True)
    assert "--yes" in cli("withdraw", "id:1000001", status=2).stderr and len(lake.select()) == 5
    result = cli("withdraw", "id:1000001", "--reason", "request 17", input="y\n")
    assert "Erase 3 posts" in result.stderr and "table.csv" in result.stderr and "backup (point 1)" in result.stderr
    assert b"zanzibar" not in everything_in(lake.path)
    assert ids(lake, "is:deleted OR -is:deleted", as_of=1) == ["3", "4", "5", "6"] and len(lake.check()) == 0
    assert lake.select("id:6").search(raw=True) == untouched and ids(lake, '"my own words" OR "so true"') == [
        "3",
        "4",
        "8",
    ]
    assert [(row[0], row[3]) for row in rows(lake.withdrawals())] == [
        (id, "request 17") for id in ("1000001", "2", "7")
    ]

    again = [load(lake, source, "c") for source in sources()]
    assert [(row["added"], row["rejected"]) for row in again] == [(4, 4), (1, 1)]
    assert b"zanzibar" not in everything_in(lake.path) and len(lake.check()) == 0

    lake.backup("backup")
    (restored := Lake("restored")).restore("backup", point=1)
    assert b"zanzibar" not in everything_in("restored") and len(restored.check()) == 0
    assert load(restored, [ORIGINAL], "d")["rejected"] == 1
    lake.backup("backup", keep=1)
    assert b"zanzibar" not in everything_in("backup")


def test_an_account_goes_under_every_handle_and_later_too(lake):
    other = {"id_str": "9000001", "screen_name": "oldhandle"}
    load(
        lake,
        [*sources()[0][2:-1], tweet(10, "earlier", user=OLD_ADA), deletion(10), tweet(11, "a namesake", user=other)],
    )
    load(lake, file_of(b"id,user,text\n12,OldHandle,from a table\n13,cy,stays\n", "rows.csv"))
    assert rows(lake.withdraw(account=7000001))[0][:2] == (3, 3)
    load(
        lake,
        [
            tweet(20, "zanzibar again", user=ADA),
            tweet(21, "ok", user=BO, quoted_status=tweet(22, "zanzibar", user=ADA)),
        ],
    )
    assert ids(lake, "is:deleted OR -is:deleted") == ["3", "4", "5", "6", "11", "13", "21"]
    assert not [
        word for word in (b"zanzibar", b"privatebio", b"adahandle", b"from a table") if word in everything_in(lake.path)
    ]


def test_bluesky_and_mastodon_copies(lake):
    def view(key, text, **fields):
        record = {"$type": "app.bsky.feed.post", "text": text, "createdAt": "2024-01-01T00:00:00Z"}
        return {
            "uri": f"at://did:plc:{key}/app.bsky.feed.post/{key}",
            "author": {"did": f"did:plc:{key}", "handle": key},
            "record": record,
        } | fields

    def toot(number, content, **fields):
        return {
            "id": str(number),
            "uri": f"https://m.example/{number}",
            "content": content,
            "account": {"acct": "a", "url": f"https://m.example/@{number}"},
        } | fields

    hidden = view("aaa", SECRET)
    quoting = view(
        "bbb", "mine", embed={"record": {"uri": hidden["uri"], "author": hidden["author"], "value": hidden["record"]}}
    )
    load(lake, [hidden, quoting, {"post": view("ccc", "answer"), "reply": {"parent": hidden, "root": hidden}}])
    load(
        lake,
        [
            toot(1, SECRET),
            toot(2, "", reblog=toot(1, SECRET)),
            toot(3, "mine", quote={"quoted_status": toot(1, SECRET)}),
        ],
    )
    lake.select("zanzibarquux").withdraw()
    assert len(lake.select()) == 3 and b"zanzibar" not in everything_in(lake.path)


def test_only_its_segments_are_rewritten_and_its_pages_go(lake):
    with site({"*": lambda request: reply(body=f"<html><p>page{request.path[1:]} text</p></html>".encode())}) as web:
        for number in (1000001, 1000002):
            load(
                lake,
                [tweet(number, entities={"urls": [{"expanded_url": f"{web.url}/{name}"}]}) for name in [f"of{number}"]],
                f"c{number}",
            )
        lake.select().links.pages(allow_private=True, wayback=web.url)
    before = set(lake.path.glob("posts/*.parquet"))
    lake.withdraw("id:1000001")
    assert len(before & set(lake.path.glob("posts/*.parquet"))) == 1
    assert b"of1000001" not in everything_in(lake.path) and len(lake.check()) == 0
    assert "pageof1000002" in cli("export", "--pages", "--format", "hbase").stdout


def test_a_running_server_forgets_it(lake):
    load(lake, [ORIGINAL, tweet(6, "other words", user=BO, lang="en")])
    asked = {"uid_start": 0, "uid_end": 10**9, "time_start": 0, "time_end": 2 * 10**9, "n1": 20, "n2": 9}
    with serving(lake.path, "--workers", "1") as client:
        assert b"zanzibar" in client.get("/q3", **asked).body
        lake.withdraw("zanzibarquux")
        assert client.get("/api/count").json() == [{"count": 1}]
        eventually(lambda: b"other words" in (body := client.get("/q3", **asked).body) and b"zanzibar" not in body)
    assert b"zanzibar" not in everything_in(lake.path)


def test_refusals_and_dropping(lake):
    load(lake, [ORIGINAL, tweet(6), b"{zanzibar"], "a")
    load(lake, [tweet(6)], "b")
    for query in ("", "  "):
        with pytest.raises(UsageError, match="empty query is refused"):
            lake.withdraw(query)
    assert cli("drop", "a", "--yes", "--format", "csv").stdout.split() == ["posts", "2"]
    assert ids(lake) == ["6"] and len(lake.loads()) == 1 and len(lake.check()) == 0
    assert b"zanzibar" not in everything_in(lake.path)
    assert load(lake, [ORIGINAL], "a")["added"] == 1


def test_notices_hide_locations_and_flag_withheld_posts(lake):
    def at(number, user=ADA):
        return tweet(number, user=user, geo={"coordinates": [1.5, 2.5]}, place={"full_name": "Here"})

    load(lake, [at(1), at(9), at(2, BO), tweet(4, withheld_in_countries=["DE"]), tweet(5, withheld_in_countries=[])])
    notices = [{"scrub_geo": {"user_id_str": "7000001", "up_to_status_id_str": "5"}}, {"status_withheld": {"id": 9}}]
    load(lake, [*notices, {"user_withheld": {"id": 8000001, "withheld_in_countries": ["XX"]}}])
    load(lake, [at(3)])
    assert ids(lake, "has:geo") == ids(lake, "bbox:0,0,5,5") == ["2", "9"]
    assert rows(lake.select("id:1").search(columns="lat,lon,place")) == [(None, None, None)]
    assert (ids(lake, "is:withheld"), ids(lake, "is:withheld", as_of=1)) == (["2", "4", "9"], ["4"])


def test_a_post_that_is_only_inside_others(lake):
    flat = {
        "id": "9",
        "user_screen_name": "bo",
        "timestamp_utc": 1351500000,
        "quoted_id": "1000001",
        "quoted_user": "adahandle",
    }
    load(lake, [*sources()[0][2:-1], flat | {"text": f"mine « adahandle: {SECRET} — https://x.example »"}])
    assert rows(lake.withdraw("id:1234567"))[0][:2] == (0, 0) and len(lake.withdrawals()) == 1
    assert rows(lake.withdraw("id:1000001"))[0][:2] == (1, 4)
    assert b"zanzibar" not in everything_in(lake.path) and load(lake, [ORIGINAL])["rejected"] == 1


def test_a_retweet_of_a_post_that_starts_alike_stays(lake):
    start = "Warning " * 14
    texts = {
        "1,nws": f"{start}Adams",
        "2,nws": f"{start}Brown",
        "3,bo": f"RT @nws: {start}Brown",
        "4,bo": f"RT @nws: {start}…",
    }
    load(lake, file_of("\n".join(["id,user,text", *map(",".join, texts.items())]).encode(), "alerts.csv"))
    lake.withdraw("id:1")
    assert ids(lake) == ["2", "3"]


def test_a_mention_of_a_withdrawn_account_stays_as_it_was(lake):
    mention = {"id_str": "7000001", "screen_name": "adahandle", "name": "Ada"}
    load(lake, [ORIGINAL, tweet(2, "@adahandle hi", user=BO, entities={"user_mentions": [mention]})])
    before = lake.select("id:2").search(raw=True)
    lake.withdraw(account="7000001")
    assert lake.select().search(raw=True) == before


@pytest.mark.parametrize("hydrated_into", ["c", "hydrated"])
def test_a_query_is_tested_on_posts_and_not_on_their_lesser_copies(lake, hydrated_into):
    numbers = range(263000000000000001, 263000000000000101)
    load(lake, file_of(("tweet_id,text\n" + "".join(f"{n},words {n}\n" for n in numbers)).encode(), "rows.csv"))
    load(lake, [tweet(n, f"words {n}", lang="de" if n in numbers[:2] else "en") for n in numbers], hydrated_into)
    german = ids(lake, "-lang:en")
    assert len(german) == 2
    assert lake.withdraw("-lang:en")["posts"].to_pylist() == [2]
    assert len(lake.select()) == len(lake.select(as_of=1)) == 98
    assert not [post for post in german if f"words {post}".encode() in everything_in(lake.path)]


def test_an_appended_quote_goes_from_all_that_was_made_from_the_text(lake):
    quote = f"« adahandle: {SECRET} #quuxtag @quuxfriend https://quux.example/a »"
    table = (
        "id,timestamp_utc,user_screen_name,text,retweeted_id,quoted_id,quoted_user,hashtags,links\n"
        f"263000000000000001,1351512000,bo,so true #mine {quote},,1000001,adahandle,mine|quuxtag,https://quux.example/a\n"
        f"263000000000000002,1351512000,cy,RT @bo: so true {quote},263000000000000001,1000001,adahandle,quuxtag,\n"
    )
    load(lake, file_of(table.encode(), "twitwi.csv"))
    lake.select().enrich(["clean", "entities"])
    assert len(lake.select("lemma:zanzibarquux text_plain:zanzibarquux #quuxtag")) == 2
    lake.withdraw("id:1000001")
    assert b"quux" not in everything_in(lake.path)
    assert ids(lake, "lemma:zanzibarquux OR text_masked:zanzibarquux") == []
    assert ids(lake, "#mine") == ["263000000000000001"]
    assert rows(lake.select().enrich("clean")) == [("clean", 2, 0)]
    assert len(lake.select("text_masked:true")) == 2


def test_a_withdrawal_names_the_files_that_had_duplicates(lake):
    lake.load("c", [file_of(lines(tweet(1)), name) for name in ("a.jsonl", "b.jsonl")])
    assert rows(lake.withdraw("id:1", dry_run=True).select(["sources", "possible_sources"])) == [
        (["a.jsonl"], ["b.jsonl"])
    ]
    assert "--account 70" in cli("withdraw", "from:ada_x", input="y\n").stderr


def test_a_withdrawal_takes_a_posts_own_versions_and_spares_others(lake):
    quote = {
        "quote": {"quoted_status": mastodon_status(12, "secret")},
        "in_reply_to_id": "12",
        "edited_at": "2024-01-01",
    }
    load(
        lake,
        [
            tweet(20, "cut", truncated=True),
            mastodon_status(12, "secret", edited_at="2024-01-01"),
            mastodon_status(13, "mine", **quote),
        ],
    )
    load(lake, b"id,text,url\n20,secret,https://twitter.com/ada_x/status/20\n")
    lake.withdraw('id:20 OR id:"https://a.example/s/12"')
    assert b"secret" not in everything_in(lake.path)
    assert values_of(lake, "text") == ["mine"]
