"""Following a replayed Jetstream of 10,000 posts a second, while another process asks questions."""

import os
import shutil
import signal
import statistics
import subprocess
import time
from itertools import islice

import msgspec
import psutil

from benchmarks.inputs import SCALE, WORK
from benchmarks.measuring import TWEETLAKE, figure, goal, heading
from tests.replay import jetstream, sky_event
from tweetlake import Lake
from tweetlake.demo.tweets import made_up_tweets

RATE = 10_000
SECONDS = int(os.environ.get("TWEETLAKE_BENCH_FOLLOW", 600 * SCALE))


def _templates() -> list[bytes]:
    """Events with `%d` where their time and key go, so that the server takes little of the cores."""
    events = []
    for tweet in islice(made_up_tweets(200_000, seed=7), 100_000):
        event = sky_event(1, tweet["text"].replace("%", "")) | {
            "did": f"did:plc:{tweet['user']['id_str']}",
            "time_us": "TIME",
        }
        event["commit"]["record"]["facets"] = [
            {"features": [{"tag": tag["text"]}]} for tag in tweet["entities"].get("hashtags", [])
        ]
        events.append(msgspec.json.encode(event).replace(b'"TIME"', b"%d").replace(b'"rkey":"1"', b'"rkey":"3m%011x"'))
    return events


def following(seconds: int = SECONDS) -> None:
    heading(f"Follow {RATE:,} posts a second for {seconds} s; the server and the questions share the cores")
    templates, path = _templates(), WORK / "lake-follow"
    shutil.rmtree(path, ignore_errors=True)
    started: list[float] = []

    def handle(socket, cursor) -> None:
        assert not cursor, "the follower lost its connection"
        started.append(time.time())
        for first in range(0, RATE * seconds, 500):
            time.sleep(max(0, started[0] + first / RATE - time.time()))
            frames = []
            for number in range(first, first + 500):
                event = templates[number % len(templates)] % (int(started[0] * 1e6) + number * 10**6 // RATE, number)
                frames.append(b"\x81\x7e" + len(event).to_bytes(2) + event)
            socket.socket.sendall(b"".join(frames))
        socket.recv()

    with jetstream(handle) as server:
        follower = subprocess.Popen(
            [TWEETLAKE, "follow", "live", "bluesky", "--server", server, "--lake", path], stdout=subprocess.DEVNULL
        )
        lake, delays, memory, answers = Lake(path), [], [], []
        count = 0
        while count < RATE * seconds:
            time.sleep(0.25)
            assert follower.poll() is None
            if not lake.exists():
                continue
            asked = time.perf_counter()
            count = len(lake.select())
            lake.select("#storm").count(by="hour")
            answers.append(time.perf_counter() - asked)
            # How long the oldest post that cannot be found yet has been waiting.
            delays.append(time.time() - started[0] - count / RATE)
            info = psutil.Process(follower.pid).memory_info()
            memory.append((info.rss - getattr(info, "shared", 0)) / 2**20)
        follower.send_signal(signal.SIGINT)
        follower.wait()
    figure("seconds until a post can be found: median", f"{statistics.median(delays):.1f}")
    goal("the longest", max(delays), 3, at_most=True)
    fifths = [max(memory[len(memory) * n // 5 : len(memory) * (n + 1) // 5]) for n in range(5)]
    figure("MiB that the follower holds, the most in each fifth", ", ".join(f"{size:.0f}" for size in fifths))
    figure("ms for two questions: median, longest", f"{statistics.median(answers) * 1e3:.1f}, {max(answers) * 1e3:.0f}")
    figure("index files at the end", str(len(list(path.glob("indexes/[a-z]*")))))
    shutil.rmtree(path)
