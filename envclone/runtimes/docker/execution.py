"""Running a user's command in a container on the engine."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from docker.errors import NotFound

from envclone.model.errors import CloneError
from envclone.runtimes.containers.marks import END_MARKED
from envclone.runtimes.containers.terminal import OUR_FAILURE, NotStartedError, relay, say
from envclone.runtimes.docker.endpoint import Endpoint
from envclone.runtimes.docker.engine import ENGINE_ERRORS, Engine, explain
from envclone.runtimes.docker.exec_files import copy_in
from envclone.runtimes.docker.exec_stream import ExecStream, run_script

_ENGINE_COMPLAINTS = (b"OCI runtime", b"unable to find user", b"unable to find group", b"cannot exec in")


def execute(
    endpoint: Endpoint,
    container: str,
    arguments: Sequence[str],
    variables: Mapping[str, str],
    files: Mapping[str, Path],
) -> int:
    try:
        engine = Engine(endpoint)
        _prepare(engine, container, files)
        start, end = partial(_start, engine, container, arguments), partial(run_script, engine, container, END_MARKED)
        return relay(arguments[0], variables, start, end)
    except NotFound:
        say(f"the container {container} is not running")
    except CloneError as error:
        say(str(error))
    except ENGINE_ERRORS as error:
        say(f"cannot run a command in {container}: {explain(error)}")
    return OUR_FAILURE


def _prepare(engine: Engine, container: str, files: Mapping[str, Path]) -> None:
    inspected = engine.api.inspect_container(container)
    if (status := inspected["State"]["Status"]) != "running":
        raise CloneError(f"the container {container} is {'paused' if status == 'paused' else 'not running'}")
    for target, file in files.items():
        try:
            content = file.read_bytes()
        except OSError as error:
            raise CloneError(f"cannot read {file}: {error.strerror}") from None
        if not copy_in(engine, inspected, target, content):
            say(f"warning: {target} is missing in the container, since it cannot be written there")


class _Exec(ExecStream):
    def output(self) -> Iterator[tuple[int, bytes]]:
        for index, (number, data) in enumerate(super().output()):
            # The engine reports this as if the command had printed it.
            if index == 0 and data.startswith(_ENGINE_COMPLAINTS) and not self.has_process():
                raise NotStartedError(data.decode(errors="replace"))
            yield number, data

    def resize(self, size: os.terminal_size) -> None:
        with suppress(*ENGINE_ERRORS):
            self._api.exec_resize(self.id, height=size.lines, width=size.columns)


def _start(
    engine: Engine, container: str, arguments: Sequence[str], variables: Mapping[str, str], is_tty: bool
) -> _Exec:
    environment = [f"{name}={value}" for name, value in variables.items()]
    size = tuple(os.get_terminal_size(1))[::-1] if is_tty else None
    return _Exec(engine, container, arguments, Env=environment, Tty=is_tty, ConsoleSize=size)
