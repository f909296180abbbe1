"""The rate of loading each format, against that of full-size v1.1 JSON."""

import csv
import gzip
import json
import shutil
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

import msgspec

from benchmarks.inputs import DATA, MILLION, WORK, full_size
from benchmarks.loading import load_into, rate
from benchmarks.measuring import figure, goal, heading
from tweetlake import Lake
from tweetlake.formats.tables.layouts import YTK_COLUMNS

# Real records of other tools, and where each keeps its id. They are repeated with fresh ids.
_SAMPLES = {
    "gnip": ("formats/gnip/twitter_sample.json", ["id"]),
    "snscrape": ("formats/snscrape/text-query-tweets.jsonl.gz", ["id"]),
    "zeeschuimer": ("formats/zeeschuimer/zeeschuimer-export-twitter.com-2026-01-23T160038.ndjson", ["data", "rest_id"]),
    "twitwi JSON": ("formats/twitwi/tweet-export.jsonl", ["_id"]),
    "v2, flattened": ("twitter-v2/twarc-csv/flat.jsonl", ["id"]),
    "Bluesky post views": ("bluesky/twitwi-bluesky-hydrated-firehose-posts.json", ["uri"]),
    "Jetstream": ("bluesky/twitwi-bluesky-firehose-posts.json", ["commit", "rkey"]),
    "Mastodon": ("mastodon/rtoot-stream.jsonl", ["uri"]),
}
_PAGES = ("brexit", "kpop", "noflat")
# Posts a second on two cores, when each post was decoded on its own. The goal is twice that.
_RATES_ONE_BY_ONE = {"Jetstream": 49_081, "Mastodon": 17_463, "v2, flattened": 30_448}


def ytk_rows(lake: Lake, count: int) -> Iterator[list[str]]:
    columns = ["text", "reply_to_author_id", "author", "id", "author_id", "lang", "client", "created_at"]
    for batch in lake.select().batches(columns=columns, limit=count):
        for *values, time in zip(*(column.to_pylist() for column in batch.columns), strict=True):
            values[0] = values[0].replace("&", "&amp;")
            rest = ["http://pictures.example/a.png", "", "0", "0", f"{time:%a %b %d %H:%M:%S +0000 %Y}"]
            yield ["twitter-stream", *(value or "" for value in values), *rest, str(int(time.timestamp()))]


def write_outfile(path: Path, rows: Iterator[list[str]]) -> None:
    escapes = str.maketrans({"\\": "\\\\", "\t": "\\\t", "\n": "\\\n"})
    with path.open("w", newline="") as file:
        file.writelines("\t".join(cell.translate(escapes) for cell in row) + "\n" for row in rows)


def _write_csv(path: Path, rows: Iterator[list[str]]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def _write_dump(path: Path, rows: Iterator[list[str]]) -> None:
    escapes = str.maketrans({"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r"})
    with path.open("w") as file:
        while some := list(islice(rows, 2000)):
            tuples = ("('" + "','".join(cell.translate(escapes) for cell in row) + "')" for row in some)
            file.write(f"INSERT INTO `z_1` VALUES {','.join(tuples)};\n")


def _write_export(path: Path, rows: Iterator[list[str]]) -> None:
    tweets = [dict(zip(YTK_COLUMNS, row, strict=True)) for row in rows]
    path.write_bytes(msgspec.json.encode({"archive_info": {"id": "1"}, "tweets": tweets}))


def _write_repeated(path: Path, sample: Path, id_path: list[str], count: int) -> None:
    text = (gzip.decompress if sample.suffix == ".gz" else bytes)(sample.read_bytes())
    records = json.loads(text) if text.startswith(b"[") else [json.loads(line) for line in text.splitlines() if line]
    with path.open("wb") as file:
        for number in range(count):
            holder = record = records[number % len(records)]
            for step in id_path[:-1]:
                holder = holder[step]
            fresh = str(10**18 + number)
            holder[id_path[-1]] = f"at://did:plc:a/app.bsky.feed.post/{fresh}" if id_path == ["uri"] else fresh
            file.write(msgspec.json.encode(record) + b"\n")


def _write_pages(path: Path, count: int) -> None:
    """Real pages of a hundred tweets each, repeated with fresh ids."""
    pages = [json.loads((DATA / f"twitter-v2/twarc-csv/{name}.jsonl").read_bytes()) for name in _PAGES]
    with path.open("wb") as file:
        for first in range(0, count, 100):
            page = pages[first // 100 % len(pages)]
            numbered = zip(range(first, count), page["data"], strict=False)
            tweets = [tweet | {"id": str(10**18 + number)} for number, tweet in numbered]
            file.write(msgspec.json.encode(page | {"data": tweets}) + b"\n")


def _write_zip(path: Path, source: Path) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive, archive.open("a.jsonl", "w") as member:
        shutil.copyfileobj(gzip.open(source), member)  # noqa: SIM115


def _write_tar(path: Path, source: Path) -> None:
    with tarfile.open(path, "w") as archive:
        archive.add(source, source.name)


def formats() -> None:
    heading("Formats, whole command")
    reference = load_into(posts := WORK / "lake-reference", full_size(MILLION, 1))
    figure(f"v1.1 JSON, {MILLION:,} posts", rate(MILLION, reference))
    lake, some, path = Lake(posts), MILLION // 5, WORK / "format-input"

    def slowdown(name: str, count: int, write: Callable[[], object]) -> float:
        write()
        run = load_into(WORK / "lake-format", [path])
        assert len(Lake(WORK / "lake-format").select()) == count, name
        figure(f"{name}, {count:,} posts", rate(count, run))
        return run.seconds / count / (reference.seconds / MILLION)

    ytk = slowdown("yourTwapperKeeper OUTFILE", MILLION, lambda: write_outfile(path, ytk_rows(lake, MILLION)))
    goal("its time for a post / that of v1.1 JSON", ytk, 1, at_most=True)
    writers: dict[str, Callable[[], object]] = {
        "yourTwapperKeeper CSV": lambda: _write_csv(path, ytk_rows(lake, some)),
        "yourTwapperKeeper JSON": lambda: _write_export(path, ytk_rows(lake, some)),
        "mysqldump": lambda: _write_dump(path, ytk_rows(lake, some)),
        "zip": lambda: _write_zip(path, full_size(some, 1)[0]),
        "tar": lambda: _write_tar(path, full_size(some, 1)[0]),
    }
    for name in ("avro", "csv", "jsonl", "parquet"):
        writers[f"own {name} export"] = lambda name=name: lake.select().export(path, format=name, limit=some)
    for name, (sample, id_path) in _SAMPLES.items() if DATA else ():
        writers[name] = lambda sample=sample, id_path=id_path: _write_repeated(path, DATA / sample, id_path, some)
    goal(
        "the slowest / v1.1 JSON", max(slowdown(name, some, write) for name, write in writers.items()), 5, at_most=True
    )
    path.unlink()
    for folder in (posts, WORK / "lake-format"):
        shutil.rmtree(folder)


def platforms() -> None:
    heading("Jetstream, Mastodon and v2, whole command")
    if not DATA:
        return
    count, path, folder = MILLION // 5, WORK / "format-input", WORK / "lake-format"
    WORK.mkdir(parents=True, exist_ok=True)
    for name in (*_RATES_ONE_BY_ONE, "v2 pages"):
        if name in _SAMPLES:
            _write_repeated(path, DATA / _SAMPLES[name][0], _SAMPLES[name][1], count)
        else:
            _write_pages(path, count)
        run = load_into(folder, [path])
        assert len(Lake(folder).select()) == count, name
        figure(f"{name}, {count:,} posts", rate(count, run))
        if name in _RATES_ONE_BY_ONE:
            goal("its rate / that of decoding post by post", count / run.seconds / _RATES_ONE_BY_ONE[name], 2)
    path.unlink()
    shutil.rmtree(folder)
