"""The `envclone` command: its options, its signals and its exit codes."""

import gc
import io
import os
import signal
import sys
from contextlib import suppress
from types import FrameType
from typing import NoReturn

import click

import envclone
from envclone.cli import (
    approving,
    automating,
    breaking,
    cloning,
    committing,
    comparing,
    copying,
    describing,
    drifting,
    exploring,
    faulting,
    learning,
    proving,
    remembering,
    reporting,
    running,
    serving,
)
from envclone.cli.common import error_json, example, print_error, print_json

INTERRUPTED, BROKEN_PIPE = 130, 141
OWN_FAILURE = 125
"""Of `run` and `exec`, whose other codes are their command's."""
SECTIONS = {
    "Describe": (
        describing.init,
        describing.config,
        describing.graph,
        proving.check,
        proving.compat,
        drifting.drift,
        describing.doctor,
    ),
    "Clone": (cloning.up, cloning.down, running.run, cloning.ls, cloning.env, cloning.logs, running.exec_, cloning.gc),
    "Copy state": (copying.snapshot, copying.fork, copying.reset, copying.snapshots),
    "Break and learn": (
        faulting.fault,
        breaking.trial,
        faulting.halt,
        remembering.journal,
        learning.findings,
        learning.graduate,
        approving.approve,
        reporting.report,
    ),
    "Search": (comparing.compare, exploring.explore, exploring.audit),
    "Automate": (committing.commit, committing.hook, automating.ci, serving.mcp),
}


class _Commands(click.Group):
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in self.commands and not ctx.resilient_parsing:
            from envclone.model.suggest import suggest

            raise click.UsageError(f"{args[0]!r} is not a command; {suggest(args[0], self.commands)}", ctx)
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{command.name:9}", command.get_short_help_str(70)) for command in commands])


@click.group(
    cls=_Commands,
    commands=[command for commands in SECTIONS.values() for command in commands],
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog=example("init --example", "trial"),
)
@click.option("-C", "folder", metavar="DIR", help="Run as if started in DIR.")
@click.version_option(envclone.__version__, prog_name="envclone", message="%(prog)s %(version)s")
def cli(folder: str | None) -> None:
    """Clone a system of services, break it on purpose, and learn whether a hypothesis held."""
    try:
        os.chdir(folder or os.getcwd())  # noqa: PTH109
    except OSError as error:
        raise click.UsageError(f"cannot work in {folder or 'this folder'}: {error.strerror}") from None
    if (context := click.get_current_context()).invoked_subcommand in ("trial", "ci", "commit"):
        from envclone.api.halts import series_of_trials

        context.with_resource(series_of_trials())


def main() -> NoReturn:
    # Most of a command's time goes to imports, which leave next to no garbage.
    gc.set_threshold(50_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, _interrupt)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, _interrupt)
    code = _run(sys.argv[1:])
    # Everything that had to be cleaned up has been, and a signal now would only add a traceback.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    gc.freeze()  # Or Python would search all of it once more on the way out.
    sys.exit(code)


def _interrupt(number: int, frame: FrameType | None) -> None:
    """Do whatever Ctrl-C would do now, which in an event loop is to cancel it in good order."""
    handler = signal.getsignal(signal.SIGINT)
    if callable(handler):
        handler(number, frame)


def _run(arguments: list[str]) -> int:
    own = arguments[: arguments.index("--")] if "--" in arguments else arguments
    try:
        with cli.make_context("envclone", list(arguments)) as context:
            return cli.invoke(context) or 0
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.ctx.get_help() if error.ctx else "")
        return error.exit_code
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE
    except (Exception, KeyboardInterrupt) as error:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        code = _report(error, as_json="--json" in own)
        # The command's name is the first argument that is neither an option nor the value of -C.
        name = next((word for before, word in zip(["", *own], own, strict=False) if "-C" not in (before, word[:2])), "")
        return OWN_FAILURE if name in ("run", "exec") and code != INTERRUPTED else code


def _report(error: BaseException, *, as_json: bool) -> int:
    from envclone.model.errors import EnvcloneError, InputError, Problem

    if isinstance(error, click.UsageError):
        path = error.ctx.command_path if error.ctx else "envclone"
        is_early = isinstance(error, click.NoSuchOption) and error.option_name == "--json" and path == "envclone"
        error = InputError(
            f"{'--json goes after the command' if is_early else error.format_message()} (see `{path} --help`)"
        )
    elif isinstance(error, KeyboardInterrupt):
        error = EnvcloneError(Problem("interrupted", "interrupted"))
        error.code, error.exit_code = "interrupted", INTERRUPTED
    elif not isinstance(error, EnvcloneError):
        import traceback

        traceback.print_exception(error)
        error = EnvcloneError(f"this is a bug in envclone {envclone.__version__}: {error!r}")
    with suppress(OSError):
        print_error(error)
        if as_json:
            print_json(error_json(error))
    return error.exit_code
