"""Telling the verdicts that a busy machine may have caused from those that it cannot have."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import psutil

from envclone.model.expectation import MEASURES
from envclone.trials.evidence import CANNOT_KEEP_UP
from envclone.trials.result import TrialResult

SAMPLE_SECONDS, FULL_PERCENT = 0.25, 90
TIMED = {"throughput", *(name for name, unit in MEASURES.items() if unit == "time")}
SIGNS_OF_HASTE = ("no answer in", "had not finished", "504", "timed out")


@contextmanager
def watching_load(crowded: threading.Event) -> Iterator[None]:
    """Sets `crowded` if no core is idle at some time in the block."""
    is_over = threading.Event()

    def watch() -> None:
        psutil.cpu_percent()
        while not is_over.wait(SAMPLE_SECONDS):
            if psutil.cpu_percent() >= FULL_PERCENT:
                crowded.set()

    thread = threading.Thread(target=watch, daemon=True)
    thread.start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()


def may_be_starved(result: TrialResult, measures: dict[str, str], *, was_crowded: bool) -> bool:
    """Whether it may have failed only for want of a processor. `measures` has the name behind each expectation."""
    if CANNOT_KEEP_UP in result.reason:
        return True
    if result.verdict == "held" or not was_crowded:
        return False
    if any(sign in text for text in (result.reason, *result.failures) for sign in SIGNS_OF_HASTE):
        return True
    if not result.expectations:
        return any(f"`{text}`" in result.reason for text, name in measures.items() if name in TIMED)
    deciding = [each.expectation for each in result.expectations if each.verdict == result.verdict]
    return bool(deciding) and all(measures[text] in TIMED for text in deciding)
