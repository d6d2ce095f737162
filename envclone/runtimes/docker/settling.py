"""Waiting for the engine to finish creating what a killed process had asked for."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from docker.errors import APIError, NotFound

from envclone.runtimes.containers.owner import Owner
from envclone.runtimes.docker.engine import Engine
from envclone.runtimes.docker.pending import Creation, unanswered

CONTAINER_SECONDS = 120.0
"""Filling a volume from an image can take long. While it does, the engine is known to be at it."""
OTHER_SECONDS = 10.0
"""Of the others, one that failed cannot be told from one that is late."""
PAUSE_SECONDS = 0.02


def await_creations(engine: Engine, owner: Owner) -> bool:
    """False if the creator kept no notes, so that nothing can be said."""
    if owner.pending is None or not owner.pending.is_dir():
        return False
    if notes := unanswered(owner.pending):
        with ThreadPoolExecutor(len(notes)) as pool:
            list(pool.map(lambda note: _await_creation(engine, owner, note, notes[note]), notes))
    return all(creation.name for creation in notes.values())


def _await_creation(engine: Engine, owner: Owner, note: Path, creation: Creation) -> None:
    is_container = creation.kind == "containers"
    deadline = time.monotonic() + (CONTAINER_SECONDS if is_container else OTHER_SECONDS)
    # Another sweep removes the note before the thing itself.
    while creation.name and note.exists() and time.monotonic() < deadline and not _exists(engine, creation):
        if is_container and _take_name(engine, owner, creation):
            break
        time.sleep(PAUSE_SECONDS)
    note.unlink(missing_ok=True)


def _exists(engine: Engine, creation: Creation) -> bool:
    try:
        engine.api.call("GET", f"/{creation.kind}/{creation.name}{'/json' if creation.kind == 'containers' else ''}")
    except NotFound:
        return False
    return True


def _take_name(engine: Engine, owner: Owner, creation: Creation) -> bool:
    """The engine reserves a name first of all. If it is free, the call has failed, or now will."""
    stand_in = {"Image": creation.image, "Cmd": ["none"], "Labels": owner.labels, "HostConfig": {"NetworkMode": "none"}}
    try:
        engine.api.call("POST", "/containers/create", params={"name": creation.name}, json=stand_in)
    except APIError as error:
        return error.status_code != 409
    return True
