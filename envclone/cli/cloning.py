"""The commands on clones that outlive them: up, down, ls, env, logs, gc."""

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from envclone.cli import completers
from envclone.cli.common import (
    clone_manager,
    error_json,
    example,
    print_error,
    print_json,
    print_lines,
    print_warnings,
    project_root,
    running_clone,
)
from envclone.cli.options import (
    clone_argument,
    context_option,
    dependents_option,
    file_option,
    from_option,
    json_option,
    live_option,
    name_option,
    runtime_option,
    services_argument,
    ttl_option,
    with_option,
)

if TYPE_CHECKING:
    from contextlib import AbstractContextManager

    from envclone.clones.live import LiveClone
    from envclone.model.errors import Problem


def new_clone(
    services: tuple[str, ...],
    runtime: str | None,
    with_: tuple[str, ...],
    like: str | None = None,
    snapshot: str | None = None,
    **options: Any,
) -> "LiveClone":
    from envclone.clones.head_start import head_start

    with head_start(root := project_root(), runtime) as started:
        from envclone.api.cloning import CloneOptions, start_clone
        from envclone.api.envers import system_for
        from envclone.report.progress import showing_progress

        with showing_progress() as observer:
            if snapshot is not None:
                from envclone.api.copying import clone_from

                choices: dict[str, Any] = {"runtime": runtime, "with_": with_, "like": like, "started": started}
                return clone_from(root, snapshot, services, CloneOptions(**options), observer, **choices)[0]
            system = system_for(root, runtime, with_, like, observer.warn)
            return start_clone(system, services, CloneOptions(**options), observer, started)[0]


@click.command(epilog=example("up gateway --name mine --ttl 30m", "up --from seeded"))
@services_argument
@name_option
@runtime_option
@with_option
@click.option("--like", metavar="TRIAL", help="Rebuild the clone of this trial from the journal.")
@dependents_option
@ttl_option
@from_option
@live_option
@file_option("--edge-profile", "Make its edges as slow and as flaky as FILE says.")
@json_option
def up(
    services: tuple[str, ...],
    name: str | None,
    runtime: str | None,
    with_: tuple[str, ...],
    like: str | None,
    dependents: bool,
    ttl: str | None,
    snapshot: str | None,
    live: bool,
    edge_profile: str | None,
    as_json: bool,
) -> None:
    """Start a private clone of these services and all that they need."""
    profile = None if edge_profile is None else Path(edge_profile).absolute()
    options = {"name": name, "dependents": dependents, "ttl": ttl, "live": live, "edge_profile": profile}
    clone = new_clone(services, runtime, with_, like, snapshot, **options)
    hand_over(clone, as_json, snapshot and f"the snapshot {snapshot}")


def hand_over(clone: "LiveClone", as_json: bool, source: str | None) -> None:
    """It outlives this process only once its name has been printed."""
    try:
        from envclone.report.clones import clone_json, clone_lines

        if as_json:
            print_json(clone_json(clone.record))
        else:
            print_lines(clone_lines(clone.record, source))
    except BrokenPipeError:
        pass  # As with `| head -1`, where the name has been read.
    except BaseException:
        clone.remove()
        raise
    clone.detach()


@click.command(epilog=example("down mine"))
@click.argument("names", metavar="CLONE...", nargs=-1, shell_complete=completers.clones)
@click.option("--all", "everything", is_flag=True, help="Remove every clone of this project that was made here.")
@context_option
@json_option
def down(names: tuple[str, ...], everything: bool, as_json: bool) -> int:
    """Remove clones, with all their processes, containers and files."""
    if bool(names) == everything:
        raise click.UsageError("Name the clones to remove, or give --all.")
    if everything:
        project_root()  # Outside a project, there is no saying which are meant.
    manager = clone_manager()
    with _telling_of_wait():
        removal = manager.remove_all() if everything else manager.remove(names)
    return _report_removal(*removal, as_json)


@click.command(epilog=example("gc"))
@context_option
@json_option
def gc(as_json: bool) -> int:
    """Remove what killed or expired clones have left, in every project."""
    with _telling_of_wait():
        removal = clone_manager().collect()
    return _report_removal(*removal, as_json)


def _telling_of_wait() -> "AbstractContextManager[None]":
    from envclone.report.waiting import telling_of_wait

    return telling_of_wait("still removing; a stack's destroy, the engine or the cluster can take minutes")


def _report_removal(names: list[str], problems: "list[Problem]", as_json: bool) -> int:
    from envclone.model.errors import CloneError

    error = CloneError(*problems)
    if as_json:
        print_json({"removed": names, **(error_json(error) if problems else {})})
    else:
        print_lines([f"removed {name}" for name in names] or ([] if problems else ["Nothing to remove."]))
    print_error(error)
    return error.exit_code if problems else 0


@click.command(epilog=example("ls --all"))
@click.option("--all", "everything", is_flag=True, help="List the clones of every project.")
@context_option
@json_option
def ls(everything: bool, as_json: bool) -> None:
    """List this project's clones."""
    from envclone.clones.crashes import crashed_services
    from envclone.report.clones import clone_json, list_lines

    manager = clone_manager()
    records = manager.listed(everything=everything)
    crashed = crashed_services(records)
    if as_json:
        print_json({"clones": [clone_json(record, crashed[record.id]) for record in records]})
    else:
        print_lines(list_lines(records, crashed, with_project=everything or manager.project is None))


@click.command(epilog=example("env mine") + '\n  eval "$(envclone env mine)"')
@clone_argument
@json_option
def env(clone: str, as_json: bool) -> None:
    """Print a clone's addresses and AWS settings, for a shell."""
    variables = running_clone(clone).variables
    if as_json:
        print_json({"env": variables})
        return
    if "AWS_ENDPOINT_URL" in variables:
        # A profile or a session token left in the shell would go with the clone's dummy keys.
        leftovers = sorted(n for n in os.environ if n.startswith("AWS_") and n.isidentifier() and n not in variables)
        print_lines(f"unset {leftover}" for leftover in leftovers)
    print_lines(f"export {variable}={shlex.quote(value)}" for variable, value in variables.items())


@click.command(epilog=example("logs mine orders --tail 20 --follow"))
@clone_argument
@click.argument("services", metavar="[SERVICE]...", nargs=-1, shell_complete=completers.services_of_clone)
@click.option("--tail", metavar="N", type=click.IntRange(0), help="Only the last N lines of each log.")
@click.option("-f", "--follow", is_flag=True, help="Go on printing lines as they come.")
@json_option
def logs(clone: str, services: tuple[str, ...], tail: int | None, follow: bool, as_json: bool) -> None:
    """Print what a clone's services have printed, with secrets masked."""
    from envclone.model.errors import CloneError

    if follow and as_json:
        raise click.UsageError("--follow never ends, so it cannot go with --json.")
    live = clone_manager().running(clone, or_starting=True)
    lines = live.logs(services, tail, follow=follow)
    if as_json:
        by_service: dict[str, list[str]] = {}
        for label, line in lines:
            by_service.setdefault(label, []).append(line)
        print_json({"logs": by_service})
    else:
        print_lines(line if (label,) == services else f"{label} | {line}" for label, line in lines)
    if not follow and not live.is_starting:
        print_warnings(live.notices())
        try:
            print_warnings([crash for _, crash in live.crashes(with_logs=False)])
        except CloneError as error:  # As when its cluster is away. The logs are on this machine, and are printed.
            print_warnings(error.problems)
