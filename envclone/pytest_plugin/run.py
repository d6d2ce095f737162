"""The clone of one pytest process."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import pytest

from envclone.api.clone import Clone, Quiet
from envclone.api.copying import project_of
from envclone.api.inheritance import capture
from envclone.graph.planning import plan_clone
from envclone.model.errors import EnvcloneError, InputError, Problem
from envclone.runtimes.process.folders import remove_tree

LOG_LINES, LOG_WIDTH = 100, 2000


@contextmanager
def plain_failures() -> Iterator[None]:
    """Its message says what is wrong and where, which a traceback through envclone would bury."""
    try:
        yield
    except EnvcloneError as error:
        raise pytest.fail.Exception(f"envclone: {error}", pytrace=False) from None


class Run:
    def __init__(self, clone: Clone, start: Callable[[], Clone], *, is_live: bool) -> None:
        """`start` makes another like `clone`."""
        self._clone, self._start = clone, start
        self._outside = _state_outside(clone, is_live)
        self._fill: Callable[[Clone], object] | None = None
        self._is_untouched, self._is_seed_saved = True, False

    def seed(self, fill: Callable[[Clone], object]) -> None:
        """What it stores becomes the state that resets go back to. If that cannot be copied, it runs after each."""
        self._fill, self._is_untouched = fill, False
        fill(self._clone)
        live = self._clone._live
        origin, seeded = live.folder.origin, live.folder.origin.with_name("seeded")
        with plain_failures():
            self._is_seed_saved = _unless_uncopyable(lambda: capture(live, seeded, Quiet()))
        if self._is_seed_saved:
            if origin.exists():
                remove_tree(origin)
            seeded.rename(origin)
        elif seeded.exists():
            remove_tree(seeded)
        # Where it can be helped, the first test too finds nothing of the seed in memory.
        self._is_untouched = not self._is_seed_saved

    def shared(self) -> Clone:
        self._is_untouched = False
        return self._clone

    def fresh(self) -> Clone:
        if not self._is_untouched:
            with plain_failures():
                self._renew()
            if self._fill and not self._is_seed_saved:
                self.seed(self._fill)
                if self._is_seed_saved:
                    with plain_failures():
                        self._clone.reset()
        return self.shared()

    def _renew(self) -> None:
        if self._outside:
            advice = "A new clone would share that. Tests that can live with it may use envclone_session"
            pytest.fail(f"envclone: {InputError(*self._outside)}\n{advice}", pytrace=False)
        if self._clone._live.is_alive and _unless_uncopyable(self._clone.reset):
            return
        self._clone.close()
        self._is_seed_saved = False
        # In place, since fixtures of a wider scope hold this object.
        vars(self._clone).update(vars(self._start()))

    def evidence(self) -> list[tuple[str, str]]:
        """Sections for a failure's report. pytest treats those whose title starts so as captured logs."""
        live, lines = self._clone._live, defaultdict(list)
        try:
            for label, line in live.logs([], LOG_LINES, follow=False):
                lines[f"Captured log of {label} (envclone)"].append(line[:LOG_WIDTH])
            for _, crash in live.crashes():
                lines["Captured log of crashes (envclone)"].append(live.redact(crash.message))
        except (EnvcloneError, OSError) as error:
            lines["Captured log of the clone (envclone)"].append(str(error))
        return [(title, "\n".join(section)) for title, section in lines.items()]


def _unless_uncopyable(step: Callable[[], object]) -> bool:
    """False if it was refused, as for LocalStack or a stack."""
    try:
        step()
    except InputError as error:
        if any(problem.code != "not-copyable" for problem in error.problems):
            raise
        return False
    return True


def _state_outside(clone: Clone, is_live: bool) -> list[Problem]:
    """What its containers write to that outlives it, such as an external volume."""
    if clone._live.record.runtime == "process":
        return []
    from envclone.runtimes.containers.files.uncopyable import uncopyable

    whole, _ = project_of(clone._live)
    return list(uncopyable(plan_clone(whole, clone._constellation, os.environ, ttl=0, live=is_live)))
