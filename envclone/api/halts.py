"""Which halts concern a trial."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from envclone.ledger.halts import HaltedError, HaltWatch, refuse_if_held
from envclone.ledger.home import Home

_SERIES: ContextVar[HaltWatch | None] = ContextVar("series", default=None)


@contextmanager
def series_of_trials() -> Iterator[None]:
    """A halt during the block also stops those of its trials that have not begun."""
    token = _SERIES.set(HaltWatch.from_now(Home.of_user()))
    try:
        yield
    finally:
        _SERIES.reset(token)


def watch_for_halt(experiment: str) -> HaltWatch:
    """Raises if the trial must not begin."""
    watch = _SERIES.get() or HaltWatch.from_now(Home.of_user())
    if halt := watch.halt():
        raise HaltedError(f"{experiment} was not tried: trials were {halt}")
    refuse_if_held(watch.home)
    return watch
