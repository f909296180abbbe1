"""Graph files and pictures, and their layout."""

import csv
from pathlib import Path
from xml.etree import ElementTree

import igraph
import networkx
import numpy as np
import pytest

from tests.browser import browser_page
from tests.helpers import cli, file_of, load, tweet
from tweetlake import Lake

ODD = "=</script><b>&\"'\x01$x$ \U0001f30a"


@pytest.fixture
def retweeted(lake):
    original = {"id_str": "1", "text": ODD, "user": {"id_str": "9", "screen_name": ODD}}
    load(lake, [tweet(number, retweeted_status=original) for number in (2, 3, 4)])
    return lake


@pytest.mark.parametrize(("name", "read"), [("g.gexf", networkx.read_gexf), ("g.graphml", networkx.read_graphml)])
def test_files_keep_their_meaning(retweeted, name, read):
    cli("graph", "retweet", "-is:reply", "-o", name)
    graph = read(name)
    ((source, target, edge),) = graph.edges(data=True)
    assert (graph.is_directed(), source, target, edge["weight"], edge["relation"]) == (True, "70", "9", 3, "retweet")
    assert graph.nodes["9"]["label"] == ODD.replace("\x01", "\\u0001")
    assert graph.nodes["9"]["rank"] == retweeted.select().rank("retweet")["rank"][0].as_py()
    assert graph.nodes["9"]["community"] == "9" and {"viz", "x"} & set(graph.nodes["9"])
    assert "-is:reply. 2 nodes and 1 edges. From 3 posts as of step 1" in Path(name).read_text()
    cli("graph", "social", "-o", name)
    assert not read(name).is_directed()
    if name.endswith("graphml"):
        assert igraph.Graph.Read_GraphML(name).vcount() == 6


def test_folder_and_pictures(retweeted):
    cli("graph", "retweet", "-o", "out")
    assert next(csv.DictReader(Path("out/nodes.csv").read_text().splitlines()))["label"] == f"'{ODD}"
    assert Path("out/edges.csv").read_text().split()[1] == "70,9,3,directed,retweet"
    cli("graph", "social", "-o", "g.svg", "--nodes", "4")
    assert "Cut to the 4 most important of 6 nodes" in "".join(ElementTree.parse("g.svg").getroot().itertext())
    for query in ("", "id:0"):
        cli("graph", "retweet", query, "-o", "g.png")
        assert Path("g.png").read_bytes().startswith(b"\x89PNG")


def test_the_page_pans_zooms_and_searches(retweeted):
    retweeted.select().graph("social", "g.html")
    with browser_page("file:") as page:
        page.goto(Path("g.html").absolute().as_uri())
        page.get_by_label("Find a node").fill("ADA")
        assert page.get_by_role("status").inner_text().startswith("ada_x (user:70)")
        views = set()
        for key in ("0", "+", "ArrowLeft"):
            page.get_by_role("img").press(key)
            views.add(page.get_by_role("img").screenshot())
        assert len(views) == 3 and page.locator("b").count() == 0


def test_the_layout_repeats_and_keeps_neighbours_close():
    edges = networkx.connected_caveman_graph(30, 12).edges
    path = file_of("".join(f"{a} {b}\n" for a, b in edges).encode())
    for name, seed in {"a": 0, "b": 0, "c": 1}.items():
        Lake().graph(name, edges=path, seed=seed)
    first, again, other = (Path(name, "nodes.csv").read_text() for name in "abc")
    assert first == again != other
    at = {int(row["id"]): complex(float(row["x"]), float(row["y"])) for row in csv.DictReader(first.splitlines())}
    distances = np.abs(np.subtract.outer(*[list(at.values())] * 2))
    assert np.mean([abs(at[a] - at[b]) for a, b in edges]) < distances.mean() / 4
    assert np.sort(distances, axis=1)[:, 1].min() > 0.1
