"""Which addresses look private."""

from tweetlake.links.addresses import looks_private


def test_which_links_are_kept_from_the_wayback_machine():
    private = [
        "http://10.0.0.1/a",
        "http://[::1]/",
        "http://wiki/a",
        "https://u:p@a.example/",
        "nas.local/x",
        "http://u:p@8.8.8.8/",
    ]
    assert all(map(looks_private, private)) and not any(map(looks_private, ["a.example/b", "https://web.archive.org"]))
