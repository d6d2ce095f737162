"""Copying a file into a running container, for any user to read."""

import io
import tarfile
import time
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any

from docker.errors import APIError

from envclone.runtimes.docker.engine import Engine
from envclone.runtimes.docker.exec_stream import run_script

_WRITE = 'umask 022; mkdir -p "$1" && cat > "$2" && chmod 644 "$2"'


def copy_in(engine: Engine, container: Mapping[str, Any], target: str, content: bytes) -> bool:
    """False if the place is read-only. `container` is as inspect gives it."""
    path = PurePosixPath(target)
    volumes = [mount["Destination"] for mount in container["Mounts"] if mount["Type"] != "tmpfs"]
    in_memory = [mount["Destination"] for mount in container["Mounts"] if mount["Type"] == "tmpfs"]
    in_memory += ["/dev", *(container["HostConfig"].get("Tmpfs") or ())]
    mount = max((place for place in ("/", *volumes, *in_memory) if path.is_relative_to(place)), key=len)
    # The engine would write beneath a tmpfs, where nothing sees it.
    if mount in in_memory:
        return run_script(engine, container["Id"], _WRITE, str(path.parent), target, user="0", data=content)
    entry, archive = tarfile.TarInfo(str(path.relative_to(mount))), io.BytesIO()
    entry.size, entry.mode, entry.mtime = len(content), 0o644, int(time.time())
    with tarfile.open(fileobj=archive, mode="w") as tar:
        tar.addfile(entry, io.BytesIO(content))
    try:
        engine.api.put_archive(container["Id"], mount, archive.getvalue())
    except APIError:
        return False
    return True
