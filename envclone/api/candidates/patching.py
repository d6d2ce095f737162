"""Applying a patch with git, to files that are in no repository."""

import os
import re
from pathlib import Path

from envclone.load.git import NOT_INSTALLED, run_git
from envclone.model.errors import InputError

HAS_PREFIXES = re.compile(rb"^(diff --git \"?[aciow12]/|\+\+\+ \"?b/)", re.MULTILINE)
SECONDS, SHOWN_LINES = 60, 3
# In a repository around the state folder git would skip files in silence, and the user's settings could edit lines.
ALONE = {
    "GIT_DIR": os.devnull,
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_COUNT": "0",
    "GIT_CONFIG_PARAMETERS": "",
    "GIT_ATTR_NOSYSTEM": "1",
}


def patch_failure(patch: bytes, top: Path, project: Path) -> str | None:
    """Its paths may start at the repository, as `git diff` has them, or at the project. None if it applied."""
    if not patch.strip():
        return None
    is_from_top = os.fsencode(f"{project.relative_to(top)}/") in patch
    patch += b"" if patch.endswith(b"\n") else b"\n"
    failures = []
    for text in dict.fromkeys((patch, patch.replace(b"\r\n", b"\n"))):
        for folder in dict.fromkeys((top, project) if is_from_top else (project, top)):
            for strip in ("-p1",) if HAS_PREFIXES.search(patch) else ("-p0", "-p1"):
                if (failure := _apply(text, folder, strip)) is None:
                    return None
                failures.append(failure)
    return failures[0]


def _apply(patch: bytes, folder: Path, strip: str) -> str | None:
    """All or nothing. Git refuses paths with `..` and those behind a link."""
    command = ("-c", f"core.attributesFile={os.devnull}", "apply", "--whitespace=nowarn", strip)
    reply = run_git(folder, *command, variables=ALONE, given=patch, seconds=SECONDS)
    if reply.errors == NOT_INSTALLED:
        raise InputError("patches are applied with git, which is not installed here")
    lines = [line.removeprefix("error: ") for line in reply.errors.splitlines()]
    return "; ".join(lines[:SHOWN_LINES]) or "git gives no reason" if reply.output is None else None
