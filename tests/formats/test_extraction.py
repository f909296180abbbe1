"""The compiled extractor must give what the forgiving decoder gives, for any bytes."""

import json
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.faults.both_ways import BY_FORMAT, assert_same_both_ways
from tests.formats.samples import JETSTREAM, MASTODON, V2_FLAT, V2_PAGES
from tests.formats.test_twitter_json import JSON, with_value_somewhere
from tests.helpers import file_of, lines, tweet
from tweetlake import Lake
from tweetlake.demo.tweets import made_up_tweets
from tweetlake.formats.batch import Batch
from tweetlake.formats.extraction.tape import Tape, line_spans
from tweetlake.formats.json.records import decode_lines, is_mostly_compiled
from tweetlake.formats.mastodon_html import texts_and_links
from tweetlake.formats.piece import Piece
from tweetlake.formats.twitter_v1_shape import Tweet

START = b'{"id_str":"1","user":{"screen_name":"a"},"text":"t",'
SURE = [
    rb'"lang":"\u00e9\ud83d\ude00\/\b\"\\\u0000"}',
    '"lang":"é€😀","other":"é€😀"}'.encode(),
    b'\t"lang" \r: "en" , "other" : [ ] , "more" : { } } ',
    b'"xlang":"no","langx":"no","lan":"no","in_reply_to_status_id_stx":"2","other":{"lang":"no","\\u00e9":1}}',
    b'"other":[-0.5e+10,1E2,0,true,false,null,{"a":[[]]}],"other":1}',
    b'"lang":null,"lang":"en"}',
    b'"geo":{"coordinates":[-12.50,7]},"in_reply_to_status_id":18446744073709551616}',
    b'"other":' + b"[" * 63 + b"]" * 63 + b"}",
]
DOUBTED = [
    *(b'"lang":"en","lang":"fr"}', b'"lang":"en","lang":null}', rb'"l\u0061ng":"en"}', b'"lang":5}'),
    *(b'"other":"%b"}' % text for text in (rb"\ud83d", rb"\udc00", rb"\x", rb"\u12g4", b"\t", b"\0", b"\xc0\x80")),
    *(b'"lang":"%b"}' % text for text in (b"\xed\xa0\x80", b"\xf4\x90\x80\x80", b"\xe0\x80\x80", b"\xc3", b"\xff")),
    *(
        b'"other":%b}' % value
        for value in (b"01", b"1.", b"-", b"1e", b".5", b"nul", b"NaN", b"[1,]", b"[1}", b"{1:2}")
    ),
    *(b'"retweet_count":%b}' % value for value in (b"-1", b"1.0", b'"5"', b"9223372036854775808")),
    *(b"}", b'"a":1}}', b'"a":1} x', b'"a" 1}', b'"a":"', b'"a":"\\', b'"a":"\\u00', b'"geo":{"coordinates":[null]}}'),
    b'"other":' + b"[" * 5000 + b"]" * 5000 + b"}",
    b'"entities":{"urls":[' + b"{}," * 20_000 + b"{}]}}",
]


def extracted(data):
    return Tape(Tweet, is_compiled=True)._extract(data, *line_spans(data, is_compiled=True))[0] != 0


@pytest.mark.parametrize("ending", SURE + DOUBTED, ids=range(len(SURE + DOUBTED)))
def test_it_reads_all_valid_json_and_hands_the_rest_on(ending):
    assert extracted(START + ending).tolist() == [ending in SURE]
    assert_same_both_ways(START + ending + b"\n" + START + SURE[0])


def test_usual_tweets_are_not_doubted():
    assert extracted(lines(*made_up_tweets(500, 1))).all()


@settings(max_examples=400, deadline=None)
@given(
    record=st.sampled_from(BY_FORMAT).flatmap(st.sampled_from),
    value=JSON,
    indent=st.sampled_from([None, 1, "\t"]),
    data=st.data(),
)
def test_any_value_in_any_field_reads_the_same(record, value, indent, data):
    assert_same_both_ways(json.dumps([with_value_somewhere(record, value, data), record], indent=indent).encode())


def decoded(*pieces):
    batch = Batch(is_compiled=True)
    findings = [batch.end_piece(decode_lines(piece, batch)) for piece in pieces]
    return batch.table().to_pylist(), findings


@pytest.mark.parametrize("records", [JETSTREAM, MASTODON, V2_FLAT])
@settings(max_examples=100, deadline=None)
@given(value=JSON, data=st.data())
def test_a_fast_path_takes_usual_records_and_changes_nothing(records, value, data):
    decode_lines(lines(*records), batch := Batch(is_compiled=True))
    assert [len(posts.read_places) for posts in batch.shaped.values()] == [len(records)]
    piece = lines(*records, with_value_somewhere(data.draw(st.sampled_from(records)), value, data))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tweetlake.formats.json.records._FAST_PATHS", [])
        one_by_one = decoded(piece)
    assert decoded(piece) == one_by_one


def test_only_formats_that_are_decoded_together_go_to_threads():
    like = JETSTREAM[0] | {"commit": {"collection": "app.bsky.feed.like"}}
    pieces = [*BY_FORMAT, [*JETSTREAM, like], [{"data": V2_FLAT[0]}], [{"text": "a"}]]
    found = [is_mostly_compiled(Piece(decode_lines, lines(*records), None)) for records in pieces]
    assert found == [True] * len(BY_FORMAT) + [False] * 3


@pytest.mark.parametrize("chunk_bytes", [1, 1 << 30])
def test_a_context_has_the_bytes_of_its_own_page(chunk_bytes, monkeypatch):
    monkeypatch.setattr("tweetlake.formats.twitter_v2_pages._CHUNK_BYTES", chunk_bytes)
    page = (
        b'{"data":[{"id":"1","text":"a","author_id":"7","in_reply_to_user_id":"6","geo":{"place_id":"p"}},'
        b'{"id":"2","text":"b"}],"includes":{"places":[{"id":"p"}],'
        b'"users":[{"id":"6"},{"id":"7"},{ "id": 7, "n":%d}]}%b}'
    )
    posts, _ = decoded(page % (1, b"") + b"\n" + page % (2, b',"matching_rules": [ 1 ]'))
    used = b'{"users":[{ "id": 7, "n":%d},{"id":"6"}],"places":[{"id":"p"}]%b}'
    wanted = [used % (1, b""), None, used % (2, b',"matching_rules":[1]'), b'{"matching_rules":[1]}']
    assert [post["context"] for post in posts] == wanted


def test_a_page_is_rejected_by_the_true_size_of_its_contexts(monkeypatch):
    size = sum(len(post["context"]) for post in decoded(lines(*V2_PAGES))[0])
    for limit, rejects in ((size, 0), (size - 1, 1)):
        monkeypatch.setattr("tweetlake.formats.twitter_v2._MAX_CONTEXT_BYTES", limit)
        assert len(decoded(lines(*V2_PAGES))[1][0].rejects) == rejects


def test_a_status_finds_its_parent_only_in_its_own_piece():
    reply, parent = MASTODON
    assert decoded(lines(reply, parent))[0][0]["reply_to_id"] == parent["uri"]
    assert decoded(lines(reply), lines(parent))[0][0]["reply_to_id"].endswith("/users/bo/statuses/" + parent["id"])


_HTML = ["<p>", "</p>", "<br />", "<li>", '<a href="u?a=&amp;b">', '<a href="">', "<a>", "</a>", "#", " é", "&lt;", ">"]


@given(st.lists(st.sampled_from(_HTML)).map("".join))
@settings(deadline=None)
def test_plain_html_reads_as_through_the_parser(html):
    texts, links = texts_and_links(pa.array([html, html + "<!-- only the parser reads this -->"]))
    assert texts[0] == texts[1] and links[0] == links[1]


@given(st.binary().map(lambda data: data.translate(b"\n\ra\xff" * 64)))
@settings(deadline=None)
def test_lines_are_found_alike(data):
    assert np.array_equal(line_spans(data, is_compiled=True), line_spans(data, is_compiled=False))


@pytest.mark.filterwarnings("ignore::tweetlake.LoadWarning")
def test_a_large_load_in_threads_equals_a_small_one(lake, monkeypatch):
    records = [*made_up_tweets(3000, 2), b"{cut", {"id": 5, "text": "bare"}, tweet(7, retweet_count="3")]
    sources = [file_of(lines(*records)), file_of(b"id,text\n1,a row\n" + b"2,another\n" * 9000)]
    lake.load("c", sources)
    monkeypatch.setattr("tweetlake.ingest.load._SMALL_LOAD_BYTES", 0)
    monkeypatch.setattr("tweetlake.ingest.reading.BLOCK_BYTES", 1)
    monkeypatch.setattr("tweetlake.formats.json.splitting._PIECE_BYTES", 1)
    (large := Lake("large")).load("c", sources, workers=2)
    assert large.select().search(raw=True) == lake.select().search(raw=True) and len(large.check()) == 0


def test_a_small_load_does_not_import_the_compiler():
    command = [sys.executable, "-X", "importtime", "-m", "tweetlake", "load", "c", file_of(lines(tweet(1)))]
    imports = subprocess.run([*command, "--lake", "lake"], capture_output=True, text=True, check=True).stderr
    assert "extraction.tape" in imports and "numba" not in imports
