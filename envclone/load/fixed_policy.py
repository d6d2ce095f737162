"""A policy that files can tighten but not loosen, for a process whose caller may edit them."""

from collections.abc import Iterable
from typing import TypeVar

from envclone.model.safeguards import Limits
from envclone.model.settings import Policy, Settings

Each = TypeVar("Each")

_fixed: Policy | None = None


def fix_policy(policy: Policy) -> None:
    """For the rest of this process, and for whatever it reads: the working tree, a commit, a candidate."""
    global _fixed
    _fixed = policy


def under_fixed_policy(settings: Settings) -> Settings:
    return settings.model_copy(update={"policy": stricter(_fixed, settings.policy)}) if _fixed else settings


def stricter(fixed: Policy, written: Policy) -> Policy:
    """It permits only what both do."""
    limits = {
        key: min((cap for each in (fixed, written) if (cap := getattr(each.limits, key)) is not None), default=None)
        for key in Limits.model_fields
    }
    tightened = {
        "allow": _in_both(fixed.allow, written.allow),
        "never": _in_either(fixed.never, written.never),
        "grant": {name: _in_both(fixed.grant.get(name, ()), grants) for name, grants in written.grant.items()},
        "sealed": fixed.sealed or written.sealed,
        "limits": fixed.limits.model_copy(update=limits),
        "ladder": fixed.ladder or written.ladder,
        "approve": _in_either(fixed.approve, written.approve),
        "preflight": _in_either(fixed.preflight, written.preflight),
        "blackout": _in_either(fixed.blackout, written.blackout),
        "notify": fixed.notify or written.notify,
    }
    return fixed.model_copy(update=tightened)


def _in_both(fixed: tuple[Each, ...], written: Iterable[Each]) -> tuple[Each, ...]:
    return tuple(each for each in written if each in fixed)


def _in_either(fixed: Iterable[Each], written: tuple[Each, ...]) -> tuple[Each, ...]:
    """What is written keeps its place, and so its line in messages."""
    return (*written, *(each for each in fixed if each not in written))
