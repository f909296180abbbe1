import itertools
import json
import os
import pty
import subprocess
import sys
import warnings
from pathlib import Path
from random import Random

from click.testing import CliRunner

from tweetlake import LoadWarning
from tweetlake.cli.main import tweetlake

COMMAND = [sys.executable, "-m", "tweetlake"]
SUBJECTS = {
    "flood": "river water rain levee boat",
    "vote": "ballot senate poll debate voter",
    "match": "goal team coach league score",
}
_numbers = itertools.count()


def tweet(number, text="hello", author="ada_x", **fields):
    user = {"id_str": "70", "screen_name": author}
    return {"id_str": str(number), "text": text, "created_at": "Mon Oct 29 12:00:00 +0000 2012", "user": user} | fields


def deletion(number):
    return {"delete": {"status": {"id_str": str(number), "user_id_str": "70"}}}


def mastodon_status(number, text="hello", **fields):
    account = {"acct": "ada", "url": "https://a.example/@ada"}
    return {"id": str(number), "uri": f"https://a.example/s/{number}", "content": text, "account": account} | fields


def mastodon_event(name, payload):
    return {"event": name, "payload": payload if isinstance(payload, str) else json.dumps(payload)}


def lines(*records):
    return b"".join(
        (record if isinstance(record, bytes) else json.dumps(record).encode()) + b"\n" for record in records
    )


def file_of(content, name=None):
    path = Path(name or f"source-{next(_numbers)}.jsonl")
    path.write_bytes(content)
    return path


def load(lake, content, collection="c", **options):
    """Loads bytes, a list of records or a file, and returns the source's row."""
    source = (
        content if isinstance(content, Path) else file_of(lines(*content) if isinstance(content, list) else content)
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", LoadWarning)
        (row,) = lake.load(collection, source, **options).to_pylist()
    assert row["records"] == sum(row[name] for name in ("added", "replaced", "duplicates", "notices", "rejected"))
    return row


def load_subjects(lake):
    """Loads 300 tweets, each about one of `SUBJECTS`, and returns the subject of each id."""
    random = Random(1)
    about = {str(number): random.choice(list(SUBJECTS)) for number in range(1, 301)}
    load(
        lake,
        [
            tweet(number, "the " + " ".join(random.choices(SUBJECTS[name].split(), k=5)))
            for number, name in about.items()
        ],
    )
    return about


def only_post(lake, record):
    load(lake, [record])
    (post,) = lake.select().search(raw=True).to_pylist()
    return post


def ids(lake, query="", **options):
    return sorted(lake.select(query, **options).search(columns=["id"])["id"].to_pylist(), key=lambda id: (len(id), id))


def values_of(lake, column, query=""):
    return lake.select(query).search()[column].to_pylist()


def rows(table):
    return [tuple(row.values()) for row in table.to_pylist()]


def cli(*arguments, status=0, **options):
    result = CliRunner().invoke(tweetlake, list(map(str, arguments)), catch_exceptions=False, **options)
    assert result.exit_code == status, result.output
    return result


def on_a_terminal(*arguments):
    main, child = pty.openpty()
    process = subprocess.Popen(
        [*COMMAND, *arguments], stdin=child, stdout=child, stderr=child, env=os.environ | {"TERM": "xterm"}
    )
    os.close(child)
    output = b""
    try:
        while chunk := os.read(main, 65536):
            output += chunk
    except OSError:
        pass
    os.close(main)
    assert process.wait() == 0, output
    return output.decode().replace("\r\n", "\n")
