"""A bare copy of another repository. Its address, which may hold credentials, is neither stored nor shown."""

import fcntl
import hashlib
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from envclone.load.commits import Commit, hash_of, in_main_worktree, is_tag, ref_names
from envclone.load.git import FULL_HASH, REMOTE_SECONDS, new_repository_variables, run_git, unfit_git
from envclone.model.errors import CloneError, InputError, Problem
from envclone.model.suggest import suggest

TRANSPORTS = ("https", "http", "ssh", "git", "file")
SCHEME = re.compile(r"([A-Za-z][\w+.-]*)(://|::)")
LIKE_SCP = re.compile(r"[^/]+:")
CREDENTIALS = re.compile(r"(?<=://)\S*@|^[^/@\s]*:[^/@\s]*@")
DEFAULT_BRANCH = "refs/default-branch"
SETTINGS = ("-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=30", "-c", f"core.hooksPath={os.devnull}")


def without_credentials(address: str) -> str:
    return re.sub(r"(://[^?]*)\?.*", r"\1", CREDENTIALS.sub("", address))


def full_address(written: str, folder: Path) -> str:
    """A URL as it is, and a path from `folder`; or, if nothing is there, from its place in the main worktree."""
    scheme = SCHEME.match(written)
    is_known = not scheme or (scheme[1] in TRANSPORTS and scheme[2] == "://")
    if not is_known or not written.isprintable() or written[:1] in ("", "-"):
        choices = f"write a path, USER@HOST:PATH, or a URL that starts with one of {', '.join(TRANSPORTS)}"
        raise InputError(Problem("invalid-value", f"{without_credentials(written)!r} is not a repository; {choices}"))
    if scheme or LIKE_SCP.match(written):
        return written
    path = os.path.expanduser(written)  # noqa: PTH111 (never raises)
    if not os.path.lexists(folder / path) and os.path.lexists(beside_main := in_main_worktree(folder) / path):
        return os.path.realpath(beside_main)
    return os.path.realpath(folder / path)


class Mirror:
    def __init__(self, address: str, cache: Path) -> None:
        self._address, self.shown = address, without_credentials(address)
        self._entry = cache / hashlib.sha256(os.fsencode(self.shown)).hexdigest()[:32]
        self.path = self._entry / "repository.git"
        self._fetched: dict[str, str | None] = {}
        self.warnings: list[Problem] = []

    def find(self, ref: str) -> Commit:
        """What a server has as a tag or a full hash is taken not to move, and so is fetched only once."""
        name = DEFAULT_BRANCH if ref == "HEAD" else ref
        is_remote = not self._address.startswith(("/", "file:"))
        is_fixed = FULL_HASH.fullmatch(ref) or (is_remote and self._is_made and is_tag(self.path, ref))
        failure = None if is_fixed and self._hash(name) else self._fetch("+refs/heads/*:refs/heads/*")
        if ref == "HEAD" and not failure:
            failure = self._fetch(f"+HEAD:{DEFAULT_BRANCH}")
        elif FULL_HASH.fullmatch(ref) and not failure and not self._hash(ref):
            self._fetch(f"{ref}:refs/commits/{ref}")  # It may be on no branch.
        if (found := self._hash(name)) is None:
            if failure:
                raise InputError(Problem("unreachable-repository", f"{self.shown} cannot be fetched: {failure}"))
            choices = suggest(ref, ref_names(self.path))
            raise InputError(Problem("unknown-ref", f"{ref!r} is not a commit of {self.shown}; {choices}"))
        if failure:
            message = f"{self.shown} cannot be fetched, so {ref} is {found[:12]}, as it last was: {failure}"
            self.warnings.append(Problem("stale-repository", message))
        with suppress(OSError):
            os.utime(self._entry)
        return Commit(self.path, found)

    @property
    def _is_made(self) -> bool:
        return (self.path / ".git").is_file()

    def _hash(self, ref: str) -> str | None:
        return hash_of(self.path, ref) if self._is_made else None

    def _fetch(self, refspec: str) -> str | None:
        """Why it failed, if it did."""
        if refspec not in self._fetched:
            try:
                self.path.mkdir(parents=True, exist_ok=True)
                os.utime(self._entry)
                with (self._entry / "lock").open("ab") as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX)
                    # Left by a git that was killed, and in the way of every later one.
                    for stale in (*self.path.glob("*.lock"), *self.path.glob("refs/**/*.lock")):
                        stale.unlink()
                    self._fetched[refspec] = self._fetch_under_lock(refspec)
            except OSError as error:
                raise CloneError(f"{self.shown} cannot be kept in {self._entry.parent}: {error.strerror}") from None
        return self._fetched[refspec]

    def _fetch_under_lock(self, refspec: str) -> str | None:
        options = ("--quiet", "--prune", "--update-shallow", "--no-write-fetch-head")
        fetch = ("fetch", *options, "origin", refspec, "+refs/tags/*:refs/tags/*")
        failure = (None if self._is_made else self._make(sha256=False)) or self._git(*fetch)
        if failure and failure.startswith("mismatched algorithms"):
            return self._make(sha256=failure.endswith("sha256")) or self._git(*fetch)
        return failure

    def _make(self, *, sha256: bool) -> str | None:
        shutil.rmtree(self.path)
        self.path.mkdir()
        if not (failure := self._git("init", "--bare", "--template=", **new_repository_variables(sha256=sha256))):
            # Under safe.bareRepository=explicit, git reads a bare repository only if it is pointed at it.
            (self.path / ".git").write_text("gitdir: .\n")
        return failure

    def _git(self, *arguments: str, **variables: str) -> str | None:
        """The address travels in a variable, since anyone can read a command line."""
        variables |= {
            "GIT_DIR": str(self.path),
            "GIT_ALLOW_PROTOCOL": ":".join(TRANSPORTS),
            "ENVCLONE_URL": self._address,
        }
        command = (*SETTINGS, "--config-env=remote.origin.url=ENVCLONE_URL", *arguments)
        complaint = run_git(self.path, *command, variables=variables, seconds=REMOTE_SECONDS).complaint
        return complaint and (unfit_git() or self._redacted(complaint))

    def _redacted(self, line: str) -> str:
        line = CREDENTIALS.sub("", line.replace(self._address, self.shown))
        hidden = "".join(CREDENTIALS.findall(self._address)) + self._address.partition("?")[2]
        for secret in filter(lambda part: len(part) > len("git"), re.split("[:@&=]", hidden)):
            line = line.replace(secret, "***")
        return "".join(filter(str.isprintable, line))[:300]
