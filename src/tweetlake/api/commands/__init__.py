"""Every command, with its options. Importing this imports no feature, so help is quick."""

from collections.abc import Callable

from tweetlake.api.commands import enriching, graphs, links, loading, maintenance, questions
from tweetlake.api.options import Command, F

COMMANDS: dict[str, Command] = {
    command.name: command
    for module in (loading, questions, graphs, enriching, maintenance, links)
    for command in module.COMMANDS
}


def command(name: str) -> Callable[[F], F]:
    """Marks a method as the Python door of a command, and makes it check its arguments."""
    return COMMANDS[name].implemented_by
