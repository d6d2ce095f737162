"""The commands that run the user's own command and pass on its exit code: run, exec."""

import os
import signal
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from envclone.cli.cloning import live_option, new_clone
from envclone.cli.common import (
    dependents_option,
    example,
    print_lines,
    print_warnings,
    running_clone,
    runtime_option,
)
from envclone.cli.envers import with_option

if TYPE_CHECKING:
    from envclone.clones.live import LiveClone

NOT_FOUND, NOT_RUNNABLE = 127, 126


class _WithCommand(click.Command):
    """Everything after `--` is the user's command, and reaches the callback as `command`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        cut = args.index("--") if "--" in args else len(args)
        if not args[cut + 1 :] and not set(args) & set(ctx.help_option_names):
            raise click.UsageError("Put the command to run after `--`.", ctx)
        rest = super().parse_args(ctx, args[:cut])
        ctx.params["command"] = args[cut + 1 :]
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "-- CMD..."]


@click.command(cls=_WithCommand, epilog=example("run gateway -- pytest tests/"))
@click.argument("services", metavar="[SERVICE]...", nargs=-1)
@runtime_option
@with_option
@dependents_option
@live_option
def run(
    services: tuple[str, ...],
    runtime: str | None,
    with_: tuple[str, ...],
    dependents: bool,
    live: bool,
    command: list[str],
) -> int:
    """Run a command against a fresh clone, then remove the clone."""
    from envclone.model.errors import CloneError

    clone = new_clone(services, runtime, with_, dependents=dependents, live=live)
    try:
        told = clone.notices()
        code = _attend(clone, command, None)
        with suppress(CloneError):
            print_warnings(notice for notice in clone.notices() if notice not in told)
        return code
    finally:
        clone.remove()


@click.command("exec", cls=_WithCommand, epilog=example("exec mine orders -- ls"))
@click.argument("name", metavar="CLONE")
@click.argument("service")
def exec_(name: str, service: str, command: list[str]) -> int:
    """Run a command in a service's container or folder, with its environment."""
    return _attend(running_clone(name), command, service)


def _attend(clone: "LiveClone", arguments: Sequence[str], service: str | None) -> int:
    from envclone.clones.commands import CloneCommand, shell_code
    from envclone.runtimes.process.launch import explain_spawn_error

    try:
        command = CloneCommand(clone, arguments, service=service)
    except OSError as error:
        print_lines([f"error: {explain_spawn_error(error, arguments[0])}"], err=True)
        return NOT_FOUND if isinstance(error, FileNotFoundError) else NOT_RUNNABLE

    def interrupt(number: int, frame: object) -> None:
        # Ctrl-C at a terminal has reached the command too, and it may mean to go on, as a shell or a REPL does.
        if number != signal.SIGINT or not _in_foreground():
            raise KeyboardInterrupt

    previous = signal.signal(signal.SIGINT, interrupt)
    try:
        return shell_code(command.process.wait())
    except KeyboardInterrupt:
        command.end()
        raise
    finally:
        signal.signal(signal.SIGINT, previous)


def _in_foreground() -> bool:
    with suppress(OSError):
        return os.tcgetpgrp(0) == os.getpgrp()
    return False
