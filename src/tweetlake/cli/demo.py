"""The command `demo`."""

import os
import shlex
from pathlib import Path

import click

from tweetlake.cli.call import Call, presents, say
from tweetlake.cli.progress import progress_bar
from tweetlake.errors import UsageError

_COLLECTION = "made-up"
_QUESTIONS = [
    ["collections"],
    ["top", "hashtag", "--limit", "8"],
    ["count", "#storm since:2012-10-25 until:2012-11-06", "--by", "day"],
    ["related", "storm", "--limit", "5"],
    ["search", '"storm surge" -is:retweet', "--sort", "relevance", "--limit", "3"],
]


@presents("demo")
def demo(call: Call) -> None:
    posts, seed = call.options["posts"], call.options["seed"]
    from tempfile import TemporaryDirectory

    from tweetlake.api.lake import Lake
    from tweetlake.demo.tweets import write_tweets

    root = click.get_current_context().find_root()
    path = call.lake_name or root.params.get("lake") or os.environ.get("TWEETLAKE_LAKE") or "demo-lake"
    target = Lake(path)
    held = target.collections()["collection"].to_pylist() if target.exists() else []
    if set(held) - {_COLLECTION}:
        raise UsageError(
            f"The lake at {path} holds other posts, which made-up ones must not join. Name another with --lake."
        )
    if not held:
        say(f"Creating a lake at {path} with {posts:,} made-up posts.")
        with TemporaryDirectory() as folder, progress_bar() as progress:
            write_tweets(source := Path(folder, "made-up.jsonl"), posts, seed)
            target.load(_COLLECTION, source, progress=progress)
    click.echo("Every post, account and link below is made up.")
    assert isinstance(root.command, click.Group)
    for name, *arguments in _QUESTIONS:
        arguments += ["--lake", path]
        click.echo(f"\n$ tweetlake {name} {shlex.join(arguments)}")
        question = root.command.get_command(root, name)
        assert question
        with question.make_context(name, arguments, parent=root) as inner:
            question.invoke(inner)
    click.echo(f"\nTo look around in a browser:  tweetlake serve --lake {shlex.quote(path)}")
