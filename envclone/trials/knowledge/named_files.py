"""The project's files that an experiment's commands name. To edit a probe's script is to change the experiment."""

import hashlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from envclone.load.git import git
from envclone.model.experiment import Probe
from envclone.model.workload import CommandStep, Workload
from envclone.trials.planning import TrialPlan

Command = str | tuple[str, ...]
WORD = re.compile(r"""[^\s"'=;&|<>():,]+""")
QUOTED = re.compile(r"""(["'])(.+?)\1""")
REDIRECTION = re.compile(r"""(?<![-=])>>?\s*("[^"]*"|'[^']*'|[^\s;&|]+)""")
GENERATED = ("__pycache__", "node_modules")
MOST_LISTED = 100
"""A folder with more files than this has one digest for them all."""
LARGEST_TEXT = 8 << 20


def named_files(plan: TrialPlan) -> list[tuple[str, str]]:
    """Each one's path from the project's root, with a digest of its content."""
    root, contracts = plan.constellation.definition.root, plan.constellation.contracts
    sources = {name: each.source.folders(root)[1] for name, each in contracts.items() if each.source}
    under_test = [Path(os.path.normpath(folder)) for folder in (root, *sources.values())]
    places = {
        place
        for command, service in _commands(plan)
        if (folder := sources.get(service) if service else root)
        for place in command_places(command, folder)
        # A fix changes a service's source, and that must not count as a change of the experiment.
        if not any(tested.is_relative_to(place) for tested in under_test)
    }
    # The tree of a commit has only tracked files, and may lie in another repository's ignored folder.
    asks_git = plan.constellation.definition.at is None
    found: dict[str, str] = {}
    for place in places:
        digests = {os.path.relpath(file, root): _content(file) for file in _files(place, root, asks_git=asks_git)}
        if len(digests) > MOST_LISTED:
            digests = {
                os.path.relpath(place, root): hashlib.sha256(ascii(sorted(digests.items())).encode()).hexdigest()
            }
        found |= digests
    return sorted(found.items())


def _commands(plan: TrialPlan) -> Iterator[tuple[Command, str | None]]:
    experiment = plan.experiment
    steps = [step for step in experiment.before if isinstance(step, CommandStep)]
    commanding: list[CommandStep | Probe | Workload] = [*steps, *experiment.probes.values(), experiment.workload]
    yield from ((each.command, each.service) for each in commanding if each.command)
    for spec in experiment.faults:
        yield from ((command, None) for key in ("run", "undo") if (command := getattr(spec, key, None)))


def command_places(command: Command, folder: Path) -> Iterator[Path]:
    arguments = (command,) if isinstance(command, str) else command
    text = " ".join(REDIRECTION.sub(" ", argument) for argument in arguments)
    words = [*arguments, *WORD.findall(text), *(quoted for _, quoted in QUOTED.findall(text))]
    modules = [f"{module.replace('.', '/')}.py" for module in re.findall(r"(?:^| )-m +(\w[\w.]*)", text)]
    for word in (*words, *modules):
        if word and not word.startswith("/") and os.path.exists(path := os.path.normpath(folder / word)):  # noqa: PTH110
            yield Path(path)


def _files(place: Path, root: Path, *, asks_git: bool) -> list[Path]:
    """Without those that git ignores, which differ from machine to machine and from run to run."""
    options = ("--literal-pathspecs", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--")
    is_known = asks_git and git(root, "check-ignore", "--quiet", ".") is None
    listed = git(root, *options, os.path.realpath(place)) if is_known else None
    if listed is None:
        files = list(_walk(place))
    else:
        files = [file for name in listed.split("\0") if name for file in _walk(root / name)]
    return [file for file in files if not any(part in GENERATED for part in Path(os.path.relpath(file, root)).parts)]


def _walk(place: Path) -> Iterator[Path]:
    if place.is_file():
        yield place
    for folder, folders, names in os.walk(place):
        folders[:] = [name for name in folders if not name.startswith(".") and name not in GENERATED]
        yield from (file for name in names if (file := Path(folder, name)).is_file())


def _content(file: Path) -> str:
    try:
        with file.open("rb") as stream:
            if file.stat().st_size > LARGEST_TEXT:
                return hashlib.file_digest(stream, "sha256").hexdigest()
            return hashlib.sha256(stream.read().replace(b"\r\n", b"\n")).hexdigest()
    except OSError:
        return "unreadable"
