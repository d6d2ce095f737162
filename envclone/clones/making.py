"""Making a clone from a Plan."""

import getpass
import os
import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from envclone.clones.lifeline import Lifeline, inherited_environment
from envclone.clones.live import LiveClone
from envclone.clones.order import Order
from envclone.clones.registry import REMOVAL_SECONDS, Registry
from envclone.graph.plan import Plan
from envclone.ledger.clones import CloneRecord
from envclone.ledger.home import Home
from envclone.model.errors import InputError
from envclone.runtimes.process.identity import identify_self

if TYPE_CHECKING:
    from envclone.cloud.resources import Provisioner

Progress = Callable[[str, str, bool], None]
"""Gets a subject, what it is doing, and whether that is the last word on it."""
CLONE_NAME = re.compile(r"\w[\w./@+-]{0,99}")


def make_clone(plan: Plan, home: Home, name: str | None, progress: Progress) -> LiveClone:
    """The clone lives no longer than this process, unless it is detached. On failure nothing is left."""
    if name is not None and not CLONE_NAME.fullmatch(name):
        raise InputError(f"{name!r} cannot name a clone; use up to 100 letters, digits and _ . / @ + -")
    registry = Registry(home)
    lifeline = Lifeline(home)
    try:
        registry.make_way(str(plan.project), name)
        stem = re.sub(r"[^\w.-]+", "-", plan.name).strip("-.")[:40] or "clone"
        name = name or f"{stem}-{lifeline.clone_id[:6]}"
        lifeline.send(Order(plan, name, _owner(), identify_self(), inherited_environment()))
        return LiveClone(_await_ready(plan, lifeline, progress), home, lifeline)
    except BaseException:
        lifeline.cut(REMOVAL_SECONDS)
        registry.finish_removal(lifeline.clone_id)
        raise


def _await_ready(plan: Plan, lifeline: Lifeline, progress: Progress) -> CloneRecord:
    provisioner: Provisioner | None = None
    while True:
        match lifeline.receive():
            case ("progress", subject, text, done):
                progress(subject, text, done)
            case ("emulator-starting", endpoint):
                from envclone.cloud import resources

                provisioner = resources.Provisioner(plan.resources, endpoint)
            case ("emulator-ready",) if provisioner:
                provisioner.create()
                lifeline.send("provisioned")
            case ("failed", error):
                raise error
            case ("ready", CloneRecord() as record):
                if provisioner:
                    provisioner.adopt()
                return record


def _owner() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return str(os.getuid())
