"""What git knows about a commit besides its files: its message, its branch, and where that branch began."""

import re
from hashlib import sha256
from os import fsencode

from envclone.load.commits import Commit
from envclone.load.git import git
from envclone.model.errors import InputError, Problem

DETACHED = "HEAD"
"""Stands for no branch, since git lets no branch have this name."""
LONGEST_NAME = 100


def message_of(commit: Commit) -> str:
    if (message := git(commit.repository, "log", "--max-count=1", "--format=%B", commit.hash, "--")) is None:
        raise InputError(Problem("unknown-ref", f"git cannot read the message of {commit.hash}"))
    return message


def branch_of(commit: Commit, rev: str) -> str:
    """The branch that `rev` starts from, or else one that has the commit, the current one first."""
    folder, start = commit.repository, re.split("[~^]", rev)[0]
    named = git(folder, "rev-parse", "--verify", "--quiet", "--symbolic-full-name", "--end-of-options", start) or ""
    if named == DETACHED:
        return DETACHED
    if found := re.fullmatch("refs/(?:heads|remotes/[^/]+)/(.+)", named):
        return found[1]
    holders = git(folder, "for-each-ref", "--format=%(HEAD)%(refname)", "--contains", commit.hash, "refs/heads")
    first = min((holders or "").split("\n"), key=lambda line: (not line.startswith("*"), line))
    return first[1:].removeprefix("refs/heads/") or DETACHED


def clone_name(branch: str) -> str:
    """Its own name where that can be a clone's. Others get `..`, which no branch has, and a digest."""
    if re.fullmatch(r"\w[\w./@+-]*", branch) and len(branch) <= LONGEST_NAME:
        return branch
    stem = re.sub(r"[^\w/.-]+", "-", branch).strip("-/.")[:60] or "branch"
    return f"{stem}..{sha256(fsencode(branch)).hexdigest()[:8]}"


def fork_point(commit: Commit, base: Commit) -> str:
    """Where the commit's branch left the base. Without a shared history, as in a shallow clone, the base itself."""
    return git(commit.repository, "merge-base", commit.hash, base.hash) or base.hash
