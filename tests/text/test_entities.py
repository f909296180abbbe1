import pytest

from tweetlake.text.entities import find_entities, retweeted_author


@pytest.mark.parametrize(
    ("text", "hashtags", "cashtags", "mentions", "urls"),
    [
        ("#Flood, #2012 a#b &#39; #洪水。#вода_1 #पानी", ["Flood", "洪水", "вода_1", "पानी"], [], [], []),
        ("$GE $BRK.B, $5 US$AB $toolongname", [], ["GE", "BRK.B"], [], []),
        ("RT@ada_x: mail bo@example.org, .@cy", [], [], ["ada_x", "cy"], []),
        (
            "(see http://a.example.org/x_(y)#z). news.co.uk/a, file.txt",
            [],
            [],
            [],
            ["http://a.example.org/x_(y)#z", "news.co.uk/a"],
        ),
        ("見てhttps://t.co/aB3です http://t.c…", [], [], [], ["https://t.co/aB3"]),
    ],
)
def test_entities(text, hashtags, cashtags, mentions, urls):
    assert find_entities(text) == (hashtags, cashtags, mentions, urls)


def test_only_a_leading_prefix_makes_a_retweet():
    assert [retweeted_author(text) for text in ("RT @bo: a", "so true RT @bo: a", "RT @bo a")] == ["bo", None, None]
