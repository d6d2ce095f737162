"""Putting one question to several commands, each in a clone of its own."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from itertools import count
from typing import IO

from envclone.api.cloning import Observer
from envclone.clones.commands import CloneCommand, shell_code
from envclone.clones.external.publishing import publish_all
from envclone.clones.live import LiveClone
from envclone.model.errors import CloneError, PolicyError
from envclone.trials.answers import Answer

AT_ONCE = 4
LONGEST_ANSWER, LONGEST_STDERR = 1 << 20, 4096
LOOK_EVERY = 0.02
NO_CLONE = 125
"""As `run` exits when the failure is not the command's."""
QUESTION_VARIABLE = "ENVCLONE_QUESTION"


class Question:
    """Every command's standard input. Ours is read only as they take it, since it may never end."""

    def __init__(self, text: str | None) -> None:
        self.variables = {} if text is None else {QUESTION_VARIABLE: text}
        self._chunks = [] if text is None else [os.fsencode(text) + b"\n"]
        if text is not None or sys.stdin is None or os.isatty(0):
            self._chunks.append(b"")
        self._reading = threading.Lock()

    def put_to(self, pipe: IO[bytes]) -> None:
        threading.Thread(target=self._feed, args=(pipe,), daemon=True).start()

    def _feed(self, pipe: IO[bytes]) -> None:
        with suppress(OSError), pipe:
            for index in count():
                if not (chunk := self._chunk(index)):
                    return
                pipe.write(chunk)
                pipe.flush()

    def _chunk(self, index: int) -> bytes:
        # Whoever is behind must not queue for the lock, which is held while our input is silent.
        while index >= len(self._chunks):
            if self._reading.acquire(timeout=LOOK_EVERY):
                try:
                    if index == len(self._chunks):
                        self._chunks.append(os.read(0, 1 << 16))
                finally:
                    self._reading.release()
        return self._chunks[index]


def ask_each(
    commands: Sequence[str], make: Callable[[], LiveClone], question: Question, observer: Observer
) -> list[Answer]:
    """In the order of `commands`. Several run at a time, and fewer if the policy caps the clones."""
    waiting, running, answers = list(enumerate(commands, 1)), list[_Asking](), dict[int, Answer]()
    at_once = AT_ONCE
    with ExitStack() as stack:
        while waiting or running:
            for asking in [each for each in running if each.has_ended]:
                answers[asking.number] = asking.finish(observer)
                running.remove(asking)
            if not waiting or len(running) >= at_once:
                time.sleep(LOOK_EVERY if running else 0)
                continue
            try:
                clone = make()
            except PolicyError:
                if not (at_once := len(running)):
                    raise
                continue
            except CloneError as error:
                if not (running or answers):
                    raise
                number, text = waiting.pop(0)
                answers[number] = _lost(text, f"its clone did not come up: {error}", 0)
                continue
            stack.callback(clone.remove)
            running.append(_Asking(*waiting.pop(0), clone, question, stack))
            observer.progress(f"command {running[-1].number}", "running", False)
    return [answers[number] for number in sorted(answers)]


class _Asking:
    def __init__(self, number: int, text: str, clone: LiveClone, question: Question, stack: ExitStack) -> None:
        self.number, self._text, self._clone, self._redact = number, text, clone, clone.redact
        self._started, self._ended = time.monotonic(), 0.0
        try:
            stdout, stderr = (stack.enter_context(tempfile.TemporaryFile(dir=clone.folder.path)) for _ in range(2))  # noqa: SIM115
            self._output = (stdout, stderr)
            self._command = CloneCommand(
                clone, ["/bin/sh", "-c", text], variables=question.variables, output=self._output, stdin=subprocess.PIPE
            )
        except OSError as error:
            raise CloneError(f"command {number} could not start: {error.strerror}") from None
        stack.callback(self._command.end)
        if pipe := self._command.process.stdin:
            question.put_to(pipe)
        # The caller may be busy with the next clone when it ends.
        threading.Thread(target=self._wait, daemon=True).start()

    @property
    def has_ended(self) -> bool:
        return bool(self._ended)

    def _wait(self) -> None:
        self._command.process.wait()
        self._ended = time.monotonic()

    def finish(self, observer: Observer) -> Answer:
        self._command.end()
        seconds = round(self._ended - self._started, 3)
        if not self._clone.is_alive:
            self._clone.remove()
            return _lost(self._text, "its clone ended before it had answered", seconds)
        code, (stdout, stderr) = shell_code(self._command.process.returncode), self._output
        for warning in publish_all(self._clone.folder, "the command failed" if code else None):
            observer.warn(warning)
        # More is read than is kept, so that no secret is cut in two before it is masked.
        answer, complaints = self._read(stdout, 0), self._read(stderr, max(0, _size(stderr) - LONGEST_ANSWER))
        is_long = _size(stdout) > LONGEST_ANSWER
        stdout.close()
        stderr.close()
        self._clone.remove()
        observer.progress(f"command {self.number}", f"exited with {code}" if code else "answered", True)
        return Answer(self._text, code, answer[:LONGEST_ANSWER], complaints[-LONGEST_STDERR:], seconds, is_long)

    def _read(self, file: IO[bytes], start: int) -> str:
        file.seek(start)
        return self._redact(file.read(2 * LONGEST_ANSWER).decode(errors="backslashreplace")).rstrip()


def _lost(command: str, why: str, seconds: float) -> Answer:
    """The other commands' answers may have been costly, so this ends no more than its own."""
    return Answer(command, NO_CLONE, "", why, seconds)


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size
