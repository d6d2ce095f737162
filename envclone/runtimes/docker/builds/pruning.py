"""Removing builds that have not been used for a while."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NoReturn

from docker.errors import APIError, NotFound

from envclone.ledger.home import Home
from envclone.model.errors import CloneError
from envclone.runtimes.docker.builds.job import BUILD_LABEL, REPOSITORY
from envclone.runtimes.docker.engine import ENGINE_ERRORS, Engine, explain
from envclone.runtimes.docker.images import inspect_image
from envclone.runtimes.docker.marks import Marks, age, folder_of, holding
from envclone.runtimes.process.folders import remove_tree

KEPT_SECONDS = 14 * 86400


def prune_builds(engine: Engine, home: Home) -> None:
    """Only builds that this state folder has used, and that no container needs."""
    marks = Marks(home, engine.endpoint)
    try:
        _prune(marks.images, partial(_remove_image, engine))
        for folder in (marks.sources, marks.digests):
            _prune(folder, lambda _: True)
    except ENGINE_ERRORS as error:
        raise CloneError(f"cannot remove old builds: {explain(error)}") from None


def _prune(folder: Path, release: Callable[[str], bool]) -> None:
    for mark in list(folder.glob("*")):
        if not mark.suffix and KEPT_SECONDS < age(mark) < float("inf"):
            with suppress(BlockingIOError), holding(mark, _give_way):
                if age(mark) > KEPT_SECONDS and release(mark.name):
                    remove_tree(folder_of(mark))
                    mark.unlink()


def _give_way() -> NoReturn:
    raise BlockingIOError


def _remove_image(engine: Engine, key: str) -> bool:
    tag = f"{REPOSITORY}:{key}"
    try:
        image = inspect_image(engine, tag)
        if BUILD_LABEL not in (image["Config"].get("Labels") or {}):
            return True
        if engine.api.containers(all=True, quiet=True, filters={"ancestor": image["Id"]}):
            return False
        engine.api.remove_image(tag)
    except NotFound:
        pass
    except APIError:
        return False
    return True
