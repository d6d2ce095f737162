"""An experiment's commands: `before` steps, a command workload, and probes."""

import asyncio
import os
import time
from dataclasses import dataclass

from envclone.clones.commands import RESULTS_VARIABLE, CloneCommand, shell_code
from envclone.clones.live import LiveClone
from envclone.clones.logs import excerpt, read_logs
from envclone.model.references import Command, Lookup, expand_command
from envclone.model.units import show_duration
from envclone.runtimes.process.launch import describe_exit, explain_spawn_error
from envclone.runtimes.process.readiness import pauses

TIMED_OUT = 124
"""The exit code of a command that ran out of time, as `timeout` has it."""
LAST_LINES = 20


class CommandError(Exception):
    """It could not be started at all."""


@dataclass(frozen=True)
class Finished:
    code: int
    ending: str
    """How it ended, with the end of its output."""
    last_line: str | None


async def run_command(
    clone: LiveClone, command: Command, service: str | None, lookup: Lookup, limit: float
) -> Finished:
    arguments, variables = expand_command(command, clone.lookup_in(service, lookup))
    variables[RESULTS_VARIABLE] = str(clone.folder.results)
    out, err = (clone.folder.logs / f"command-{os.urandom(4).hex()}.{name}" for name in ("out", "err"))
    try:
        with out.open("wb") as stdout, err.open("wb") as stderr:
            running = CloneCommand(
                clone,
                arguments,
                service=service,
                folder=str(clone.folder.project) if clone.folder.project.exists() else clone.record.project,
                variables=variables,
                output=(stdout, stderr),
            )
    except OSError as error:
        raise CommandError(clone.redact(f"could not start: {explain_spawn_error(error, arguments[0])}")) from None
    except ValueError:
        raise CommandError("could not start: a value in it holds a NUL character") from None
    deadline, pause = time.monotonic() + limit, pauses()
    try:
        while (code := running.process.poll()) is None and time.monotonic() < deadline:
            await asyncio.sleep(next(pause))
    finally:
        if running.process.poll() is None:
            running.end()
    ending = f"had not finished after {show_duration(limit)}" if code is None else describe_exit(code)
    output = excerpt(out, clone.redact) + excerpt(err, clone.redact)
    lines = [line.strip() for _, line in read_logs({"": out}, LAST_LINES) if line.strip()]
    return Finished(TIMED_OUT if code is None else shell_code(code), ending + output, lines[-1] if lines else None)
