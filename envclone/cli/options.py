"""The options and arguments that several commands take, so that each is spelled and completed alike."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from envclone.cli import completers
from envclone.model.runtimes import RUNTIMES

Command = TypeVar("Command", bound=Callable[..., Any])


def _choose_context(context: click.Context, _: click.Parameter, name: str | None) -> None:
    if name is not None and not context.resilient_parsing:
        from envclone.load.chosen_cluster import choose_context

        if not name.strip():
            raise click.BadParameter("it is empty; name a context of your kubeconfig.")
        choose_context(name)


clone_argument = click.argument("clone", shell_complete=completers.clones)
experiment_argument = click.argument("file", shell_complete=completers.experiments)
services_argument = click.argument("services", metavar="[SERVICE]...", nargs=-1, shell_complete=completers.services)

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
dependents_option = click.option("--dependents", is_flag=True, help="Add the services that depend on those named.")
live_option = click.option(
    "--live", is_flag=True, help="Use your source folders and bind mounts themselves, not copies."
)
name_option = click.option(
    "--name", metavar="NAME", help="The clone's name. Default: the project's, with a random ending."
)
ttl_option = click.option(
    "--ttl", metavar="DURATION", help="Remove the clone after this long. Default: the project's, or else 4h."
)
with_option = click.option(
    "--with",
    "with_",
    metavar="SERVICE@REF",
    multiple=True,
    shell_complete=completers.services,
    help="Take this service from that branch, tag or commit.",
)
from_option = click.option(
    "--from",
    "snapshot",
    metavar="SNAPSHOT",
    shell_complete=completers.snapshots,
    help="Start with the data of this snapshot.",
)
fork_option = click.option(
    "--fork",
    metavar="CLONE",
    shell_complete=completers.clones,
    help="Start from a copy of this clone's state, not its memory.",
)
seed_option = click.option(
    "--seed", metavar="N", type=click.IntRange(0, 2**63), help="Make the random choices as before."
)
strict_option = click.option(
    "--strict", is_flag=True, help="Take a sender to send whatever its schema allows, declared or not."
)
require_proof_option = click.option(
    "--require-proof", is_flag=True, help="Exit 3 if an edge is unknown or has no schema."
)
context_option = click.option(
    "--context",
    metavar="NAME",
    expose_value=False,
    callback=_choose_context,
    help="The Kubernetes context. Default: the project's, and never the current one.",
)


def runtime_option(command: Command) -> Command:
    """With --context, which goes wherever a runtime is chosen."""
    meaning = f"What runs the services: {', '.join(RUNTIMES)}. Default: the project's."
    option = click.option("--runtime", metavar="RUNTIME", shell_complete=completers.runtimes, help=meaning)
    return option(context_option(command))


def file_option(name: str, meaning: str, **rest: Any) -> Callable[[Command], Command]:
    return click.option(name, metavar="FILE", shell_complete=completers.files, help=meaning, **rest)
