"""Whose the clones are that this process makes."""

from envclone.ledger.user import current_user as current_user

_owner: str | None = None


def current_owner() -> str:
    return _owner or current_user()


def own_clones_as(owner: str) -> None:
    """For the rest of this process, so that no way of making a clone escapes the owner's quota."""
    global _owner
    _owner = owner
