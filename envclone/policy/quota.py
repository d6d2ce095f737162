"""The cap on one user's clones. The keeper applies it, so it imports nothing heavy."""

from collections.abc import Sequence

from envclone.model.errors import Problem

SHOWN_NAMES = 5


def over_quota(owner: str, living: Sequence[str], most: int) -> Problem | None:
    """`living` names the clones that the owner has in the project."""
    if len(living) < most:
        return None
    if not most:
        return Problem("over-limit", "policy.limits.clones is 0; raise it to make a clone")
    names = ", ".join([*living[:SHOWN_NAMES], *(["..."] if len(living) > SHOWN_NAMES else [])])
    return Problem(
        "over-limit",
        f"policy.limits.clones is {most}, and {owner} has {len(living)} in this project ({names}); "
        "make room with `envclone down CLONE`, or raise the limit",
    )
