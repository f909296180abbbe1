"""Running the commands for links."""

from tweetlake.cli.call import Call, presents, say
from tweetlake.cli.progress import counting_bar

_READABLE = ["url", "posts", "final_domain", "state", "status", "archived", "title"]


@presents("links resolve", "links archive", "links pages")
def check(call: Call) -> None:
    call.select()
    with counting_bar("Links") as progress:
        done = call.ask(progress=progress)
    call.show(done)


@presents("links list")
def list_(call: Call) -> None:
    table = call.ask()
    call.show(table.select(_READABLE) if call.format == "table" else table)


@presents("links report")
def report(call: Call) -> None:
    if call.output and call.output.suffix.lower() in (".html", ".json") and call.requested_format in (None, "html"):
        call.ask(output=call.output)
        say(f"Wrote {call.output}.")
    else:
        call.show_without(call.ask(), "title")
