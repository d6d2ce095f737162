"""Contexts at a URL are fetched to this machine, so that they are built and cached like any folder."""

import hashlib
import re
import shutil
import tarfile
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import requests

from envclone.load.git import (
    FULL_HASH,
    NOT_INSTALLED,
    URL_LOGIN,
    git_command,
    git_environment,
    new_repository_variables,
)
from envclone.model.container import Build
from envclone.runtimes.docker.builds.job import BuildError
from envclone.runtimes.docker.builds.programs import run_guarded
from envclone.runtimes.docker.engine import explain
from envclone.runtimes.docker.marks import Marks, folder_of, holding
from envclone.runtimes.docker.tasks import Tasks, Tell
from envclone.runtimes.process.folders import remove_tree

_GIT = re.compile(r"git://|ssh://|[\w.-]+@[\w.-]+:|github\.com/|https?://[^#]+\.git/?(#|$)")
# As in the engine's own checkout, the user's settings change no file.
_GIT_SETTINGS = (
    "--config-env=remote.envclone.url=ENVCLONE_URL",
    *("-c", "core.autocrlf=false", "-c", "core.eol=lf", "-c", "core.hooksPath=/dev/null"),
)
_WEB = re.compile(r"https?://")


def is_remote(build: Build) -> bool:
    return any(map(_is_url, (build.context, *build.contexts.values())))


def fetch_contexts(build: Build, marks: Marks, tasks: Tasks, tell: Tell) -> Build:
    def local(source: Path | str) -> Path | str:
        if isinstance(source, Path) or not _is_url(source):
            return source
        shown = URL_LOGIN.sub("", source).partition("?")[0]
        tell(f"fetching {shown}")
        try:
            return _checkout(source, marks, tasks) if _GIT.match(source) else _download(source, marks)
        except (BuildError, tarfile.TarError, OSError) as error:
            raise BuildError(f"cannot fetch the build context {shown}: {URL_LOGIN.sub('', explain(error))}") from None

    contexts = {name: local(source) for name, source in build.contexts.items()}
    return replace(build, context=local(build.context), contexts=contexts)


def _is_url(source: Path | str) -> bool:
    return isinstance(source, str) and bool(_GIT.match(source) or _WEB.match(source))


def _kept(mark: Path, fill: Callable[[Path], None]) -> Path:
    """The mark's folder, filled only the first time."""
    whole, draft = folder_of(mark) / "whole", folder_of(mark) / "draft"
    with holding(mark, lambda: None):
        mark.touch()
        if not whole.exists():
            remove_tree(draft)
            draft.mkdir(parents=True)
            fill(draft)
            draft.rename(whole)
    return whole


def _checkout(source: str, marks: Marks, tasks: Tasks) -> Path:
    url, _, fragment = source.partition("#")
    ref, _, subfolder = fragment.partition(":")
    if not (program := shutil.which("git")):
        raise BuildError(NOT_INSTALLED)
    # The URL may hold a token, so it stays off the command line.
    environment = git_environment() | {"ENVCLONE_URL": re.sub(r"^github\.com/", r"https://\g<0>", url)}

    def git(folder: Path, *words: str) -> list[str]:
        lines: list[str] = []
        command = git_command(*_GIT_SETTINGS, *words, program=str(Path(program).absolute()))
        if not run_guarded(command, environment, folder, tasks, lines.append):
            raise BuildError(" ".join(" ".join(lines[-5:]).split()))
        return lines

    def fill(folder: Path) -> None:
        environment.update(new_repository_variables(sha256=len(commit) == 64))
        git(folder, "init", "--quiet")
        try:
            git(folder, "fetch", "--quiet", "--depth=1", "envclone", commit)
        except BuildError:
            # Not every server gives out a single commit.
            git(folder, "fetch", "--quiet", "envclone", "+refs/*:refs/fetched/*")
        git(folder, "checkout", "--quiet", commit)
        if (folder / ".gitmodules").exists():
            origin = "--config-env=remote.origin.url=ENVCLONE_URL"
            git(folder, origin, "submodule", "update", "--quiet", "--init", "--recursive")
        remove_tree(folder / ".git")

    if FULL_HASH.fullmatch(ref):
        commit = ref
    else:
        commit = _commit_of(ref or "HEAD", git(marks.sources, "ls-remote", "--", "envclone", ref or "HEAD"))
    checkout = _kept(marks.sources / commit, fill)
    if not (folder := (checkout / subfolder.lstrip("/")).resolve()).is_relative_to(checkout.resolve()):
        raise BuildError(f"{subfolder!r} is outside the repository")
    return folder


def _commit_of(ref: str, listing: list[str]) -> str:
    commits = {name: commit for commit, _, name in (line.partition("\t") for line in listing)}
    for name in (ref, f"refs/{ref}", f"refs/heads/{ref}", f"refs/tags/{ref}"):
        if re.fullmatch(r"[0-9a-f]+", commits.get(name, "")):
            return commits[name]
    raise BuildError(f"it has no branch or tag {ref!r}; name one, or a commit in full")


def _download(url: str, marks: Marks) -> Path:
    """An archive, or a Dockerfile alone."""
    with tempfile.TemporaryFile() as file, requests.get(url, stream=True, timeout=60) as response:
        if not response.ok:
            raise BuildError(f"the server answered {response.status_code} {response.reason}")
        file.writelines(response.iter_content(1 << 16))
        file.seek(0)

        def fill(folder: Path) -> None:
            file.seek(0)
            if not tarfile.is_tarfile(file):
                file.seek(0)
                (folder / "Dockerfile").write_bytes(file.read())
            elif not hasattr(tarfile, "data_filter"):
                raise BuildError("unpacking it safely needs Python 3.11.4 or later")
            else:
                with tarfile.open(fileobj=file) as archive:
                    archive.extractall(folder, filter="data")

        return _kept(marks.sources / hashlib.file_digest(file, "sha256").hexdigest(), fill)
