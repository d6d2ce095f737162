"""A host process that stands for a command in a container, as `docker exec` does."""

import json
import os
import signal
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from envclone.runtimes.containers.runtime import container_runtime

ORDER_VARIABLE = "ENVCLONE_EXEC_ORDER"


def exec_launch(
    place: Mapping[str, str], arguments: Sequence[str], variables: Mapping[str, str], files: Mapping[str, Path]
) -> tuple[list[str], dict[str, str]]:
    """Its arguments and its whole environment. `files` are copied in first, each to the path that is its key.

    `place` is what the clone's site says of the container, with the name of its `runtime`.
    """
    order = [dict(place), dict(variables), {target: str(file.absolute()) for target, file in files.items()}]
    # -P, since a project may well have a folder named docker.
    command = [sys.executable, "-P", "-m", "envclone.runtimes.containers.execute", place["container"], *arguments]
    return command, {**os.environ, ORDER_VARIABLE: json.dumps(order)}


def main(container: str, *arguments: str) -> int:
    place, variables, files = json.loads(os.environ.pop(ORDER_VARIABLE))
    files = {target: Path(file) for target, file in files.items()}
    return container_runtime(place["runtime"]).execute(place, arguments, variables, files)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # A thread may still wait for input, and nothing is buffered.
    os._exit(main(*sys.argv[1:]))
