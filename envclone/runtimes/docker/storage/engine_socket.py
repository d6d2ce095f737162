"""A mount of the engine's own socket."""

import os
import sys
from pathlib import Path

from envclone.model.container import Mount
from envclone.runtimes.containers.files.sources import real_source
from envclone.runtimes.docker.endpoint import SYSTEM_SOCKET, Endpoint


def engine_socket(mount: Mount, endpoint: Endpoint) -> str | None:
    """If the mount is of the engine's socket: where the engine in use has it."""
    in_use = endpoint.host.removeprefix("unix://")
    if real_source(mount) not in (Path(os.path.realpath(path)) for path in (SYSTEM_SOCKET, "/run/docker.sock", in_use)):
        return None
    # An engine in a virtual machine has its socket at the usual place there.
    is_forwarded = sys.platform != "linux" or any(part in in_use for part in ("/.docker/", "/.colima/", "/.rd/"))
    return in_use if endpoint.is_local and not is_forwarded else str(SYSTEM_SOCKET)
