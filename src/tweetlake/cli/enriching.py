"""Running the commands that add values to posts."""

from tweetlake.cli.call import Call, presents, say
from tweetlake.cli.progress import counting_bar


@presents("enrich")
def enrich(call: Call) -> None:
    call.select()
    with counting_bar("Enriching") as progress:
        done = call.ask(progress=progress)
    for step in done.to_pylist():
        if skipped := step["skipped"]:
            say(f"{skipped:,} posts are in a language that the model for {step['step']} does not know, and got null.")
    call.show(done)


@presents("themes")
def themes(call: Call) -> None:
    table = call.ask()
    if call.format == "table":
        import pyarrow.compute as pc

        example = pc.binary_join(pc.list_slice(table["examples"], 0, 1), "")
        table = table.set_column(1, "words", pc.binary_join(table["words"], " "))
        table = table.select(["theme", "words", "posts"]).append_column("example", example)
    call.show(table)


@presents("label", "annotate")
def give(call: Call) -> None:
    done = call.ask()
    if missing := done["not_found"][0].as_py():
        say(f"Warning: {missing:,} ids are of no post in this lake. Their values wait for a load that brings them.")
    call.show(done)
