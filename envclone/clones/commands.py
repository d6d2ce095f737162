"""Running a user's command against a clone, as part of it: whatever it starts ends with the clone."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any

from envclone.clones.live import LiveClone
from envclone.clones.removal import PROCESS
from envclone.ledger.clones import CloneLedger
from envclone.runtimes.process.family import Family
from envclone.runtimes.process.identity import identify
from envclone.runtimes.process.launch import with_python_found
from envclone.runtimes.process.ports import LOOPBACK
from envclone.runtimes.process.table import MARK_VARIABLE

TERMINAL_VARIABLES = ("TERM", "COLORTERM")
STOP_GRACE = 1.0
RESULTS_VARIABLE = "ENVCLONE_RESULTS"
RESULTS_IN_CONTAINER = "/tmp/envclone-results.jsonl"


class CloneCommand:
    def __init__(
        self,
        clone: LiveClone,
        arguments: Sequence[str],
        *,
        service: str | None = None,
        folder: str | None = None,
        variables: Mapping[str, str] | None = None,
        output: tuple[IO[bytes], IO[bytes]] | None = None,
        stdin: int = subprocess.DEVNULL,
    ) -> None:
        """Start it in `service`, or else in `folder`. Without `output` it shares this process's terminal."""
        context, variables = clone.context_of(service) if service else {}, dict(variables or {})
        if "place" in context:
            arguments, environment = _in_container(clone, context, arguments, variables)
        elif context:
            folder, environment = context["folder"], _terminal() | clone.variables | context["environment"] | variables
        else:
            environment = _outside(clone) | variables
        mark = f"{_mark_of_commands(clone)}/{os.urandom(4).hex()}"
        environment[MARK_VARIABLE] = mark
        self.process = subprocess.Popen(
            with_python_found(arguments, environment),
            cwd=folder,
            env=environment,
            stdin=stdin if output else None,
            stdout=output[0] if output else None,
            stderr=output[1] if output else None,
            start_new_session=output is not None,
        )
        founders = [identity] if (identity := identify(self.process.pid)) else []
        self._family = Family(mark, founders)
        for founder in founders:
            CloneLedger(clone.home).add_resource(clone.record.id, PROCESS, founder)

    def end(self) -> None:
        self._family.end(signal.SIGTERM, STOP_GRACE)
        self.process.wait()


def end_commands(clone: LiveClone) -> bool:
    """With all that they left in the background, which a renewal spares. False if something would not end."""
    return not Family(_mark_of_commands(clone)).end(signal.SIGTERM, STOP_GRACE)


def _mark_of_commands(clone: LiveClone) -> str:
    return f"{clone.record.id}/(commands)"  # No service can have that name.


def shell_code(code: int) -> int:
    """An exit code as a shell reports it, with 128 added to a signal's number."""
    return code if code >= 0 else 128 - code


def _terminal() -> dict[str, str]:
    return {name: os.environ[name] for name in TERMINAL_VARIABLES if name in os.environ}


def _in_container(
    clone: LiveClone, context: Mapping[str, Any], arguments: Sequence[str], variables: dict[str, str]
) -> tuple[list[str], dict[str, str]]:
    from envclone.runtimes.containers.execute import exec_launch

    files = {}
    if RESULTS_VARIABLE in variables:
        files[RESULTS_IN_CONTAINER] = Path(variables[RESULTS_VARIABLE])
        variables = variables | {RESULTS_VARIABLE: RESULTS_IN_CONTAINER}
    variables = _terminal() | {"ENVCLONE_CLONE": clone.record.name} | context["environment"] | variables
    return exec_launch(context["place"], arguments, variables, files)


def _outside(clone: LiveClone) -> dict[str, str]:
    """The caller's environment, less whatever could lead to a real AWS account."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    environment |= {"AWS_CONFIG_FILE": os.devnull, "AWS_SHARED_CREDENTIALS_FILE": os.devnull}
    if any(name.lower() in ("http_proxy", "all_proxy") for name in environment):
        direct = environment.get("no_proxy") or environment.get("NO_PROXY")
        environment |= dict.fromkeys(("no_proxy", "NO_PROXY"), f"{direct},{LOOPBACK}" if direct else LOOPBACK)
    return environment | clone.variables
