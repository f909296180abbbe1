"""Charts and graph pictures, saved from Python."""

from pathlib import Path

from tests.helpers import load, tweet
from tweetlake import save


def test_figures_from_python_and_as_pdf(lake):
    load(lake, [tweet(1, "@bo_x")])
    save(lake.select().count("day"), "days.pdf", title="Posts")
    lake.select().graph("mention", "graph.pdf")
    assert {Path(name).read_bytes()[:4] for name in ("days.pdf", "graph.pdf")} == {b"%PDF"}
