"""Which files and variables a project has, and what it is called."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from envclone.load.compose.dotenv import with_files
from envclone.load.compose.findings import Findings
from envclone.load.compose.interpolation import substitute
from envclone.load.compose.node import Node
from envclone.load.layout import COMPOSE_NAMES

# In the order of Compose's preference.
OVERRIDE_NAMES = (
    "compose.override.yml",
    "compose.override.yaml",
    "docker-compose.override.yml",
    "docker-compose.override.yaml",
)


def select(
    root: Path, files: Sequence[str], env_files: Sequence[str], environment: Mapping[str, str], findings: Findings
) -> tuple[list[Path], dict[str, str]]:
    """The Compose files, and the variables that fill them."""
    named = _paths(root, env_files or environment.get("COMPOSE_ENV_FILES", "").split(","))
    has_default = not named and not _disables_env_file(environment)
    paths = _paths(root, files)
    start = paths[0].parent if paths else root
    variables = with_files(environment, default_env_file(start, findings) if has_default else named, findings)
    if has_default and _disables_env_file(variables):
        # A .env can turn itself off. Compose has by then taken its own settings from it.
        has_default = False
        variables = {name: value for name, value in variables.items() if name.startswith("COMPOSE_")} | {**environment}
    if not paths:
        paths = _paths(root, variables.get("COMPOSE_FILE", "").split(variables.get("COMPOSE_PATH_SEPARATOR") or ":"))
    if not paths and (paths := _first(root, COMPOSE_NAMES)):
        paths += _first(root, OVERRIDE_NAMES)
    if has_default and paths and paths[0].parent != start:
        variables = with_files(variables, default_env_file(paths[0].parent, findings), findings)
    return paths, variables


def _disables_env_file(variables: Mapping[str, str]) -> bool:
    return variables.get("COMPOSE_DISABLE_ENV_FILE", "").lower() in ("1", "t", "true")


def default_env_file(folder: Path, findings: Findings) -> list[Path]:
    """A folder called .env is often a virtual environment, and is passed over."""
    return [folder / ".env"] if os.path.isfile(findings.lent(folder / ".env")) else []  # noqa: PTH113 (never raises)


def project_name(documents: Iterable[Node], folder: Path, variables: Mapping[str, str], findings: Findings) -> str:
    if given := variables.get("COMPOSE_PROJECT_NAME"):
        if given != _normalised(given):
            message = f"COMPOSE_PROJECT_NAME is {given!r}; start with a-z or 0-9, and go on with those, - and _"
            findings.refuse("bad-name", message, None)
        return given
    names = [node for document in documents if (node := document.child("name")).value and isinstance(node.value, str)]
    stated = substitute(names[-1].value, variables, findings, names[-1].location) if names else ""
    # Compose stops at a folder whose name has no Latin letter. A clone has a name of its own, so it need not.
    return _normalised(stated) or _normalised(folder.name) or "default"


def _normalised(name: str) -> str:
    return re.sub(r"[^a-z0-9_-]", "", name.lower()).lstrip("_-")


def _paths(root: Path, names: Iterable[str]) -> list[Path]:
    return [Path(os.path.normpath(root / name.replace("\0", "\ufffd"))) for name in names if name]


def _first(folder: Path, names: Iterable[str]) -> list[Path]:
    return [folder / name for name in names if os.path.isfile(folder / name)][:1]  # noqa: PTH113 (never raises)
