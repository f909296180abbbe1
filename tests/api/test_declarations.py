"""Each command's declaration, against the doors that derive from it."""

import inspect
import json
import shlex
from pathlib import Path

import pytest

import tweetlake
from tests.helpers import cli, load, tweet
from tweetlake import Lake, Selection, UsageError
from tweetlake.api.commands import COMMANDS
from tweetlake.api.links import Links
from tweetlake.api.options import HTTP, PYTHON
from tweetlake.cli.call import PRESENTERS
from tweetlake.web.explaining import explained
from tweetlake.web.openapi import description
from tweetlake.web.parameters import ParameterReader
from tweetlake.web.questions import PARAMETERS, SERVED

METHODS = [(command, owner) for command in COMMANDS.values() for owner in command.on]


@pytest.mark.parametrize(("command", "owner"), METHODS, ids=lambda value: getattr(value, "name", value))
def test_a_method_names_its_declared_options(command, owner):
    holder = Links if command.name.startswith("links") else {"lake": Lake, "selection": Selection}[owner]
    _, *parameters = inspect.signature(getattr(holder, command.method.rpartition(".")[2])).parameters.values()
    declared = {name: option for name, option in command.offered(PYTHON).items() if option.only in (None, owner)}
    if owner == "selection" or command.name not in ("withdraw", "hide", "unhide"):
        declared.pop("query", None)
    assert {parameter.name: parameter.default for parameter in parameters} == {
        name: inspect.Parameter.empty if option.required else option.default for name, option in declared.items()
    }
    for parameter in parameters:
        if (kind := declared[parameter.name].type) in (int, float, bool):
            assert kind.__name__ in str(parameter.annotation)


def test_no_public_method_hides_its_options():
    for holder in (Lake, Selection, Links):
        for name, method in inspect.getmembers(holder, inspect.isfunction):
            assert name.startswith("_") or not inspect.getfullargspec(inspect.unwrap(method)).varkw, name
    assert Lake.__bases__ == Selection.__bases__ == (object,)
    assert PRESENTERS.keys() <= COMMANDS.keys()
    assert {"Lake", "Selection", "save", "Post", "UsageError"} <= set(dir(tweetlake))


def test_http_takes_no_file_and_nothing_that_writes():
    taken = {name for command in SERVED.values() for name in command.offered(HTTP)}
    assert not taken & {"output", "file", "edges", "accounts", "save", "reset", "keyword", "engine", "master"}
    graph = description(False)["paths"]["/api/graph"]["get"]["parameters"]
    assert {"by", "method", "seed"} <= {parameter["name"] for parameter in graph}


def test_every_door_has_the_same_bounds(lake):
    load(lake, [tweet(1)])
    with pytest.raises(UsageError, match="'threshold' takes a number from 0 up to 1, and 2 is not"):
        lake.select().related("a", threshold=2)
    assert "a number from 0 up to 1" in cli("related", "a", "--threshold", "2", status=2).stderr
    for value in ("2", "nan", "null", "x"):
        with pytest.raises(UsageError, match="a number from 0 up to 1"):
            ParameterReader(PARAMETERS["related"])(f"hashtag=a&threshold={value}")
    with pytest.raises(UsageError, match="a whole number from 0"):
        lake.select().top("hashtag", limit="3")
    assert "not valid Unicode" in cli("describe", "c", "--keyword", "caf\udce9", status=2).stderr


@pytest.mark.parametrize("command", ["withdrawals", "fields", "index list", "rank --edges pairs.txt"])
def test_as_of_is_refused_where_it_would_be_ignored(lake, command):
    load(lake, [tweet(1)])
    assert "--as-of" in cli(*command.split(), "--as-of", "1", status=2).stderr


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("loads", {"collection": "c"}),
        ("top", {"field": "word", "q": "-rain", "prefix": "h", "limit": 1}),
        ("rank", {"kind": "mention", "by": "followers", "no_loops": True}),
    ],
)
def test_explain_gives_a_command_and_a_line_that_agree(lake, name, given):
    load(lake, [tweet(1, "hello @bo"), tweet(2, "rain here @cy")])
    found = explained(name, given)
    arguments = shlex.split(found["command"])[1:]
    arguments[arguments.index("-o") + 1] = "answer.json"
    cli(*arguments)
    tweetlake.save(eval(found["python"], {"Lake": Lake}), "python.json")
    assert json.loads(Path("answer.json").read_text()) == json.loads(Path("python.json").read_text()) != []
