"""The commit that a branch is compared with."""

from dataclasses import dataclass

from envclone.ci.checkout import Checkout
from envclone.ci.hosts import Job
from envclone.load.commits import find_commit
from envclone.model.errors import InputError, Problem


class NoBaseError(Exception):
    """Says why."""


@dataclass(frozen=True)
class Base:
    commit: str
    """The merge base."""
    name: str
    is_head: bool
    """The checkout has no commit of its own."""
    is_complete: bool
    """Every commit since is in the checkout."""


def given_base(checkout: Checkout, ref: str) -> Base:
    tip = checkout.commit(ref) or checkout.obtain(ref.removeprefix(f"{checkout.remote}/")) or checkout.deepen_to(ref)
    try:
        tip = tip or find_commit(checkout.top, ref).hash
    except InputError as error:
        raise InputError(Problem("unknown-ref", f"--base: {error}{_fetch_failure(checkout)}")) from None
    if base := _where_left(checkout, tip, ref):
        return base
    raise InputError(Problem("no-base", f"--base: {ref!r} shares no history with HEAD{_fetch_failure(checkout)}"))


def base_of(checkout: Checkout, job: Job) -> Base:
    # GitHub checks out a merge into the base as it is now, which is newer than the commit that the event names.
    parents = checkout.parents("HEAD")
    merged_into = parents[:1] if parents[1:] == [job.proposed] else []
    names = job.bases or checkout.default_branches()
    for name in (*merged_into, *names):
        tip = checkout.obtain(name) or checkout.commit(f"refs/heads/{name}")
        if base := tip and _where_left(checkout, tip, name):
            if base.is_head and job.proposed not in ("", base.commit):
                raise InputError(
                    f"the checkout is the base branch, without the pull request's commit {job.proposed[:12]}; "
                    "run on `pull_request`, not on `pull_request_target`"
                )
            return base
    raise NoBaseError(f"HEAD shares no history that can be found with {' or '.join(names)}{_fetch_failure(checkout)}")


def _where_left(checkout: Checkout, tip: str, name: str) -> Base | None:
    commit, is_complete = checkout.merge_base(tip)
    return Base(commit, name, commit == checkout.commit("HEAD"), is_complete) if commit else None


def _fetch_failure(checkout: Checkout) -> str:
    return f". Asking the remote {checkout.remote} failed: {checkout.complaint}" if checkout.complaint else ""
