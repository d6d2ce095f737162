"""The faults of one test. A test that passes without its fault having fired says nothing of that fault."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

import pytest

from envclone.api.clone import Clone, Fault
from envclone.pytest_plugin.run import plain_failures


class Faults:
    def __init__(self, clone: Clone) -> None:
        self._clone = clone
        self._doubts: list[str] = []

    def hold(self, kind: str, target: str, **settings: Any) -> AbstractContextManager[Fault]:
        self._doubts.append(unused := f"the fault {kind} on {target} was never applied: it needs a `with` block")
        return self._hold(kind, target, settings, unused)

    def require_all_fired(self) -> None:
        if self._doubts:
            pytest.fail("\n".join(f"envclone: {doubt}" for doubt in self._doubts), pytrace=False)

    @contextmanager
    def _hold(self, kind: str, target: str, settings: dict[str, Any], unused: str) -> Iterator[Fault]:
        idle = f"the fault {kind} on {target} never fired, so this test says nothing of it"
        with ExitStack() as block:
            with plain_failures():
                fault = block.enter_context(self._clone.fault(kind, target, **settings))
            if unused in self._doubts:
                self._doubts.remove(unused)
            try:
                yield fault
            except BaseException:
                # The test may catch this, as `pytest.raises` around the block does, and go on to pass.
                block.close()
                self._doubts += [] if fault.fired else [idle]
                raise
        if not fault.fired:
            pytest.fail(f"envclone: {idle}", pytrace=False)
