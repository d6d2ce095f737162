"""Whether a clone can reach outside itself, and whether such a one may be made."""

from collections.abc import Iterator

from envclone.graph.clouds import cloud_openings
from envclone.graph.system import System
from envclone.model.errors import Problem
from envclone.policy.grants import demands


def openings(system: System) -> Iterator[str]:
    """What keeps a clone of these services from being sealed."""
    if system.runtime == "process":
        yield "the process runtime cannot make one"
        return
    yield from cloud_openings(system)
    for name, contract in system.contracts.items():
        if contract.run and not system.in_container(name):
            yield f"{name!r} runs as a process"
        yield from (f"{name!r} has {demand.what}" for demand in demands(name, system) if demand.unseals)


def unsealed_refusals(system: System) -> Iterator[Problem]:
    settings = system.definition.settings
    if settings.policy.sealed and (opening := next(openings(system), None)):
        message = f"policy.sealed asks for a sealed clone, and {opening}"
        yield Problem("unsealed", message, settings.origin.at("policy", "sealed"))
