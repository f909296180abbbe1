"""The web page, in real Chromium, as a user would use it."""

import csv
import re
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.browser import browser_page
from tests.helpers import file_of, load, tweet
from tests.serving import eventually, serving
from tweetlake import Lake
from tweetlake.demo.tweets import made_up_tweets

pytestmark = pytest.mark.xdist_group("page")
expect.set_options(timeout=60_000)
ODD_NAME = 'it\'s "odd" $(touch x) \\'
HOSTILE = '<img src=x onerror=alert(1)> 🌊 Marked darn #darn </p><script>alert(2)</script> https://a.example/"onclick=1'
ODD = [
    tweet(1, HOSTILE, entities={"hashtags": [{"text": "darn"}], "urls": [{"expanded_url": "javascript:alert(3)"}]}),
    tweet(2, "@ada_x مرحبا بالعالم", "bo_x", in_reply_to_status_id_str="1"),
    tweet(3, "RT", "cy_x", retweeted_status=tweet(2, "مرحبا بالعالم", "bo_x")),
    b"{cut",
]  # fmt: skip
VIEWS = [
    *({"q": "#storm", "view": view} for view in ("trends", "topics", "network", "map", "links", "values")),
    *({}, {"q": "#storm"}, {"view": "ledger"}, {"view": "post", "id": "2"}, {"view": "account", "id": "1000"}),
]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        load(lake := Lake(folder / "lake"), list(made_up_tweets(4000, 1)), "made-up")
        load(
            lake,
            ODD,
            "odd",
        )
        lake.describe("odd", category=ODD_NAME)
        lake.wordlist("banned", file_of(b"darn\n"))
        lake.label(file_of(b'id,label\n1,"a, b"\n', "labels.csv"))
        lake.select("lang:en").enrich("entities")
    with serving(lake.path, "--workers", "1") as client:
        yield lake, f"http://127.0.0.1:{client.port}/"


@contextmanager
def opened(root, address=(), **options):
    with browser_page(root, **options) as page:
        page.on("dialog", lambda dialog: pytest.fail("A script ran."))
        visit(page, root, address)
        yield page


def visit(page, root, address):
    page.goto(f"{root}?{urlencode(address)}")
    settle(page)


def settle(page):
    expect(page.locator("h1")).to_be_visible()
    # One answer may lead to the next question.
    for _ in range(2):
        page.wait_for_timeout(60)
        expect(page.locator("[aria-busy=true]")).to_have_count(0)


def query_of(page):
    # `page.url` hears of a change a moment later.
    return parse_qs(urlsplit(page.evaluate("location.href")).query, keep_blank_values=True)["q"][0]


def shows(page, count):
    expect(page.locator("h1")).to_have_text(f"{count:,} post{'s' * (count != 1)}")


def panel(page, name):
    return page.get_by_role("region", name=name, exact=True)


def test_from_a_hashtag_to_its_csv(served):
    lake, root = served
    with opened(root) as page:
        page.get_by_label("Query", exact=True).press_sequentially("#sto")
        expect(page.get_by_role("option").first).to_contain_text("#storm")
        for key in ("ArrowDown", "Enter", "Enter"):
            page.keyboard.press(key)
        shows(page, whole := len(lake.select("#storm")))
        expect(page.locator("mark").first).to_have_text(re.compile("#storm", re.IGNORECASE))

        settle(page)
        box = page.locator(".u-over").bounding_box()
        page.mouse.move(box["x"] + box["width"] * 0.1, box["y"] + 50)
        page.mouse.down()
        page.mouse.move(box["x"] + box["width"] * 0.5, box["y"] + 50, steps=4)
        page.mouse.up()
        assert re.fullmatch(r"#storm since:\S+ until:\S+", query_of(page))
        shows(page, dated := len(lake.select(query_of(page))))
        assert 0 < dated < whole

        panel(page, "Hashtags").locator("li a").nth(1).click()
        shows(page, narrowed := len(lake.select(query := query_of(page))))
        assert 0 < narrowed < dated
        page.go_back()
        shows(page, dated)
        page.go_forward()
        page.reload()
        shows(page, narrowed)

        page.get_by_role("link", name="Network").click()
        best = lake.select(query).rank("retweet", limit=1)["name"][0].as_py()
        settle(page)
        page.get_by_label("Find a node").fill(best)
        expect(page.get_by_role("status")).to_contain_text(f"@{best} place 1")

        page.get_by_role("link", name="Posts", exact=True).click()
        settle(page)
        page.get_by_title("Open this post").nth(9).scroll_into_view_if_needed()
        reading_at = page.evaluate("scrollY")
        page.get_by_title("Open this post").nth(9).click()
        newest = lake.select(query).search(limit=10).to_pylist()[9]
        expect(panel(page, "Source record")).to_contain_text(f'"id": {newest["id"]},')
        expect(panel(page, "Where it came from")).to_contain_text(newest["source"])

        page.go_back()
        page.wait_for_function("(top) => top > 0 && scrollY === top", arg=reading_at)
        panel(page, "Posts").get_by_text("Download").click()
        with page.expect_download() as download:
            page.get_by_role("link", name="CSV").click()
        lake.select(query).export("expected.csv")
        assert download.value.path().read_bytes() == Path("expected.csv").read_bytes()
        assert len(list(csv.DictReader(Path("expected.csv").open()))) == narrowed  # noqa: SIM115


@pytest.mark.parametrize("options", [{}, {"color_scheme": "dark", "viewport": {"width": 360, "height": 700}}])
def test_every_view_is_accessible_and_fits(served, options):
    with opened(root := served[1], **options) as page:
        for address in VIEWS:
            visit(page, root, address)
            assert page.get_by_role("alert").count() == 0, address
            page.get_by_text("Download").first.click()
            expect(page.locator(".popup pre").first).to_contain_text("tweetlake ")
            violations = Axe().run(page).response["violations"]
            assert [
                (own["id"], own["nodes"][0]["html"]) for own in violations if own["impact"] in ("serious", "critical")
            ] == []
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), address
            assert page.locator(".popup:visible").bounding_box()["x"] >= 0


def test_numbers_lead_to_their_posts_and_downloads_work(served):
    lake, root = served
    counts = """links => links.map((link) => [link.href, (link.querySelector('span') ?? link).textContent])"""
    figures = "div:has(> h3:text-matches('URLs$|retweets')):not(:has-text('unique'))"
    checked = 0
    with opened(root) as page:
        for address, links in (
            ({"q": "#storm OR collection:odd"}, ".bars a"),
            ({"q": "#storm", "view": "trends"}, ".bars a, .series a:text-matches('posts')"),
            ({"q": "", "view": "map"}, ".bars a"),
            ({"q": "#storm", "view": "links", "division": "year"}, f"td.numeric a, {figures} a"),
            ({"view": "ledger"}, "td.numeric a[href^='/']"),
            ({"view": "account", "id": "1000"}, ".bars a[href*='q=']"),
        ):  # fmt: skip
            visit(page, root, address)
            found = page.locator(links).evaluate_all(counts)
            assert found, address
            for href, text in found:
                query = parse_qs(urlsplit(href).query)["q"][0]
                assert len(lake.select(query)) == int(text.split()[0].replace(",", "")), query
            checked += len(found)
        for address in VIEWS:
            visit(page, root, address)
            for summary in page.get_by_text("Download").all():
                summary.click()
                reply = page.request.get(root + page.locator(".files a").first.get_attribute("href")[1:])
                assert reply.ok, reply.text()
                page.keyboard.press("Escape")
    assert checked > 100


def test_text_stays_text_and_can_be_masked(served):
    with opened(served[1], {"q": "collection:odd (marked OR مرحبا)", "sort": "oldest"}) as page:
        texts = page.locator(".text")
        assert texts.last.text_content() == HOSTILE
        assert texts.last.locator("mark").all_text_contents() == ["Marked"]
        assert page.locator("main img, main script, a[href^=javascript]").count() == 0
        assert texts.evaluate_all("all => all.map((own) => getComputedStyle(own).direction)") == ["rtl", "rtl", "ltr"]
        page.get_by_role("switch").check()
        expect(texts.last).to_contain_text("d**n #d**n")
        settle(page)
        assert "darn" not in page.locator("main").inner_text()
        visit(page, served[1], {"view": "post", "id": "2"})
        assert [panel(page, name).locator("article").count() for name in ("Thread", "Retweets")] == [2, 1]


def test_what_is_shown_to_paste_gives_the_same_answer(served, monkeypatch):
    lake, root = served
    monkeypatch.setenv("TWEETLAKE_LAKE", str(lake.path))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    escaped = ODD_NAME.replace("\\", "\\\\").replace('"', '\\"')
    query = f'-is:retweet category:"{escaped}" -"`touch x`\x1b"'
    with opened(root, {"q": query, "view": "values", "field": "author", "tz": "Asia/Tokyo"}) as page:
        page.get_by_text("Download").click()
        expect(page.locator(".popup pre")).to_have_count(2)
        command, python = page.locator(".popup pre").all_text_contents()
    assert command.isprintable()
    subprocess.run(["bash", "-c", command], check=True)
    assert (
        Path("top.csv").read_text("utf-8-sig").replace('"', "").split() == ["value,count", "ada_x,1", "bo_x,1"]
        and not Path("x").exists()
    )
    assert eval(python.splitlines()[1], {"Lake": Lake})["value"].to_pylist() == ["ada_x", "bo_x"]


def test_faults_and_slow_panels(served):
    lake, root = served
    with opened(root, {"q": "🌊x frm:ada"}, expected=["503"]) as page:
        expect(page.get_by_role("alert")).to_contain_text("Did you mean 'from'?")
        expect(page.locator(".fault mark")).to_have_text("frm:ada")
        page.get_by_label("Query", exact=True).fill("storm (surge ")
        expect(page.locator(".fault mark")).to_have_text("(")
        visit(page, root, {"q": "nosuchword"})
        expect(page.get_by_text("No post matches")).to_be_visible()

        held = []
        page.route("**/api/top?*field=author*", lambda route: held.append(route))
        page.goto(f"{root}?q=storm")
        expect(panel(page, "Languages").locator("li")).to_have_count(len(lake.select("storm").top("lang")))
        expect(page.locator("article")).to_have_count(20)
        expect(panel(page, "Authors")).to_contain_text("Loading")
        held[0].fulfill(status=503, json={"error": "The server is busy."})
        expect(panel(page, "Authors")).to_contain_text("The server is busy.")
        page.unroute("**/api/top?*field=author*")
        page.get_by_role("button", name="Try again").click()
        expect(panel(page, "Authors").locator("li")).to_have_count(8)

        page.get_by_text("Dates").press("Enter")
        page.get_by_label("From", exact=True).fill("2012-10-30")
        page.keyboard.press("Enter")
        shows(page, len(lake.select("storm since:2012-10-30")))


def test_an_empty_lake_says_how_to_load(lake, monkeypatch):
    load(lake, [tweet(1)])
    lake.drop("c")
    monkeypatch.setenv("BROWSER", "sh -c 'printf $0 > url; mv url opened' %s")
    with ExitStack() as stack:
        client = stack.enter_context(serving(lake.path, "--workers", "1", "--browser"))
        eventually(Path("opened").exists)
        page = stack.enter_context(opened(Path("opened").read_text()))
        expect(page.locator("pre").first).to_contain_text("tweetlake load")
        assert "script-src 'self';" in client.get("/").headers["content-security-policy"]
