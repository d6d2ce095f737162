"""Starter contracts for the services of a Compose file. They add to that file, and change nothing in a clone."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from envclone.graph.observed import Observation
from envclone.graph.plan import NOT_HTTP, TLS_PORTS
from envclone.graph.system import System
from envclone.model.contract import Contract
from envclone.policy.refusals import as_word

HEADING = "# Adds to the service of this name in {file}, which still says how it runs."


def starter_contracts(system: System, seen: Sequence[Observation]) -> dict[str, str]:
    """By file name, for each service that has no contract yet."""
    seen = [replace(one, product=product_name(system, one.producer, one.product)) for one in seen]
    return {
        f"contracts/{name}.yaml": "\n".join(_lines(contract, system, seen)) + "\n"
        for name, contract in system.contracts.items()
        if not contract.is_written and re.fullmatch(r"(?=.{1,63}$)\w[\w-]*(\.[\w-]+)*", name, re.ASCII)
    }


def product_name(system: System, producer: str, product: str) -> str:
    """A clone knows a port by its number if a contract has named it only since."""
    contract = system.contracts.get(producer)
    provides = contract.provides if contract and contract.compose else {}
    return next((name for name, each in provides.items() if str(each.port) == product), product)


def front_door(system: System) -> str | None:
    """The published port that is likeliest to be where users come in."""
    doors = [
        (system.graph.in_degree(name), -system.graph.out_degree(name), f"{name}.{port.number}")
        for name, contract in system.contracts.items()
        if contract.compose and not contract.is_job and not contract.compose.is_apart
        for port in contract.compose.ports
        if port.published and port.protocol == "tcp" and port.number not in NOT_HTTP + TLS_PORTS
    ]
    return min(doors, key=lambda door: door[:2])[2] if doors else None


def _lines(contract: Contract, system: System, seen: Sequence[Observation]) -> Iterator[str]:
    name = contract.service
    yield HEADING.format(file=contract.origin.file)
    yield f"service: {as_word(name)}"
    yield "# owner: a-team"
    used = sorted({one.product for one in seen if one.producer == name and one.product.isdigit()}, key=int)
    ports = [*used, *(port for port in contract.ports if port not in used)]
    if ports:
        yield "# Name a port to give it a `protocol`, a `ready` path or a `schema`. A clone then waits for it to open."
        yield "# provides:"
        yield from (f"#   {json.dumps(port)}: {{port: {port}}}" for port in ports)
    uses = dict(_uses(name, system, seen))
    if uses:
        yield "consumes:"
        yield from (f"  {as_word(product)}: {{}}  # {source}" for product, source in sorted(uses.items()))


def _uses(name: str, system: System, seen: Sequence[Observation]) -> Iterator[tuple[str, str]]:
    """Each with how it is known. A job is left out, since to consume one is to wait for it."""
    running = {other for other, contract in system.contracts.items() if not contract.is_job}
    if name not in running:
        return
    observed = [one for one in seen if one.consumer == name and one.producer in running]
    links = [link for link in system.links_from[name] if link.producer in running]
    with_port = {link.producer for link in links if link.product} | {one.producer for one in observed}
    yield from ((link.callee, str(link.location)) for link in links if link.product or link.producer not in with_port)
    yield from ((f"{one.producer}.{one.product}", "observed") for one in observed)
