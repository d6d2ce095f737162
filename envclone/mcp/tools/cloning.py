"""The tools that make and remove clones: up, down."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated

from pydantic import Field

from envclone.api.cloning import CloneOptions, start_clone
from envclone.api.copying import clone_from, project_of, start_from
from envclone.api.envers import system_for
from envclone.api.inheritance import captured
from envclone.clones.live import LiveClone
from envclone.mcp.call import Call
from envclone.mcp.connection import Connection
from envclone.mcp.tool import Fork, OwnClone, Result, Runtime, Versions, Word, briefly
from envclone.mcp.tools.breaking import FaultSummary, summarise_fault
from envclone.model.errors import CloneError, InputError
from envclone.model.section import Section


class CloneSummary(Result):
    name: str
    runtime: str
    sealed: Annotated[bool, Field(description="Whether its services are kept from reaching outside it.")]
    endpoints: dict[str, str]
    live_faults: Sequence[FaultSummary] = []
    warnings: Sequence[str] = []


def summarise_clone(live: LiveClone, *warnings: object) -> CloneSummary:
    record, faults = live.record, []
    with suppress(CloneError):
        faults = [summarise_fault(entry) for entry in live.faults() if entry.state.phase != "ended"]
    return CloneSummary(
        name=record.name,
        runtime=record.runtime,
        sealed=record.sealed,
        endpoints={
            f"{service}.{product}": live.redact(url)
            for service, about in record.services.items()
            for product, url in about["endpoints"].items()
        },
        live_faults=faults,
        warnings=briefly(warnings),
    )


class UpArguments(Section):
    services: list[Word] = Field([], description="These and all that they need. Default: everything.")
    name: Word | None = Field(None, description="Default: a free one.")
    versions: Versions = Field([])
    runtime: Runtime = None
    fork: Fork = None
    snapshot: Word | None = Field(None, alias="from", description="Start from this snapshot, which `status` lists.")


def up(connection: Connection, given: UpArguments, call: Call) -> CloneSummary:
    """Start a private clone of the services, from the files as they are now, and return when it is ready.

    You own it, and it ends with this connection. If the name is taken, nothing starts and the error has a `free_name`:
    never remove anything to make way. Later edits do not reach a clone; make a new one.

    To seed once and start over many times, `fork` the seeded clone. That copies its data and AWS state, but not its
    memory or faults, and writes never reach it.
    """
    if given.fork is not None and given.snapshot is not None:
        raise InputError("a clone starts from one state, so give `fork` or `from`, and not both")
    root, runtime, versions = connection.terms.root, given.runtime, given.versions
    original = None if given.fork is None else connection.forkable(given.fork)

    def start(name: str) -> LiveClone:
        options = CloneOptions(name)
        if original:
            system, _ = project_of(original, (), runtime, versions)
            with captured(original) as inherited:
                return start_from(inherited, system, given.services, options, call)[0]
        if given.snapshot is None:
            return start_clone(system_for(root, runtime, versions), given.services, options, call)[0]
        return clone_from(root, given.snapshot, given.services, options, call, runtime=runtime, with_=versions)[0]

    live = connection.make(given.name, start, call)
    return summarise_clone(live, *call.warnings)


class DownArguments(Section):
    clone: OwnClone


class Removed(Result):
    removed: list[str]


def down(connection: Connection, given: DownArguments, call: Call) -> Removed:
    """Destroy one of your own clones, with its processes and data. Another owner's is refused."""
    connection.remove(given.clone)
    return Removed(removed=[given.clone])
