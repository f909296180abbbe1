"""The docs' examples run, and their lists are complete."""

import re
import shlex
from pathlib import Path

import polars
import pytest

from tests.helpers import cli, deletion, ids, load, tweet
from tests.reference import reference
from tweetlake.api.commands import COMMANDS
from tweetlake.index.definitions import PUBLIC
from tweetlake.model.post import FULL_SCHEMA, SCHEMA

ROOT = Path(__file__).parent.parent
PAGES = {path.name: path.read_text() for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page], re.DOTALL)


@pytest.mark.parametrize(
    "page", ["commands.md", "queries.md", "ranking.md", "graphs.md", "enrich.md", "keeping.md", "captures.md"]
)
def test_examples_run(page):
    cli("demo", "--lake", "lake", "--posts", "3000")
    lines = [line for block in blocks(page, "console") for line in block.splitlines()]
    assert lines
    for line in lines:
        cli(*shlex.split(line)[2:])
    for block in blocks(page, "python"):
        exec(block, {})


def test_the_tutorial_gives_what_it_shows():
    for language, block in re.findall(r"```(\w+)\n(.*?)```", PAGES["tutorial.md"], re.DOTALL):
        if language == "python":
            exec(block, {})
        for command, shown in re.findall(r"^\$ tweetlake (.*)\n([^$]*)", block, re.MULTILINE):
            printed = cli(*shlex.split(command)).stdout
            assert not shown or printed.split() == shown.split(), command
    assert {"network.pdf", "timeline.svg", "links.html", "storm-ids"} <= {path.name for path in Path().iterdir()}


def test_every_term_in_the_table_is_understood(lake):
    load(lake, [tweet(1)], "made-up")
    cells = re.findall(r"^\| (`.*?) \|", PAGES["queries.md"], re.MULTILINE)
    terms = [term for cell in cells for term in re.findall("`(.*?)`", cell)]
    assert len(terms) > 40
    assert {len(lake.select(term)) for term in terms} == {0, 1}


def test_other_tools_read_the_lake_as_documented(lake):
    load(lake, [tweet(1, "cut", truncated=True), tweet(2), tweet(3)], "a")
    load(lake, [tweet(1, "whole"), deletion(3)], "a")
    load(lake, [tweet(2), tweet(4)], "b")
    for _ in ("with marks", "without"):
        exec(blocks("storage.md", "python")[0], names := {})
        found = names["posts"].order("id").select("id, collection, text").fetchall()
        assert found == [("1", "a", "whole"), ("2", "a", "hello"), ("4", "b", "hello")]
        assert ids(lake) == ["1", "2", "4"]
        assert polars.read_delta(str(lake.path / "posts")).shape == (6, len(SCHEMA))
        lake.compact()


def test_commands_options_indexes_and_columns_are_listed():
    assert PAGES["reference.md"] == reference(), "Run: make reference"
    assert [name for name in COMMANDS if f"`{name}" not in PAGES["commands.md"]] == []
    assert [name for name in PUBLIC if f"`{name}`" not in PAGES["queries.md"]] == []
    assert [name for name in FULL_SCHEMA.names if f"`{name}`" not in PAGES["storage.md"] + PAGES["enrich.md"]] == []


def test_paths_and_links_exist():
    for name, text in PAGES.items():
        folder = ROOT if (ROOT / name).exists() else ROOT / "docs"
        paths = [ROOT / path for path in re.findall(r"`((?:src|tests|benchmarks)/[\w/.]*)`", text)]
        paths += [folder / link for link in re.findall(r"\]\((?!http)([^)#]+)", text)]
        assert [path for path in paths if not path.exists()] == []
