"""What several commands share. Commands import the rest of envclone only when they run, so that --help is quick."""

import json
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from envclone.clones.live import LiveClone
    from envclone.model.errors import EnvcloneError, Problem

Command = TypeVar("Command", bound=Callable[..., Any])

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
dependents_option = click.option("--dependents", is_flag=True, help="Add the services that depend on those named.")


def _choose_context(_: click.Context, __: click.Parameter, name: str | None) -> None:
    if name is not None:
        from envclone.load.chosen_cluster import choose_context

        if not name.strip():
            raise click.BadParameter("it is empty; name a context of your kubeconfig.")
        choose_context(name)


context_option = click.option(
    "--context",
    metavar="NAME",
    expose_value=False,
    callback=_choose_context,
    help="The Kubernetes context. Default: the project's, and never the current one.",
)


def runtime_option(command: Command) -> Command:
    choices = "What runs the services: process, docker or kubernetes."
    return click.option("--runtime", metavar="R", help=choices)(context_option(command))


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


def running_clone(name: str) -> "LiveClone":
    from envclone.clones.finding import find_running

    return find_running(project_if_any(), name)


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
