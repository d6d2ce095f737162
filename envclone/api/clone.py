"""`envclone.Clone`."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Self

from pydantic import ValidationError

from envclone.clones.live import LiveClone
from envclone.graph.plan import FaultPlan
from envclone.graph.system import System
from envclone.graph.targets import plan_fault
from envclone.load.validation import problems_of
from envclone.model.enver import enver_meant
from envclone.model.errors import InputError, Problem
from envclone.model.fault import parse_fault
from envclone.model.suggest import suggest

LIVE_FAULT_SECONDS = 300.0


class Fault:
    """What `Clone.fault` gives its `with` block."""

    def __init__(self, live: LiveClone, fault_id: str) -> None:
        self._live, self._id = live, fault_id
        self._final: int | None = None

    @property
    def fired(self) -> int:
        """How many requests, connections or replicas it has affected."""
        return self._live.fault_states([self._id])[0].fired if self._final is None else self._final

    def _lift(self) -> None:
        if self._live.is_alive:
            self._final = self._live.lift_faults([self._id])[0].fired
            self._live.wait_until_settled()


class Clone:
    """A running, private copy of some services. Made by `Project.clone`."""

    def __init__(self, live: LiveClone, constellation: System) -> None:
        self._live, self._constellation = live, constellation

    @property
    def name(self) -> str:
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
    def fault(self, kind: str, target: str, *, seed: int | None = None, **settings: object) -> Iterator[Fault]:
        """Break something for the length of a `with` block, with the settings that an experiment would give.

        It lasts 5 minutes at most, unless `duration` says otherwise. The block is left once a service that was
        killed is ready again.
        """
        plan = self._plan({"kind": kind, "target": target, **settings})
        (fault_id,), _ = self._live.add_faults([plan], random.getrandbits(31) if seed is None else seed)
        fault = Fault(self._live, fault_id)
        try:
            yield fault
        finally:
            fault._lift()

    def _plan(self, written: dict[str, object]) -> FaultPlan:
        try:
            plan = plan_fault(parse_fault(written), self._constellation)
        except ValidationError as error:
            raise InputError(*problems_of(error, None)) from None
        except ValueError as error:
            raise InputError(str(error)) from None
        return replace(plan, duration=plan.duration or LIVE_FAULT_SECONDS)

    def close(self) -> None:
        """Remove the clone, with all its processes and files. To do so again does no harm."""
        self._live.remove()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Clone {self.name}>"
