"""A command of the policy's, run on the host in the project's folder."""

import os
import signal
import subprocess
import tempfile
import threading
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import IO

from envclone.clones.redaction import Redactor, named_secrets
from envclone.model.references import Command, expand_command, references_in
from envclone.model.units import show_duration
from envclone.report.inert import inert
from envclone.runtimes.process.launch import describe_exit, explain_spawn_error

CHUNK = 16 << 10
SHOWN_LINES, SHOWN_WIDTH = 5, 300
LAST_OUTPUT_SECONDS = 0.5


def variable(reference: str) -> str:
    return os.environ[reference.removeprefix("env.")]


def unset_variable(text: Command) -> str | None:
    names = (name.removeprefix("env.") for name in references_in(text))
    return next(
        (f"needs ${{env.{name}}}, and {name} is not set here" for name in names if name not in os.environ), None
    )


def command_failure(command: Command, folder: Path, seconds: float, given: bytes = b"") -> str | None:
    """How it failed, with the end of its output. None if it exited 0 in time."""
    if unset := unset_variable(command):
        return unset
    redact = Redactor([*map(variable, references_in(command)), *named_secrets(os.environ)])
    arguments, variables = expand_command(command, variable)
    try:
        with tempfile.TemporaryFile() as source:
            source.write(given)
            source.seek(0)
            process = subprocess.Popen(
                arguments,
                cwd=folder,
                env=os.environ | variables,
                stdin=source,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                bufsize=0,
                start_new_session=True,
            )
    except OSError as error:
        return redact(f"could not start: {explain_spawn_error(error, arguments[0])}")
    code, output = _finish(process, seconds)
    if code == 0:
        return None
    ending = f"had not finished after {show_duration(seconds)}" if code is None else describe_exit(code)
    lines = [line[:SHOWN_WIDTH] for line in redact(output).splitlines() if line.strip()][-SHOWN_LINES:]
    return ending + "".join(f"\n  | {inert(line)}" for line in lines)


def _finish(process: "subprocess.Popen[bytes]", seconds: float) -> tuple[int | None, str]:
    tail = deque[int](maxlen=CHUNK)
    reader = threading.Thread(target=_keep_tail, args=(process.stdout, tail), daemon=True)
    try:
        reader.start()
        with suppress(subprocess.TimeoutExpired):
            process.wait(seconds)
    finally:
        if (code := process.poll()) is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
    # Something that it left in the background may keep the pipe open.
    reader.join(LAST_OUTPUT_SECONDS)
    return code, bytes(tail).decode(errors="replace")


def _keep_tail(pipe: IO[bytes], tail: deque[int]) -> None:
    with pipe:
        while chunk := pipe.read(CHUNK):
            tail.extend(chunk)
