"""`enrich`, themes, labels and the classifier."""

import codecs
import json
from collections import Counter
from pathlib import Path
from random import Random

import polars
import pytest
from hypothesis import given
from hypothesis import strategies as st
from simplemma.strategies import DefaultDictionaryFactory

from tests.helpers import cli, file_of, ids, load, rows, tweet
from tests.test_docs import blocks
from tweetlake import Lake, SourceError, UsageError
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
    # A plain segment lies beside enriched ones, for other tools too, and then they merge.
    load(lake, [tweet(10)], "b")
    for _ in range(2):
        assert polars.read_delta(str(lake.path / "posts"))["text_masked"].null_count() == 1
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


SUBJECTS = {
    "flood": "river water rain levee boat",
    "vote": "ballot senate poll debate voter",
    "match": "goal team coach league score",
}


@pytest.fixture
def subjects(lake):
    random = Random(1)
    about = {str(number): random.choice(list(SUBJECTS)) for number in range(1, 301)}
    load(
        lake,
        [
            tweet(number, "the " + " ".join(random.choices(SUBJECTS[name].split(), k=5)))
            for number, name in about.items()
        ],
    )
    return about


def test_themes(lake, subjects):
    load(lake, [tweet(999, "unheard")])
    found = lake.select().themes(3)
    assert sorted(sorted(words[:5]) for words in found["words"].to_pylist()) == sorted(
        sorted(own.split()) for own in SUBJECTS.values()
    )
    assert found["posts"].to_pylist() == sorted(Counter(subjects.values()).values(), reverse=True)
    assert lake.select().themes(3, save=True) == found
    assert rows(lake.select().top("cluster")) == rows(found.select(["theme", "posts"]))
    saved = post(lake, 1)
    assert sum(saved["theme_probabilities"]) == pytest.approx(1, abs=1e-5) and saved["cluster"] in saved["themes"]
    assert post(lake, 999)["cluster"] is post(lake, 999)["theme_probabilities"] is None
    assert "tweet-topic:probability-list" in cli("export", "--format", "hbase", "-o", "x").stderr
    assert "too few" in cli("themes", "id:1", status=2).stderr


def test_labels_and_predictions_stay_apart(lake, subjects):
    given_labels = "".join(f"{number};{name};\n" for number, name in list(subjects.items())[:60])
    table = file_of(f'Tweet ID;Label;Event\n{given_labels}1;;"Sandy; Irene"\n777;vote;\n'.encode(), "labels.csv")
    assert rows(lake.label(table)) == [(61, 60, 1)]
    assert (post(lake, 1)["labels"], post(lake, 1)["events"]) == ([subjects["1"]], ["Sandy", "Irene"])
    report = lake.select().classify()
    assert min(report["precision"].to_pylist() + report["recall"].to_pylist()) > 0.9
    assert sum(report["predicted"].to_pylist()) == 240
    for row in lake.select().search().to_pylist():
        is_given = int(row["id"]) <= 60
        assert (bool(row["labels"]), row["predicted_label"]) == (is_given, None if is_given else subjects[row["id"]])
    lake.label(file_of(b'{"id": 61, "labels": ["Other"]}\n{"id": 1, "labels": []}', "more.jsonl"))
    assert (post(lake, 61)["predicted_label"], post(lake, 1)["labels"], len(post(lake, 1)["events"])) == (None, [], 2)
    with pytest.raises(UsageError, match="Only one text has the label 'Other'"):
        lake.select().classify()
    load(lake, [tweet(777), tweet(61)], "later")
    assert ids(lake, "collection:later label:VOTE,other") == ["61", "777"]
    with pytest.raises(SourceError, match="rounded"):
        lake.label(file_of(b"id,label\n1.2E+17,x", "excel.csv"))


def test_importance_in_exports(lake):
    load(lake, [tweet(n, user={"id_str": str(n), "followers_count": n}) for n in (1, 2)])
    documents = json.loads(cli("export", "--format", "solr", "--importance").stdout)
    assert [(own["t_importance_f"], own["u_importance_f"]) for own in documents] == [(0, 0), (0.7, 1)]
