"""The search page in Chromium, against DuckDB working out the same tables."""

import statistics
import time

from deltalake import DeltaTable
from playwright.sync_api import sync_playwright

from benchmarks.asking import duckdb_with
from benchmarks.inputs import MILLION
from benchmarks.loading import big_lake
from benchmarks.measuring import figure, goal, heading, median_seconds
from tests.programs import find
from tests.serving import serving
from tweetlake import Lake

# Notes when the posts are first drawn, and when nothing is left to load.
_WATCH = """new MutationObserver(() => {
    if (document.querySelector("article")) window.posts ??= performance.now();
    if (window.posts && !document.querySelector("[aria-busy=true]"))
        requestAnimationFrame(() => setTimeout(() => (window.whole ??= performance.now())));
}).observe(document, { subtree: true, childList: true })"""
_HOST = r"regexp_extract(lower(u), '^https?://(?:www\.)?([^/:?#]+)', 1)"
_FACETS = [
    *("collection", "lower(author)", "lang", f"unnest(list_distinct([{_HOST} FOR u IN urls]))"),
    *(f"unnest(list_distinct([lower(x) FOR x IN {name}]))" for name in ("hashtags", "cashtags", "mentions")),
]


def search_page() -> None:
    lake = Lake(big_lake())
    tag, posts = lake.select().top("hashtag", limit=1).to_pylist()[0].values()
    heading(f"The search page for #{tag}, {posts:,} of {10 * MILLION:,} posts")
    with serving(lake.path) as client, sync_playwright() as playwright:
        while client.get("/q2", user_id=1, type="both", phrase="", hashtag="").status != 200:
            time.sleep(1)
        browser, runs = playwright.chromium.launch(executable_path=find("chromium")), []
        for _ in range(10):
            # A new page has an empty cache, so it fetches and compiles every script.
            page = browser.new_page()
            page.add_init_script(_WATCH)
            page.goto(f"http://127.0.0.1:{client.port}/?q=%23{tag}")
            page.wait_for_function("() => window.whole", polling=100)
            runs.append(page.evaluate("[posts, whole]"))
            assert page.locator(".bars").count() == 6 and page.locator("[role=alert]").count() == 0
            page.close()
    first, whole = map(statistics.median, zip(*runs[1:], strict=True))

    tagged = f"FROM posts WHERE list_contains([lower(h) FOR h IN hashtags], '{tag}')"
    statements = [
        f"SELECT count(*) {tagged}",
        f"SELECT id, created_at, text, author {tagged} ORDER BY created_at DESC, id DESC LIMIT 20",
        f"SELECT epoch_us(created_at) // 86400000000 AS day, count(*) {tagged} GROUP BY 1 ORDER BY 1",
        *(f"SELECT v, count(*) FROM (SELECT {v} AS v {tagged}) GROUP BY v ORDER BY 2 DESC, 1 LIMIT 8" for v in _FACETS),
    ]
    duck = duckdb_with(f"CREATE VIEW posts AS FROM read_parquet({DeltaTable(lake.path / 'posts').file_uris()})")
    peer = 1e3 * median_seconds(lambda: [duck.sql(statement).fetchall() for statement in statements], runs=3, budget=30)
    figure("ms until the posts show, and until all is drawn", f"{first:.0f}, {whole:.0f}")
    figure("the same for the first page after the server starts", f"{runs[0][0]:.0f}, {runs[0][1]:.0f}")
    figure("ms for DuckDB", f"{peer:.0f}")
    goal("times faster", peer / whole, 5)
