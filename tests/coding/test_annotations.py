"""Annotations: what they are keyed by, their steps, and their erasure."""

import numpy as np
import pandas
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.helpers import cli, file_of, ids, load, load_subjects, rows, tweet
from tests.test_docs import blocks
from tweetlake import Lake, SourceError, UsageError
from tweetlake.store.head import read_head
from tweetlake.write.annotating import erase_annotations, rekey_annotations
from tweetlake.write.rewriting import rewrite


def table(text):
    return file_of(text.encode(), f"table-{abs(hash(text))}.csv")


def column(lake, name, query="", **options):
    found = lake.select(query, **options).search(columns=["id", name])
    return {post_id: value for post_id, value in rows(found) if value is not None}


def step(lake):
    return lake.select().last_load


def files_with(lake, word):
    """The names of the files that hold a word, also where it is compressed."""
    paths = [path for path in lake.path.rglob("*") if path.is_file()]
    texts = (
        str(pq.read_table(path).to_pylist()).encode() if path.suffix == ".parquet" else path.read_bytes()
        for path in paths
    )
    return [path.name for path, text in zip(paths, texts, strict=True) if word.encode() in text]


def two_tables(lake):
    load(lake, table("id,text\n1,the river rose\n2,the levee held\n3,only here\n"), "flood")
    load(lake, table("id,text\n1,polls are open\n2,the count began\n"), "election")


def test_as_of_pins_annotations_at_every_door(lake):
    subjects = load_subjects(lake)
    given = list(subjects.items())[:60]
    lake.label(pa.table({"id": [number for number, _ in given], "label": [name for _, name in given]}))
    lake.select().classify()
    lake.annotate(table("id,score\n100,1\n101,2\n"))
    lake.index_add({"name": "guess", "key": "predicted_label", "fields": ["score"]})
    cited = step(lake)

    def answers(lake, as_of):
        posts = lake.select(as_of=as_of)
        return [
            *(len(posts.where(query)) for query in ("predicted_label:flood", "label:vote", "guess:flood", "score:2..")),
            posts.search(),
            posts.batches().read_all(),
            posts.top("predicted_label"),
            posts.count("day", "label"),
            posts.sql("SELECT * FROM posts ORDER BY id"),
            posts.index_scan("guess"),
            cli("export", "--format", "solr", *(["--as-of", as_of] if as_of else [])).stdout,
        ]

    before = answers(lake, None)
    lake.label(pa.table({"id": [number for number, _ in given], "label": ["flood", "flood", "other"] * 20}))
    lake.select().classify()
    lake.annotate(table("id,score,later\n100,5,x\n"))
    lake.select().enrich("language")
    assert all(now != then for now, then in zip(answers(lake, None), before, strict=True))
    assert answers(lake, cited) == before
    lake.compact()
    assert answers(Lake(lake.path), cited) == before
    assert len(lake.select("label:vote", as_of=1)) == 0
    assert "labels" not in lake.select(as_of=1).search().column_names
    assert rows(lake.sql("SELECT count(labels) FROM posts", as_of=1)) == [(0,)]


def test_writing_them_touches_no_segment_or_index_and_small_files_merge(lake):
    load(lake, [tweet(number) for number in range(1, 41)])
    before = sorted([*lake.path.glob("posts/*.parquet"), *lake.path.glob("indexes/*")])
    for number in range(25):
        lake.annotate(pa.table({"id": ["1", str(number + 2)], "round": [number, number]}))
    assert sorted([*lake.path.glob("posts/*.parquet"), *lake.path.glob("indexes/*")]) == before
    assert len(read_head(lake._folder).manifest.tables["annotation:round"]) < 10
    for number in range(25):
        assert ids(lake, f"round:{number}", as_of=number + 2) == ["1", str(number + 2)]
    assert len(list(lake.path.glob("indexes/*.round-*"))) <= 4
    assert rows(lake.check()) == []


def test_a_page_reads_only_its_row_groups(lake, monkeypatch):
    monkeypatch.setattr("tweetlake.store.annotations._ROW_GROUP_ROWS", 10)
    load_subjects(lake)
    lake.annotate(pa.table({"id": range(1, 301), "rank": range(1, 301)}))
    read, groups = pq.ParquetFile.read_row_groups, []
    monkeypatch.setattr(
        pq.ParquetFile, "read_row_groups", lambda *given, **options: groups.extend(given[1]) or read(*given, **options)
    )
    assert column(lake, "rank", "id:5,295") == {"5": 5, "295": 295}
    assert groups == [0, 29]


@pytest.mark.parametrize("annotated", [3, 200])
def test_terms_and_counts_on_few_posts_and_on_many(lake, annotated):
    subjects = load_subjects(lake)
    given = {str(number): f"code {number % 2}" for number in range(1, annotated + 1)}
    lake.annotate(pa.table({"id": list(given), "code": list(given.values())}))
    for query, wanted in (("", given), ("id:2..100", list(given)[1:100]), ("-id:1", list(given)[1:])):
        odd = [number for number in wanted if int(number) % 2]
        assert ids(lake, f'{query} code:"CODE 1"') == odd
        assert dict(rows(lake.select(query).top("code"))) == {"code 1": len(odd), "code 0": len(wanted) - len(odd)}
    assert len(lake.select("-code:code*")) == len(subjects) - annotated


def test_columns_of_text_numbers_and_booleans(lake):
    load(lake, [tweet(1), tweet(2), tweet(3)])
    given = table(
        ",Tweet ID,Stance,Toxicity Score,checked,zip\n0,1,For,0.25,TRUE,01234\n1,2,none,NA,false,\n2,9,x,3,,5\n"
    )
    assert rows(lake.annotate(given)) == [
        ("stance", "text", 2, 1),
        ("toxicity_score", "number", 1, 1),
        ("checked", "boolean", 2, 1),
        ("zip", "text", 1, 1),
    ]
    found = {
        "stance:for": "1",
        "stance:m..z": "2",
        "toxicity_score:0..0.5": "1",
        "checked:False": "2",
        "zip:01234": "1",
    }
    assert {query: "".join(ids(lake, query)) for query in found} == found
    assert {"stance", "checked"} <= set(lake.fields()["field"].to_pylist())
    assert rows(lake.sql("SELECT sum(toxicity_score), count(*) FILTER (checked) FROM posts")) == [(0.25, 1)]
    load(lake, [tweet(9)])
    lake.annotate(table("id;stance;zip;toxicity_score\n1;;77;0,5\n"))
    assert column(lake, "stance") == {"2": "none", "9": "x"}
    assert (column(lake, "zip"), column(lake, "toxicity_score")) == ({"1": "77", "9": "5"}, {"1": 0.5, "9": 3})


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["(1.5)", "2-", "−3", "1,234.5"], [-1.5, -2, -3, 1234.5]),
        (["1.234,5", "0,25", "1 500", "#DIV/0!"], [1234.5, 0.25, 1500, None]),
        (["1e-3", "inf", "n/a", "1.250"], [0.001, None, None, 1.25]),
        (["1", "1600000000000000001", "NA", "2"], ["1", "1600000000000000001", "NA", "2"]),
    ],
)
def test_numbers_as_spreadsheets_write_them(lake, cells, values):
    load(lake, [tweet(number) for number in range(1, 5)])
    lake.annotate(table("id\tsize\n" + "".join(f"{number}\t{cell}\n" for number, cell in enumerate(cells, 1))))
    assert lake.select().batches().read_all()["size"].to_pylist() == values


def test_whole_numbers_take_fractions_later_and_a_frame_keeps_its_types(lake):
    load(lake, [tweet(1), tweet(2)])
    lake.annotate(pandas.DataFrame({"id": [1, 2], "score": [2**60 + 1, 2], "code": ["1", "2"]}))
    assert (column(lake, "score"), column(lake, "code")) == ({"1": 2**60 + 1, "2": 2}, {"1": "1", "2": "2"})
    assert ids(lake, "score:1.5..2") == ["2"]
    lake.annotate(pandas.DataFrame({"id": [1], "score": [1.5]}))
    assert (column(lake, "score"), ids(lake, "score:1.5..2")) == ({"1": 1.5, "2": 2}, ["1", "2"])
    assert lake.select("hello").search(sort="relevance").column_names.count("score") == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        *(
            (f"id,fine,{name}\n1,a,b\n", f"`{name}` is already")
            for name in ("likes", "since", "lemma", "zone", "label")
        ),
        ("id,text\n1,a\n", "no column to add"),
        ("id,2nd\n1,a\n", "a letter first"),
        ("id,A b,a_b\n1,a,b\n", "a second `a_b`"),
        ("id,fine,score\n1,a,2\n2,a,high\n", "holds numbers in this lake.*'high' in row 3"),
        ("id,fine\n1,a\n1,b\n", "Row 3 .* another `fine`"),
        ('id,score\n1,"1,234"\n', "decimals or thousands"),
        ("id,fine\n,a\n", "has no id"),
    ],
)
def test_what_is_refused_changes_nothing(lake, content, message):
    load(lake, [tweet(1), tweet(2)])
    lake.index_add({"name": "zone", "key": "lang"})
    lake.annotate(table("id,score\n1,1\n"))
    with pytest.raises(SourceError, match=message):
        lake.annotate(table(content))
    assert step(lake) == 3 and "fine" not in lake.fields()["field"].to_pylist()
    with pytest.raises(UsageError, match="already use"):
        lake.index_add({"name": "score", "key": "lang"})


def test_a_tables_own_number_works_where_it_names_one_post(lake):
    two_tables(lake)
    with pytest.raises(SourceError, match=r"The id 2 in row 3 .* names several posts"):
        lake.label(table("id,label\n3,a\n2,b\n"))
    assert step(lake) == 2
    assert rows(lake.label(table("id,label,collection\n3,a,\n1,b,flood\n1,c,election\n3,d,sport\n"))) == [(4, 3, 1)]
    lake.label(table("id,text,label\n2,the count began,e\n"))
    load(lake, table("id,text\n3,unrelated\n"), "other")
    load(lake, table("id,text\n3,a late goal\n"), "sport")
    assert {text: labels for text, labels in rows(lake.select().search(columns="text,labels")) if labels} == {
        "only here": ["a"],
        "the river rose": ["b"],
        "polls are open": ["c"],
        "the count began": ["e"],
        "a late goal": ["d"],
    }


def test_a_waiting_label_goes_to_one_post_with_no_step_of_its_own(lake):
    load(lake, [tweet(1)])
    lake.label(table("id,label\n7,first\n"))
    lake.label(table("id,label\n7,second\n"))
    load(lake, table("id,text\n7,the river rose\n"), "flood")
    load(lake, table("id,text\n7,polls are open\n"), "election")
    assert step(lake) == 5
    for as_of in (4, 5):
        assert rows(lake.select("label:second", as_of=as_of).search(columns="text")) == [("the river rose",)]
    lake.drop("flood")
    assert ids(lake, "label:first,second") == []


def test_a_label_belongs_to_the_post_in_all_its_captures(lake):
    first, edit = "1600000000000000001", "1600000000000000002"
    history = {"edit_history": {"initial_tweet_id": first, "edit_tweet_ids": [first, edit]}}
    load(lake, [tweet(first, "teh bridge"), tweet(5)], "a")
    assert rows(lake.label(table(f"id,label\n{edit},early\n5,kept\n"))) == [(2, 1, 1)]
    load(lake, [tweet(edit, "the bridge", **history), tweet(5, favorite_count=9)], "a")
    load(lake, [tweet(5)], "b")
    assert column(lake, "labels") == {edit: ["early"], "5": ["kept"]}
    assert column(lake, "labels", as_of=2) == {"5": ["kept"]}
    assert rows(lake.label(table(f"id,label\n{first},x\n{edit},y\n5,kept\n"))) == [(3, 2, 0)]
    lake.drop("a")
    assert column(lake, "labels") == {"5": ["kept"]}


def test_a_withdrawal_erases_annotations_at_every_step(lake):
    load(lake, [tweet(1000001, "zanzibarquux rises", lang="en"), tweet(1000002, "calm", lang="en")])
    lake.select().enrich("clean")
    lake.label(table("id,label\n1000001,oldsecret\n1000002,fine\n1000009,waitingsecret\n"))
    lake.label(table("id,label\n1000001,newsecret\n"))
    assert ids(lake, "lemma:zanzibarquux label:newsecret") == ids(lake, "label:oldsecret", as_of=3) == ["1000001"]
    lake.withdraw("id:1000001,1000009")
    assert files_with(lake, "secret") == files_with(lake, "zanzibarquux") == []
    assert ids(lake, "label:fine lemma:calm") == ["1000002"]


def test_a_changed_input_voids_a_value_until_it_is_done_again(lake):
    geo = {"geo": {"coordinates": [37.2296, -80.4139]}, "lang": "en"}
    load(lake, [tweet(1, "rivers", **geo), tweet(2, "rivers", **geo)])
    lake.select().enrich("clean,places")

    def changed(segment, start, posts):
        values = {"text": ["boats", "rivers"], "lat": [37.2296, None], "lon": [-80.4139, None]}
        return pa.Table.from_pydict(posts.to_pydict() | values, posts.schema)

    with lake._writing() as transaction:
        rewrite(transaction, [list(transaction.manifest.segments.values())], changed)
        transaction.commit()
    for as_of in (2, None):
        assert list(column(lake, "country", as_of=as_of)) == ids(lake, "geo_name:virginia", as_of=as_of) == ["1"]
        assert list(column(lake, "lemmas", as_of=as_of)) == ids(lake, "lemma:river", as_of=as_of) == ["2"]
        found = lake.sql("SELECT id, text_plain, country FROM posts ORDER BY id", as_of=as_of)
        assert rows(found) == [("1", None, "United States"), ("2", "river", None)]
    assert rows(lake.select().enrich("clean,places")) == [("clean", 1, 0), ("places", 1, 0)]
    assert column(lake, "enriched") == {"1": ["clean", "places"], "2": ["clean", "places"]}


def test_a_new_banned_list_masks_old_annotations_and_is_another_setting(lake):
    load(lake, [tweet(1, "the #levee levee broke", lang="en")])
    lake.select().enrich("clean,language")
    lake.label(table("id,label\n1,levee\n"))
    lake.annotate(table("id,note,depth\n1,a levee,2\n"))
    lake.wordlist("banned", file_of(b"levee\n", "banned.txt"))
    for options in (["search", "--format", "jsonl"], ["export"], ["export", "--format", "solr"], ["top", "text_plain"]):
        assert "levee" not in (shown := cli(*options, "--mask").stdout) and "l***e" in shown
    assert rows(lake.select().enrich("clean,language")) == [("clean", 1, 0), ("language", 0, 0)]
    assert column(lake, "text_masked") == {"1": "the #l***e l***e broke"}


def test_posts_that_come_apart_or_join_take_their_labels(lake):
    load(lake, [tweet(number) for number in range(1, 6)])
    lake.label(table("id,label\n1,a\n4,b\n5,c\n"))
    with lake._writing() as transaction:
        rekey_annotations(transaction, {"1": ["2", "3"], "4": []})
        erase_annotations(transaction, np.array([], np.int64), ["5"])
        transaction.commit()
    assert column(lake, "labels") == {"2": ["a"], "3": ["a"], "5": ["c"]}


def test_the_join_for_other_readers(lake):
    two_tables(lake)
    load(lake, [tweet(10, lang="de"), tweet(11, lang="en")])
    lake.select("lang:de").enrich("language")
    for name in ("old", "new"):
        lake.label(table(f"id,label,collection\n1,{name},flood\n10,{name},\n"))
    exec("\n".join(blocks("storage.md", "python")), names := {})
    theirs = names["annotated"].select("id, text, labels, language").order("id, text").fetchall()
    assert theirs == rows(lake.sql("SELECT id, text, labels, language FROM posts ORDER BY id, text"))
    assert ("10", "hello", ["new"], "German") in theirs
