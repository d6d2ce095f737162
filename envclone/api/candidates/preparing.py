"""From a candidate to a trial that is ready for a pool, or to the reason why it gets none."""

import hashlib
import os
import threading
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import count
from pathlib import Path

from envclone.api.candidates.builds import LABEL, remove_builds
from envclone.api.candidates.fairness import objections
from envclone.api.candidates.naming import Candidate, patch_texts
from envclone.api.candidates.outcomes import Dropped, DroppedError, Prepared
from envclone.api.candidates.patched import Patched
from envclone.api.candidates.protection import differs
from envclone.api.candidates.relocating import in_working_tree, with_changes_marked
from envclone.api.candidates.settings import with_setting
from envclone.api.candidates.stated import Stated
from envclone.api.candidates.tree import Base
from envclone.api.cloning import CloneOptions, plan_admitted
from envclone.api.versions import Versions, load_versions
from envclone.clones.scratch import remove_abandoned, scratch_folder
from envclone.graph.linking import link_contracts
from envclone.graph.plan import Plan
from envclone.graph.schemas import Schemas
from envclone.graph.system import System
from envclone.ledger.home import Home
from envclone.load.commits import find_commit
from envclone.model.definition import Definition
from envclone.model.enver import plain_name
from envclone.model.errors import CloneError, IncompatibleError, InputError, PolicyError, Problem
from envclone.model.suggest import suggest
from envclone.runtimes.process.folders import remove_tree
from envclone.trials.planning import Change, TrialPlan, TrialPlanner

KEPT_BUILDS = 40
PINNED_TAG = "tag-consumes-branch"
Planned = tuple[System, TrialPlan, Plan]


class Candidates:
    """Of one experiment. Leave its `with` block after the pool's, since clones use its files."""

    def __init__(self, root: Path, experiment: Path, runtime: str | None = None) -> None:
        """Raises InputError if the project or the experiment is unsound."""
        self._root, self._runtime, self._home = root, runtime, Home.of_user()
        self._stated = Stated(root, experiment, runtime, self._home.path)
        self.system, self.trial = self._stated.system, self._stated.trial
        self._cleanup, self._lock, self._numbers = ExitStack(), threading.Lock(), count(1)
        self._series = os.urandom(6).hex()
        self._commits: dict[tuple[str, str], Mapping[str, str]] = {}

    def __enter__(self) -> "Candidates":
        return self

    def __exit__(self, *error: object) -> None:
        self._cleanup.close()

    def require_known(self, candidates: Iterable[Candidate]) -> None:
        """Raises InputError for each service or ref that does not exist."""
        problems: list[Problem] = []
        for candidate in candidates:
            try:
                self._require_known(candidate)
            except InputError as error:
                problems += error.problems
        if problems:
            raise InputError(*problems)

    def digest(self, candidate: Candidate) -> str:
        """The same only while the candidate, the experiment and the system's files are."""
        commits: object = None
        if candidate.ref:
            with suppress(InputError):
                commits = sorted(self._version(candidate).choices.commits.items())
        parts = (self._stated.digest, candidate.service, candidate.setting, candidate.digest, commits or candidate.ref)
        return hashlib.sha256(ascii(parts).encode()).hexdigest()

    def prepare(self, candidate: Candidate) -> Prepared | Dropped:
        """Raises InputError if it names what does not exist, or if it or the working tree has changed meanwhile."""
        with self._lock:
            self._stated.content.require_unchanged()
            self._require_known(candidate)
            patch = b"\n".join(patch_texts(candidate)) if candidate.patches else None
            try:
                return self._in_place(candidate) if patch is None else self._patched(candidate, patch)
            except DroppedError as error:
                return error.dropped
            except IncompatibleError as error:
                return Dropped("incompatible", str(error))
            except (InputError, PolicyError) as error:
                if not (candidate.patches or candidate.service):
                    raise
                return Dropped("refused" if isinstance(error, PolicyError) else "invalid", str(error))

    def _require_known(self, candidate: Candidate) -> None:
        if (service := candidate.service) is None:
            return
        contracts = self.system.contracts
        if service not in contracts:
            message = f"the candidate {candidate.name!r}: {service!r} is not a service; {suggest(service, contracts)}"
            raise InputError(Problem("unknown-service", message))
        enver = self.system.definition.envers.get(service)
        if candidate.ref and (service, candidate.ref) not in self._commits:
            if enver and enver.repository:
                self._version(candidate)
            else:
                find_commit(self._root, candidate.ref)

    def _version(self, candidate: Candidate) -> Definition:
        """A branch stands for one commit throughout, even if it moves."""
        key = service, ref = candidate.service or "", candidate.ref or ""
        commits = {**self.system.definition.choices.commits, **self._commits.get(key, {})}
        definition = self._loaded(self._root, Versions(replaced={service: ref}, commits=commits))
        self._commits[key] = definition.choices.commits
        return definition

    def _loaded(self, root: Path, versions: Versions) -> Definition:
        definition, problems = load_versions(root, self._runtime, versions)
        # A candidate's tag only names a commit: its point is to be tried among the services as they are.
        if problems := [problem for problem in problems if not (versions.replaced and problem.code == PINNED_TAG)]:
            raise InputError(*problems)
        return definition

    def _in_place(self, candidate: Candidate) -> Prepared:
        if (service := candidate.service) is None:
            plan = plan_admitted(self.system, Schemas(self.trial.constellation), CloneOptions())
            return Prepared(self.system, replace(self.trial, change=Change(candidate.name, plan, self.trial)))
        if service not in self.trial.constellation.contracts:
            others = sorted(name for name in self.trial.constellation.contracts if plain_name(name) == service)
            pinned = f", whose contracts pin {', '.join(others)}" if others else ""
            raise DroppedError("invalid", f"{service} is not in this experiment's clone{pinned}")
        protection = self._stated.protection
        if candidate.setting:
            definition = with_setting(self.system, service, *candidate.setting)
            _require_seen(protection.unseen_setting(service, candidate.setting[0]))
        else:
            definition = self._version(candidate)
            if (enver := definition.envers.get(service)) and not enver.repository:
                theirs = partial(_in_commit, self._stated.top, enver.top)
                _forbid(protection.objection_to_version(service, theirs, enver.in_working_tree))
                _require_seen(self._stated.unseen_change(partial(differs, theirs=theirs), service))
        system, trial, plan = self._planned(definition)
        return self._fair(candidate, (system, trial, plan), plan)

    def _patched(self, candidate: Candidate, patch: bytes) -> Prepared:
        stated, number = self._stated, next(self._numbers)
        folder = self._folder / str(number)
        if number % KEPT_BUILDS == 0 and stated.has_builds:
            remove_builds(self._series, but_newest=KEPT_BUILDS)
        try:
            patched = Patched(self._base, folder, self._root, patch)
            copy = patched.copy
            _forbid(stated.protection.objection(patched.touched, copy.of, copy.original))
            _require_seen(stated.unseen_change(patched.touched.__contains__))
            patched.lend(stated.plan, stated.named)
            versions = Versions(commits=self.system.definition.choices.commits, checkout=self._root, lent=patched.found)
            definition, settings = self._loaded(copy.of(self._root), versions), self.system.definition.settings
            system, trial, plan = self._planned(replace(definition, settings=settings, copy_of=self._root))
            plan = in_working_tree(plan, copy)
            moved = patched.plan_from(plan, stated.plan, self._home.path, {LABEL: self._series})
            ready = self._fair(candidate, (system, trial, plan), moved)
            if change := ready.trial.change:
                _require_seen(stated.idle_change(patched.touched, change.clone))
            return replace(ready, release=partial(_remove, folder))
        except BaseException as error:
            _remove(folder)
            if isinstance(error, OSError):
                raise CloneError(f"the working tree could not be copied for {candidate.name}: {error}") from None
            raise

    def _planned(self, definition: Definition) -> Planned:
        system, problems = link_contracts(definition)
        if problems:
            raise InputError(*problems)
        planner = TrialPlanner(self.trial.experiment, system, damaged=False)
        trial = planner.plan()
        if planner.problems:
            raise InputError(*planner.problems)
        return system, trial, plan_admitted(system, Schemas(trial.constellation), CloneOptions())

    def _fair(self, candidate: Candidate, planned: Planned, moved: Plan) -> Prepared:
        (system, trial, plan), stated = planned, self._stated
        _forbid(next(objections(self.trial, stated.plan, trial, plan, stated.protection.commanded), None))
        change = Change(
            candidate.name, with_changes_marked(stated.editables.redirected(moved), stated.plan), self.trial
        )
        return Prepared(system, replace(trial, change=change))

    @cached_property
    def _folder(self) -> Path:
        remove_abandoned(self._home)
        if self._stated.has_builds:
            self._cleanup.callback(remove_builds, self._series)
        return self._cleanup.enter_context(scratch_folder(self._home))

    @cached_property
    def _base(self) -> Base:
        return Base(self._stated.top, self._stated.files_to_copy(), self._folder / "base")


def _forbid(objection: str | None) -> None:
    if objection:
        raise DroppedError("forbidden", objection)


def _require_seen(flaw: str | None) -> None:
    if flaw:
        raise DroppedError("invalid", flaw)


def _in_commit(top: Path, commit: Path, path: Path) -> Path:
    return commit / path.relative_to(top) if path.is_relative_to(top) else path


def _remove(folder: Path) -> None:
    with suppress(OSError):
        remove_tree(folder)
