"""The emulator's process: ministack, with the keeper's orders and without the machine's own start-up scripts."""

import gc
import os
import sys
from typing import Any
from urllib.parse import urlsplit

STARTS_A_PROGRAM = ("subprocess.Popen", "os.exec", "os.fork", "os.posix_spawn", "os.spawn", "os.system")


def seal() -> None:
    """It runs on the host. A Lambda, or a subscription to a URL, would be a sealed clone's way out."""
    ports = {int(os.environ["GATEWAY_PORT"]), urlsplit(os.environ["AWS_ENDPOINT_URL"]).port}

    def refuse_ways_out(event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("socket.connect", "socket.sendto"):
            is_out = arguments[1][0] != "127.0.0.1" or arguments[1][1] not in ports
        elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
            is_out = arguments[0] not in (None, "127.0.0.1", "localhost")
        else:
            is_out = event in STARTS_A_PROGRAM
        if is_out:
            raise PermissionError("in a sealed clone, the AWS emulator runs no program and calls nobody")

    sys.addaudithook(refuse_ways_out)


def main() -> None:
    # Imports leave next to no garbage, so collecting during them only delays the start.
    gc.disable()
    from ministack import app  # type: ignore[import-untyped]

    from envclone.cloud.emulator.orders import Steered

    gc.freeze()
    gc.enable()
    # It has no setting against running what it finds in /etc/localstack/init and /docker-entrypoint-initaws.d.
    app._collect_scripts = lambda *folders: []
    if "--sealed" in sys.argv:
        sys.argv.remove("--sealed")
        seal()
    app.app = Steered(app.app)
    app.main()


if __name__ == "__main__":
    main()
