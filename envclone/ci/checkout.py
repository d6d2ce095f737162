"""A job's checkout, which may lack most of its history. Fetching adds commits to it, and moves no local branch."""

import os
import re
from functools import cached_property
from pathlib import Path

from envclone.load.commits import hash_of
from envclone.load.git import FULL_HASH, REMOTE_SECONDS, URL_LOGIN, git, run_git

FIRST_DEPTH = 50
DEEPENINGS = ("--deepen=50", "--deepen=1000", "--unshallow")


class Checkout:
    def __init__(self, top: Path) -> None:
        self.top = top
        self.complaint = ""
        """What git said when the remote last failed it."""

    @cached_property
    def remote(self) -> str | None:
        names = self._lines("remote")
        return "origin" if "origin" in names else next(iter(names), None)

    def commit(self, name: str) -> str | None:
        return hash_of(self.top, name)

    def branch(self) -> str:
        return (git(self.top, "symbolic-ref", "--quiet", "HEAD") or "").removeprefix("refs/heads/")

    def parents(self, commit: str) -> list[str]:
        """From the commit's own text, since git hides the parents at the edge of a shallow checkout."""
        header = (git(self.top, "cat-file", "commit", commit) or "").partition("\n\n")[0]
        return re.findall(r"^parent (\w+)$", header, re.MULTILINE)

    def messages(self, base: str | None) -> list[tuple[str, str]]:
        """Each commit since the base with its message, oldest first. With no base, only the last."""
        span = f"{base}..HEAD" if base else "--max-count=1"
        options = ("-z", "--reverse", "--topo-order", "--format=%H%n%B")
        entries = (entry.partition("\n") for entry in (git(self.top, "log", *options, span, "--") or "").split("\0"))
        return [(commit, message) for commit, _, message in entries if commit]

    def has_file(self, commit: str, path: Path) -> bool:
        return git(self.top, "cat-file", "-e", f"{commit}:{os.path.relpath(path, self.top)}") is not None

    def default_branches(self) -> list[str]:
        """The remote's own word if it can be had, or else the usual names."""
        tracking = f"refs/remotes/{self.remote}/"
        # In a checkout of one branch, git may have noted that one.
        is_whole = "*" in (git(self.top, "config", "--get-all", f"remote.{self.remote}.fetch") or "")
        if is_whole and (noted := git(self.top, "symbolic-ref", "--quiet", f"{tracking}HEAD")):
            return [noted.removeprefix(tracking)]
        told = self._ask_remote(("ls-remote", "--symref"), "HEAD") or ""
        return re.findall(r"^ref: refs/heads/(\S+)\tHEAD$", told, re.MULTILINE) or ["main", "master"]

    def obtain(self, name: str) -> str | None:
        """The commit of a hash, or of a branch or tag of the remote, fetched if it is not here."""
        if not FULL_HASH.fullmatch(name):
            if tracked := self.commit(f"refs/remotes/{self.remote}/{name}"):
                return tracked
            refs = (f"refs/heads/{name}", f"refs/tags/{name}")
            listed = (line.partition("\t") for line in (self._ask_remote(("ls-remote",), *refs) or "").splitlines())
            if not (
                name := next((found for found, _, ref in listed if ref in refs and FULL_HASH.fullmatch(found)), "")
            ):
                return None
        if not self.commit(name):
            self._fetch([f"--depth={FIRST_DEPTH}"] if self._edge() else [], name)
        return self.commit(name)

    def fetch_everything(self) -> None:
        refs = (f"+refs/heads/*:refs/remotes/{self.remote}/*", "refs/tags/*:refs/tags/*")
        self._fetch(["--unshallow"] if self._edge() else [], *refs)

    def deepen_to(self, name: str) -> str | None:
        """The commit of a name such as HEAD~3, which may lie beyond the edge."""
        for deepening in DEEPENINGS:
            if self.commit(name) or not self._deepen(deepening, self._edge()):
                break
        return self.commit(name)

    def merge_base(self, tip: str) -> tuple[str | None, bool]:
        """Where HEAD left `tip`, and whether every commit since then is here."""
        deepenings = iter(DEEPENINGS)
        while True:
            found = git(self.top, "merge-base", "HEAD", tip)
            since = self._lines("rev-list", "HEAD", tip, *([f"^{found}"] if found else []), "--")
            # Behind an edge there may be a nearer base, or more of the branch's commits.
            edge = self._edge().intersection(since)
            if not edge or not self._deepen(next(deepenings, None), edge):
                return found, not edge

    def _edge(self) -> set[str]:
        """The commits whose parents a shallow checkout lacks."""
        file = self.top / (git(self.top, "rev-parse", "--git-path", "shallow") or "")
        return set(file.read_text().split()) if file.is_file() else set()

    def _deepen(self, option: str | None, edge: set[str]) -> bool:
        # An old server gives only what its branches name.
        return bool(option and edge and (self._fetch([option], *sorted(edge)) or self._fetch([option])))

    def _fetch(self, options: list[str], *wanted: str) -> bool:
        command = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", *options)
        return self._ask_remote(command, *wanted) is not None

    def _ask_remote(self, command: tuple[str, ...], *names: str) -> str | None:
        if self.remote is None:
            return None
        reply = run_git(self.top, *command, "--", self.remote, *names, seconds=REMOTE_SECONDS)
        if reply.complaint:
            self.complaint = URL_LOGIN.sub("***@", reply.complaint)
        return reply.output

    def _lines(self, *arguments: str) -> list[str]:
        return (git(self.top, *arguments) or "").splitlines()
