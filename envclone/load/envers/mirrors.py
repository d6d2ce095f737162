"""A bare copy of another repository. Its address, which may hold credentials, is neither stored nor shown."""

import fcntl
import hashlib
import os
import re
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

from envclone.load.commits import Commit, git_environment, hash_of, is_tag, ref_names
from envclone.model.errors import CloneError, InputError, Problem
from envclone.model.suggest import suggest

TRANSPORTS = ("https", "http", "ssh", "git", "file")
SCHEME = re.compile(r"([A-Za-z][\w+.-]*)(://|::)")
LIKE_SCP = re.compile(r"[^/]+:")
CREDENTIALS = re.compile(r"(?<=://)\S*@|^[^/@\s]*:[^/@\s]*@")
FULL_HASH = re.compile("[0-9a-f]{40}|[0-9a-f]{64}")
DEFAULT_BRANCH = "refs/default-branch"
FETCH_SECONDS = 600
SETTINGS = {"gc.auto": "0", "maintenance.auto": "false", "http.lowSpeedLimit": "1", "http.lowSpeedTime": "30"}
NO_PROMPTS = {"GIT_ASKPASS": "", "SSH_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never"}


def without_credentials(address: str) -> str:
    return re.sub(r"(://[^?]*)\?.*", r"\1", CREDENTIALS.sub("", address))


def full_address(written: str, folder: Path) -> str:
    """A URL as it is, and a path from `folder`."""
    scheme = SCHEME.match(written)
    is_known = not scheme or (scheme[1] in TRANSPORTS and scheme[2] == "://")
    if not is_known or not written.isprintable() or written[:1] in ("", "-"):
        choices = f"write a path, USER@HOST:PATH, or a URL that starts with one of {', '.join(TRANSPORTS)}"
        raise InputError(Problem("invalid-value", f"{without_credentials(written)!r} is not a repository; {choices}"))
    if scheme or LIKE_SCP.match(written):
        return written
    return os.path.realpath(folder / os.path.expanduser(written))  # noqa: PTH111 (never raises)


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
        return (self.path / "objects").is_dir()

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
                    wanted = ("--prune", "--no-write-fetch-head", "origin", refspec, "+refs/tags/*:refs/tags/*")
                    failure = self._git("init", "--bare", "--template=")
                    self._fetched[refspec] = failure or self._git("fetch", "--quiet", *wanted)
            except OSError as error:
                raise CloneError(f"{self.shown} cannot be kept in {self._entry.parent}: {error.strerror}") from None
        return self._fetched[refspec]

    def _git(self, *arguments: str) -> str | None:
        try:
            git = subprocess.Popen(
                ["git", *arguments],
                cwd=self.path,
                env=self._environment(),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                start_new_session=True,  # With no terminal, ssh cannot ask.
            )
        except FileNotFoundError:
            return "git is not installed"
        with git:
            try:
                _, said = git.communicate(timeout=FETCH_SECONDS)
            except subprocess.TimeoutExpired:
                return f"it took more than {FETCH_SECONDS // 60} minutes"
            finally:
                if git.poll() is None:
                    os.killpg(git.pid, signal.SIGTERM)
        return self._redacted(said.decode(errors="replace")) if git.returncode else None

    def _environment(self) -> dict[str, str]:
        """The address travels here, since anyone can read a command line."""
        environment = git_environment() | NO_PROMPTS
        environment |= {"GIT_DIR": str(self.path), "GIT_ALLOW_PROTOCOL": ":".join(TRANSPORTS)}
        given = environment.get("GIT_CONFIG_COUNT", "")
        count = int(given) if given.isdecimal() else 0
        for key, value in (SETTINGS | {"core.hooksPath": os.devnull, "remote.origin.url": self._address}).items():
            environment |= {f"GIT_CONFIG_KEY_{count}": key, f"GIT_CONFIG_VALUE_{count}": value}
            count += 1
        return environment | {"GIT_CONFIG_COUNT": str(count)}

    def _redacted(self, said: str) -> str:
        line = next(iter(said.strip().splitlines()), "git failed").removeprefix("fatal: ")
        line = CREDENTIALS.sub("", line.replace(self._address, self.shown))
        hidden = "".join(CREDENTIALS.findall(self._address)) + self._address.partition("?")[2]
        for secret in filter(lambda part: len(part) > len("git"), re.split("[:@&=]", hidden)):
            line = line.replace(secret, "***")
        return "".join(filter(str.isprintable, line))[:300]
