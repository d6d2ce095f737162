"""The files that no candidate may change."""

import glob
import os
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from pathlib import Path

from envclone.api.candidates.importing import Importer
from envclone.api.candidates.scripts import Scripts, text_of
from envclone.api.candidates.tree import files_at
from envclone.api.ingredients import ingredients
from envclone.load import layout
from envclone.load.project import missing_path
from envclone.model.errors import InputError, Problem
from envclone.model.references import Command
from envclone.model.safeguards import Question
from envclone.model.workload import CommandStep
from envclone.trials.knowledge.named_files import command_places
from envclone.trials.planning import TrialPlan

POLICY = "which holds the policy"


@dataclass(frozen=True)
class Commanded:
    """A command of the experiment's that runs among a service's files, and so among the candidate's."""

    title: str
    service: str
    is_probe: bool
    scripts: Scripts
    places: Collection[Path]
    """The service's files and folders."""
    named: Collection[Path]

    def would_run(self, file: Path) -> bool:
        return is_in(file, self.named) or (is_in(file, self.places) and self.scripts.would_run(file))


def is_in(path: Path, places: Collection[Path]) -> bool:
    return any(each in places for each in (path, *path.parents))


class Protection:
    def __init__(self, trial: TrialPlan, file: Path, state: Path) -> None:
        """Raises InputError if `protect` names what is not there."""
        self._trial, self._state = trial, state
        self._system, self._root = trial.constellation, trial.constellation.definition.root
        self._sources = {name: ingredients(each, self._system) for name, each in self._system.contracts.items()}
        self._require_patterns()
        self.listed = _with_real_paths(self._matches(self._root))
        self.commanded = list(self._in_services())
        self.fixed = {
            path: what
            for place, what in (*self._of_host_commands(), *self._stated(file))
            for path in _with_real_paths([place])
        }

    def objection(
        self, touched: Collection[Path], copy_of: Callable[[Path], Path], original: Callable[[Path], Path]
    ) -> str | None:
        """To a patch. A file that it adds is matched in its copy."""
        listed = self.listed | set(map(original, self._matches(copy_of(self._root))))
        fixed = self.fixed | {original(path): POLICY for path in layout.settings_files(copy_of(self._root))}
        for path in sorted(touched):
            what = next((fixed[each] for each in (path, *path.parents) if each in fixed), None)
            if what := what or self._reason(path, listed, self.commanded):
                return f"it changes {self._shown(path)}, {what}"
        return None

    def objection_to_version(
        self, service: str, theirs: Callable[[Path], Path], original: Callable[[Path], Path]
    ) -> str | None:
        """To a commit of one service. The rest of that commit is not used, so it cannot alter anything."""
        commanded, places = [each for each in self.commanded if each.service == service], self._sources[service]
        if not commanded and not self._trial.experiment.protect:
            return None
        listed = self.listed | set(map(original, self._matches(theirs(self._root))))
        files = {file for place in places for file in files_at(place, self._state)}
        files |= {original(file) for place in places for file in files_at(theirs(place), self._state)}
        for path in sorted(files):
            if (what := self._reason(path, listed, commanded)) and differs(path, theirs):
                return f"it changes {self._shown(path)}, {what}"
        return None

    def unseen_change(self, is_changed: Callable[[Path], bool], service: str | None = None) -> str | None:
        """Why a trial would not be of the candidate: a command would load the working tree's version of a file."""
        for path, title in sorted(self._loaded_here.items()):
            if (service is None or is_in(path, self._sources[service])) and is_changed(path):
                return (
                    f"it changes {self._shown(path)}, but {title} loads that from your working tree; {_remedy(service)}"
                )
        return None

    def unseen_setting(self, service: str, name: str) -> str | None:
        for path, title in sorted(self._loaded_here.items()):
            if is_in(path, self._sources[service]) and re.search(rf"""["'.]{re.escape(name)}\b""", text_of(path)):
                return (
                    f"{title} loads {self._shown(path)} outside {service}, where {name} is not set; {_remedy(service)}"
                )
        return None

    @cached_property
    def _loaded_here(self) -> dict[Path, str]:
        """By the commands that run in the project's folder, each file with one that loads it."""
        commands = [(title, command) for title, command, service in self._commands() if command and not service]
        if not (commands := [each for each in commands if each[0] != "the policy"]):
            return {}
        places = {self._root, *(place for places in self._sources.values() for place in places)}
        outermost = (place for place in places if places.isdisjoint(place.parents))
        importer = Importer({file for place in outermost for file in files_at(place, self._state)}, self._root)
        return {path: title for title, command in commands for path in importer.loaded_by(command)}

    def _reason(self, path: Path, listed: Collection[Path], commanded: Collection[Commanded]) -> str | None:
        if is_in(path, listed):
            return "which `protect` lists"
        for each in commanded:
            is_image = each.is_probe and "dockerfile" in path.name.lower() and path in each.places
            if is_image or each.would_run(path):
                return f"which {each.title} may depend on, since it runs in {each.service}"
        return None

    def _shown(self, path: Path) -> str:
        return os.path.relpath(path, self._root)

    def _require_patterns(self) -> None:
        experiment = self._trial.experiment
        problems: list[Problem] = []
        for index, pattern in enumerate(experiment.protect):
            start = "/".join(takewhile(lambda part: glob.escape(part) == part, pattern.split("/")))
            problems += missing_path(self._root, start or ".", experiment.origin.at("protect", index))
        if problems:
            raise InputError(*problems)

    def _matches(self, root: Path) -> list[Path]:
        patterns = self._trial.experiment.protect
        return [path for pattern in patterns for path in layout.matches(pattern, (root,), Path(root.anchor))]

    def _stated(self, file: Path) -> Iterator[tuple[Path, str]]:
        trial, root = self._trial, self._root
        yield file, "which is the experiment"
        yield from ((path, POLICY) for path in layout.settings_files(root))
        if items := trial.experiment.workload.items:
            yield root / items, "which holds the experiment's items"
        if trial.profile:
            yield root / trial.profile.file, "which is the experiment's edge profile"
        for name, contract in self._system.contracts.items():
            if contract.external and contract.external.replay:
                yield root / contract.external.replay, f"which holds the answers of {name}"

    def _commands(self) -> Iterator[tuple[str, Command | None, str | None]]:
        experiment, policy = self._trial.experiment, self._system.definition.settings.policy
        yield from ((f"the probe {name!r}", each.command, each.service) for name, each in experiment.probes.items())
        yield "the workload", experiment.workload.command, experiment.workload.service
        steps = (step for step in experiment.before if isinstance(step, CommandStep))
        yield from (("a step of `before`", step.command, step.service) for step in steps)
        for spec, fault in zip(experiment.faults, self._trial.faults, strict=True):
            for service in {None, *(name for name, _ in fault.instances)}:
                yield from (("a fault's command", getattr(spec, key, None), service) for key in ("run", "undo"))
        checks = (step for step in (*policy.preflight, policy.notify) if step and not isinstance(step, Question))
        yield from (("the policy", step.command, None) for step in checks)

    def _named(self, command: Command, folder: Path) -> set[Path]:
        """Not a folder that holds a whole service, as `.` does."""
        tested = {self._root, *(place for places in self._sources.values() for place in places if place.is_dir())}
        return {place for place in command_places(command, folder) if not any(t.is_relative_to(place) for t in tested)}

    def _of_host_commands(self) -> Iterator[tuple[Path, str]]:
        """They run in the working tree in any case. But a candidate that needs them changed must not seem to hold."""
        tested = {place for places in self._sources.values() for place in places}
        for title, command, service in self._commands():
            if command and not service:
                named = self._named(command, self._root)
                folders = {place.parent for place in named if place.is_file()}
                near = {file for folder in folders for file in files_at(folder, self._state) if not is_in(file, tested)}
                scripts = Scripts(command, near, with_imports=True)
                yield from ((path, f"which {title} runs") for path in (*named, *filter(scripts.would_run, near)))

    def _in_services(self) -> Iterator[Commanded]:
        for title, command, service in self._commands():
            if command and service:
                places, is_probe = self._sources[service], title.startswith("the probe")
                files = {file for place in places for file in files_at(place, self._state)}
                source = self._system.contracts[service].source
                folders = {*filter(Path.is_dir, places), *([source.folders(self._root)[1]] if source else ())}
                named = _with_real_paths([place for folder in folders for place in self._named(command, folder)])
                # A workload is there to run the candidate's code, so what it imports may change.
                yield Commanded(title, service, is_probe, Scripts(command, files, with_imports=is_probe), places, named)


def _remedy(service: str | None) -> str:
    return f"to run that command among the candidate's files, give it `in: {service or 'SERVICE'}`"


def _with_real_paths(paths: Collection[Path]) -> set[Path]:
    return {Path(how(path)) for path in paths for how in (os.path.normpath, os.path.realpath)}


def differs(path: Path, theirs: Callable[[Path], Path]) -> bool:
    return _content(path) != _content(theirs(path))


def _content(path: Path) -> bytes | None:
    try:
        return path.read_bytes() if path.is_file() else None
    except OSError:
        return None
