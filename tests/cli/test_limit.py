"""Which commands take `--limit`."""

from tests.helpers import cli, load, tweet


def test_no_limit_seems_to_bound_work_that_it_does_not(lake):
    load(lake, [tweet(1)])
    for command in (["enrich"], ["links", "resolve"]):
        assert "--limit" in cli(*command, "--limit", 1, status=2).stderr
