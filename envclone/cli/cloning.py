"""The commands on clones that outlive them: up, down, ls, env, logs, gc."""

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from envclone.cli.common import (
    context_option,
    dependents_option,
    error_json,
    example,
    json_option,
    print_error,
    print_json,
    print_lines,
    print_warnings,
    project_if_any,
    project_root,
    running_clone,
    runtime_option,
)
from envclone.cli.envers import like_option, with_option

if TYPE_CHECKING:
    from envclone.api.managing import Manager
    from envclone.clones.live import LiveClone
    from envclone.model.errors import Problem

live_option = click.option(
    "--live", is_flag=True, help="Use your source folders and bind mounts themselves, not copies."
)
name_option = click.option(
    "--name", metavar="N", help="The clone's name. Default: the project's, with a random ending."
)
ttl_option = click.option("--ttl", metavar="T", help="Remove the clone after this long. Default: 4h.")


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
@click.argument("services", metavar="[SERVICE]...", nargs=-1)
@name_option
@runtime_option
@with_option
@like_option
@dependents_option
@ttl_option
@click.option("--from", "snapshot", metavar="SNAPSHOT", help="Start with the data of this snapshot.")
@live_option
@click.option("--edge-profile", metavar="FILE", help="Make its edges as slow and as flaky as FILE says.")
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
@click.argument("names", metavar="CLONE...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Remove every clone of this project that was made here.")
@context_option
@json_option
def down(names: tuple[str, ...], everything: bool, as_json: bool) -> int:
    """Remove clones, with all their processes, containers and files."""
    from envclone.clones.registry import Registry
    from envclone.ledger.home import Home

    if bool(names) == everything:
        raise click.UsageError("Name the clones to remove, or give --all.")
    if not everything:
        return _report_removal(*_manager().remove(names), as_json)
    registry = Registry(Home.of_user())
    removed, problems = registry.remove_each(registry.all(str(project_root())))
    return _report_removal([record.name for record in removed], problems, as_json)


@click.command(epilog=example("gc"))
@context_option
@json_option
def gc(as_json: bool) -> int:
    """Remove what killed or expired clones have left, in every project."""
    return _report_removal(*_manager().collect(), as_json)


def _manager() -> "Manager":
    from envclone.api.managing import Manager

    return Manager(project_if_any(), lambda warning: print_warnings([warning]))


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
    from envclone.report.clones import clone_json, list_lines

    manager = _manager()
    records = manager.listed(everything=everything)
    if as_json:
        print_json({"clones": [clone_json(record) for record in records]})
    else:
        print_lines(list_lines(records, with_project=everything or manager.project is None))


@click.command(epilog=example("env mine") + '\n  eval "$(envclone env mine)"')
@click.argument("name", metavar="CLONE")
@json_option
def env(name: str, as_json: bool) -> None:
    """Print a clone's addresses and AWS settings, for a shell."""
    variables = running_clone(name).variables
    if as_json:
        print_json({"env": variables})
        return
    if "AWS_ENDPOINT_URL" in variables:
        # A profile or a session token left in the shell would go with the clone's dummy keys.
        leftovers = sorted(n for n in os.environ if n.startswith("AWS_") and n.isidentifier() and n not in variables)
        print_lines(f"unset {leftover}" for leftover in leftovers)
    print_lines(f"export {variable}={shlex.quote(value)}" for variable, value in variables.items())


@click.command(epilog=example("logs mine orders --tail 20 --follow"))
@click.argument("name", metavar="CLONE")
@click.argument("services", metavar="[SERVICE]...", nargs=-1)
@click.option("--tail", metavar="N", type=click.IntRange(0), help="Only the last N lines of each log.")
@click.option("-f", "--follow", is_flag=True, help="Go on printing lines as they come.")
@json_option
def logs(name: str, services: tuple[str, ...], tail: int | None, follow: bool, as_json: bool) -> None:
    """Print what a clone's services have printed, with secrets masked."""
    if follow and as_json:
        raise click.UsageError("--follow never ends, so it cannot go with --json.")
    clone = running_clone(name)
    lines = clone.logs(services, tail, follow=follow)
    if as_json:
        by_service: dict[str, list[str]] = {}
        for label, line in lines:
            by_service.setdefault(label, []).append(line)
        print_json({"logs": by_service})
    else:
        print_lines(line if (label,) == services else f"{label} | {line}" for label, line in lines)
    if not follow:
        print_warnings([*clone.notices(), *(_first_line(crash) for _, crash in clone.crashes())])


def _first_line(crash: "Problem") -> "Problem":
    """Without the excerpt of a log that has just been printed."""
    from dataclasses import replace

    return replace(crash, message=crash.message.partition(". Its last log lines")[0])
