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
        code = _report(error, own)
        # The command's name is the first argument that is neither an option nor the value of -C.
        name = next((word for before, word in zip(["", *own], own, strict=False) if "-C" not in (before, word[:2])), "")
        return OWN_FAILURE if name in ("run", "exec") and code != INTERRUPTED else code


def _report(error: BaseException, words: list[str]) -> int:
    from envclone.model.errors import CloneError, EnvcloneError, InputError

    if isinstance(error, click.UsageError):
        path = error.ctx.command_path if error.ctx else "envclone"
        error = InputError(f"{_usage_message(error, path, words)} (see `{path} --help`)")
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
        if "--json" in words:
            print_json(error_json(error))
    return error.exit_code


def _usage_message(error: click.UsageError, path: str, words: list[str]) -> str:
    option = error.option_name if isinstance(error, click.NoSuchOption) else ""
    if option == "--json" and path == "envclone":
        return "--json goes after the command"
    if option and path == "envclone fault add" and (setting := _as_setting(option, words)):
        return f"{option} is not an option; a fault's settings have no dashes: write {setting}"
    return error.format_message().replace("is not a valid integer range", "is not a whole number")


def _as_setting(option: str, words: list[str]) -> str | None:
    from envclone.model.fault import SPECS

    key = option.removeprefix("--").replace("-", "_")
    if not any(key.partition(".")[0] in spec.model_fields for spec in SPECS.values()):
        return None
    for word, following in zip(words, [*words[1:], ""], strict=True):
        name, _, value = word.partition("=")
        if name == option:
            return f"{key}={value or ('' if following.startswith('--') else following) or 'VALUE'}"
    return None


def _came_of_interrupt(error: BaseException | None) -> bool:
    """Python wraps one that arrives while a class is made or an extension is loaded."""
    while error and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error is not None
