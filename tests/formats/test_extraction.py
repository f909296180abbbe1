"""The compiled extractor must give what the forgiving decoder gives, for any bytes."""

import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.faults.both_ways import SAMPLES, assert_same_both_ways
from tests.formats.test_twitter_json import JSON, with_value_somewhere
from tests.helpers import file_of, lines, tweet
from tweetlake import Lake
from tweetlake.demo.tweets import made_up_tweets
from tweetlake.formats.extraction.tape import Tape, line_spans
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


@settings(max_examples=150, deadline=None)
@given(record=st.sampled_from(SAMPLES), value=JSON, indent=st.sampled_from([None, 1, "\t"]), data=st.data())
def test_any_value_in_any_field_reads_the_same(record, value, indent, data):
    assert_same_both_ways(json.dumps([with_value_somewhere(record, value, data), record], indent=indent).encode())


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
    (large := Lake("large")).load("c", sources, workers=2)
    assert large.select().search(raw=True) == lake.select().search(raw=True) and len(large.check()) == 0


def test_a_small_load_does_not_import_the_compiler():
    command = [sys.executable, "-X", "importtime", "-m", "tweetlake", "load", "c", file_of(lines(tweet(1)))]
    imports = subprocess.run([*command, "--lake", "lake"], capture_output=True, text=True, check=True).stderr
    assert "extraction.tape" in imports and "numba" not in imports
