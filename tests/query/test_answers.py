"""Every question against a naive scan, on lakes of one segment and of many."""

import shutil
from datetime import UTC
from random import Random
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests import naive
from tests.helpers import deletion, file_of, lines, load, rows
from tests.random_posts import FIXED_TERMS, QUERIES, QUERIES_OR_NONE, WORDS, random_post
from tweetlake import Lake

pytestmark = pytest.mark.filterwarnings("ignore::tweetlake.RevisedWarning")
FIELDS = [
    "hashtag",
    "cashtag",
    "mention",
    "author",
    "url",
    "domain",
    "lang",
    "client",
    "word",
    "kind",
    "retweet_of_id",
    "id",
]


def grow(lake, model, random, collection, posts, id_range):
    made = [random_post(random, id_range) for _ in range(posts)]
    deleted = [str(random.randrange(id_range)) for _ in range(posts // 25)]
    records = [record for _, record in made]
    for number in deleted:
        records.insert(random.randrange(len(records)), deletion(number))
    row = load(lake, file_of(lines(*records), lake.path.with_name(f"{model.last_load}.jsonl")), collection)
    expected = model.load(collection, [post for post, _ in made], deleted)
    assert [row[name] for name in ("added", "replaced", "duplicates")] == [
        expected[name] for name in ("added", "replaced", "duplicates")
    ]


@pytest.fixture(
    scope="module", params=["one segment", "many segments", "compacted and undone", "indexes deleted", "dead rows"]
)
def lakes(request, tmp_path_factory):
    lake, model, random = Lake(tmp_path_factory.mktemp("answers") / "lake"), naive.NaiveLake(), Random(request.param)
    if request.param == "one segment":
        grow(lake, model, random, "a", 500, 600)
        return lake, model
    for collection in "abaacaaabaaaacab":
        grow(lake, model, random, collection, random.choice([1, 10, 40, 120]), 500)
    if request.param == "compacted and undone":
        lake.compact()
        model.last_load += 1
        for collection in "bac":
            lake.undo(collection)
            model.undo(collection)
        grow(lake, model, random, "b", 60, 500)
    if request.param == "dead rows":
        lake.compact()
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("tweetlake.write.transaction._CHEAP_REWRITE_POSTS", 0)
            patch.setattr("tweetlake.write.transaction._ROWS_FOR_EACH_DEAD", 0)
            before = set(lake.path.glob("indexes/group-*"))
            lake.rename("b", "other")
            lake.rename("other", "b")
            model.last_load += 3
            grow(lake, model, random, "c", 60, 500)
        assert before <= set(lake.path.glob("indexes/group-*")) and len(lake.check()) == 0
    if request.param == "indexes deleted":
        shutil.rmtree(lake.path / "indexes")
    return Lake(lake.path), model


@pytest.fixture(autouse=True)
def _small_batches(monkeypatch):
    """Takes small lakes down the paths that big ones take."""
    monkeypatch.setattr("tweetlake.analysis.top._FEW_KEYS", 10)
    monkeypatch.setattr("tweetlake.analysis.keyed._BATCH", 64)
    monkeypatch.setattr("tweetlake.analysis.keyed._ENTRIES_PER_READ", 100)
    monkeypatch.setattr("tweetlake.analysis.search._BATCH_POSTS", 150)
    monkeypatch.setattr("tweetlake.index.writing._BATCH_ENTRIES", 100)


def selected(lake, text, **options):
    found = lake.select(text, **options).batches(columns=["id", "collection", "load"]).read_all()
    return sorted(rows(found))


def expected(posts):
    return sorted((post["id"], post["collection"], post["load"]) for post in posts)


def test_each_operator(lakes):
    lake, model = lakes
    for text, matches in FIXED_TERMS.items():
        assert selected(lake, text) == expected(model.select(matches)), text


@settings(max_examples=150)
@given(query=QUERIES, as_of=st.none() | st.integers(0, 16))
def test_selection(lakes, query, as_of):
    (lake, model), (text, matches) = lakes, query
    as_of = as_of and min(as_of, model.last_load)
    posts = model.select(matches, as_of)
    assert selected(lake, text, as_of=as_of) == expected(posts)
    assert rows(lake.select(text).count(as_of=as_of)) == [(len(posts),)]


@settings(max_examples=40)
@given(query=QUERIES_OR_NONE, first=st.integers(1, 12), data=st.data())
def test_collections_and_loads_choose_their_own_copy(lakes, query, first, data):
    (lake, model), (text, matches) = lakes, query
    names = data.draw(st.sets(st.sampled_from(sorted({load["collection"] for load in model.loads})), min_size=1))
    in_collections = model.select(matches, scope=lambda post: post["collection"] in names)
    assert selected(lake, f"{text} collection:{','.join(sorted(names))}") == expected(in_collections)
    assert selected(lake, f"{text} load:{first}..") == expected(
        model.select(matches, scope=lambda post: post["load"] >= first)
    )


@settings(max_examples=30)
@given(query=QUERIES)
def test_deleted_posts_are_selected_only_through_is_deleted(lakes, query):
    (lake, model), (text, matches) = lakes, query
    everyone = [post for post in model.copies() if post["deleted"]]
    deleted = {post["id"] for post in everyone}
    assert {id for id, *_ in selected(lake, "is:deleted")} == deleted
    assert {id for id, *_ in selected(lake, f"{text} OR is:deleted")} == deleted | {
        post["id"] for post in model.select(matches)
    }
    assert (
        selected(lake, f"{text} OR (is:deleted id:9999)")
        == selected(lake, f"{text} -is:deleted")
        == selected(lake, text)
    )


@settings(max_examples=100)
@given(query=QUERIES_OR_NONE, field=st.sampled_from(FIELDS), limit=st.none() | st.integers(0, 6))
def test_top(lakes, query, field, limit):
    (lake, model), (text, matches) = lakes, query
    posts = model.select(matches)
    counts = naive.top(posts, field)[:limit]
    assert rows(lake.select(text).top(field, limit=limit)) == counts
    spans = [(value, count, *naive.span(posts, field, value)) for value, count in counts[:5]]
    assert rows(lake.select(text).top(field, limit=limit, span=True))[:5] == spans


@settings(max_examples=50)
@given(
    query=QUERIES_OR_NONE,
    by=st.sampled_from(["hour", "day", "week", "month", "year"]),
    tz=st.sampled_from([None, "Europe/Amsterdam", "America/New_York", "Asia/Kolkata"]),
    field=st.sampled_from(FIELDS),
)
def test_counts_by_period(lakes, query, by, tz, field):
    (lake, model), (text, matches) = lakes, query
    tz = None if "since" in text or "until" in text else tz
    posts, zone = model.select(matches), ZoneInfo(tz) if tz else UTC
    assert rows(lake.select(text).count(by=by, tz=tz)) == naive.timeline(posts, by, zone)
    if by != "hour":
        assert rows(lake.select(text).count(by=by, per=field, tz=tz)) == naive.timeline_per(posts, by, field, zone)


@settings(max_examples=30)
@given(
    query=QUERIES_OR_NONE,
    tag=st.sampled_from(["sandy", "café", "t9", "none"]),
    threshold=st.sampled_from([0, 0.005, 0.05]),
)
def test_related(lakes, query, tag, threshold):
    (lake, model), (text, matches) = lakes, query
    answer = lake.select(text).related(f"#{tag.upper()}", threshold=threshold)
    assert rows(answer) == naive.related(model.select(matches), tag, threshold)


@settings(max_examples=50)
@given(
    query=QUERIES_OR_NONE,
    sort=st.sampled_from(["newest", "oldest"]),
    limit=st.none() | st.integers(0, 40) | st.just(395),
)
def test_search_order(lakes, query, sort, limit):
    (lake, model), (text, matches) = lakes, query
    found = lake.select(text).search(sort=sort, limit=limit, columns=["id"])
    assert found["id"].to_pylist() == naive.by_time(model.select(matches), sort)[:limit]


@settings(max_examples=6)
@given(sought=st.sets(st.sampled_from(WORDS[:6]), min_size=1, max_size=2), limit=st.integers(1, 8))
def test_relevance(lakes, sought, limit):
    lake, model = lakes
    sought = {word.lower() for word in sought}
    corpus = model.select(lambda post: True)
    posts = [post for post in corpus if sought & naive.values(post, "word") and post["lang"] == "es"]
    ranked = sorted(
        ((round(naive.bm25(post, sought, corpus), 9), naive.in_order(post["id"]), post["id"]) for post in posts),
        reverse=True,
    )
    found = lake.select(f"({' OR '.join(sorted(sought))}) lang:es").search(sort="relevance", limit=limit)
    assert found["id"].to_pylist() == [id for *_, id in ranked[:limit]]
    assert found["score"].to_pylist() == pytest.approx([score for score, *_ in ranked[:limit]])


@pytest.mark.parametrize("as_of", [None, 1])
def test_sql_and_collections(lakes, as_of):
    lake, model = lakes
    in_view = lake.sql("SELECT id, collection, load FROM posts", as_of=as_of)
    assert sorted(rows(in_view)) == expected(model.select(lambda post: True, as_of))
    for name, count, first, last, *_ in rows(lake.collections(as_of=as_of)):
        posts = [post for post in model.copies(as_of) if post["collection"] == name and not post["deleted"]]
        times = [post["time"] for post in posts if post["time"]]
        assert (count, first, last) == (len(posts), min(times, default=None), max(times, default=None))
