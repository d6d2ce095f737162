"""protoc, in a process of its own: it writes to standard error, and some input crashes it."""

import atexit
import json
import os
import signal
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from tempfile import TemporaryDirectory
from threading import Lock

import grpc_tools

from envclone.compat.limits import MOST_SECONDS, Undecided

BUNDLED = Path(grpc_tools.__file__).with_name("_proto")


class Refused(Exception):
    """The files are not valid. The message is what protoc wrote."""


def compile_files(texts: Mapping[str, str]) -> bytes:
    """The FileDescriptorSet of these files and the bundled ones that they import, each after its imports."""
    with TemporaryDirectory(prefix="envclone-protoc-") as name:
        folder = Path(name)
        for file, text in texts.items():
            if "/" in file:
                (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_text(text, encoding="utf-8", errors="replace")
        arguments = ["protoc", "-I.", f"-I{BUNDLED}", "--include_imports", "--include_source_info", "-oset", *texts]
        if _worker_of(os.getpid()).run(json.dumps([name, "errors", MOST_SECONDS, arguments])) != 0:
            raise Refused((folder / "errors").read_text(encoding="utf-8", errors="replace"))
        return (folder / "set").read_bytes()


@cache
def bundled_names() -> frozenset[str]:
    return frozenset(path.relative_to(BUNDLED).as_posix() for path in BUNDLED.rglob("*.proto"))


class _Worker:
    """One process serves every file, since starting it costs more than compiling one. It ends with this process."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._process: Popen[bytes] | None = None
        atexit.register(self._stop)

    def run(self, request: str) -> int:
        with self._lock:
            try:
                if reply := self._ask(request):
                    return int(reply)
            except BaseException:
                self._stop()  # or the next request would get this one's reply
                raise
            if self._stop() == -signal.SIGALRM:
                raise Undecided(f"protoc passed its limit of {MOST_SECONDS} seconds")
            raise Undecided("protoc crashed")

    def _ask(self, request: str) -> bytes:
        if self._process is None or self._process.poll() is not None:
            self._stop()
            script = Path(__file__).with_name("protoc_worker.py")
            self._process = Popen(
                [sys.executable, "-P", script, str(os.getpid())], stdin=PIPE, stdout=PIPE, stderr=DEVNULL
            )
        assert self._process.stdin
        assert self._process.stdout
        with suppress(BrokenPipeError):
            self._process.stdin.write(f"{request}\n".encode())
            self._process.stdin.flush()
        return self._process.stdout.readline()

    def _stop(self) -> int | None:
        process, self._process = self._process, None
        if process is None:
            return None
        with suppress(BrokenPipeError), process:
            process.kill()
        return process.returncode


@cache
def _worker_of(pid: int) -> _Worker:
    """A forked process must not share its parent's pipes."""
    return _Worker()
