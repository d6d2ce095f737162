"""Starting git, so that its answers depend on neither the user's settings nor a hook's variables.

The keeper imports this.
"""

import os
import re
import signal
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

OLDEST_VERSION = (2, 31)
"""The first with --config-env."""
REMOTE_SECONDS = 600
FULL_HASH = re.compile("[0-9a-f]{40}|[0-9a-f]{64}")
URL_LOGIN = re.compile(r"(?<=://)[^/\s]*@")
NOT_INSTALLED = "git is not installed"

# In a hook these name the repository that is being committed to, wherever git is then run. Editors set the last kind.
_NOT_INHERITED = re.compile(
    "GIT_(DIR|COMMON_DIR|(IMPLICIT_)?WORK_TREE|INDEX_FILE|PREFIX|NAMESPACE|CONFIG|(GRAFT|SHALLOW)_FILE"
    "|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|QUARANTINE_PATH|[A-Z]+_PATHSPECS)"
)
_VARIABLES = {"LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never"}
_NO_DIALOGS = {"GIT_ASKPASS": "", "SSH_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never"}
_SETTINGS = (
    "color.ui=false",
    "core.quotePath=false",
    "i18n.logOutputEncoding=UTF-8",
    "log.showSignature=false",
    "gc.auto=0",
    "maintenance.auto=false",
)


class Reply(NamedTuple):
    output: str | None
    """None if it failed."""
    errors: str = ""

    @property
    def complaint(self) -> str | None:
        """The line that says why it failed, if it did."""
        if self.output is not None:
            return None
        lines = [line for line in self.errors.splitlines() if line and not line.lower().startswith(("warning", "hint"))]
        return next(iter(lines), "git failed").removeprefix("fatal: ")


def git(folder: Path, *arguments: str) -> str | None:
    """What it prints, or None if it fails or cannot be started."""
    return run_git(folder, *arguments).output


def head_commit(folder: Path) -> str | None:
    return git(folder, "rev-parse", "--verify", "--quiet", "HEAD")


def run_git(
    folder: Path,
    *arguments: str,
    variables: Mapping[str, str] | None = None,
    given: bytes = b"",
    seconds: float | None = None,
) -> Reply:
    """With a limit in `seconds`, it has a session of its own, so ssh finds no terminal to ask at."""
    try:
        process = subprocess.Popen(
            git_command(*arguments),
            cwd=folder,
            env=git_environment() | dict(variables or {}),
            stdin=subprocess.PIPE if given else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=seconds is not None,
        )
    except OSError as error:
        is_missing = isinstance(error, FileNotFoundError) and error.filename == "git"
        return Reply(None, NOT_INSTALLED if is_missing else f"{error.filename}: {error.strerror}")
    except ValueError:
        return Reply(None, "a name cannot hold a NUL")
    with process:
        try:
            output, errors = process.communicate(given, seconds)
        except subprocess.TimeoutExpired:
            return Reply(None, f"git had not finished after {seconds}s")
        finally:
            if process.returncode is None:
                with suppress(OSError):  # Not killed, so that it removes its locks.
                    (os.kill if seconds is None else os.killpg)(process.pid, signal.SIGTERM)
    text = None if process.returncode else os.fsdecode(output).removesuffix("\n")
    return Reply(text, errors.decode(errors="replace"))


def stream_git(folder: Path, *arguments: str, stdin: IO[bytes]) -> "subprocess.Popen[bytes]":
    """For output that is too large to hold."""
    command, environment = git_command(*arguments), git_environment()
    return subprocess.Popen(
        command, cwd=folder, env=environment, stdin=stdin, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )


def git_command(*arguments: str, program: str = "git") -> list[str]:
    return [program, *(word for setting in _SETTINGS for word in ("-c", setting)), *arguments]


def git_environment() -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if not _NOT_INHERITED.fullmatch(name)}
    # On a desktop an askpass program opens a dialog. In a job it is how Jenkins, for one, hands over credentials.
    return kept | _VARIABLES | ({} if kept.get("CI") else _NO_DIALOGS)


def new_repository_variables(*, sha256: bool) -> dict[str, str]:
    """For `git init`, whatever the user's defaults. A repository can fetch only from one with the same hash."""
    return {"GIT_DEFAULT_HASH": "sha256" if sha256 else "sha1", "GIT_DEFAULT_REF_FORMAT": "files"}


def unfit_git() -> str | None:
    """Why the git on PATH will not do, if it will not."""
    reply = run_git(Path("/"), "--version")
    if found := re.search(r"(\d+)\.(\d+)", reply.output or ""):
        oldest = ".".join(map(str, OLDEST_VERSION))
        is_old = (int(found[1]), int(found[2])) < OLDEST_VERSION
        return f"git {found[0]} is too old; envclone needs {oldest} or later" if is_old else None
    return reply.complaint
