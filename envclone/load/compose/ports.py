"""`ports` and `expose`."""

import ipaddress
import re
from dataclasses import replace

from envclone.load.compose.findings import Findings
from envclone.load.compose.node import Node, record
from envclone.load.compose.shapes import Scope, section
from envclone.load.compose.values import not_a, spelled, text, whole
from envclone.model.container import Port

PROTOCOLS = ("tcp", "udp", "sctp")
FORM = "[[ADDRESS:]HOST_PORT:]PORT[/udp], with ports from 1 to 65535"
LONG = section(
    "target", target=whole, published=spelled, protocol=text, host_ip=text, app_protocol=text, name=text, mode=text
)


def port(node: Node, scope: Scope) -> Node:
    """The long form, with `target` as a range."""
    if isinstance(node.value, dict):
        long = LONG(node, scope)
        if long.get("host_ip") and not _is_address(long.get("host_ip")):
            raise ValueError(f"has a host_ip that is not an address: {long.child('host_ip').shown()}")
        if (number := long.get("target")) is None:
            return long
        if not 0 < number < 65536:
            raise ValueError(f"has a target that is not a port from 1 to 65535: {long.child('target').shown()}")
        return long.holding(long.entries | {"target": long.holding(range(number, number + 1))})
    *front, last = spelled(node, scope).value.split(":")
    numbers, _, protocol = last.partition("/")
    address, published = ":".join(front[:-1]), front[-1] if front else ""
    protocol = protocol.lower() or "tcp"
    targets, hosts = _span(numbers), _span(published)
    if not targets or 0 in targets or protocol not in PROTOCOLS or (published and not hosts):
        raise not_a(node, FORM)
    if address and not _is_address(address.removeprefix("[").removesuffix("]")):
        raise not_a(node, FORM)
    if hosts and len(targets) not in (1, len(hosts)):
        raise not_a(node, "two ranges of the same length")
    return record(node, target=targets, published=published, protocol=protocol)


def ports_of(name: str, service: Node, findings: Findings) -> tuple[Port, ...]:
    ports: dict[tuple[int, str], Port] = {}
    for entry in service.child("ports").members:
        targets, hosts = entry.get("target") or (), _span(entry.get("published") or "")
        protocol = (entry.get("protocol") or "tcp").lower()
        findings.spend("ports", len(targets), entry.location)
        if protocol != "tcp":
            reason = "the host reaches a clone over TCP only; services still reach each other's UDP ports"
            findings.ignore(f"the publishing of {protocol.upper()} ports", reason, name, entry.location)
        for index, number in enumerate(targets):
            fixed = hosts[index] if len(hosts) == len(targets) else None
            new = Port(number, protocol, True, fixed or None, entry.get("app_protocol"))
            old = ports.get((number, protocol), new)
            ports[number, protocol] = replace(
                old, host_port=old.host_port or new.host_port, app_protocol=new.app_protocol or old.app_protocol
            )
    for entry in service.child("expose").members:
        numbers, _, protocol = entry.value.partition("/")
        protocol = protocol.lower() or "tcp"
        if not (targets := _span(numbers)) or protocol not in PROTOCOLS:
            findings.ignore("an item of expose", "it is not a port or a range of ports", name, entry.location)
            continue
        findings.spend("ports", len(targets), entry.location)
        for number in targets:
            ports.setdefault((number, protocol), Port(number, protocol))
    return tuple(ports.values())


def _span(numbers: str) -> range:
    """Empty unless it is a port, or a range of them."""
    found = re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", numbers)
    if not found or (last := int(found[2] or found[1])) > 65535:
        return range(0)
    return range(int(found[1]), last + 1)


def _is_address(address: str) -> bool:
    try:
        ipaddress.ip_address(address)
    except ValueError:
        return False
    return True
