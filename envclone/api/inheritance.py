"""The state that a new clone or a trial starts from."""

from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from envclone.clones.live import LiveClone
from envclone.clones.outside_faults import is_for_trial, open_faults
from envclone.clones.scratch import scratch_folder
from envclone.model.errors import InputError, Problem

if TYPE_CHECKING:
    from envclone.api.cloning import Observer


@dataclass(frozen=True)
class Inheritance:
    kind: Literal["clone", "snapshot"]
    name: str
    runtime: str
    services: tuple[str, ...]
    folder: Callable[["Observer"], Path]
    """Gives the state folder. A clone's is copied at the first call, so that one is not paused for what is refused."""

    @property
    def source(self) -> str:
        return f"the {self.kind} {self.name}"

    def fit(self, runtime: str, services: Collection[str]) -> list[Problem]:
        """Warnings for a clone of these services. Raises InputError if the state is of no use to it."""
        if runtime != self.runtime:
            message = f"{self.source} is of the {self.runtime} runtime, so its state does not fit the {runtime} runtime"
            raise InputError(Problem("other-runtime", message))
        lacking = [service for service in services if service not in self.services]
        message = f"{self.source} has nothing of {', '.join(lacking)}"
        if len(lacking) == len(services):
            raise InputError(Problem("state-missing", f"{message}; it has {', '.join(self.services)}"))
        starts = "which starts" if len(lacking) == 1 else "which start"
        return [Problem("state-missing", f"{message}, {starts} as in a new clone")] if lacking else []


@contextmanager
def captured(live: LiveClone) -> Iterator[Inheritance]:
    """Everything that starts from it within the block has the state of one and the same moment."""
    refuse_trials_clone(live)
    copy: Path | None = None
    with ExitStack() as stack:

        def folder(observer: "Observer") -> Path:
            nonlocal copy
            if copy is None:
                capture(live, state := stack.enter_context(scratch_folder(live.home)) / "state", observer)
                copy = state
            return copy

        yield Inheritance("clone", live.record.name, live.record.runtime, tuple(live.record.services), folder)


def capture(live: LiveClone, folder: Path, observer: "Observer") -> None:
    refuse_trials_clone(live)
    name = live.record.name
    observer.progress(name, "paused while its state is copied", False)
    for warning in live.capture(folder):
        observer.warn(warning)
    observer.progress(name, "running again", True)
    if open_faults(live.home, live.record.id):
        observer.warn(Problem("faults-not-copied", f"the faults of {name} are not copied, only their effects on data"))


def refuse_trials_clone(live: LiveClone) -> None:
    if is_for_trial(live.home, live.record.id):
        message = f"{live.record.name} belongs to a trial, whose verdict a pause or a reset would falsify"
        raise InputError(Problem("trial-clone", message))
