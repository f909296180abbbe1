"""Small changes to a large lake, which should cost in step with the change."""

import shutil
import statistics
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from benchmarks.features import sources
from benchmarks.inputs import MILLION, WORK
from benchmarks.measuring import TWEETLAKE, figure, goal, heading, run_command, settle_disk
from tweetlake import Lake
from tweetlake.demo.tweets import made_up_tweets

_NOTICES = MILLION // 2


def small_changes() -> None:
    posts = 10 * MILLION
    if not (original := WORK / f"lake-heap-{posts}").exists():
        run_command(TWEETLAKE, "load", "--each", sources(posts), "--lake", original)
    heading(f"Small changes to {posts:,} posts in 1,000 collections; whole commands, the median of five")
    with TemporaryDirectory(dir=WORK) as name:
        shutil.copytree(original, (scratch := Path(name)) / "lake")
        settle_disk()
        _time_changes(scratch)


def _time_changes(scratch: Path) -> None:
    lake, fresh = Lake(scratch / "lake"), made_up_tweets(100, 999)
    # Posts from all over the lake.
    every = lake.select().batches(columns="id").read_all()["id"]
    ids = every.take(list(range(0, len(every), len(every) // (2 * _NOTICES)))).to_pylist()

    def run(*arguments: object) -> float:
        return run_command(TWEETLAKE, *arguments, "--lake", lake.path).seconds

    def median(arguments_of: Callable[[int], list[object]]) -> float:
        return statistics.median(run(*arguments_of(number)) for number in range(5))

    def written(name: str, content: bytes) -> Path:
        (scratch / name).write_bytes(content)
        return scratch / name

    def one_post(number: int) -> list[object]:
        tweet = next(fresh)
        return ["load", "c007", written(f"{tweet['id_str']}.jsonl", msgspec.json.encode(tweet) + b"\n")]

    def thousand(column: str, number: int) -> Path:
        chosen = ids[number :: len(ids) // 1000][:1000]
        return written("values.csv", "".join([f"id,{column}\n", *(f"{post},{number}\n" for post in chosen)]).encode())

    figure("a one-post load", f"{(load := median(one_post)):.2f} s")
    goal("label of 1,000 posts, over that", median(lambda number: ["label", thousand("label", number)]) / load, 3, True)
    goal("annotate, over that", median(lambda number: ["annotate", thousand("score", number)]) / load, 3, True)
    figure("hide one post", f"{median(lambda number: ['hide', f'id:{ids[number + 10]}']):.2f} s")
    figure("rename 10,000 posts", f"{median(lambda number: ['rename', f'c10{number}', f'new{number}']):.2f} s")
    figure("drop 10,000 posts", f"{median(lambda number: ['drop', f'c20{number}', '--yes']):.2f} s")
    figure("the first withdrawal, which builds the filters", f"{run('withdraw', f'id:{ids[0]}', '--yes'):.1f} s")
    seconds = median(lambda number: ["withdraw", f"id:{ids[(number + 1) * len(ids) // 7]}", "--yes"])
    goal("seconds to withdraw one post", seconds, 3, at_most=True)
    figure("a one-post load after withdrawals", f"{(load := median(one_post)):.2f} s")
    counting = median(lambda number: ["count", "#storm"])
    # Half name posts of the lake. One in a hundred is a location scrub or an account's deletion.
    notices = [
        {"delete": {"status": {"id_str": post if n % 2 else str(int(post) + 1)}}} for n, post in enumerate(ids[::2])
    ]
    notices[::200] = [{"user_delete": {"id": 10**9 + n}} for n in range(len(notices[::200]))]
    notices[100::200] = [
        {"scrub_geo": {"user_id": 10**9 + n, "up_to_status_id": 2**62}} for n in range(len(notices[100::200]))
    ]
    path = written("notices.jsonl", msgspec.json.Encoder().encode_lines(notices[:_NOTICES]))
    figure(f"loading {_NOTICES:,} notices", f"{run('load', 'notices', path):.1f} s")
    goal("a one-post load with them held, over one without", median(one_post) / load, 1.1, at_most=True)
    with_notices = median(lambda number: ["count", "#storm"])
    figure("count '#storm' without them, and with them held", f"{counting:.2f} s, {with_notices:.2f} s")
    goal("ratio", with_notices / counting, 1.25, at_most=True)
