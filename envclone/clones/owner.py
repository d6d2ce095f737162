"""Whose the clones are that this process makes."""

import getpass
import os

_owner: str | None = None


def current_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return str(os.getuid())


def current_owner() -> str:
    return _owner or current_user()


def own_clones_as(owner: str) -> None:
    """For the rest of this process, so that no way of making a clone escapes the owner's quota."""
    global _owner
    _owner = owner
