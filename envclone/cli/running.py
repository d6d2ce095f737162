"""The commands that run the user's own command and pass on its exit code: run, exec."""

import os
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from envclone.cli import completers
from envclone.cli.cloning import new_clone
from envclone.cli.common import example, print_json, print_lines, print_warnings, project_root, running_clone
from envclone.cli.options import (
    clone_argument,
    dependents_option,
    fork_option,
    from_option,
    json_option,
    live_option,
    runtime_option,
    services_argument,
    ttl_option,
    with_option,
)

if TYPE_CHECKING:
    from envclone.api.cloning import Observer
    from envclone.clones.live import LiveClone
    from envclone.trials.answers import Answer

NOT_FOUND, NOT_RUNNABLE = 127, 126


class _WithCommand(click.Command):
    """Everything after `--` is the user's command, and reaches the callback as `command`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        cut = args.index("--") if "--" in args else len(args)
        has_each = any(word.partition("=")[0] == "--each" for word in args[:cut])
        needs_none = has_each or ctx.resilient_parsing or set(args) & set(ctx.help_option_names)
        if not args[cut + 1 :] and not needs_none:
            raise click.UsageError("Put the command to run after `--`.", ctx)
        rest = super().parse_args(ctx, args[:cut])
        ctx.params["command"] = args[cut + 1 :]
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "-- CMD..."]


@click.command(
    cls=_WithCommand,
    epilog=example(
        "run gateway -- pytest tests/",
        "run --fork mine -- ./migrate",
        "run --fork mine --each ./model-a --each ./model-b --question 'Who paid twice?'",
    ),
)
@services_argument
@runtime_option
@with_option
@dependents_option
@ttl_option
@from_option
@live_option
@fork_option
@click.option(
    "--each", metavar="CMD", multiple=True, help="In place of `-- CMD`: shell commands, each in its own clone."
)
@click.option("--question", metavar="TEXT", help="The standard input of every --each. Default: what is piped in.")
@json_option
def run(
    services: tuple[str, ...],
    runtime: str | None,
    with_: tuple[str, ...],
    dependents: bool,
    ttl: str | None,
    snapshot: str | None,
    live: bool,
    fork: str | None,
    each: tuple[str, ...],
    question: str | None,
    as_json: bool,
    command: list[str],
) -> int:
    """Run a command against a fresh clone, then remove the clone.

    With --each, it reports what every command answered, and where they disagree.
    """
    from envclone.model.errors import CloneError

    if each and command:
        raise click.UsageError("--each takes the place of `-- CMD`; give a question with --question.")
    if not each and (as_json or question is not None):
        raise click.UsageError(f"{'--json' if as_json else '--question'} goes only with --each.")
    if each and live:
        raise click.UsageError("With --live the commands of --each would share your folders, and not be independent.")
    if not all(map(str.strip, each)):
        raise click.UsageError("--each needs a command.")
    if fork is not None and snapshot is not None:
        raise click.UsageError("--fork cannot go with --from.")
    options: dict[str, Any] = {"dependents": dependents, "ttl": ttl, "live": live, "holds_recordings": True}
    if each:
        with _clone_maker(fork, snapshot, services, runtime, with_, options) as (make, observer):
            from envclone.api.asking import Question, ask_each

            answers = ask_each(each, make, Question(question), observer)
        return _report(answers, as_json)
    if fork is None:
        clone = new_clone(services, runtime, with_, snapshot=snapshot, **options)
    else:
        with _clone_maker(fork, snapshot, services, runtime, with_, options) as (make, _):
            clone = make()
    try:
        from envclone.clones.external.publishing import publish_all

        told = clone.notices()
        code = _attend(clone, command, None)
        with suppress(CloneError):
            print_warnings(notice for notice in clone.notices() if notice not in told)
        print_warnings(publish_all(clone.folder, "the command failed" if code else None))
        return code
    finally:
        clone.remove()


@contextmanager
def _clone_maker(
    fork: str | None,
    snapshot: str | None,
    services: Sequence[str],
    runtime: str | None,
    with_: Sequence[str],
    options: dict[str, Any],
) -> "Iterator[tuple[Callable[[], LiveClone], Observer]]":
    """All the clones that it makes are alike, and start from the same state."""
    from envclone.api.cloning import CloneOptions, start_clone
    from envclone.api.copying import clone_from, project_of, start_from
    from envclone.api.envers import system_for
    from envclone.api.inheritance import captured
    from envclone.report.progress import showing_progress

    with showing_progress() as observer:
        if snapshot is not None:
            start = partial(clone_from, project_root(), snapshot, runtime=runtime, with_=with_)
            yield lambda: start(services, CloneOptions(**options), observer)[0], observer
            return
        if fork is None:
            system = system_for(project_root(), runtime, with_)
            yield lambda: start_clone(system, services, CloneOptions(**options), observer)[0], observer
            return
        system, _ = project_of(original := running_clone(fork), (), runtime, with_)
        with captured(original) as inherited:
            yield lambda: start_from(inherited, system, services, CloneOptions(**options), observer)[0], observer


def _report(answers: "Sequence[Answer]", as_json: bool) -> int:
    from envclone.report.answers import answers_json, answers_lines
    from envclone.trials.answers import disagreements

    if as_json:
        print_json(answers_json(answers, disagreements(answers)))
    else:
        print_lines(answers_lines(answers, disagreements(answers)))
    return next((answer.exit for answer in answers if answer.exit), 0)


@click.command("exec", cls=_WithCommand, epilog=example("exec mine orders -- ls"))
@clone_argument
@click.argument("service", shell_complete=completers.services_of_clone)
def exec_(clone: str, service: str, command: list[str]) -> int:
    """Run a command in a service's container or folder, with its environment."""
    return _attend(running_clone(clone), command, service)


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
