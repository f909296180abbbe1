"""The command that starts the HTTP service."""

from tweetlake.cli.call import Call, presents, say


@presents("serve")
def serve(call: Call) -> None:
    """In this process, which `Lake.serve` cannot use."""
    from tweetlake.web.server import run_server

    run_server(call.lake, say=say, **call.options)
