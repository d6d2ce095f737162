"""Shell completion: the command that prints its script, and the answers that the script asks for."""

import os
from collections.abc import Callable
from contextlib import suppress

import click

from envclone.cli.common import example

VARIABLE = "_ENVCLONE_COMPLETE"
"""Set by the script, as click names it."""


@click.command(epilog=example("completion bash > ~/.envclone.bash", "completion fish"))
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> int:
    """Print the script that completes commands and names in a shell.

    Save it, and source it from ~/.bashrc or, after compinit, from ~/.zshrc. For fish, save it as
    ~/.config/fish/completions/envclone.fish.
    """
    from click.shell_completion import shell_complete

    return shell_complete(context.find_root().command, {}, "envclone", VARIABLE, f"{shell}_source")


def answer_shell(root: click.Command, begin: Callable[[], object]) -> int:
    """Whatever went wrong would be printed into the line that the user is typing."""
    from click.shell_completion import shell_complete

    with suppress(Exception, KeyboardInterrupt):
        begin()
        return shell_complete(root, {}, "envclone", VARIABLE, os.environ[VARIABLE])
    return 1
