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
from subprocess import DEVNULL, PIPE, Popen, TimeoutExpired, run
from tempfile import TemporaryDirectory
from threading import Lock

from envclone.compat.limits import MOST_SECONDS, Undecided
from envclone.compat.protobuf.installation import find_protoc


class Refused(Exception):
    """The files are not valid. The message is what protoc wrote."""


def compile_files(texts: Mapping[str, str]) -> bytes:
    """The FileDescriptorSet of these files and the bundled ones that they import, each after its imports."""
    protoc = find_protoc()
    with TemporaryDirectory(prefix="envclone-protoc-") as name:
        folder = Path(name)
        for file, text in texts.items():
            if "/" in file:
                (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_text(text, encoding="utf-8", errors="replace")
        arguments = ["-I.", f"-I{protoc.include}", "--include_imports", "--include_source_info", "-oset", *texts]
        if protoc.program:
            code = _run_program([protoc.program, *arguments], folder)
        else:
            code = _worker_of(os.getpid()).run(json.dumps([name, "errors", MOST_SECONDS, ["protoc", *arguments]]))
        if code != 0:
            raise Refused((folder / "errors").read_text(encoding="utf-8", errors="replace"))
        return (folder / "set").read_bytes()


@cache
def bundled_names() -> frozenset[str]:
    include = find_protoc().include
    return frozenset(path.relative_to(include).as_posix() for path in include.glob("google/protobuf/**/*.proto"))


def _run_program(command: list[str], folder: Path) -> int:
    with (folder / "errors").open("wb") as errors:
        try:
            code = run(
                command, cwd=folder, stdin=DEVNULL, stdout=DEVNULL, stderr=errors, timeout=MOST_SECONDS
            ).returncode
        except TimeoutExpired:
            raise _cut_short(timed_out=True) from None
    if code < 0:
        raise _cut_short(timed_out=False)
    return code


def _cut_short(*, timed_out: bool) -> Undecided:
    return Undecided(f"protoc passed its limit of {MOST_SECONDS} seconds" if timed_out else "protoc crashed")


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
            raise _cut_short(timed_out=self._stop() == -signal.SIGALRM)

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
