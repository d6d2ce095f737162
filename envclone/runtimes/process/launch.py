"""Starting one command of a service."""

import asyncio
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from envclone.runtimes.process.identity import identify
from envclone.runtimes.protocol import StartError


@dataclass(frozen=True)
class Launch:
    arguments: Sequence[str]
    environment: Mapping[str, str]
    folder: Path
    log: Path


async def spawn(launch: Launch, record: Callable[[str], None]) -> tuple[asyncio.subprocess.Process, str | None]:
    """Start it in a session of its own, and tell `record` its identity, unless it has already gone."""
    try:
        with launch.log.open("ab") as log:
            process = await asyncio.create_subprocess_exec(
                *with_python_found(launch.arguments, launch.environment),
                cwd=launch.folder,
                env=launch.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
    except OSError as error:
        raise StartError(f"could not start: {explain_spawn_error(error, launch.arguments[0])}") from None
    if identity := identify(process.pid):
        record(identity)
    return process, identity


def with_python_found(arguments: Sequence[str], environment: Mapping[str, str]) -> list[str]:
    """Many systems have no `python` on PATH. The one that runs envclone then stands in."""
    if arguments[0] in ("python", "python3") and not shutil.which(arguments[0], path=environment.get("PATH")):
        return [sys.executable, *arguments[1:]]
    return list(arguments)


def explain_spawn_error(error: OSError, program: str) -> str:
    if isinstance(error, FileNotFoundError) and error.filename == program and "/" not in program:
        hint = "; in a list, each argument is an item of its own" if " " in program else ""
        return f"there is no program {program!r} on PATH{hint}"
    return f"{error.filename or program}: {error.strerror}"


def describe_exit(code: int) -> str:
    if code >= 0:
        return f"exited with code {code}"
    return f"was ended by {signal.Signals(-code).name if -code in list(signal.Signals) else f'signal {-code}'}"
