"""The commands that copy a clone's state: snapshot, snapshots, fork, reset."""

import click

from envclone.cli import completers
from envclone.cli.cloning import hand_over
from envclone.cli.common import example, print_json, print_lines, print_warnings, project_if_any, running_clone
from envclone.cli.options import clone_argument, context_option, json_option, name_option, ttl_option
from envclone.cli.remembering import refuse_listing_options


@click.command(epilog=example("snapshot mine seeded", "up --from seeded"))
@clone_argument
@click.argument("name")
@json_option
def snapshot(clone: str, name: str, as_json: bool) -> None:
    """Save a clone's data folders, volumes and AWS state.

    The clone is paused meanwhile, so that all of it is of one moment. Memory is not copied.
    The snapshot stays until `envclone snapshots rm` removes it.
    """
    from envclone.api.copying import take_snapshot
    from envclone.report.progress import showing_progress
    from envclone.report.snapshots import snapshot_json, snapshot_lines

    live = running_clone(clone)
    with showing_progress() as observer:
        taken = take_snapshot(live, name, observer)
    if as_json:
        print_json(snapshot_json(taken))
    else:
        print_lines(snapshot_lines(taken))


@click.group(
    invoke_without_command=True, subcommand_metavar="[COMMAND]", epilog=example("snapshots", "snapshots rm seeded")
)
@click.option("--all", "everything", is_flag=True, help="List the snapshots of every project.")
@json_option
@click.pass_context
def snapshots(context: click.Context, everything: bool, as_json: bool) -> None:
    """List this project's snapshots, or remove some."""
    if context.invoked_subcommand:
        refuse_listing_options(context)
        return
    from envclone.clones.snapshots import Snapshots
    from envclone.ledger.home import Home
    from envclone.report.snapshots import list_lines, snapshot_json

    project = None if everything else project_if_any()
    found, problems = Snapshots(Home.of_user()).all(project)
    if as_json:
        print_json({"snapshots": [snapshot_json(each) for each in found]})
    else:
        print_lines(list_lines(found, with_project=project is None))
    print_warnings(problems)


@snapshots.command(epilog=example("snapshots rm seeded"))
@click.argument("names", metavar="SNAPSHOT...", nargs=-1, required=True, shell_complete=completers.snapshots)
@json_option
def rm(names: tuple[str, ...], as_json: bool) -> None:
    """Remove snapshots. The clones that were started from them are not affected."""
    from envclone.clones.snapshots import Snapshots
    from envclone.ledger.home import Home

    store, here = Snapshots(Home.of_user()), project_if_any()
    projects = {name: store.project_of(here, name) for name in names}
    for name, project in projects.items():
        store.remove(project, name)
    if as_json:
        print_json({"removed": list(projects)})
    else:
        print_lines(f"removed {name}" for name in projects)


@click.command(epilog=example("fork mine --name copy"))
@clone_argument
@name_option
@ttl_option
@context_option
@json_option
def fork(clone: str, name: str | None, ttl: str | None, as_json: bool) -> None:
    """Start another clone from a copy of this one's state.

    It gets the data folders, volumes and AWS state. Memory is not copied: each service starts afresh,
    from the project's files as they are now.
    """
    from envclone.api.cloning import CloneOptions
    from envclone.api.copying import fork_clone
    from envclone.report.progress import showing_progress

    live = running_clone(clone)
    with showing_progress() as observer:
        copy, _ = fork_clone(live, CloneOptions(name, ttl=ttl), observer)
    hand_over(copy, as_json, f"the clone {clone}")


@click.command(epilog=example("reset mine", "reset mine --to seeded"))
@clone_argument
@click.option(
    "--to",
    metavar="SNAPSHOT",
    shell_complete=completers.snapshots,
    help="The snapshot to go back to. Default: the state that the clone started from.",
)
@json_option
def reset(clone: str, to: str | None, as_json: bool) -> None:
    """Put a clone's state back, and restart its services.

    It keeps its name and addresses. What it has stored since is lost, its faults end, and its logs are emptied.
    """
    from envclone.api.copying import reset_clone
    from envclone.model.errors import Problem
    from envclone.report.clones import clone_json
    from envclone.report.progress import showing_progress

    live = running_clone(clone)
    with showing_progress() as observer:
        try:
            reset_clone(live, to, observer)
        except KeyboardInterrupt:
            observer.warn(Problem("half-reset", f"{clone} may be half reset, and not up; reset it again"))
            raise
    if as_json:
        print_json(clone_json(live.record))
    else:
        state = "the state that it started from" if to is None else f"the snapshot {to}"
        print_lines([f"{clone} is back at {state}, with fresh processes at the same addresses."])
