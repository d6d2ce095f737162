"""Listing and removing clones: those in the ledger, and those that other machines have in the chosen cluster."""

import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from envclone.clones.owner import current_owner
from envclone.clones.registry import Registry
from envclone.ledger.clones import CloneRecord
from envclone.ledger.home import Home
from envclone.load.chosen_cluster import chosen_context
from envclone.load.layout import settings_files
from envclone.model.errors import CloneError, EnvcloneError, InputError, PolicyError, Problem

if TYPE_CHECKING:
    from envclone.clones.in_cluster import InCluster
    from envclone.clones.live import LiveClone

Removal = tuple[list[str], list[Problem]]
"""The names of those that went, and why others did not."""


@dataclass(frozen=True)
class Manager:
    project: str | None
    warn: Callable[[Problem], None]

    def listed(self, *, everything: bool) -> list[CloneRecord]:
        return Registry(Home.of_user()).all(None if everything else self.project) + self._elsewhere(
            everything=everything
        )

    def running(self, name: str, *, or_starting: bool = False) -> "LiveClone":
        from envclone.clones.finding import find_running

        try:
            return find_running(self.project, name, or_starting=or_starting)
        except InputError:
            if not any(name in (record.name, record.id) for record in self._elsewhere(everything=False)):
                raise
        message = f"another machine keeps the clone {name}; from here only `ls`, `down` and `gc` reach it"
        raise InputError(Problem("clone-elsewhere", message))

    def remove(self, names: Sequence[str]) -> Removal:
        """One that another machine made must be of this project and this login."""
        registry, here, elsewhere = Registry(Home.of_user()), [], []
        for name in dict.fromkeys(names):
            try:
                here.append(registry.find(self.project, name))
            except InputError:
                if not (found := self._named_elsewhere(name)):
                    raise
                elsewhere.append(found)
        removed, problems = registry.remove_each(here)
        for record in elsewhere:
            try:
                with self._cluster() as cluster:
                    cluster.remove(record)
                removed.append(record)
            except CloneError as error:
                problems.append(Problem(error.code, f"{record.name}: {error}"))
        return [record.name for record in removed], problems

    def remove_all(self) -> Removal:
        """The project's clones that were made here."""
        registry = Registry(Home.of_user())
        removed, problems = registry.remove_each(registry.all(self.project))
        return [record.name for record in removed], problems

    def collect(self) -> Removal:
        """What is here is removed, and reported, even if the cluster fails."""
        removed, problems = Registry(Home.of_user()).collect()
        try:
            if self._context:
                with self._cluster() as cluster:
                    removed += cluster.collect()
        except EnvcloneError as error:
            if chosen_context() and (removed or problems):
                problems += error.problems
            else:
                self._do_without_cluster(error)
        return removed, problems

    def _named_elsewhere(self, name: str) -> CloneRecord | None:
        named = [record for record in self._elsewhere(everything=False) if name in (record.name, record.id)]
        own = [record for record in named if record.owner == current_owner()]
        if named and not own:
            raise PolicyError(Problem("not-owner", f"the clone {name} in the cluster belongs to {named[0].owner}"))
        if len(own) > 1:
            ids = ", ".join(record.id for record in own)
            raise InputError(
                Problem("unknown-clone", f"several clones in the cluster are named {name!r}; name one of: {ids}")
            )
        return own[0] if own else None

    def _elsewhere(self, *, everything: bool) -> list[CloneRecord]:
        if not self._context:
            return []
        try:
            with self._cluster() as cluster:
                records = cluster.others()
        except EnvcloneError as error:
            self._do_without_cluster(error)
            return []
        name = None if everything or not self.project else self._settings[0]
        return [record for record in records if name in (None, record.project)]

    def _do_without_cluster(self, error: EnvcloneError) -> None:
        """A teammate who lacks the project's cluster can still manage their own clones."""
        if chosen_context():
            raise error
        self.warn(Problem("no-cluster", f"the clones of other machines are left out: {error}"))

    def _cluster(self) -> "AbstractContextManager[InCluster]":
        from envclone.runtimes.kubernetes.locator import Locator

        locator = Locator.of(str(self._context), os.environ)
        from envclone.clones.in_cluster import in_cluster

        return in_cluster(locator, Home.of_user())

    @cached_property
    def _context(self) -> str | None:
        """Most projects name none, and should not pay for reading their settings."""
        if chosen_context() or not self.project:
            return chosen_context()
        is_named = any(
            os.access(file, os.R_OK) and b"context" in file.read_bytes().replace(b"\0", b"")
            for file in settings_files(Path(self.project))
        )
        return self._settings[1] if is_named else None

    @cached_property
    def _settings(self) -> tuple[str, str | None]:
        """The project's name and context. Its clones can be removed whatever is wrong with its files."""
        from envclone.load.project import load_settings

        settings = load_settings(root := Path(str(self.project)), [])
        return settings.name or root.name, settings.kubernetes.context
