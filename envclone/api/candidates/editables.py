"""Keeping an editable install of a Python package from putting the working tree in the place of a candidate."""

import os
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from envclone.api.candidates.scripts import text_of
from envclone.api.candidates.tree import files_at
from envclone.graph.plan import Plan, ServicePlan, SourcePlan
from envclone.model.references import literal
from envclone.runtimes.process.editables import editable_paths, paths_in_copy


class Editables:
    def __init__(self, stated: Plan, top: Path, state: Path) -> None:
        self._services = {each.name: (each, each.source) for each in stated.services if each.source and each.on_host}
        homes = {top, stated.project, *(place for _, s in self._services.values() for place in (s.root, s.folder))}
        self._paths = [path for path in editable_paths(homes) if path.is_relative_to(top)]
        self._top, self._state = top, state
        self._imports: dict[str, set[str]] = {}

    def redirected(self, plan: Plan) -> Plan:
        """A patched service finds those packages in its own copy first. For a commit, the keeper sees to that."""
        return replace(plan, services=tuple(map(self._redirected, plan.services))) if self._paths else plan

    def unseen_change(self, is_changed: Callable[[Path], bool], only: str | None = None) -> str | None:
        """One that no copy can bring to a service, since the package's folder is not within its source.

        With `only`, no more than that service's own source is meant to change.
        """
        for name, (service, source) in self._services.items():
            for path in (path for path in self._paths if only in (None, name) and not path.is_relative_to(source.root)):
                places = (
                    place for word in self._imported(service, source) for place in (path / word, path / f"{word}.py")
                )
                for file in sorted(file for place in places for file in files_at(place, self._state)):
                    if (not only or file.is_relative_to(source.root)) and is_changed(file):
                        return (
                            f"it changes {file.relative_to(self._top)}, but {name} imports that from your working tree"
                            f" through an editable install; give {name} a `source.root` that holds {path}"
                        )
        return None

    def _redirected(self, service: ServicePlan) -> ServicePlan:
        if service.name not in self._services or service.source in (None, source := self._services[service.name][1]):
            return service
        own = [] if service.enver else list(map(literal, paths_in_copy(self._paths, source)))
        paths = [*filter(None, [service.env.get("PYTHONPATH")]), *own]
        return replace(service, env={**service.env, "PYTHONPATH": os.pathsep.join(paths)}) if own else service

    def _imported(self, service: ServicePlan, source: SourcePlan) -> set[str]:
        """The top packages that its code or command names."""
        if service.name not in self._imports:
            command = service.command if isinstance(service.command, str) else " ".join(service.command or ())
            texts = (text_of(file) for file in files_at(source.root, self._state) if file.suffix == ".py")
            names = {name for text in texts for name in re.findall(r"^\s*(?:from|import) +(\w+)", text, re.MULTILINE)}
            self._imports[service.name] = names.union(*re.findall(r"-m (\w+)|\b(\w+)(?:\.\w+)*:[a-z_]", command)) - {""}
        return self._imports[service.name]
