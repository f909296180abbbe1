"""The questions that the page rests on: threads, grids, prefixes and matches."""

import subprocess

from hypothesis import given
from hypothesis import strategies as st

from tests.helpers import load, rows, tweet
from tweetlake.demo.tweets import made_up_tweets
from tweetlake.text.words import placed_words, words_of
from tweetlake.web.explaining import for_a_shell


def test_a_thread_runs_up_down_and_across_a_missing_post(lake):
    replies = {2: 1, 3: 2, 4: 1, 6: 5, 7: 5}
    load(lake, [tweet(1), tweet(8), *(tweet(id, in_reply_to_status_id_str=str(to)) for id, to in replies.items())])
    found = {id: sorted(lake.thread(id)["id"].to_pylist()) for id in (3, 5, 6, 8, 9)}
    assert found == {3: ["1", "2", "3", "4"], 5: ["6", "7"], 6: ["6", "7"], 8: ["8"], 9: []}


def test_each_cell_of_a_grid_is_what_its_box_selects(lake):
    load(lake, list(made_up_tweets(3000, 2)))
    for query in ("", "#storm", "id:0"):
        cells = lake.select(query).grid(0.25).to_pylist()
        boxes = [f"{query} bbox:{own['west']},{own['south']},{own['east']},{own['north']}" for own in cells]
        assert [len(lake.select(box)) for box in boxes] == [own["count"] for own in cells]
        assert sum(own["count"] for own in cells) == len(lake.select(f"{query} bbox:-180,-90,180,90"))


def test_prefixes_and_periods_that_fit(lake):
    load(lake, list(made_up_tweets(3000, 2)))
    posts = lake.select("-is:reply")
    assert rows(posts.top("hashtag", prefix="S")) == [row for row in rows(posts.top("hashtag")) if row[0][0] == "s"]
    assert posts.count("auto") == posts.count("day")
    assert (day := lake.select("until:2012-10-03")).count("auto") == day.count("hour")


def test_matches_are_what_the_query_found(lake):
    text = "🌊 STRAßE storm, surge! #Flood flood @bo floods http://a.example/flood 東京都"
    load(lake, [tweet(1, text)])
    for query, expected in {
        'strasse "storm surge" -(nothing flood)': ["STRAßE", "storm, surge"],
        "#flood @bo": ["#Flood", "@bo"],
        "floo* 京都": ["Flood", "flood", "floods", "京都"],
        "": [],
    }.items():
        (spans,) = lake.select(query).search(matches=True)["matches"].to_pylist()
        assert [text[start:stop] for start, stop in spans] == expected


@given(st.lists(st.sampled_from([*"aZ9_ ,'#é東カ🌊ß\u0301\u00ad", "http://x.y ", "ﬁ"])).map("".join))
def test_placed_words_are_the_searched_words(text):
    assert [word for word, _, _ in placed_words(text)] == words_of(text)


def test_a_shell_reads_back_what_was_quoted():
    words = ["", "plain", "=x", "~", "a b", "it's", "\\'; echo", "$(id) `id` !! *", "\n\x1b[2J\u202e", "é🌊\u00a0"]
    line = " ".join(map(for_a_shell, words))
    printed = subprocess.run(["bash", "-c", f"printf '%s\\0' {line}"], capture_output=True, check=True).stdout
    assert printed.decode().split("\0")[:-1] == words and not set(line) & set("\n\x1b\u202e")


def test_the_time_between_two_collections_is_no_gap(lake):
    def hour(day):
        return [tweet(day * 100 + n, created_at=f"2012-10-{day:02}T12:{n:02}:00Z") for n in range(60)]

    load(lake, hour(1), "a")
    load(lake, hour(20), "b")
    assert rows(lake.select().gaps()) == []
    load(lake, hour(20), "a")
    assert lake.select().gaps()["cause"].to_pylist() == ["silence"]
