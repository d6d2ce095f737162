"""How a command ends: whatever it returns or raises becomes a message and an exit code."""

import errno
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress

import click

import envclone
from envclone.cli.common import INTERRUPTED, error_json, interruption, print_error, print_json

BROKEN_PIPE = 141
OWN_FAILURE = 125
"""Of `run` and `exec`, whose other codes are their command's."""


def exit_code_of(root: click.Command, arguments: list[str], begin: Callable[[], object]) -> int:
    """`begin` is called once an interrupt can be reported."""
    own = arguments[: arguments.index("--")] if "--" in arguments else arguments
    try:
        begin()
        with root.make_context("envclone", list(arguments)) as context:
            return root.invoke(context) or 0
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
    from envclone.model.errors import CloneError, EnvcloneError, InputError

    if isinstance(error, click.UsageError):
        path = error.ctx.command_path if error.ctx else "envclone"
        is_early = isinstance(error, click.NoSuchOption) and error.option_name == "--json" and path == "envclone"
        error = InputError(
            f"{'--json goes after the command' if is_early else error.format_message()} (see `{path} --help`)"
        )
    elif not isinstance(error, EnvcloneError) and _came_of_interrupt(error):
        error = interruption()
    elif isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        error = CloneError("there is no room left on the disk" + (f" of {error.filename}" if error.filename else ""))
    elif not isinstance(error, EnvcloneError):
        import traceback

        traceback.print_exception(error)
        error = EnvcloneError(f"this is a bug in envclone {envclone.__version__}: {error!r}")
    with suppress(OSError):
        print_error(error)
        if as_json:
            print_json(error_json(error))
    return error.exit_code


def _came_of_interrupt(error: BaseException | None) -> bool:
    """Python wraps one that arrives while a class is made or an extension is loaded."""
    while error and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error is not None
