"""Starting a keeper before the project has been read, since its Python takes about as long to load as the caller's."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from envclone.clones.lifeline import Lifeline
from envclone.ledger.home import Home
from envclone.load.layout import compose_files, settings_files
from envclone.model.errors import CloneError
from envclone.model.runtimes import CONTAINER_RUNTIMES

RUNTIME_SETTING = re.compile(rb"^runtime: *[\"']?(\w+)", re.M)


@contextmanager
def head_start(root: Path, runtime: str | None) -> Iterator[Lifeline | None]:
    """It guesses the runtime. A keeper that has got no order by the end of the block is dismissed."""
    lifeline = None
    with suppress(CloneError, OSError):
        runtime = runtime or _likely_runtime(root)
        lifeline = Lifeline(Home.of_user(), {runtime}.intersection(CONTAINER_RUNTIMES))
    try:
        yield lifeline
    finally:
        if lifeline:
            lifeline.dismiss_if_idle()


def _likely_runtime(root: Path) -> str:
    for path in settings_files(root):
        with path.open("rb") as settings:
            if found := RUNTIME_SETTING.search(settings.read(1 << 16)):
                return found[1].decode()
    return "docker" if compose_files(root) else "process"
