"""Topic words, impact, similar users, word lists and masking."""

import codecs
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests import naive_ranking as naive
from tests import ranked_lakes
from tests.helpers import cli, file_of, load, rows, tweet
from tests.ranked_lakes import POPULAR, Q2, STOP, posts_of
from tweetlake import Lake, SourceError, UsageError
from tweetlake.ranking.service import prepare_new_segments
from tweetlake.store.folder import Folder


def prepare(lake):
    prepare_new_segments(Folder(lake.path), Folder(lake.path).shards)


@pytest.fixture(scope="module", params=["from segments", "from parts", "from parts that have lost segments"])
def ranked(request, tmp_path_factory):
    lake, random = Lake(tmp_path_factory.mktemp("ranked") / "lake"), Random(5)
    ranked_lakes.fill(lake, random)
    if "lost" in request.param:
        prepare(lake)
        lake.undo("a")
        ranked_lakes.grow(lake, random, "b", 100)
    if "parts" in request.param:
        prepare(lake)
    return lake


@pytest.mark.parametrize("query", ["", "#t1", "collection:b -rain", "is:deleted", "id:0"])
def test_topics_and_impact_follow_the_definition(ranked, query):
    posts = posts_of(selection := ranked.select(query))
    expected = naive.topics(posts, STOP)
    assert rows(selection.topics()) == [(word, pytest.approx(score)) for word, score in expected]
    assert selection.topics(limit=3)["word"].to_pylist() == [word for word, _ in expected[:3]]
    by_impact = sorted(((naive.impact(post, STOP), int(post["id"])) for post in posts), reverse=True)
    found = selection.search(sort="impact", columns=["id"], limit=30)
    assert [(impact, int(id)) for id, impact in rows(found)] == by_impact[:30]


@settings(max_examples=40)
@given(Q2, st.sampled_from([None, 2]))
def test_similar_follows_the_definition(ranked, asked, as_of):
    expected = naive.similar(posts_of(ranked.select(as_of=as_of)), POPULAR, **asked)
    assert rows(ranked.similar(**asked, as_of=as_of)) == expected


def test_worked_example(lake):
    texts = {"I love Cloud Computing http://t.co/x": 10, "cloud cloud rain": 5, "the rain": 30, "2020": 99}
    load(lake, [tweet(n + 1, text, favorite_count=reach) for n, (text, reach) in enumerate(texts.items())])
    found = [(word, round(score, 2)) for word, score in rows(lake.select().topics(limit=3))]
    assert found == [("cloud", 1.88), ("rain", 1.83), ("computing", 1.19)]
    assert rows(lake.select().search(sort="impact", columns=["id"])) == [("3", 30), ("1", 30), ("2", 15), ("4", 0)]


def test_words_of_every_script_and_stop_words_of_the_own_language(lake):
    load(
        lake,
        [tweet(1, "Die war &amp; ❤️Love don’t", lang="en"), tweet(2, "das war ΣΟΦΟΣ हिन्दी", lang="de"), tweet(3, "1")],
    )
    assert sorted(lake.select("id:1,3").topics()["word"].to_pylist()) == ["die", "love", "war"]
    topics = dict(rows(lake.select("id:2,3").topics()))
    assert sorted(topics) == ["σοφος", "हिन्दी"]
    assert min(topics.values()) > 0


def test_masking_takes_whole_words_and_leaves_the_lake_alone(lake):
    word = codecs.decode("nff", "rot13")
    load(lake, [tweet(1, text := f"classic {word.upper()}-kicking #{word} {word}é")])
    masked = f"classic A*S-kicking #a*s {word}é"
    assert rows(lake.select().search(mask=True, columns=["text", "hashtags"])) == [(masked, ["a*s"])]
    assert masked in cli("export", "--mask").stdout
    assert "a*s-kicking" in cli("topics", "--mask").stdout
    assert lake.select().search()["text"].to_pylist() == [text]
    assert "cannot be masked" in cli("export", "--mask", "--format", "raw", status=2).stderr


@pytest.mark.parametrize(
    "content",
    [
        b"Rain\nsnow\n",
        b"rain\r\n\r\n snow \r\nRAIN",
        "rain\rsnow".encode("utf-16"),
        b'\xef\xbb\xbf# my list\n"rain", snow;',
    ],
)
def test_word_lists_however_they_were_saved(lake, content):
    load(lake, [tweet(1)])
    assert lake.wordlist("banned", file_of(content))["word"].to_pylist() == ["rain", "snow"]


def test_word_lists_are_replaced_and_reset(lake):
    load(lake, [tweet(1, "the rain"), tweet(2, "sun")])
    cli("wordlist", "stop", file_of(b"enva"), "--rot13")
    assert sorted(lake.select().topics()["word"].to_pylist()) == ["sun", "the"]
    with pytest.raises(SourceError, match="not UTF-8, as line 2"):
        lake.wordlist("stop", file_of(b"a\ncaf\xe9"))
    cli("wordlist", "stop", "--reset")
    assert sorted(lake.select().topics()["word"].to_pylist()) == ["rain", "sun"]
    with pytest.raises(UsageError, match="not an account's id"):
        lake.similar("ada_x")


def test_compaction_removes_parts_with_undone_posts(lake):
    load(lake, [tweet(1)])
    load(lake, [tweet(2, "secret", lang="en")])
    prepare(lake)
    assert b"secret" in next(Folder(lake.path).shards.iterdir()).read_bytes()
    lake.undo("c")
    lake.compact()
    assert not list(Folder(lake.path).shards.iterdir())
