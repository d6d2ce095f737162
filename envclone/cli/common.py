"""What several commands share. Commands import the rest of envclone only when they run, so that --help is quick."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from envclone.api.managing import Manager
    from envclone.clones.live import LiveClone
    from envclone.model.errors import EnvcloneError, Problem

INTERRUPTED = 130


def example(*commands: str) -> str:
    return "\b\nExample:\n" + "\n".join(f"  envclone {command}" for command in commands)


def project_root() -> Path:
    from envclone.load.layout import find_root

    return find_root(Path.cwd())


def project_if_any() -> str | None:
    """Clones can be managed from anywhere, since their project may have been deleted."""
    from envclone.model.errors import InputError

    try:
        return str(project_root())
    except (InputError, FileNotFoundError):
        return None


def clone_manager() -> "Manager":
    from envclone.api.managing import Manager

    return Manager(project_if_any(), lambda warning: print_warnings([warning]))


def running_clone(name: str) -> "LiveClone":
    return clone_manager().running(name)


def print_lines(lines: Iterable[str], *, err: bool = False) -> None:
    for line in lines:
        click.echo(line, err=err, color=False if os.environ.get("NO_COLOR") else None)


def print_json(report: Mapping[str, Any]) -> None:
    # The same JSON, but GitHub's runner would obey `##[` anywhere in a line.
    click.echo(json.dumps(report, indent=2).replace("##[", r"#\u0023["))


def error_json(error: "EnvcloneError") -> dict[str, Any]:
    problems = [problem.to_json() for problem in error.problems]
    return {"error": {"code": error.code, "message": str(error)}, "problems": problems}


def print_warnings(warnings: "Iterable[Problem]") -> None:
    print_lines((f"{click.style('warning:', fg='yellow')} {warning}" for warning in warnings), err=True)


def print_error(error: "EnvcloneError") -> None:
    print_lines((f"{click.style('error:', fg='red')} {problem}" for problem in error.problems), err=True)


def interruption() -> "EnvcloneError":
    from envclone.model.errors import EnvcloneError, Problem

    error = EnvcloneError(Problem("interrupted", "interrupted"))
    error.code, error.exit_code = "interrupted", INTERRUPTED
    return error


def worst_error_json(errors: "Sequence[EnvcloneError]") -> dict[str, Any]:
    """Nothing, if there is no error."""
    from envclone.model.exit_codes import worst_exit_code

    worst = worst_exit_code(error.exit_code for error in errors)
    return next((error_json(error) for error in errors if error.exit_code == worst), {})
