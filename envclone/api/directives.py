"""Doing what a commit's message asks for, with that commit's files."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from envclone.api.changes import changed_services
from envclone.api.cloning import CloneOptions, Observer, start_clone, try_experiment
from envclone.api.envers import plans_at, system_at
from envclone.api.reading import find_experiment
from envclone.api.requests import Request
from envclone.clones.live import LiveClone
from envclone.clones.making import CLONE_NAME
from envclone.clones.registry import Registry
from envclone.graph.plan import WORKLOAD, Plan
from envclone.graph.system import System
from envclone.ledger.branch_clones import Note, read_notes, write_notes
from envclone.ledger.clones import CloneRecord
from envclone.ledger.home import Home
from envclone.ledger.turns import Turn
from envclone.load.branches import clone_name, fork_point
from envclone.load.commits import find_commit
from envclone.load.directives import Create, Delete, Directive, Trial
from envclone.model.errors import CloneError, EnvcloneError, InputError, PolicyError, Problem
from envclone.policy.ladder import climbing

if TYPE_CHECKING:
    from envclone.trials.planning import TrialPlan
    from envclone.trials.result import TrialResult


@dataclass
class Outcome:
    clones: list[CloneRecord] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    trials: list["TrialResult"] = field(default_factory=list)
    errors: list[EnvcloneError] = field(default_factory=list)


def obey(request: Request, turn: Turn, runtime: str | None, observer: Observer) -> Outcome:
    """Clones are made and removed in the commit's turn. Trials follow, and hold up no later commit."""
    outcome = Outcome()
    try:
        try:
            trials = _plan_trials(request, runtime)
            if changes := [directive for directive in request.directives if not isinstance(directive, Trial)]:
                turn.wait(lambda: observer.progress("commit", "waiting for an earlier commit", True))
                _BranchClones(request, runtime, observer, outcome).follow(changes)
        finally:
            turn.end()
    except EnvcloneError as error:
        return replace(outcome, errors=[error])
    for system, plan in trials:
        try:
            observer.progress("trial", plan.experiment.origin.file, True)
            outcome.trials.append(try_experiment(system, plan, None, observer))
        except EnvcloneError as error:
            outcome.errors.append(error)
    return outcome


def system_for(create: Create, project: Path, commit: str, runtime: str | None) -> System:
    """The project at that commit, with the versions that the directive asks for."""
    versions = dict(create.with_)
    if create.base:
        base, own = find_commit(project, create.base), system_at(project, at=commit, runtime=runtime)
        changed = changed_services(own, project, fork_point(find_commit(project, commit), base), commit)
        shared = system_at(project, at=base.hash, runtime=runtime).contracts.keys() & own.contracts.keys()
        versions = {name: base.hash for name in sorted(shared - changed) if "@" not in name}
    return system_at(project, at=commit, with_=versions, runtime=runtime)


def _plan_trials(request: Request, runtime: str | None) -> list[tuple[System, "TrialPlan"]]:
    if not (wanted := [directive for directive in request.directives if isinstance(directive, Trial)]):
        return []
    system = system_at(request.project, at=request.commit, runtime=runtime)
    root, repository = system.definition.root, find_commit(request.project, request.commit).repository
    tree, paths = (root / os.path.relpath(repository, request.project)).resolve(), []
    for trial in wanted:
        with _blamed_on(trial):
            paths.append(find_experiment(root, trial.file, [root]))
            if not paths[-1].resolve().is_relative_to(tree):
                raise InputError(f"{trial.file!r} is a link that leads out of the commit")
    return [(system, plan) for plan in climbing(plans_at(system, list(dict.fromkeys(paths))), system)]


@contextmanager
def _blamed_on(directive: Directive) -> Iterator[None]:
    """Bad input that is in no file is on the directive's line."""
    try:
        yield
    except InputError as error:
        raise InputError(*(replace(p, location=p.location or directive.location) for p in error.problems)) from None


@dataclass(frozen=True)
class _WarningsHeld:
    """For a start whose warnings the next one repeats, if there is a next one."""

    observer: Observer
    warnings: list[Problem] = field(default_factory=list)

    def progress(self, subject: str, text: str, done: bool) -> None:
        self.observer.progress(subject, text, done)

    def warn(self, warning: Problem) -> None:
        self.warnings.append(warning)


class _BranchClones:
    def __init__(self, request: Request, runtime: str | None, observer: Observer, outcome: Outcome) -> None:
        self._request, self._runtime, self._observer, self._outcome = request, runtime, observer, outcome
        self._home, self._notes_file = Home.of_user(), request.folder / "clones.json"
        self._registry, self._notes = Registry(self._home), read_notes(self._notes_file)

    def follow(self, directives: Sequence[Create | Delete]) -> None:
        for directive in directives:
            with _blamed_on(directive):
                if isinstance(directive, Create):
                    self._create(directive)
                else:
                    self._delete(directive)
            write_notes(self._notes_file, self._notes)

    def _create(self, create: Create) -> None:
        request, name = self._request, create.name or clone_name(self._request.branch)
        if not CLONE_NAME.fullmatch(name):
            raise InputError(f"{name!r} cannot name a clone; use up to 100 letters, digits and _ . / @ + -")
        system = system_for(create, request.project, request.commit, self._runtime)
        ports = self._ports_of(name)
        if (previous := self._find(name)) and previous.state == "running":
            self._rehearse(system, create, name)

        def make_room(plan: Plan) -> Plan:
            if self._remove(name):
                self._observer.progress(name, "the previous clone is removed", True)
            return replace(plan, kept_ports={(WORKLOAD, callee): port for callee, port in ports.items()})

        options = CloneOptions(name=name, ttl=create.ttl, make_room=make_room)
        clone, _ = start_clone(system, create.services, options, self._observer)
        try:
            self._notes[name] = Note(clone.record.id, request.branch, ports | clone.ports)
        except BaseException:
            clone.remove()
            raise
        clone.detach()
        self._outcome.clones.append(clone.record)
        for callee, port in clone.ports.items():
            if ports.get(callee, port) != port:
                self._observer.warn(Problem("port-taken", f"{callee} has moved: its port {ports[callee]} is in use"))

    def _rehearse(self, system: System, create: Create, name: str) -> None:
        """The old clone must give up its name and ports first, so it goes only once the commit is known to start."""
        self._observer.progress(name, "trying the commit before the previous clone is removed", True)
        options, held = CloneOptions(ttl=create.ttl, holds_recordings=True), _WarningsHeld(self._observer)
        try:
            # The policy may have no room for one more. Any other refusal comes again before anything is removed.
            with suppress(PolicyError):
                start_clone(system, create.services, options, held)[0].remove()
        except CloneError as error:
            for warning in held.warnings:
                self._observer.warn(warning)
            message = f"the previous clone {name} is kept; `envclone down {name}` removes it"
            raise CloneError(*error.problems, Problem(error.code, message)) from None

    def _delete(self, delete: Delete) -> None:
        """With no name, the branch's own clone, and those that its commits made under other names."""
        branch = self._request.branch
        names = [delete.name or clone_name(branch)]
        for name, note in self._notes.items() if delete.name is None else ():
            record = self._find(name)
            if note.branch == branch and (record is None or record.id == note.clone_id):
                names.append(name)
        for name in names:
            if self._remove(name):
                self._outcome.removed.append(name)
            self._notes.pop(name, None)

    def _ports_of(self, name: str) -> dict[str, int]:
        record, note = self._find(name), self._notes.get(name)
        if record and record.state == "running" and (note is None or note.clone_id != record.id):
            with suppress(CloneError):
                return LiveClone(record, self._home).ports
        return note.ports if note else {}

    def _find(self, name: str) -> CloneRecord | None:
        return next((record for record in self._registry.all(str(self._request.project)) if record.name == name), None)

    def _remove(self, name: str) -> bool:
        if record := self._find(name):
            self._registry.remove(record)
            self._outcome.clones = [made for made in self._outcome.clones if made.id != record.id]
        return record is not None
