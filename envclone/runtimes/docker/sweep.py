"""Removing all that a clone has on the engine, by its labels. Anyone may do it, at any time, and more than once."""

import re
import time
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from docker.errors import APIError, NotFound

from envclone.ledger.home import Home
from envclone.model.errors import CloneError
from envclone.runtimes.containers.owner import CLONE_LABEL, HOME_LABEL, Owner, home_id
from envclone.runtimes.docker.engine import ENGINE_ERRORS, Engine, explain
from envclone.runtimes.docker.settling import await_creations

PATIENCE_SECONDS = 30.0
"""How long the engine may refuse without anything going."""
QUIET_SECONDS = 2.0
"""Where no notes say what was being created: how long nothing must appear."""
PAUSE_SECONDS = 0.05
AT_ONCE = 16


@dataclass(frozen=True)
class _Things:
    containers: list[Any]
    networks: list[Any]
    volumes: list[Any]

    def __len__(self) -> int:
        return len(self.containers) + len(self.networks) + len(self.volumes)


def sweep(engine: Engine, owner: Owner, *, unsettled: bool) -> None:
    """With `unsettled`, the engine may still be creating things for a process that is gone."""
    try:
        is_known = await_creations(engine, owner)
        _remove_all(engine, partial(_labelled, engine, owner.labels), QUIET_SECONDS * (unsettled and not is_known))
    except ENGINE_ERRORS as error:
        raise CloneError(f"cannot remove the clone from Docker: {explain(error)}; `envclone gc` tries again") from None


def clear(engine: Engine, owner: Owner, names: Collection[str]) -> set[str]:
    """Remove those containers, any helpers, and the volumes that no other mounts. Returns the sources still mounted."""
    helper, sources = re.compile(re.escape(owner.name("")) + "(copying|fault)-[0-9a-f]{8}"), set[str]()

    def goes(container: Mapping[str, Any]) -> bool:
        return any(name[1:] in names or helper.fullmatch(name[1:]) for name in container["Names"] or ())

    def find() -> _Things:
        things = _labelled(engine, owner.labels, networks=False)
        mounts = [mount for each in things.containers if not goes(each) for mount in each["Mounts"] or ()]
        sources.update(mount.get("Name") or mount["Source"] for mount in mounts)
        # An older engine is given a part of a volume as a bind.
        unused = [v for v in things.volumes if not any(v["Name"] in source.split("/") for source in sources)]
        return _Things(list(filter(goes, things.containers)), [], unused)

    try:
        await_creations(engine, owner)
        _remove_all(engine, find, 0)
    except ENGINE_ERRORS as error:
        raise CloneError(f"cannot remove the clone's containers from Docker: {explain(error)}") from None
    return sources


def orphans(engine: Engine, home: Home) -> set[str]:
    """The ids of the clones of this state folder that have anything on the engine."""
    try:
        things = _labelled(engine, {HOME_LABEL: home_id(home)})
    except ENGINE_ERRORS as error:
        raise CloneError(f"cannot list what the Docker engine has: {explain(error)}") from None
    labels = [thing["Labels"] for thing in (*things.containers, *things.networks, *things.volumes)]
    return {found[CLONE_LABEL] for found in labels if CLONE_LABEL in found}


def _labelled(engine: Engine, labels: Mapping[str, str], *, networks: bool = True) -> _Things:
    filters: dict[str, Any] = {"label": [f"{name}={value}" for name, value in labels.items()]}
    return _Things(
        list(filter(_is_named_by_us, engine.api.containers(all=True, filters=filters))),
        engine.api.networks(filters=filters) if networks else [],
        engine.api.volumes(filters=filters)["Volumes"] or [],
    )


def _is_named_by_us(container: Mapping[str, Any]) -> bool:
    """An image that was committed from a clone's container hands the labels on to the user's own."""
    prefix = f"/envclone-{container['Labels'].get(CLONE_LABEL)}-"
    return not container.get("Names") or any(name.startswith(prefix) for name in container["Names"])


def _remove_all(engine: Engine, find: Callable[[], _Things], quiet: float) -> None:
    progressed = last_seen = time.monotonic()
    before = 0
    with ThreadPoolExecutor(AT_ONCE) as pool:
        while (things := find()) or time.monotonic() - last_seen < quiet:
            refusals = _remove(engine, things, pool)
            if things:
                last_seen = time.monotonic()
            if len(things) != before:
                before, progressed = len(things), time.monotonic()
            if things and time.monotonic() - progressed > PATIENCE_SECONDS:
                reason = refusals[0] if refusals else "the engine still lists what it has removed"
                raise CloneError(f"cannot remove the clone from Docker: {reason}; `envclone gc` tries again")
            if refusals or not things:
                time.sleep(PAUSE_SECONDS)


def _remove(engine: Engine, things: _Things, pool: ThreadPoolExecutor) -> list[str]:
    """One attempt. Most refusals only mean that someone else is at it, or that a start is under way."""
    containers = [partial(_remove_container, engine, container) for container in things.containers]
    if refusals := list(filter(None, pool.map(_refusal, containers))):
        return refusals
    networks = [partial(_remove_network, engine, network["Id"]) for network in things.networks]
    volumes = [partial(engine.api.remove_volume, volume["Name"]) for volume in things.volumes]
    return list(filter(None, pool.map(_refusal, [*networks, *volumes])))


def _refusal(removal: Callable[[], object]) -> str | None:
    try:
        removal()
    except NotFound:
        pass
    except APIError as error:
        return explain(error)
    return None


def _remove_container(engine: Engine, container: Mapping[str, Any]) -> None:
    engine.api.remove_container(container["Id"], v=True, force=True)


def _remove_network(engine: Engine, network: str) -> None:
    try:
        engine.api.remove_network(network)
    except NotFound:
        pass
    except APIError:
        # What is still on it is someone else's, or an endpoint that the engine forgot to remove.
        for container, place in (engine.api.inspect_network(network).get("Containers") or {}).items():
            with suppress(APIError):
                name = place["Name"] if container.startswith("ep-") else container
                engine.api.disconnect_container_from_network(name, network, force=True)
        engine.api.remove_network(network)
