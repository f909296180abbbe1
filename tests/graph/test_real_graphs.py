"""LDBC Graphalytics' validation graphs, and SNAP's ego-Twitter."""

import pytest

from tests.helpers import file_of, rows
from tweetlake import Lake

CASES = [
    *(("rank", f"pr/{kind}-input", f"pr/{kind}-output", count) for kind, count in (("dir", 14), ("undir", 26))),
    *(("communities", f"cdlp/{kind}-input", f"cdlp/{kind}-output", 5) for kind in ("dir", "undir")),
    *(
        (question, f"example/example-{kind}.e", f"example/example-{kind}-{name}", 2)
        for question, name in (("rank", "PR"), ("communities", "CDLP"))
        for kind in ("directed", "undirected")
    ),
]


@pytest.mark.parametrize(("question", "given", "output", "iterations"), CASES)
def test_graphalytics(data, question, given, output, iterations):
    edges = data / "graphs/graphalytics" / given
    vertices = edges.with_suffix(".v")
    if edges.suffix != ".e":
        lists = [line.split() for line in edges.read_text().splitlines()]
        edges = file_of("".join(f"{own[0]} {other}\n" for own in lists for other in own[1:]).encode())
        vertices = file_of("\n".join(own[0] for own in lists).encode())
    found = getattr(Lake(), question)(
        edges=edges, vertices=vertices, undirected="undir" in given, iterations=iterations
    )
    expected = dict(line.split() for line in (data / "graphs/graphalytics" / output).read_text().splitlines())
    if question == "rank":
        expected = pytest.approx({node: float(rank) for node, rank in expected.items()}, rel=1e-4)
    assert {row[0]: row[2] for row in rows(found)} == expected


def test_ego_twitter(data):
    assert rows(Lake().rank(edges=data / "graphs/snap-ego-twitter.txt.gz", summary=True)) == [(81_306, 1_768_149)]
