"""What a container has written outside its mounts. No snapshot holds that."""

import base64
import json
import tarfile
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from pathlib import PurePosixPath
from typing import Any

from docker.errors import NotFound

from envclone.runtimes.containers.files.archive import TOP
from envclone.runtimes.containers.image import Image
from envclone.runtimes.docker.engine import Engine
from envclone.runtimes.docker.storage.volumes import Volumes, bind

SCRATCH = ("/tmp", "/run", "/dev", "/var/tmp", "/var/run", "/var/cache", "/var/log", "/var/lock")
SETTINGS = "/etc"
"""Entry points write there at each start."""
CACHES = frozenset(("__pycache__", ".cache", ".npm"))
DELETED = 2
SPECIAL = 0x8F28_0000
"""The bits of Go's file mode that no plain file has."""
Wanted = Callable[[PurePosixPath], bool]


def own_files(volumes: Volumes, container: str, image: Image) -> Generator[str, None, None]:
    """Blocks, and raises the engine's errors. Leaves out what is empty, and what programs are known to make again."""
    about = volumes.engine.api.inspect_container(container)
    targets = [*(mount["Destination"] for mount in about["Mounts"]), *(about["HostConfig"].get("Tmpfs") or ())]

    def is_wanted(path: PurePosixPath) -> bool:
        is_made_again = path.suffix in (".pid", ".log") or not CACHES.isdisjoint(path.parts)
        return not is_made_again and not any(map(path.is_relative_to, (*SCRATCH, SETTINGS, *targets)))

    if upper := ((about.get("GraphDriver") or {}).get("Data") or {}).get("UpperDir"):
        yield from _in_folder(volumes, upper, image, is_wanted)
    else:
        yield from by_comparison(volumes.engine, container, is_wanted)


def _in_folder(volumes: Volumes, upper: str, image: Image, is_wanted: Wanted) -> Iterator[str]:
    """An overlay keeps the changes apart."""
    with volumes.porter([bind(upper, f"/{TOP}", True)], image) as porter:
        options: Any = {"params": {"path": f"/{TOP}"}, "headers": {"Accept-Encoding": "identity"}, "stream": True}
        with closing(volumes.engine.api.call("GET", f"/containers/{porter}/archive", **options)) as answer:
            try:
                with tarfile.open(fileobj=answer.raw, mode="r|") as tar:
                    for member in tar:
                        path = PurePosixPath(member.name.removeprefix(TOP))
                        if member.isfile() and member.size and is_wanted(path):
                            yield str(path)
            except tarfile.TarError:
                raise OSError(0, "its files changed while they were read") from None


def by_comparison(engine: Engine, container: str, is_wanted: Wanted) -> Iterator[str]:
    """Any engine can do this, but it walks the whole image, which takes seconds."""
    changed = {PurePosixPath(each["Path"]) for each in engine.api.diff(container) or () if each["Kind"] != DELETED}
    for path in filter(is_wanted, sorted(changed - {folder for each in changed for folder in each.parents})):
        try:
            answer = engine.api.call("HEAD", f"/containers/{container}/archive", params={"path": str(path)})
        except NotFound:
            continue
        status = json.loads(base64.b64decode(answer.headers["X-Docker-Container-Path-Stat"]))
        if status["size"] and not status["mode"] & SPECIAL:
            yield str(path)
