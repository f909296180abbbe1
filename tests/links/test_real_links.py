"""Real replies of the Wayback Machine's CDX service."""

import json

from tweetlake.links.wayback import read_captures


def test_real_replies(data):
    for entry in json.loads((data / "wayback/cdx/index.json").read_text()):
        if entry["status"] == 200:
            text = (data / "wayback/cdx" / entry["file"]).read_text()
            usable = [line for line in text.splitlines() if len(line.split()) == 7 and line.split()[4][0] in "2-"]
            assert len(read_captures(text)) == len(usable), entry["file"]
    for path in data.glob("wayback/*.txt"):
        assert all(1996 <= time.year <= 2021 for time, _, _ in read_captures(path.read_text())) and read_captures(
            path.read_text()
        )
