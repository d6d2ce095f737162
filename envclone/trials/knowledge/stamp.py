"""What a trial's entry says of the experiment and the code that it tried."""

from pathlib import Path
from typing import Any

from envclone.load.git import git
from envclone.trials.knowledge.terms import fingerprint_of, terms_of
from envclone.trials.planning import TrialPlan

MAIN_BRANCHES = ("refs/remotes/origin/main", "refs/remotes/origin/master", "refs/heads/main", "refs/heads/master")
"""Not origin/HEAD, which in a checkout of one branch may name that one."""


def stamp(plan: TrialPlan) -> dict[str, Any]:
    """Fields of a TrialResult. Taken before anything runs, since a command may write where it reads."""
    definition, terms = plan.constellation.definition, terms_of(plan)
    commit = definition.at.commit if definition.at else "HEAD"
    committed = commit_date(definition.project, commit)
    forked = _fork_date(definition.project, commit) if committed else None
    # Findings go by fingerprints, and none could cover the state that a fork inherits.
    fingerprint = None if plan.fork_of else fingerprint_of(terms)
    return {"fingerprint": fingerprint, "terms": terms, "committed": committed, "forked": forked}


def commit_date(folder: Path, commit: str) -> int | None:
    """Dates order commits even on a machine that lacks them, as one that has imported a journal may."""
    when = git(folder, "log", "-1", "--format=%ct", commit, "--") or ""
    return int(when) if when.isdigit() else None


def _fork_date(folder: Path, commit: str) -> int | None:
    fork = next(filter(None, (git(folder, "merge-base", commit, branch) for branch in MAIN_BRANCHES)), None)
    return commit_date(folder, fork) if fork else None
