"""Graphs from edge files."""

import gzip
from collections import Counter
from random import Random

import networkx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers import cli, file_of, rows
from tweetlake import Lake, SourceError


def ranks(content, **options):
    return {node: rank for node, _, rank, *_ in rows(Lake().rank(edges=file_of(content), **options))}


@pytest.mark.parametrize(
    ("iterations", "expected"),
    [
        (1, [0.25, 0.35625, 0.25, 0.14375]),
        (5, [0.26563, 0.34873, 0.26563, 0.12]),
        (None, [0.26692, 0.34652, 0.26692, 0.11964]),
    ],
)
def test_worked_example(iterations, expected):
    found = ranks(b"1\t0\n1\t2\n2\t1\n", vertices=file_of(b"id\n3\n0\n"), iterations=iterations)
    assert [found[node] for node in "0123"] == pytest.approx(expected, abs=6e-6)
    assert sum(found.values()) == pytest.approx(1)


@pytest.mark.parametrize(
    "content",
    [
        b"1,0\r\n1,2\r\n\r\n2,1",
        b"# a comment\n% another\n  1   0 \n1\t2\n2, 1\n1 2\n",
        b'\xef\xbb\xbf"who";"whom"\n"1";"0"\n1;2\n2;1\n;\n',
        b'Follows, May 2012\n\nweight,Target,Source,name\n5,0,1,"a, b"\n1,2,1,\n1,1,2,c\n',
        b"1.0 0.0 0.5\r1 2 0.1\r2 1 3\r",
        "1\t0\n1\t2\n2\t1\n".encode("utf-16"),
        gzip.compress(b"follower followee\n1 0\n1 2\n2 1\n", mtime=0),
    ],
)
def test_files_however_they_were_saved(content):
    assert ranks(content) == ranks(b"1 0\n1 2\n2 1\n")


def test_text_ids_stay_as_they_are():
    ids = ["Ada X", "007", "7", "é,1", "99999999999999999999", "9223372036854775807", "-1"]
    assert set(ranks("".join(f"{id}\tto\n" for id in ids).encode())) == {*ids, "to"}


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (b"# c\n1 2\n3\n", "Line 3 "),
        (b"1,2\n3,4,5\n", "Line 2 "),
        (b"a\n", "Line 1 "),
        (b"from,to\n" + b"1,2\n" * 700_000 + b",2\n", "Line 700002 "),
        (b"a,b\nb,caf\xe9\n", "Line 2 .* not UTF-8"),
        (b"1,2\r\n3,1.23E+17\r\n", "Line 2 .* rounded"),
        (b"x" * 5_000_000, "longer than the limit"),
    ],
    ids=range(7),
)
def test_a_bad_line_is_named(content, fault):
    with pytest.raises(SourceError, match=fault):
        ranks(content)


def naive_cdlp(edges, iterations):
    labels = {node: node for edge in edges for node in edge}
    for _ in range(iterations):
        around = {node: Counter() for node in labels}
        for source, target in edges:
            around[source][labels[target]] += 1
            around[target][labels[source]] += 1
        labels = {node: min(counts, key=lambda label: (-counts[label], label)) for node, counts in around.items()}
    return [(str(node), None, str(labels[node])) for node in sorted(labels)]


@given(st.lists(st.tuples(st.integers(0, 25), st.integers(0, 25)), max_size=60), st.integers(0, 12))
def test_random_graphs(edges, iterations):
    path = file_of("".join(f"{source} {target}\n" for source, target in edges).encode())
    assert rows(Lake().communities(edges=path, iterations=iterations)) == naive_cdlp(set(edges), iterations)
    for undirected, peer in ((False, networkx.DiGraph(edges)), (True, networkx.Graph(edges))):
        expected = {str(node): rank for node, rank in networkx.pagerank(peer, 0.6, tol=1e-13).items()}
        assert ranks(path.read_bytes(), damping=0.6, undirected=undirected) == pytest.approx(expected)


def test_a_larger_graph_on_both_cores_and_in_any_order():
    random = Random(1)
    edges = [
        (group * 10**12 + random.randrange(9000), group * 10**12 + random.randrange(50))
        for group in range(4)
        for _ in range(70_000)
    ]
    text = [f"{source}\t{target}\n".encode() for source, target in edges]
    path, backwards = file_of(b"".join(text)), file_of(b"".join(text[::-1]))
    assert rows(Lake().communities(edges=path, iterations=3)) == naive_cdlp(set(edges), 3)
    assert Lake().communities(edges=path) == Lake().communities(edges=backwards)
    followed = sorted(Counter(target for _, target in set(edges)).items(), key=lambda pair: (-pair[1], pair[0]))
    assert [(int(row[0]), row[3]) for row in rows(Lake().rank(edges=path, by="followers", limit=100))] == followed[:100]
    assert sum(ranks(path.read_bytes(), iterations=4).values()) == pytest.approx(1)
    summary = cli("rank", "--edges", path, "--summary", "--no-loops", "--format", "csv").stdout.split()[1]
    assert (
        summary
        == f"{len({node for edge in edges for node in edge})},{len({edge for edge in edges if edge[0] != edge[1]})}"
    )
