"""The ladder: yellow needs a held green, and red a held yellow."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Protocol, TypeVar

from envclone.graph.colours import faulted
from envclone.graph.plan import AWS
from envclone.graph.system import System
from envclone.model.colours import COLOURS, GREEN, YELLOW, rank
from envclone.model.enver import plain_name
from envclone.model.errors import Problem
from envclone.policy.attempt import Attempt

EXAMPLES = {GREEN: "`restart`", YELLOW: "`latency`"}


class PastTrial(Protocol):
    @property
    def experiment(self) -> str: ...
    @property
    def verdict(self) -> str: ...
    @property
    def faulted(self) -> Collection[str]: ...
    @property
    def services(self) -> Collection[str]: ...


class Coloured(Protocol):
    @property
    def severity(self) -> str | None: ...


Planned = TypeVar("Planned", bound=Coloured)


def climbing(plans: Sequence[Planned], system: System) -> list[Planned]:
    """With the ladder on, lowest colour first, so that one run can climb it."""
    return sorted(plans, key=lambda plan: rank(plan.severity) if system.definition.settings.policy.ladder else 0)


def missing_rung(attempt: Attempt, latest_of: Callable[[str], Iterable[PastTrial]]) -> Iterator[Problem]:
    """Each service that it breaks must have been in the clone of a held trial that broke part of this clone.

    `latest_of` gives each experiment's latest trial whose faults had that colour. `severity:` proves nothing more.
    """
    if rank(attempt.severity) < 1:
        return
    needed = COLOURS[rank(attempt.severity) - 1]
    here = {*map(plain_name, attempt.constellation.contracts)}
    related = [trial for trial in latest_of(needed) if not here.isdisjoint(trial.faulted)]
    covered = {plain_name(name) for trial in related if trial.verdict == "held" for name in trial.services}
    broken = set(faulted(attempt.faults)) - {AWS}
    if covered and broken <= covered:
        return
    lacking = broken - covered or here
    failed = (t for t in related if t.verdict != "held" and not lacking.isdisjoint(map(plain_name, t.services)))
    if last := next(failed, None):
        remedy = f"the last trial of {last.experiment} was {last.verdict}, so make that hold first"
    else:
        remedy = f"run one first, with a fault such as {EXAMPLES[needed]}"
    message = (
        f"{attempt.name} is {attempt.severity}, and policy.ladder wants a held {needed} experiment "
        f"with {', '.join(sorted(lacking))} in its clone; {remedy}"
    )
    yield Problem("ladder", message)
