"""The engines and clusters on which a clone has containers, and how the ledger names them."""

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from envclone.ledger.clones import CloneLedger
from envclone.ledger.home import Home
from envclone.model.runtimes import CONTAINER_RUNTIMES
from envclone.runtimes.containers.runtime import container_runtime

if TYPE_CHECKING:
    from envclone.graph.plan import Plan

Places = Mapping[str, str]
"""A locator for each runtime."""
PLACE = "place:"
"""With a runtime's name, a kind of resource in the ledger."""
LOCALSTACK_RUNTIME = "docker"


def places_for(plan: "Plan") -> Places:
    """Raises CloneError."""
    wanted = {plan.runtime, *([LOCALSTACK_RUNTIME] if plan.cloud and plan.cloud.kind == "container" else [])}
    return {name: container_runtime(name).locate(plan, os.environ) for name in CONTAINER_RUNTIMES if name in wanted}


def enter_place(home: Home, clone_id: str, runtime: str, locator: str) -> None:
    CloneLedger(home).add_resource(clone_id, PLACE + runtime, locator)


def places_among(resources: Iterable[tuple[str, str]]) -> Places:
    return {kind.removeprefix(PLACE): locator for kind, locator in resources if kind.startswith(PLACE)}


def collect_places(home: Home) -> dict[str, Places]:
    """For `gc`: where each clone has anything, by its id, whether or not the ledger knows."""
    found: dict[str, dict[str, str]] = {}
    for name in CONTAINER_RUNTIMES:
        for clone_id, locator in container_runtime(name).collect(home).items():
            found.setdefault(clone_id, {})[name] = locator
    return dict(found)
