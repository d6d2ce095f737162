"""Making a clone from a Plan."""

import getpass
import os
import re
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from envclone.clones.lifeline import Lifeline, inherited_environment
from envclone.clones.live import LiveClone
from envclone.clones.order import Order
from envclone.clones.registry import REMOVAL_SECONDS, Registry
from envclone.cloud.tenancy import for_clone
from envclone.graph.plan import Plan
from envclone.ledger.clones import CloneRecord
from envclone.ledger.home import Home
from envclone.model.container import Container
from envclone.model.errors import InputError, Problem
from envclone.runtimes.docker.endpoint import Endpoint, find_endpoint
from envclone.runtimes.process.identity import identify_self

if TYPE_CHECKING:
    from envclone.cloud.resources import Provisioner

Progress = Callable[[str, str, bool], None]
"""Gets a subject, what it is doing, and whether that is the last word on it."""
HUB_IMAGE = "python:3.13-slim"
CLONE_NAME = re.compile(r"\w[\w./@+-]{0,99}")


def make_clone(
    plan: Plan,
    home: Home,
    name: str | None,
    progress: Progress,
    warn: Callable[[Problem], None],
    started: Lifeline | None = None,
) -> LiveClone:
    """The clone lives no longer than this process, unless it is detached. On failure nothing is left.

    `started` is a keeper that was given a head start. It is used if it suits the plan.
    """
    if name is not None and not CLONE_NAME.fullmatch(name):
        raise InputError(f"{name!r} cannot name a clone; use up to 100 letters, digits and _ . / @ + -")
    registry = Registry(home)
    has_containers = plan.runtime == "docker" or (plan.cloud and plan.cloud.kind == "container")
    engine = find_endpoint(os.environ).to_text() if has_containers else ""
    if started and started.engine != engine:
        started.dismiss_if_idle()
        started = None
    lifeline = started or Lifeline(home, engine)
    try:
        plan = for_clone(plan, lifeline.clone_id, os.environ)
        registry.make_way(str(plan.project), name)
        stem = re.sub(r"[^\w.-]+", "-", plan.name).strip("-.")[:40] or "clone"
        name = name or f"{stem}-{lifeline.clone_id[:6]}"
        order = Order(plan, name, _owner(), identify_self(), inherited_environment(), engine, hub_image())
        lifeline.send(order)
        return LiveClone(_await_ready(order, lifeline, progress, warn), home, lifeline)
    except BaseException:
        lifeline.cut(REMOVAL_SECONDS)
        registry.finish_removal(lifeline.clone_id)
        raise


def hub_image() -> str:
    return os.environ.get("ENVCLONE_HUB_IMAGE") or HUB_IMAGE


def _await_ready(order: Order, lifeline: Lifeline, progress: Progress, warn: Callable[[Problem], None]) -> CloneRecord:
    provisioner: Provisioner | None = None
    while True:
        match lifeline.receive():
            case ("progress", subject, text, done):
                progress(subject, text, done)
            case ("emulator-starting", endpoint):
                from envclone.cloud import resources

                provisioner = resources.Provisioner(order.plan.resources, endpoint)
            case ("emulator-ready",) if provisioner:
                provisioner.create()
                lifeline.send("provisioned")
            case ("images-wanted", containers):
                lifeline.send(_images(order.engine, containers, progress))
            case ("warning", problem):
                warn(problem)
            case ("failed", error):
                raise error
            case ("ready", CloneRecord() as record):
                if provisioner:
                    provisioner.adopt()
                return record


def _images(engine: str, containers: Mapping[str, Container], progress: Progress) -> object:
    from envclone.runtimes.docker.engine import Engine
    from envclone.runtimes.docker.supply import supply_images

    return supply_images(Engine(Endpoint.from_text(engine)), containers, progress)


def _owner() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return str(os.getuid())
