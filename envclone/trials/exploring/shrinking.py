"""From faults that broke an expectation to the fewest and mildest that break it every time."""

from collections.abc import Callable, Generator, Sequence
from typing import TypeAlias, TypeVar

from envclone.trials.exploring.space import Fault, Faults, Outcome, Run, without_each

Answer = TypeVar("Answer")
Steps: TypeAlias = Generator[Run, Outcome, Answer]
Breaks = Callable[[Faults], Steps[bool]]
Milder = Callable[[Fault, str], Sequence[Fault]]
SETTINGS = ("first", "delay", "duration")


def fewest(faults: Faults, breaks: Breaks) -> Steps[Faults]:
    """None of those that are left can be dropped."""
    for fewer in without_each(faults):
        if fewer and (yield from breaks(fewer)):
            return (yield from fewest(fewer, breaks))
    return faults


def mildest(faults: Faults, breaks: Breaks, milder: Milder) -> Steps[list[Faults]]:
    """Mildest first, with the stronger ones to fall back on if that broke only by chance."""
    fallbacks = [faults]
    for index in range(len(faults)):
        for setting in SETTINGS:
            now = fallbacks[0]
            rungs = [(*now[:index], fault, *now[index + 1 :]) for fault in milder(now[index], setting)]
            lowest = yield from _lowest(rungs, breaks)
            fallbacks[:0] = rungs[lowest : lowest + 2]
    return fallbacks


def _lowest(rungs: Sequence[Faults], breaks: Breaks) -> Steps[int]:
    """The index of the first that breaks, or their number. One hit is enough for most bugs, so it starts there."""
    low, high = 0, len(rungs)
    while low < high:
        middle = (low + high) // 2 if low else 0
        if (yield from breaks(rungs[middle])):
            high = middle
        else:
            low = middle + 1
    return low
