"""The commands, as click has them."""

from collections.abc import Iterator

import click

from envclone.cli.tree import cli


def every_command(command: click.Command = cli, name: str = "") -> Iterator[tuple[str, click.Command]]:
    """Each with the words that follow `envclone`. What the git hook calls is hidden, and left out."""
    yield name, command
    for word, child in getattr(command, "commands", {}).items():
        if not child.hidden:
            yield from every_command(child, f"{name} {word}".strip())
