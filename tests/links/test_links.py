"""Resolving links, finding captures and keeping pages, against mocks on loopback."""

import gzip
import json
import subprocess
from collections import Counter
from itertools import pairwise

import pytest
from warcio.archiveiterator import ArchiveIterator

from tests.helpers import COMMAND, cli, ids, load, rows, tweet
from tests.mock_web import capture, dripping, endless, hanging, redirect, reply, site, stub_resolver
from tests.serving import eventually
from tweetlake import TweetlakeError
from tweetlake.links.addresses import is_public

QUICK = {"allow_private": True, "delay": 0, "deadline": 2}


@pytest.fixture(autouse=True)
def _no_real_look_ups(monkeypatch):
    stub_resolver(monkeypatch, {"news.example", "www.news.example", "short.example"})


def post_links(lake, urls, collection="c", first=1, text="hello"):
    load(
        lake,
        [tweet(n, text, entities={"urls": [{"expanded_url": url}]}) for n, url in enumerate(urls, first)],
        collection,
    )


def listed(lake, *columns):
    return {row["url"]: tuple(row[name] for name in columns) for row in lake.select().links.list().to_pylist()}


def test_every_way_that_a_link_ends(lake):
    meta = b"<noscript><META content=\"0;URL='/ok?a=1&amp;copy=2'\" http-equiv=refresh></noscript>"
    routes = {
        "/ok": reply(),
        "/": reply(),
        "/moved": redirect("two/../ok"),
        "/header": reply(Refresh="0; url=/ok"),
        "/meta": reply(body=gzip.compress(meta)),
        "/reload": reply(body=b'<meta http-equiv="refresh" content="300;url=/gone"><!-- ' + meta),
        "/cookie": lambda request: reply() if request.headers["Cookie"] else redirect("/cookie", Set_Cookie="a=b"),
        "/latin": redirect("/caf\xe9"),
        "/caf%E9": reply(),
        "/flagged": lambda request: redirect(
            f"https://twitter.com/safety/unsafe_link_warning?unsafe_link={request.server.url}/ok"
        ),
        "/2012/story": redirect("/"),
        "/a": redirect("/b"),
        "/b": redirect("/a"),
        "/more": lambda request: redirect(f"{request.path}x" if "?" in request.path else "/more?x"),
        "/wall": reply(403),
        "/broken": reply(503),
        "/odd": b"\x00\xff not HTTP\r\n\r\n",
        "/nowhere": reply(302),
        "/file": redirect("file:///etc/hostname"),
        "/slow": dripping,
        "/hang": hanging,
        "/endless": endless,
        "/bomb": reply(body=gzip.compress(bytes(20 << 20)), Content_Encoding="gzip"),
    }
    expected = {
        **dict.fromkeys(["/ok", "/reload", "/endless", "/bomb"], ("live", 200, 0)),
        **dict.fromkeys(["/moved", "/header", "/meta", "/cookie", "/latin"], ("live", 200, 1)),
        **dict.fromkeys(["/slow", "/hang"], ("timeout", None, 0)),
        "/flagged": ("live", 200, 2),
        "/2012/story": ("home-page", 200, 1),
        "/gone": ("gone", 404, 0),
        "/a": ("loop", 301, 1),
        "/more": ("loop", 301, 15),
        "/wall": ("blocked", 403, 0),
        "/broken": ("error", 503, 0),
        "/odd": ("error", None, 0),
        "/nowhere": ("error", 302, 0),
        "/file": ("refused", None, 1),
    }
    with site(routes) as web:
        expected = {web.url + path: ending for path, ending in expected.items()}
        expected |= {"http://nobody.example/": ("no-host", None, 0), "http://[bad/": ("error", None, 0)}
        post_links(lake, [*expected, f"{web.url}/ok"])
        assert set(listed(lake, "state").values()) == {("unchecked",)}
        lake.select().links.resolve(**QUICK, per_host=4)
        assert listed(lake, "state", "status", "hops") == expected
        assert listed(lake, "chain")[f"{web.url}/meta"] == ([f"{web.url}/meta", f"{web.url}/ok?a=1&copy=2"],)
        web.asked.clear()
        assert sum(lake.select().links.resolve(**QUICK)["done"].to_pylist()) == len(web.asked) == 0
        routes |= dict.fromkeys(["/broken", "/slow", "/hang"], reply())
        lake.select().links("resolve", retry=True, **QUICK)
        assert "/gone" not in web.asked and listed(lake, "state")[f"{web.url}/broken"] == ("live",)


def test_final_domains_and_a_short_link_to_a_home_page(lake):
    with site(
        {"/": reply(), "/x1": lambda request: redirect(f"http://www.news.example:{request.server.server_port}/")}
    ) as web:
        post_links(lake, [short := f"short.example:{web.server_port}/x1", short, f"{web.url}/"])
        assert "links resolve" in cli("count", "final_domain:example", status=2).stderr
        lake.select("id:1").links.resolve(**QUICK)
        assert listed(lake, "state", "posts")[short] == ("live", 2)
        assert ids(lake, "final_domain:news.example") == ["1", "2"]
        lake.select().links.resolve(**QUICK)
    assert rows(lake.select().top("final_domain")) == [("news.example", 2), ("127.0.0.1", 1)]


def test_private_addresses_are_refused_at_every_hop(lake, monkeypatch):
    with site({"*": reply()}) as inner, site({"*": redirect(f"{inner.url}/secret")}) as outer:
        port = inner.server_port
        post_links(
            lake,
            [
                inner.url,
                f"http://news.example:{port}/",
                f"http://2130706433:{port}/",
                f"http://[::ffff:127.0.0.1]:{port}/",
            ],
        )
        assert rows(lake.select().links.resolve()) == [("refused", 4, 4)]
        # The first connection passes for one to a public address.
        answers = iter([True])
        monkeypatch.setattr("tweetlake.links.requests.is_public", lambda address: next(answers, False))
        post_links(lake, [outer.url], first=9)
        lake.select().links.resolve()
        assert listed(lake, "state", "hops")[outer.url] == ("refused", 1)
        assert inner.asked == []
    private = "10.0.0.1 169.254.0.1 100.64.0.1 0.0.0.0 224.0.0.1 ::1 fe80::1%1 fd00::1 64:ff9b::a00:1 2002:7f00:1::"
    assert not any(map(is_public, private.split())) and is_public("8.8.4.4") and is_public("64:ff9b::808:404")


def test_a_network_that_is_down_kills_no_link(lake):
    post_links(lake, [f"http://site{n}.example/" for n in range(70)])
    with pytest.raises(TweetlakeError, match="network seems to be down"):
        lake.select().links.resolve()
    assert set(listed(lake, "state").values()) == {("unchecked",)}


def test_each_host_is_spared_and_a_slow_one_holds_up_no_other(lake):
    with (
        site({"*": hanging}) as slow,
        site({"*": reply()}) as quick,
        site({"*": lambda request: redirect((slow if "s" in request.path else quick).url + request.path)}) as short,
    ):
        post_links(lake, [f"{short.url}/{kind}{n}" for kind in "sq" for n in range(6)])
        lake.select().links.resolve(allow_private=True, deadline=2, delay=0.05)
    assert Counter(listed(lake, "state").values()) == {("timeout",): 6, ("live",): 6}
    assert max(quick.times) < slow.times[2] and slow.times[2] - slow.times[0] > 1.5
    assert short.times[-1] - short.times[0] > 0.5


def test_a_killed_run_is_resumed(lake):
    with site({"*": reply()}) as web:
        post_links(lake, [f"{web.url}/{n}" for n in range(200)])
        with subprocess.Popen([*COMMAND, "links", "resolve", "--allow-private"]) as process:
            eventually(lambda: ("live",) in listed(lake, "state").values())
            process.kill()
        ((state, links, done),) = rows(lake.select().links.resolve(**QUICK))
    assert (state, links) == ("live", 200) and 0 < done < 200


def test_captures(lake):
    known = {
        "http://a.example/near": capture(20010101000000, "a")
        + capture(20121030000000, "a", 404)
        + capture(20121102000000, "a", "-"),
        "http://a.example/tracked?id=1": capture(20000008241731, "b"),
        "http://a.example/bare": capture(20120101000000, "c"),
        "http://a.example/error-page": capture(20120101000000, "d", 404),
    }
    answers = {
        "http://a.example/private": reply(
            403, b"org.archive.util.io.RuntimeIOException: AdministrativeAccessControlException"
        ),
        "http://a.example/down": reply(503),
        "http://a.example/lie": reply(body=b"<html>Temporarily offline</html>"),
    }
    busy = iter([reply(429, Retry_After=1)])

    def search(request):
        return next(busy, None) or answers.get(request.query["url"]) or reply(body=known.get(request.query["url"], b""))

    paths = ["near", "tracked?id=1&utm_source=x", "bare?page=2", "error-page", "never", "private", "down", "lie"]
    post_links(lake, [f"http://a.example/{path}" for path in paths])
    with site({"/cdx/search/cdx": search}) as wayback:
        cli("links", "archive", "--wayback", wayback.url, "--rate", 600)
        found = listed(lake, "archived", "snapshot_at", "inexact")
        assert [
            (own[0], own[1] and f"{own[1]:%F %T}", own[2])
            for own in (found[f"http://a.example/{path}"] for path in paths)
        ] == [
            *[("yes", "2012-11-02 00:00:00", False), ("yes", "2000-08-24 17:31:00", False), ("no", None, True)],
            *[(answer, None, False) for answer in ("no", "no", "excluded", "unknown", "unknown")],
        ]
        gaps = [later - earlier for earlier, later in pairwise(wayback.times)]
        assert (
            max(gaps) > 0.8 and sum(gaps) > 1 + 0.1 * (len(gaps) - 2) and "closest=20121029120000" in wayback.asked[0]
        )
        answers.clear()
        assert rows(lake.select().links.archive(wayback=wayback.url, rate=6000, retry=True))[0] == ("no", 5, 2)


ARTICLE = """<html lang="en-GB"><head><title>Levee breaks</title><meta name="author" content="Ada Example">
<meta property="article:modified_time" content="2021-07-08T10:00:00Z">{}</head><body><article><h1>Levee breaks</h1>
<p>The river broke the levee near the old café on Monday, and the water is still rising in the lower town.</p>
<p>Rescue boats have reached most streets. <a href="/map#x">See the map</a></p></article></body></html>"""


def test_pages(lake):
    dated = ARTICLE.format('<meta property="article:published_time" content="2019-03-04">').encode("cp1252")
    undated = ARTICLE.format("").replace("levee", "dam").replace("Levee", "Dam").encode()
    live = {
        "/story": reply(body=dated, Content_Type="text/html; charset=windows-1252"),
        "/pdf": reply(body=b"%PDF", Content_Type="application/pdf"),
    }
    with site(live) as web:
        archive = {
            "/cdx/search/cdx": lambda request: reply(
                body=capture(20121030000000, request.query["url"]) * ("lost" not in request.query["url"])
            ),
            f"/web/20121030000000id_/{web.url}/old": redirect("/web/2012id_/old"),
            "/web/2012id_/old": reply(body=undated),
            f"/web/20121030000000id_/{web.url}/busy": reply(429, Memento_Datetime="Tue, 30 Oct 2012 00:00:00 GMT"),
        }
        post_links(
            lake,
            [f"{web.url}/{path}" for path in ("story", "story", "old", "pdf", "lost", "busy")],
            text="levee rising",
        )
        with site(archive) as wayback:
            done = lake.select().links.pages(allow_private=True, delay=0, wayback=wayback.url, rate=6000)
    assert rows(done) == [("live", 2, 2), ("none", 2, 2), ("capture", 1, 1)]
    story, old = lake.select("rescue boats").search(pages=True).to_pylist()
    assert [story[name] for name in ("title", "author", "language", "post_ids", "links")] == [
        "Levee breaks",
        "Ada Example",
        "en",
        ["1", "2"],
        [f"{web.url}/map"],
    ]
    assert (str(story["published_at"]), str(story["modified_at"]), story["published_from"]) == (
        "2019-03-04",
        "2021-07-08",
        "article:published_time",
    )
    assert (old["origin"], old["published_at"], "old café" in old["text"], "old café" in story["text"]) == (
        "capture",
        None,
        True,
        True,
    )
    assert 1 > story["similarity"] > old["similarity"] > 0
    assert [
        len(lake.select(query).search(pages=True)) for query in ('"the dam"', "river -dam", "river id:3", "nothing")
    ] == [1, 1, 1, 0]
    bodies = set()
    for path in lake.path.glob("pages/*.warc.gz"):
        with path.open("rb") as file:
            bodies |= {record.content_stream().read() for record in ArchiveIterator(file)}
    assert bodies == {dated, undated, b"%PDF"}
    assert json.loads(cli("export", "--pages", "--format", "solr").stdout)[0]["title_s"] == "Levee breaks"
    assert "<article>" in cli("export", "id:3", "--pages", "--format", "hbase").stdout
    assert (
        len(cli("export", "--pages").stdout.splitlines()) == 3
        and "Dam breaks" in cli("search", "--pages", "dam").stdout
    )
    figures = {
        (row["figure"], row["value"]): (row["count"], row["of"])
        for row in lake.select().links.report().to_pylist()
        if row["by"] == "total"
    }
    assert (figures["post_to_page", "over 365 days"], figures["post_to_capture", "up to 1 day"]) == ((1, 1), (2, 2))
    assert (figures["archived_by_status", "404"], figures["answer_200", "200"]) == ((2, 3), (2, 5))


def test_a_page_that_takes_too_long_is_kept_without_text(lake, monkeypatch):
    monkeypatch.setattr("tweetlake.links.page_saving.EXTRACTION_SECONDS", 0.001)
    with site({"*": reply(body=b"<html>" + b"<div><p>words and words</p></div>" * 30_000)}) as web:
        post_links(lake, [web.url])
        lake.select().links.pages(**QUICK, wayback=web.url)
    assert rows(lake.select().batches(pages=True, columns="origin,text").read_all()) == [("live", None)]
