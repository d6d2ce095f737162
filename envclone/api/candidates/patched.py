"""The copy of the working tree that one patch is applied to."""

import os
from collections.abc import Collection
from pathlib import Path

from envclone.api.candidates.outcomes import DroppedError
from envclone.api.candidates.patching import patch_failure
from envclone.api.candidates.relocating import binds_of, folders_of, parts, places_of, with_touched_from
from envclone.api.candidates.tree import Base
from envclone.graph.plan import Plan
from envclone.ledger.home import Home
from envclone.model.container import Build
from envclone.runtimes.process.source import carried_files, walk


class Patched:
    def __init__(self, base: Base, folder: Path, project: Path, patch: bytes) -> None:
        """Raises DroppedError, or OSError."""
        self.copy, self._top, self._project = base.copy_to(folder), base.top, project
        self._lent: list[Path] = []
        if failure := patch_failure(patch, self.copy.of(base.top), self.copy.of(project)):
            raise DroppedError("unappliable", f"it does not apply to the working tree: {failure}")
        changed = base.differences(self.copy)
        for path in sorted(changed):
            if self.copy.of(path).is_symlink() or base.has_link_at(path):
                raise DroppedError("forbidden", f"it changes the link {self._shown(path)}, which could lead anywhere")
        self.touched = base.with_aliases(changed)

    def lend(self, stated: Plan, named: Collection[Path]) -> None:
        """What the system names and the copy lacks: what git ignores, and what is outside the repository."""
        # A bind that is lent would seem to be outside the project, and a missing one is no mistake.
        ignored_binds = {path for path in binds_of(stated) if path.is_relative_to(self._top)}
        self._lent = self.copy.lend(
            place for place in named if place not in ignored_binds and place not in self.touched
        )

    def plan_from(self, plan: Plan, stated: Plan, state: Path, labels: dict[str, str]) -> Plan:
        """`plan` has the working tree's paths."""
        for place in sorted(places_of(plan) - places_of(stated)):
            if not place.is_relative_to(state) and not Path(os.path.realpath(place)).is_relative_to(self._top):
                raise DroppedError("forbidden", f"it reaches {place}, outside the working tree")
        moved = with_touched_from(plan, self.copy, self.touched, labels)
        sources = [s.source for s in moved.services if s.source and s.source.root.is_relative_to(self.copy.folder)]
        builds = (folder for part in parts(moved) if isinstance(part, Build) for folder in folders_of(part))
        whole = [self.copy.original(p) for p in (*builds, *binds_of(moved)) if p.is_relative_to(self.copy.folder)]
        own = [*whole, *(self.copy.original(source.root) for source in sources)]
        for place in self._lent:
            if any(map(place.is_relative_to, own)):
                self.copy.of(place).unlink()
        # As for the system as it is, a process gets of what git ignores only what it carries, and Docker gets it all.
        for bind in binds_of(moved).intersection(map(self.copy.of, whole)):
            self._add(list(walk(self.copy.original(bind), state)))
        for build in (part for part in parts(moved) if isinstance(part, Build)):
            for folder in (folder for folder in folders_of(build) if folder.is_relative_to(self.copy.folder)):
                self._add(self._sent_to_builder(folder, build, state))
        for before, after in zip(plan.services, moved.services, strict=True):
            if before.source and before.source != after.source:
                for pattern in before.source.carry:
                    self._add(carried_files(before.source, pattern, state))
        return moved

    def found(self, path: Path) -> Path:
        """A file of variables that the copy lacks is the working tree's, unless the patch removed it."""
        original = self.copy.original(path)
        return path if os.path.lexists(path) or original in self.touched else original

    def _sent_to_builder(self, folder: Path, build: Build, state: Path) -> list[Path]:
        from envclone.runtimes.docker.builds.context import Context
        from envclone.runtimes.docker.endpoint import find_endpoint
        from envclone.runtimes.docker.marks import Marks

        lists = (folder / f"{build.dockerfile or 'Dockerfile'}.dockerignore", folder / ".dockerignore")
        rules = next((path.read_text(errors="replace") for path in lists if path.is_file()), "")
        entries = Context(self.copy.original(folder), rules).entries(Marks(Home(state), find_endpoint(os.environ)))
        return [Path(entry.path) for _, entry in entries]

    def _add(self, files: Collection[Path]) -> None:
        self.copy.add((file for file in files if file not in self.touched and os.access(file, os.R_OK)), self._top)

    def _shown(self, path: Path) -> str:
        return os.path.relpath(path, self._project)
