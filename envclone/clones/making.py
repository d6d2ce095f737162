"""Making a clone from a Plan."""

import os
import re
from collections.abc import Callable

from envclone.clones.attending import Attendant, own_plan
from envclone.clones.attending import Progress as Progress
from envclone.clones.lifeline import Lifeline, inherited_environment
from envclone.clones.live import LiveClone
from envclone.clones.order import Order
from envclone.clones.owner import current_owner
from envclone.clones.owner import current_user as current_user
from envclone.clones.places import places_for
from envclone.clones.registry import REMOVAL_SECONDS, Registry, is_forsaken
from envclone.graph.plan import Plan
from envclone.ledger.clones import name_taken
from envclone.ledger.home import Home
from envclone.model.errors import InputError, Problem
from envclone.runtimes.containers.runtime import container_runtime
from envclone.runtimes.process.identity import identify_self

HUB_IMAGE = "python:3.13-slim"
CLONE_NAME = re.compile(r"\w[\w./@+-]{0,99}")


def make_clone(
    plan: Plan,
    home: Home,
    name: str | None,
    progress: Progress,
    warn: Callable[[Problem], None],
    started: Lifeline | None = None,
    *,
    owner: str | None = None,
) -> LiveClone:
    """The clone lives no longer than this process, unless it is detached. On failure nothing is left.

    `started` is a keeper that was given a head start. It is used if it suits the plan.
    `owner` is by default this process's.
    """
    _require_spelling(name)
    registry = Registry(home)
    places = places_for(plan)
    if started and started.runtimes != places.keys():
        started.dismiss_if_idle()
        started = None
    lifeline = started or Lifeline(home, places.keys())
    try:
        plan = own_plan(plan, lifeline.clone_id)
        registry.make_way(str(plan.project), name)
        stem = re.sub(r"[^\w.-]+", "-", plan.name).strip("-.")[:40] or "clone"
        name = name or f"{stem}-{lifeline.clone_id[:6]}"
        owner = owner or current_owner()
        order = Order(plan, name, owner, identify_self(), inherited_environment(), places, hub_image())
        lifeline.send(order)
        for runtime in places:
            container_runtime(runtime).load_for_caller()
        attendant = Attendant()
        return LiveClone(attendant.attend(lifeline, progress, warn), home, lifeline, attendant)
    except BaseException:
        lifeline.cut(REMOVAL_SECONDS)
        registry.finish_removal(lifeline.clone_id)
        raise


def require_free_name(home: Home, project: str, name: str | None) -> None:
    """An early look, before anything costly. The one that decides is the keeper's."""
    _require_spelling(name)
    if any(record.name == name and not is_forsaken(record) for record in Registry(home).all(project)):
        raise name_taken(str(name))


def _require_spelling(name: str | None) -> None:
    if name is not None and not CLONE_NAME.fullmatch(name):
        raise InputError(f"{name!r} cannot name a clone; use up to 100 letters, digits and _ . / @ + -")


def hub_image() -> str:
    return os.environ.get("ENVCLONE_HUB_IMAGE") or HUB_IMAGE
