"""Progress on standard error: live on a terminal, and plain lines elsewhere."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

import click

from envclone.model.errors import Problem

QUIET_SECONDS = 5.0
UNREMARKABLE = ("starting", "running")
HEADINGS = ("trial", "audit")
"""Told as they begin, so a tick would say too much."""
_SHOWN: "ContextVar[LiveProgress | None]" = ContextVar("shown", default=None)


class PlainProgress:
    def __init__(self) -> None:
        self._last_told: dict[str, tuple[float, str]] = {}

    def progress(self, subject: str, text: str, done: bool) -> None:
        when, before = self._last_told.get(subject, (0.0, ""))
        is_count_again = text[:1].isdigit() and (not before or time.monotonic() - when < QUIET_SECONDS)
        if done or not (is_count_again or text in UNREMARKABLE):
            self._line(f"{subject}: {text}")
        elif before:
            return
        self._last_told[subject] = (time.monotonic(), text)

    def warn(self, warning: Problem) -> None:
        self._line(f"warning: {warning}")

    def _line(self, text: str) -> None:
        # A closed pipe must not stop a trial.
        with suppress(OSError):
            click.echo(text, err=True)


class LiveProgress(PlainProgress):
    def __init__(self) -> None:
        from rich.console import Console
        from rich.progress import Progress, SpinnerColumn, TaskID, TextColumn

        columns = (
            TextColumn("{task.description}", markup=False),
            TextColumn("{task.fields[text]}", "dim", markup=False),
        )
        self.display = Progress(
            SpinnerColumn(finished_text="[green]✓"),
            *columns,
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        self._tasks: dict[str, TaskID] = {}

    def progress(self, subject: str, text: str, done: bool) -> None:
        if subject not in self._tasks:
            self._tasks[subject] = self.display.add_task(subject, total=1, text=text)
        self.display.update(self._tasks[subject], text=text, completed=int(done and subject not in HEADINGS))

    def _line(self, text: str) -> None:
        self.display.console.print(text, markup=False, highlight=False, soft_wrap=True)


@contextmanager
def showing_progress() -> Iterator[PlainProgress]:
    if sys.stderr.isatty() and os.environ.get("TERM", "dumb") != "dumb":
        live = LiveProgress()
        token = _SHOWN.set(live)
        try:
            with live.display:
                yield live
        finally:
            _SHOWN.reset(token)
    else:
        yield PlainProgress()


@contextmanager
def progress_hidden() -> Iterator[None]:
    """While a question is asked, which a live display would draw over."""
    if live := _SHOWN.get():
        live.display.stop()
    yield
    if live:
        # It starts by erasing all but one of the lines that it had.
        live.display.console.line(len(live.display.tasks) - 1)
        live.display.start()
