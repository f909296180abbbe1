"""The link report, against counting by hand."""

import json
from collections import Counter
from pathlib import Path
from random import Random

import pytest

from tests.browser import browser_page
from tests.helpers import cli, load, tweet
from tests.mock_web import reply, site

ODD = "http://odd.example/<script>alert(1)</script>"


def by_hand(posts, keyword_of):
    uses = [(url, post) for post in posts for url in set(post["urls"])]
    unique, retweeted = {url for url, _ in uses}, [url for url, post in uses if post["retweet_of_id"]]
    sizes = Counter(len(set(post["urls"])) for post in posts)
    found = {
        ("posts_with_urls", "with URLs"): (len(posts) - sizes[0], len(posts)),
        ("unique_urls", "unique"): (len(unique), len(uses)),
    }
    found |= {("posts_by_urls", str(size)): (sizes[size], len(posts)) for size in range(4)}
    found["checked", "unchecked"] = len(unique), len(unique)
    found["keyword", "all URLs"] = sum(keyword_of[post["collection"]] in url.lower() for url, post in uses), len(uses)
    tops = {"top_urls": [url for url, _ in uses], "top_urls_in_retweets": retweeted}
    for name, urls in {"": tops["top_urls"], "_of_unique_urls": unique, "_in_retweets": retweeted}.items():
        tops[f"top_domains{name}"] = [url.split("/")[2].removeprefix("www.") for url in urls]
    for name, values in tops.items():
        best = sorted(Counter(values).items(), key=lambda pair: (-pair[1], pair[0]))[:10]
        found |= {(name, value): (count, len(values)) for value, count in best}
    return found


def test_each_group_has_its_own_figures(lake):
    random, pool = (
        Random(1),
        [
            ODD,
            *(
                f"http://{host}.example/{word}{n}"
                for host in ("a", "www.b")
                for word in ("Sandy", "x")
                for n in range(9)
            ),
        ],
    )
    for collection in ("sandy", "other", "third"):
        posts = []
        for number in random.sample(range(400), 150):
            own = Random(number)
            body = {
                "text": "x",
                "entities": {"urls": [{"expanded_url": url} for url in own.choices(pool, k=own.randrange(4))]},
            }
            body = {"retweeted_status": body | {"id_str": "1"}} if number % 3 == 0 else body
            posts.append(tweet(number, **body, created_at=own.choice(["2012-06-01", "2014-06-01", None])))
        load(lake, posts, collection)
    lake.describe("other", keyword="#X", category="storm")
    lake.describe("sandy", category="storm")
    report = lake.select().links.report().to_pylist()
    groups = {
        ("total", "all"): "",
        ("year", "2012"): "until:2013",
        ("year", "2014"): "since:2014",
        ("year", "no time"): "-since:2000",
    }
    groups |= {("collection", name): f"collection:{name}" for name in ("sandy", "other", "third")} | {
        ("category", "storm"): "category:storm"
    }
    assert {(row["by"], row["group"]) for row in report} == set(groups)
    for group, query in groups.items():
        found = {
            (row["figure"], row["value"]): (row["count"], row["of"])
            for row in report
            if (row["by"], row["group"]) == group
        }
        expected = by_hand(lake.select(query).search().to_pylist(), {"sandy": "sandy", "other": "x", "third": "third"})
        assert {key: value for key, value in found.items() if key in expected or key[0].startswith("top")} == expected
    assert len(lake.select("id:999").links.report()) == len(lake.select("id:999").links.list()) == 0

    cli("links", "report", "-o", "r.html")
    with browser_page("file:") as page:
        page.goto(Path("r.html").absolute().as_uri())
        assert lake.select().step_in_words in page.inner_text("body") and page.locator("script").count() == 0
        assert ODD in page.text_content("body") and page.locator("svg").count() > 50


def test_a_sample_is_the_same_everywhere_and_gives_intervals(lake):
    with site({"*": lambda request: reply(404 if int(request.path[1:]) % 4 == 0 else 200)}) as web:
        load(lake, [tweet(n, entities={"urls": [{"expanded_url": f"{web.url}/{n}"}]}) for n in range(400)])
        cli("links", "resolve", "--sample", 100, "--seed", 3, "--allow-private", "--delay", 0)
    links = lake.select().links
    assert "unchecked" not in links.list(sample=100, seed=3)["state"].to_pylist()
    assert "unchecked" in links.list(sample=100, seed=4)["state"].to_pylist()
    cli("links", "report", "-o", "r.json")
    report = json.loads(Path("r.json").read_text())
    row = next(row for row in report["figures"] if row["figure"] == "answer_200")
    # The sample follows the mock's port, and one interval in twenty misses the true share.
    assert (report["as_of"], row["of"]) == (2, 100) and row["share"] == pytest.approx(0.75, abs=0.2)
    interval = pytest.importorskip("scipy.stats").binomtest(row["count"], 100).proportion_ci(method="wilson")
    assert (row["low"], row["high"]) == pytest.approx(tuple(interval))
