"""A project's files as a code host names them: from the root of the repository."""

import os
from pathlib import Path

from envclone.load.layout import compose_files, contract_files, settings_files


class RepositoryPaths:
    def __init__(self, project: Path) -> None:
        self._project = project
        self._top = _top(project)
        self._known: dict[str, str | None] = {}

    def of(self, file: str | None) -> str | None:
        """None for a file that is outside the repository, or only in another commit."""
        if file and file not in self._known:
            path = Path(os.path.normpath(self._project / file))
            is_there = path.is_relative_to(self._top) and os.path.isfile(path)  # noqa: PTH113 (never raises)
            self._known[file] = path.relative_to(self._top).as_posix() if is_there else None
        return self._known[file] if file else None

    def of_project(self) -> str:
        """A file to stand for the project as a whole."""
        files = (file for found in (settings_files, compose_files, contract_files) for file in found(self._project))
        return next(files, self._project / "envclone.yaml").relative_to(self._top).as_posix()


def _top(project: Path) -> Path:
    """The workspace comes first for a project in a submodule, and last for a checkout in a folder of it."""
    above = (project, *project.parents)
    workspace = Path(named).resolve() if (named := os.environ.get("GITHUB_WORKSPACE")) else None
    if workspace and workspace in above and (workspace / ".git").exists():
        return workspace
    return next((folder for folder in above if folder == workspace or (folder / ".git").exists()), project)
