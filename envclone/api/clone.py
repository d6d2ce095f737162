"""`envclone.Clone` and `envclone.Fault`."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Self

from envclone.api.cloning import CloneOptions
from envclone.api.consent import Consent
from envclone.api.copying import fork_clone, reset_clone, take_snapshot
from envclone.api.live_faults import add_fault, plan_live_fault
from envclone.clones.fault_state import FaultEntry
from envclone.clones.live import LiveClone
from envclone.graph.system import System
from envclone.model.enver import enver_meant
from envclone.model.errors import CloneError, InputError, Problem
from envclone.model.suggest import suggest


class Quiet:
    """The observer of calls from Python."""

    def progress(self, subject: str, text: str, done: bool) -> None:
        pass

    def warn(self, warning: Problem) -> None:
        warnings.warn(str(warning), stacklevel=4)


class Fault:
    """What `Clone.fault` gives its `with` block."""

    def __init__(self, _live: LiveClone, _entry: FaultEntry, /) -> None:
        self._live, self._entry, self._is_lifted = _live, _entry, False

    @property
    def fired(self) -> int:
        """How many requests, connections or replicas it has affected."""
        if not self._is_lifted:
            self._entry = next(iter(self._live.faults([self._entry.id])), self._entry)
        return self._entry.state.fired

    def _lift(self) -> None:
        if self._live.is_alive:
            self._entry = next(iter(self._live.lift_faults([self._entry.id])), self._entry)
            self._is_lifted = True
            self._live.wait_until_settled()
            if self._entry.failure:
                raise CloneError(self._entry.failure)


class Clone:
    """A running, private copy of some services. Made by `Project.clone`.

    It ends with its `with` block, with `close()`, when nothing refers to it any more, or with your process.
    """

    def __init__(self, _live: LiveClone, _constellation: System, /) -> None:
        self._live, self._constellation = _live, _constellation

    @property
    def name(self) -> str:
        """By which commands know it."""
        return self._live.record.name

    @property
    def sealed(self) -> bool:
        """Whether its services are kept from reaching anything outside it."""
        return self._live.record.sealed

    @property
    def env(self) -> dict[str, str]:
        """The ENVCLONE_* variables and AWS settings with which a program reaches it."""
        return self._live.variables

    def url(self, product: str) -> str:
        """The address of `SERVICE.PRODUCT`, or of `SERVICE` if it has one port or one product."""
        services = self._live.record.services
        owner, dot, last = enver_meant(product, services).rpartition(".")
        product = enver_meant(owner, services) + dot + last
        urls = {f"{name}.{key}": url for name, about in services.items() for key, url in about["endpoints"].items()}
        meant = [product] if product in urls else [name for name in urls if name.rpartition(".")[0] == product]
        if len(meant) > 1:
            meant = [name for name in meant if name.rpartition(".")[2] in self._constellation.contracts[product].ports]
        if len(meant) != 1:
            message = f"{product!r} is not an endpoint of this clone; {suggest(product, meant or urls)}"
            raise InputError(Problem("unknown-product", message))
        return str(urls[meant[0]])

    def logs(self, service: str) -> str:
        """All that a service has printed, with secrets masked."""
        return "".join(f"{line}\n" for _, line in self._live.logs([service], None, follow=False))

    @contextmanager
    def fault(
        self,
        kind: str,
        target: str,
        *,
        seed: int | None = None,
        code: str | None = None,
        answers: Mapping[str, str | bool] | None = None,
        **settings: object,
    ) -> Iterator[Fault]:
        """Break something for the length of a `with` block, with the settings that an experiment would give.

        It lasts 5 minutes at most, unless `duration` says otherwise. The block is left once a service that was
        killed is ready again. A fault that could not be applied or lifted raises CloneError.
        `code` and `answers` are for a policy that asks for them.
        """
        plan = plan_live_fault(self._constellation, kind, target, settings)
        fault = Fault(self._live, add_fault(self._live, self._constellation, plan, seed, Consent.of(code, answers)))
        try:
            yield fault
        finally:
            fault._lift()

    def snapshot(self, name: str) -> None:
        """Save its data folders, volumes and AWS state under a new name, which outlives it. Memory is not copied."""
        take_snapshot(self._live, name, Quiet())

    def fork(self, name: str | None = None, *, ttl: str | None = None) -> "Clone":
        """Another clone of the same services, which starts from a copy of this one's state. Memory is not copied."""
        return Clone(*fork_clone(self._live, CloneOptions(name, ttl=ttl), Quiet()))

    def reset(self, to: str | None = None) -> None:
        """Restart its services at the same addresses, from the snapshot `to`, or else from the state it began with."""
        reset_clone(self._live, to, Quiet())

    def close(self) -> None:
        """Remove the clone, with all its processes and files. To do so again does no harm."""
        self._live.remove()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Clone {self.name}>"
