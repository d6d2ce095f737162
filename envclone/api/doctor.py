"""`doctor`: whether this machine can make clones."""

import platform
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Literal

from envclone.clones.registry import Registry, is_forsaken
from envclone.ledger.home import Home
from envclone.model.errors import CloneError, EnvcloneError, InputError
from envclone.model.runtimes import CONTAINER_RUNTIMES
from envclone.runtimes.containers.runtime import container_runtime
from envclone.runtimes.process.limits import raise_open_file_limit
from envclone.runtimes.process.ports import PortLeases

Status = Literal["ok", "warning", "failed"]
LEAST_FREE_BYTES = 200 << 20
LEAST_OPEN_FILES = 4096


@dataclass(frozen=True)
class Diagnosis:
    name: str
    status: Status
    detail: str


def diagnose() -> Iterator[Diagnosis]:
    checks: dict[str, Callable[[], tuple[Status, str]]] = {
        "system": _system,
        "git": _git,
        "state folder": _state_folder,
        "clones": _clones,
        "ports": _ports,
        "open files": _open_files,
        "AWS emulator": _emulator,
        **{container_runtime(name).title: partial(_runtime, name) for name in CONTAINER_RUNTIMES},
        "Pulumi": _pulumi,
        "project": _project,
    }
    for name, check in checks.items():
        try:
            yield Diagnosis(name, *check())
        except (EnvcloneError, OSError) as error:
            yield Diagnosis(name, "failed", str(error))


def _system() -> tuple[Status, str]:
    about = f"{platform.system()} {platform.machine()}, Python {platform.python_version()}"
    return ("ok", about) if sys.platform in ("linux", "darwin") else ("failed", f"{about}; use Linux or macOS")


def _git() -> tuple[Status, str]:
    from envclone.load.git import unfit_git

    found = shutil.which("git")
    if found and (unfit := unfit_git()):
        return "warning", unfit
    return ("ok", found) if found else ("warning", "not on PATH, so ignored files are copied into clones too")


def _state_folder() -> tuple[Status, str]:
    home = Home.of_user()
    home.create()
    tempfile.TemporaryFile(dir=home.clones).close()
    free = shutil.disk_usage(home.path).free
    return "ok" if free >= LEAST_FREE_BYTES else "warning", f"{home.path}, {free / 2**30:.1f} GB free"


def _clones() -> tuple[Status, str]:
    records = Registry(Home.of_user()).all(None)
    if forsaken := sum(map(is_forsaken, records)):
        return "warning", f"{forsaken} of {len(records)} have lost their keeper; `envclone gc` removes them"
    return "ok", f"{len(records)} running"


def _ports() -> tuple[Status, str]:
    PortLeases().take()
    return "ok", "free ports on loopback"


def _open_files() -> tuple[Status, str]:
    limit = raise_open_file_limit()
    return ("ok", f"up to {limit}") if limit >= LEAST_OPEN_FILES else ("warning", f"only {limit}; raise `ulimit -Hn`")


def _emulator() -> tuple[Status, str]:
    try:
        return "ok", f"ministack {metadata.version('ministack')}, boto3 {metadata.version('boto3')}"
    except metadata.PackageNotFoundError as error:
        return "failed", f"{error.name} is not installed; install envclone again"


def _runtime(name: str) -> tuple[Status, str]:
    """Only a project that runs on it needs it."""
    from envclone.clones.making import hub_image
    from envclone.load.layout import find_root
    from envclone.load.project import load_settings

    try:
        settings = load_settings(find_root(Path.cwd()), [])
    except InputError:
        settings = None
    try:
        return "ok", container_runtime(name).examine(settings, hub_image())
    except (EnvcloneError, OSError) as error:
        return "failed" if _runs_on(name) else "warning", str(error)


def _runs_on(runtime: str) -> bool:
    from envclone.api.reading import read_project
    from envclone.load.layout import find_root

    try:
        return read_project(find_root(Path.cwd()))[0].runtime == runtime
    except InputError:
        return False


def _pulumi() -> tuple[Status, str]:
    """Only a project that has stacks needs it."""
    from envclone.runtimes.pulumi.toolchain import find_cli

    try:
        return "ok", f"{find_cli()}, SDK {metadata.version('pulumi')}"
    except CloneError as error:
        reason = "; ".join(map(str, error.problems))
        return ("failed", reason) if _has_stacks() else ("ok", "not installed, and only stacks need it")


def _has_stacks() -> bool:
    from envclone.api.reading import read_project
    from envclone.load.layout import find_root

    try:
        return any(contract.stack for contract in read_project(find_root(Path.cwd()))[0].contracts.values())
    except InputError:
        return False


def _project() -> tuple[Status, str]:
    from envclone.api.reading import read_project
    from envclone.load.layout import find_root

    try:
        root = find_root(Path.cwd())
    except InputError:
        return "ok", "none here; `envclone init` starts one"
    system, _, problems = read_project(root)
    if problems:
        return "warning", f"{root} has problems; `envclone check` lists them"
    missing = [
        f"{command[0]} (for {name})"
        for name, contract in system.constellation().contracts.items()
        if not system.in_container(name)
        if isinstance(command := contract.run and contract.run.command, tuple) and _is_missing(command[0])
    ]
    return ("warning", f"not on PATH: {', '.join(missing)}") if missing else ("ok", str(root))


def _is_missing(program: str) -> bool:
    return not {"/", "$"} & set(program) and program not in ("python", "python3") and not shutil.which(program)
