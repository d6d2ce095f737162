"""Running a command in a container, with this process's streams, terminal and signals."""

import os
import select
import signal
import termios
import threading
import tty
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from queue import SimpleQueue

from docker.errors import NotFound

from envclone.model.errors import CloneError
from envclone.runtimes.docker.endpoint import Endpoint
from envclone.runtimes.docker.engine import ENGINE_ERRORS, Engine, explain
from envclone.runtimes.docker.exec_files import copy_in
from envclone.runtimes.docker.exec_stream import ExecStream, run_script
from envclone.runtimes.docker.tasks import Tasks

OUR_FAILURE, CANNOT_RUN, NOT_FOUND = 125, 126, 127
ENDING_SECONDS, LAST_WORDS_SECONDS = 10.0, 0.2
MARK = "ENVCLONE_EXEC"
_ENGINE_COMPLAINTS = (b"OCI runtime", b"unable to find user", b"unable to find group", b"cannot exec in")
# The engine cannot signal an exec. This finds what has the mark in its environment with nothing but the shell, and
# goes on to kill it even if we are killed first.
_END_MARKED = """
for process in /proc/[0-9]*; do
  while IFS= read -r text || [ -n "$text" ]; do
    case $text in *"$2"*) marked="$marked ${process#/proc/}"; break;; esac
  done < "$process/environ"
done 2> /dev/null
send() {
  none=1
  for pid in $marked; do if kill "-$1" "-$pid" || kill "-$1" "$pid"; then none=0; fi; done 2> /dev/null
  return $none
}
send "$1"
for tenth in 0 1 2 3 4 5 6 7 8 9; do send 0 && sleep 0.1 || break; done
send KILL || true
"""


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
        return _Execution(engine, container, arguments).run(variables)
    except NotFound:
        _say(f"the container {container} is not running")
    except CloneError as error:
        _say(str(error))
    except ENGINE_ERRORS as error:
        _say(f"cannot run a command in {container}: {explain(error)}")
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
            _say(f"warning: {target} is missing in the container, since it cannot be written there")


class _Execution:
    def __init__(self, engine: Engine, container: str, arguments: Sequence[str]) -> None:
        self._engine, self._container, self._arguments = engine, container, arguments
        self._mark = f"{MARK}={os.urandom(8).hex()}"
        self._is_tty = os.isatty(0) and os.isatty(1)
        self._events: SimpleQueue[signal.Signals | None] = SimpleQueue()
        """Signals, and None once the command has ended."""

    def run(self, variables: Mapping[str, str]) -> int:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGWINCH):
            signal.signal(number, lambda number, _: self._events.put(signal.Signals(number)))
        environment = [*(f"{name}={value}" for name, value in variables.items()), self._mark]
        size = tuple(os.get_terminal_size(1))[::-1] if self._is_tty else None
        tasks = Tasks()
        with ExitStack() as stack:
            if self._is_tty:
                stack.enter_context(_raw_terminal())
            stream = ExecStream(
                self._engine, self._container, self._arguments, Env=environment, Tty=self._is_tty, ConsoleSize=size
            )
            threading.Thread(target=self._pass_input, args=(stream,), daemon=True).start()
            result: Future[tuple[int, str | None]] = tasks.once("output", lambda: self._pass_output(stream))
            result.add_done_callback(lambda _: self._events.put(None))
            event: signal.Signals | None = signal.SIGWINCH
            while event == signal.SIGWINCH:
                self._resize(stream)
                event = self._events.get()
            if event:
                wait([tasks.once("end", partial(self._end, event))], ENDING_SECONDS)
                wait([result], LAST_WORDS_SECONDS)
                return 128 + event
        code, complaint = result.result()
        if complaint:
            _say(complaint)
        return code

    def _pass_input(self, stream: ExecStream) -> None:
        with suppress(OSError):
            while select.select([0], [], []) and (data := os.read(0, 1 << 16)):
                stream.send(data)
        stream.end_input()

    def _pass_output(self, stream: ExecStream) -> tuple[int, str | None]:
        pieces = stream.output()
        for index, (number, data) in enumerate(pieces):
            # The engine reports this as if the command had printed it.
            if index == 0 and data.startswith(_ENGINE_COMPLAINTS) and not stream.has_process():
                return self._start_failure(data.decode(errors="replace"))
            try:
                _write(min(number, 2), data)
            except OSError:
                self._events.put(signal.SIGPIPE)
                # Output that nobody takes holds up the engine's other work on this container.
                deque(pieces, maxlen=0)
        return stream.exit_code(), None

    def _start_failure(self, words: str) -> tuple[int, str]:
        program = self._arguments[0]
        if "executable file not found" in words or f"stat {program}: no such file" in words:
            return NOT_FOUND, f"cannot run {program!r}: the container has no such command"
        reason = words.strip().removesuffix(": unknown").rpartition("process: ")[2].rpartition("caused: ")[2]
        return CANNOT_RUN, f"cannot run {program!r}: {'permission denied' if 'permission denied' in words else reason}"

    def _resize(self, stream: ExecStream) -> None:
        if self._is_tty:
            with suppress(*ENGINE_ERRORS):
                size = os.get_terminal_size(1)
                self._engine.api.exec_resize(stream.id, height=size.lines, width=size.columns)

    def _end(self, cause: signal.Signals) -> None:
        end_marked(self._engine, self._container, cause.name.removeprefix("SIG"), self._mark)


def end_marked(engine: Engine, container: str, signal_name: str, mark: str) -> None:
    run_script(engine, container, _END_MARKED, signal_name, mark)


@contextmanager
def _raw_terminal() -> Iterator[None]:
    before = termios.tcgetattr(0)
    tty.setraw(0, termios.TCSADRAIN)
    try:
        yield
    finally:
        with suppress(termios.error):
            termios.tcsetattr(0, termios.TCSADRAIN, before)


def _write(descriptor: int, data: bytes) -> None:
    while data:
        try:
            data = data[os.write(descriptor, data) :]
        except BlockingIOError:
            select.select([], [descriptor], [])


def _say(text: str) -> None:
    with suppress(OSError):
        _write(2, f"envclone: {text}\n".encode(errors="replace"))
