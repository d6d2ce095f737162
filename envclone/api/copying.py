"""Copying a clone's state: into a snapshot, into a fork, and back into a clone. Code comes from the project's files."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from envclone.api.cloning import CloneOptions, Observer, start_clone
from envclone.api.envers import Replacements, replacing, system_for
from envclone.api.inheritance import Inheritance, capture, captured, refuse_trials_clone
from envclone.api.reading import sound_project
from envclone.api.versions import Versions
from envclone.clones.constellations import unpack
from envclone.clones.lifeline import Lifeline
from envclone.clones.live import LiveClone
from envclone.clones.making import require_free_name
from envclone.clones.owner import current_owner
from envclone.clones.snapshot_manifest import Snapshot
from envclone.clones.snapshots import Snapshots
from envclone.graph.system import System
from envclone.ledger.home import Home
from envclone.load.chosen_cluster import beside
from envclone.model.errors import InputError, Problem

if TYPE_CHECKING:
    from envclone.trials.planning import TrialPlan


def take_snapshot(live: LiveClone, name: str, observer: Observer, owner: str | None = None) -> Snapshot:
    return Snapshots(live.home).add(
        live.record, name, owner or current_owner(), lambda folder: capture(live, folder, observer)
    )


def fork_clone(live: LiveClone, options: CloneOptions, observer: Observer) -> tuple[LiveClone, System]:
    """Also returns the constellation that the fork runs. Like any new clone, it obeys the policy as it is now."""
    system, _ = project_of(live)
    with captured(live) as inherited:
        return start_from(inherited, system, (), options, observer)


def clone_from(
    root: Path,
    snapshot: str,
    services: Sequence[str],
    options: CloneOptions,
    observer: Observer,
    *,
    runtime: str | None = None,
    with_: Replacements = (),
    like: str | None = None,
    started: Lifeline | None = None,
) -> tuple[LiveClone, System]:
    with _opened(Home.of_user(), str(root), snapshot) as inherited:
        system = system_for(root, runtime or inherited.runtime, with_, like, observer.warn)
        return start_from(inherited, system, services, options, observer, started)


def start_from(
    inherited: Inheritance,
    system: System,
    services: Sequence[str],
    options: CloneOptions,
    observer: Observer,
    started: Lifeline | None = None,
) -> tuple[LiveClone, System]:
    """With no `services`, it runs those whose state this is."""
    if options.live:
        raise InputError(f"--live would write into your own folders, so it cannot start from {inherited.source}")
    require_free_name(Home.of_user(), str(system.definition.project), options.name)
    services = services or _still_there(inherited, system, observer)
    return start_clone(system, services, replace(options, inherited=inherited), observer, started)


def reset_clone(live: LiveClone, to: str | None, observer: Observer) -> None:
    """To a snapshot, or else to the state that it started from."""
    refuse_trials_clone(live)
    if to is None:
        origin = live.folder.origin
        live.renew(origin if origin.is_dir() else None, progress=observer.progress, warn=observer.warn)
        return
    with _opened(live.home, live.record.project, to) as inherited:
        for warning in inherited.fit(live.record.runtime, live.record.services):
            observer.warn(warning)
        live.renew(inherited.folder(observer), progress=observer.progress, warn=observer.warn)


def constellation_of(live: LiveClone) -> System:
    return unpack(live.packed_constellation(), live.record.name)


def project_of(
    live: LiveClone, experiments: Iterable[Path] = (), runtime: str | None = None, with_: Replacements = ()
) -> tuple[System, list["TrialPlan"]]:
    """The clone's project as its files are now, by default at the clone's versions and on its runtime."""
    versions = versions_of(live, with_)
    with beside(constellation_of(live).definition.settings.kubernetes.context):
        return sound_project(Path(live.record.project), experiments, runtime or live.record.runtime, versions)


def versions_of(live: LiveClone, with_: Replacements = ()) -> Versions:
    """The very commits that it runs, wherever their refs have moved since, but for what `with_` names."""
    refuse_trials_clone(live)
    definition, asked = constellation_of(live).definition, replacing(with_).replaced
    commits = {ref: commit for ref, commit in definition.choices.commits.items() if ref not in asked.values()}
    at = definition.at.commit if definition.at else None
    return Versions(at, {**definition.choices.replaced, **asked}, commits, rebuilt=tuple(live.record.services))


@contextmanager
def _opened(home: Home, project: str, name: str) -> Iterator[Inheritance]:
    with Snapshots(home).opened(project, name) as (snapshot, state):
        yield Inheritance("snapshot", name, snapshot.runtime, snapshot.services, lambda observer: state)


def _still_there(inherited: Inheritance, system: System, observer: Observer) -> list[str]:
    kept = [service for service in inherited.services if not system.root_problem(service)]
    if gone := [service for service in inherited.services if service not in kept]:
        message = f"{inherited.source} has {', '.join(gone)}, which the project no longer runs"
        if not kept:
            raise InputError(Problem("unknown-service", message))
        observer.warn(Problem("state-unused", message))
    return kept
