"""Wait until the network policy holds for this pod: the hub at the given address answers, and the API does not.

Many network plugins let a new pod reach anything for its first moments.
"""

import os
import socket
import sys
import time

PATIENCE, CONNECT_SECONDS, DNS = 30.0, 0.5, 53


def connects(host: str, port: int) -> bool:
    try:
        socket.create_connection((host, port), CONNECT_SECONDS).close()
    except OSError:
        return False
    return True


def main(hub: str) -> None:
    api = os.environ["KUBERNETES_SERVICE_HOST"], int(os.environ["KUBERNETES_SERVICE_PORT"])
    deadline = time.monotonic() + PATIENCE
    while not (has_hub := connects(hub, DNS)) or connects(*api):
        if time.monotonic() > deadline:
            sys.exit(
                "its node does not enforce NetworkPolicy, as the hub's does" if has_hub else "it cannot reach the hub"
            )
        time.sleep(0.1)


if __name__ == "__main__":
    main(sys.argv[1])
