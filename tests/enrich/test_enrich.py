"""`enrich` and themes."""

import codecs
import json
from collections import Counter
from pathlib import Path

import polars
import pytest
from hypothesis import given
from hypothesis import strategies as st
from simplemma.strategies import DefaultDictionaryFactory

from tests.helpers import SUBJECTS, cli, file_of, ids, load, load_subjects, rows, tweet
from tests.test_docs import blocks
from tweetlake import Lake
from tweetlake.enrich.dictionaries import Dictionary
from tweetlake.enrich.tagger import Tagger
from tweetlake.enrich.text_steps import TextSteps
from tweetlake.enrich.tokens import tokenize
from tweetlake.write.annotating import Round

RUDE = codecs.decode("fuvg", "rot13")
NEWS = "President Barack Obama met Microsoft executives in New York today"


def post(lake, number):
    return lake.select(f"id:{number}").search().to_pylist()[0]


def test_every_step(lake):
    text = f"The rivers were rising in Scunthorpe, a classic {RUDE.upper()} café day @Ada_X #Floods http://x.example/a"
    geo = {"coordinates": [37.2296, -80.4139]}
    load(
        lake,
        [
            tweet(1, text, lang="en", geo=geo),
            tweet(2, NEWS),
            tweet(3, "Las casas están inundadas por la lluvia", lang="und"),
        ],
    )
    load(
        lake,
        [
            tweet(4, "🌊", geo={"coordinates": [-48.9, -123.4]}),
            tweet(5, " ".join(f"#t{n}" for n in range(9)), lang="qht"),
        ],
    )
    before = lake.select().search(raw=True)
    result = cli("enrich", "--format", "csv")
    assert result.stdout.split()[1:3] == ["clean,5,0", "entities,5,3"] and "3 posts are in a language" in result.stderr
    assert lake.select().search(raw=True).select(before.column_names) == before
    first = post(lake, 1)
    assert first["text_masked"] == text.replace(RUDE.upper(), "S**T")
    assert first["text_plain"] == "river rise scunthorpe classic s**t café day ada_x floods"
    assert first["text_tagged"] == first["text_plain"].replace("floods", "#floods")
    assert first["lemmas"][:4] == ["the", "river", "be", "rise"]
    assert (first["geo_name"], first["country"], first["spam"]) == ("Blacksburg, Virginia", "United States", False)
    assert [post(lake, 2)[name] for name in ("people", "organizations", "locations")] == [
        ["Barack Obama"],
        ["Microsoft"],
        ["New York"],
    ]
    assert [post(lake, 3)[name] for name in ("language", "people", "text_plain")] == [
        "Spanish",
        None,
        "casa inundar lluvia",
    ]
    assert [post(lake, 4)[name] for name in ("language", "geo_name", "lemmas")] == [None, None, []]
    found = {
        "person:obama": "2",
        "people:bama": "",
        'location:"new york"': "2",
        "lemma:rise": "1",
        "text_plain:casa": "3",
    }
    found |= {
        "language:english": "12",
        "geo_name:virginia": "1",
        "is:spam": "5",
        "-is:spam": "1234",
        "spam_reason:tag*": "5",
    }
    assert {query: "".join(ids(lake, query)) for query in found} == found
    assert rows(lake.select().top("language")) == [("English", 2), ("Spanish", 1)]
    assert rows(lake.sql("SELECT country FROM posts WHERE country IS NOT NULL")) == [("United States",)]
    solr = json.loads(cli("export", "id:2", "--format", "solr").stdout)[0]
    assert (solr["snr_people"], solr["text_txt"], solr["language_s"]) == (["Barack Obama"], NEWS, "English")


def test_only_new_posts_are_done_and_each_text_once(lake, monkeypatch):
    load(lake, [tweet(n, NEWS, lang="en") for n in range(4)], "a")
    assert "First run: tweetlake enrich --steps entities" in cli("count", "person:x", status=2).stderr
    seen, run = [], TextSteps.__call__
    monkeypatch.setattr(
        TextSteps, "__call__", lambda self, posts, steps: seen.append(len(posts)) or run(self, posts, steps)
    )
    assert rows(lake.select("id:0,1").enrich("entities")) == [("entities", 2, 0)]
    load(lake, [tweet(3, NEWS, lang="en"), tweet(9)], "b")
    assert rows(lake.select().enrich(["entities", "clean"]))[0][:2] == ("entities", 4)
    assert set(lake.select().enrich("clean,entities")["posts"].to_pylist()) == {0}
    assert seen == [1, 2]
    # Annotations lie beside the segments, and outlast their merging.
    load(lake, [tweet(10)], "b")
    for _ in range(2):
        assert "text_masked" not in polars.read_delta(str(lake.path / "posts")).columns
        assert lake.select().search()["text_masked"].null_count == 1
        exec(blocks("storage.md", "python")[0], names := {})
        assert len(names["posts"].fetchall()) == 6
        assert ids(lake, "collection:b person:obama") == ["3"]
        lake.compact()
    lake.select().export("all.csv")
    assert load(Lake("other"), Path("all.csv"))["added"] == 6


def test_it_resumes_and_workers_give_the_same(lake, monkeypatch):
    for collection in "abc":
        load(lake, [tweet(f"{ord(collection)}{n}", f"{NEWS} {n}", lang="en") for n in range(30)], collection)
    monkeypatch.setattr("tweetlake.enrich.run.ROUND_POSTS", 20)
    write, calls = Round.write, iter(range(9))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Round, "write", lambda *arguments: 1 / (2 - next(calls)) and write(*arguments))
        lake.select().enrich()
    assert 0 < (left := 90 - len(lake.select("enriched:clean"))) < 90
    assert lake.select().enrich()["posts"][0].as_py() == left
    monkeypatch.undo()
    resumed = lake.select().search()
    assert lake.select().enrich(again=True, workers=2)["posts"][0].as_py() == 90
    assert lake.select().search() == resumed


def test_spam_follows_later_loads_and_spares_retweets(lake):
    def by(number, author, text):
        return tweet(number, f"{text} @u{number} http://t.co/{number}", user={"id_str": str(author)})

    original = tweet(1, "a long and much loved remark")
    load(lake, [*(by(n, 7, "Buy now") for n in range(10, 14)), *(by(n, n, "good morning") for n in range(100, 130))])
    load(lake, [tweet(n, retweeted_status=original) for n in range(200, 230)])
    lake.select().enrich("spam")
    assert ids(lake, "is:spam") == []
    load(lake, [by(14, 7, "buy NOW!"), *(by(n, n, "win a free phone right here") for n in range(300, 320))])
    assert rows(lake.select().enrich("spam")) == [("spam", 25, 0)]
    assert ids(lake, "is:spam") == list(map(str, [*range(10, 15), *range(300, 320)]))


def test_banned_tags_and_links_go_on_request_and_the_authors_language_is_not_trusted(lake):
    row = f"twitter-stream,Das Wasser steigt und die Straßen sind gesperrt #{RUDE} http://x.example/{RUDE},ada,5,en\n"
    load(lake, file_of(f"archivesource,text,from_user,id,iso_language_code\n{row}".encode(), "z_1.csv"))
    lake.select().enrich()
    assert (post(lake, 5)["language"], post(lake, 5)["text_masked"][-27:]) == ("German", "#s**t http://x.example/s**t")
    lake.select().enrich("clean", remove_banned=True)
    assert post(lake, 5)["text_masked"].endswith("gesperrt") and "*" not in post(lake, 5)["text_tagged"]


@pytest.fixture(scope="module")
def tagger():
    return Tagger()


@given(st.lists(st.text() | st.just(NEWS), max_size=4))
def test_any_text_is_tagged_alone(tagger, texts):
    together = tagger(tokenize(texts))
    for place, text in enumerate(texts):
        assert [column[place] for column in together] == [column[0] for column in tagger(tokenize([text]))]
        assert all(name in text for column in together for name in column[place])


@pytest.mark.parametrize("language", ["en", "sw"])
def test_dictionaries_are_simplemmas_own(language):
    theirs, ours = DefaultDictionaryFactory().get_dictionary(language), Dictionary(language)
    words = [*list(theirs)[::23], "", "zzzzq"]
    assert len(ours) == len(theirs) and list(map(ours.get, words)) == list(map(theirs.get, words))


def test_a_hugging_face_model(lake):
    pytest.importorskip("torch")
    load(lake, [tweet(1, f"@Obama {NEWS}", lang="en"), tweet(2, "Angela Merkel ist in Berlin", lang="de")])
    lake.select().enrich("entities")
    options = ["enrich", "--steps", "entities", "--model", "dslim/distilbert-NER", "--format", "csv"]
    assert [cli(*options).stdout.split()[1] for _ in range(2)] == ["entities,2,1", "entities,0,0"]
    assert (post(lake, 1)["people"], post(lake, 1)["locations"]) == (["Barack Obama"], ["New York"])
    cli(*options, "--again", "--model-languages", "all")
    assert post(lake, 2)["locations"] == ["Berlin"]
    assert "cannot be loaded" in cli("enrich", "--model", "./nothing", status=2).stderr


def test_themes(lake):
    subjects = load_subjects(lake)
    load(lake, [tweet(999, "unheard")])
    found = lake.select().themes(3)
    assert sorted(sorted(words[:5]) for words in found["words"].to_pylist()) == sorted(
        sorted(words.split()) for words in SUBJECTS.values()
    )
    assert found["posts"].to_pylist() == sorted(Counter(subjects.values()).values(), reverse=True)
    assert lake.select().themes(3, save=True) == found
    assert rows(lake.select().top("cluster")) == rows(found.select(["theme", "posts"]))
    saved = post(lake, 1)
    assert sum(saved["theme_probabilities"]) == pytest.approx(1, abs=1e-5) and saved["cluster"] in saved["themes"]
    assert post(lake, 999)["cluster"] is post(lake, 999)["theme_probabilities"] is None
    assert "tweet-topic:probability-list" in cli("export", "--format", "hbase", "-o", "x").stderr
    assert "too few" in cli("themes", "id:1", status=2).stderr


def test_importance_in_exports(lake):
    load(lake, [tweet(n, user={"id_str": str(n), "followers_count": n}) for n in (1, 2)])
    documents = json.loads(cli("export", "--format", "solr", "--importance").stdout)
    assert [(row["t_importance_f"], row["u_importance_f"]) for row in documents] == [(0, 0), (0.7, 1)]


def test_enriching_keeps_the_indexes_but_not_a_fault_in_them_unseen(lake):
    load(lake, [tweet(1, "needleword"), tweet(2)])
    (index,) = lake.path.glob("indexes/*.index")
    index.write_bytes(index.read_bytes().replace(b"needleword", b"needlewore"))
    Lake(lake.path).select().enrich("language")
    assert lake.check(repair=True)["problem"].to_pylist() == ["has another checksum"]
    assert ids(Lake(lake.path), "needleword") == ["1"]
