"""The system as it is, which every candidate is held against."""

import hashlib
import os
from collections.abc import Callable, Collection
from functools import cached_property
from pathlib import Path

from envclone.api.candidates.content import Content
from envclone.api.candidates.editables import Editables
from envclone.api.candidates.protection import Protection, is_in
from envclone.api.candidates.relocating import binds_of, parts, places_of
from envclone.api.candidates.tree import files_at, top_of, tracked_files
from envclone.api.ingredients import ingredients
from envclone.api.reading import sound_project
from envclone.graph.plan import Plan
from envclone.graph.planning import plan_clone
from envclone.model.container import Build
from envclone.policy.sealing import openings
from envclone.runtimes.process.source import carried_files
from envclone.trials.knowledge.terms import fingerprint


class Stated:
    def __init__(self, root: Path, experiment: Path, runtime: str | None, state: Path) -> None:
        self._root, self._state, self.top = root, state, top_of(root)
        self.system, (self.trial,) = sound_project(root, [experiment], runtime)
        part = self.trial.constellation
        # Not proved, since a candidate may be what mends an edge.
        ttl = part.definition.settings.ttl
        self.plan = plan_clone(self.system, part, os.environ, ttl=ttl, sealed=not any(openings(part)))
        self.protection = Protection(self.trial, experiment, state)
        self.editables = Editables(self.plan, self.top, state)
        self._builds = [each for each in parts(self.plan) if isinstance(each, Build)]
        self._tracked = tracked_files(self.top)
        self.content = Content(self._files_in_use(), self._tracked, root)

    @property
    def has_builds(self) -> bool:
        return bool(self._builds)

    @cached_property
    def digest(self) -> str:
        plain = [each for each in parts(self.plan) if isinstance(each, str | int | float | Path)]
        return hashlib.sha256(ascii((self.content.digest, fingerprint(self.trial), plain)).encode()).hexdigest()

    @cached_property
    def named(self) -> set[Path]:
        """Every file and folder that reading the project may need."""
        system = self.system
        found = {place for contract in system.contracts.values() for place in ingredients(contract, system)}
        found |= set(system.definition.compose.files if system.definition.compose else ())
        places = {*found, *places_of(self.plan), *self.protection.fixed}
        return {Path(os.path.normpath(place)) for place in places if not place.is_relative_to(self._state)}

    def unseen_change(self, is_changed: Callable[[Path], bool], service: str | None = None) -> str | None:
        """Why a trial would run the working tree's version of a file, and not the candidate's."""
        return self.protection.unseen_change(is_changed, service) or self.editables.unseen_change(is_changed, service)

    def idle_change(self, touched: Collection[Path], plan: Plan) -> str | None:
        """Why a patch would hold without having been tried. `plan` is its own, with its changes marked."""
        part, stated = self.trial.constellation, self.plan
        if not touched or (plan.services, plan.resources, plan.cloud) != (
            stated.services,
            stated.resources,
            stated.cloud,
        ):
            return None
        written = {place for each in part.contracts.values() for place in ingredients(each, part) if place.is_file()}
        if any(is_in(path, {*written, self._root / "contracts"}) for path in touched):
            return None  # A schema still judges the traffic.
        shown = os.path.relpath(min(touched), self._root) + " or the rest of what it changes" * (len(touched) > 1)
        return f"nothing in this experiment's clone is made from {shown}"

    def files_to_copy(self) -> set[Path]:
        """All that git tracks, and in the project and its sources what it would add."""
        sources = (service.source.root for service in self.plan.services if service.source and service.on_host)
        folders = {folder for folder in (self._root, *sources) if folder.is_relative_to(self.top)}
        tracked = (
            file for path in self._tracked for file in (files_at(path, self._state) if path.is_dir() else [path])
        )
        files = {*(path for path in self._tracked if path.is_symlink()), *tracked}
        files = {file for file in files if not any(map(Path.is_symlink, file.parents[: -len(self.top.parts)]))}
        return files.union(*(files_at(folder, self._state) for folder in folders))

    def _files_in_use(self) -> set[Path]:
        part, compose = self.trial.constellation, self.system.definition.compose
        places = {place for contract in part.contracts.values() for place in ingredients(contract, part)}
        places |= {*places_of(self.plan), *self.protection.fixed, *self.protection.listed, self._root / "contracts"}
        places |= set(compose.files if compose else ())
        places -= {bind for bind in binds_of(self.plan) if not bind.is_relative_to(self.top)}
        outermost = (place for place in places if places.isdisjoint(place.parents))
        files = {
            file
            for place in outermost
            if not place.is_relative_to(self._state)
            for file in files_at(place, self._state)
        }
        sources = (service.source for service in self.plan.services if service.source and service.on_host)
        return files.union(*(carried_files(s, pattern, self._state) for s in sources for pattern in s.carry))
