"""Counting an owner's clones against the policy's cap."""

from collections.abc import Iterable

from envclone.clones.registry import is_forsaken
from envclone.ledger.clones import CloneRecord
from envclone.model.errors import PolicyError
from envclone.policy.quota import over_quota


def require_room(owner: str, most: int | None, clones: Iterable[CloneRecord]) -> None:
    """`clones` are the project's. The keeper calls this in the transaction that adds its own."""
    if most is not None:
        living = [clone.name for clone in clones if clone.owner == owner and not is_forsaken(clone)]
        if problem := over_quota(owner, living, most):
            raise PolicyError(problem)
