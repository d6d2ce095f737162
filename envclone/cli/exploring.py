"""The commands that search for faults: explore and audit."""

import shlex
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from envclone.cli import completers
from envclone.cli.common import example, print_json, print_lines, project_root
from envclone.cli.consent import answer_option, consent_of
from envclone.cli.options import Command, experiment_argument, json_option, runtime_option, seed_option, with_option

if TYPE_CHECKING:
    from envclone.trials.exploring.result import Exploration


def _search_options(command: Command) -> Command:
    options = (
        click.option("--budget", metavar="DURATION", default="5m", help="Stop after this long. Default: 5m."),
        click.option(
            "--output",
            metavar="DIR",
            shell_complete=completers.folders,
            help="Where failures are written. Default: experiments/found.",
        ),
        seed_option,
        answer_option,
        runtime_option,
        json_option,
    )
    for option in reversed(options):
        command = option(command)
    return command


@click.command(epilog=example("explore experiments/explore/orders.yaml --budget 2m"))
@experiment_argument
@with_option
@_search_options
def explore(file: str, **options: Any) -> int:
    """Find the faults that break an experiment.

    It uses FILE's workload, probes and expectations, tries faults on the edges and services that they use, and writes
    each failure as a new experiment with the fewest and mildest faults. It exits 1 if it found one, and 3 if it found
    none but the budget left single faults untried.
    """
    from envclone.api import exploring
    from envclone.api.reading import find_experiment

    root = project_root()
    return _search(exploring.explore, root, find_experiment(root, file, (Path.cwd(), root)), **options)


@click.command(epilog=example("audit", "audit feature --budget 10m"))
@click.argument("rev", metavar="[REV]", default="HEAD")
@click.option(
    "--experiment",
    "files",
    metavar="FILE",
    shell_complete=completers.experiments,
    multiple=True,
    help="Use this one. Default: all under experiments/.",
)
@_search_options
def audit(rev: str, files: tuple[str, ...], **options: Any) -> int:
    """Find the failures that a commit has and its parent does not.

    It explores the services that REV touched, by default HEAD, and their edges. It exits 1 if it found one.
    """
    from functools import partial

    from envclone.api import exploring

    root = project_root()
    paths = [Path(file).absolute() if Path(file).is_file() else Path(file) for file in files]
    return _search(partial(exploring.audit, experiments=paths), root, rev, **options)


def _search(
    search: "Callable[..., Exploration]",
    root: Path,
    subject: str | Path,
    *,
    budget: str,
    output: str | None,
    answers: tuple[str, ...],
    as_json: bool,
    **options: Any,
) -> int:
    from envclone.api.exploring import Options
    from envclone.model.errors import InputError
    from envclone.model.units import parse_positive_duration
    from envclone.report.exploration import exploration_lines
    from envclone.report.progress import showing_progress

    try:
        seconds = parse_positive_duration(budget)
    except ValueError as error:
        raise InputError(f"--budget: {error}") from None
    consent, folder = consent_of((), answers), Path(output).absolute() if output else None
    with showing_progress() as shown:
        result = search(
            root, subject, Options(budget=seconds, output=folder, consent=consent, progress=shown.progress, **options)
        )
    if as_json:
        print_json(result.to_json())
    else:
        print_lines(exploration_lines(_from_here(result, root)))
    return result.exit_code


def _from_here(result: "Exploration", root: Path) -> "Exploration":
    """After `-C`, the commands to run its failures need that too."""
    if not click.get_current_context().find_root().params["folder"]:
        return result
    command = f"envclone -C {shlex.quote(str(root))}"
    failures = [replace(f, rerun=f.rerun and f.rerun.replace("envclone", command, 1)) for f in result.failures]
    return replace(result, failures=failures)
