"""Finding a channel by its address, whatever its parameters are called."""

import re
from contextlib import suppress
from dataclasses import replace

from envclone.compat.asyncapi.delivery import Delivery
from envclone.compat.asyncapi.findings import Findings
from envclone.compat.asyncapi.model import Channel, merged
from envclone.compat.limits import Undecided

PARAMETER = re.compile(r"\{([^{}]*)\}")
SEPARATOR = re.compile(r"([/.:])")
# What says, beside the address, where a broker takes a message.
ROUTING_BINDINGS = (
    ("amqp", "exchange", "name"),
    ("amqp", "exchange", "vhost"),
    ("sns", "name"),
    ("pulsar", "namespace"),
)


class Addresses:
    def __init__(self, channels: list[Channel]) -> None:
        self._by_key = {channel.key: channel for channel in channels}
        self._by_shape: dict[str, list[Channel]] = {}
        for channel in channels:
            self._by_shape.setdefault(shape(channel), []).append(channel)
        self.distinct = [merged(same) for same in self._by_shape.values()]
        self._merged = dict(zip(self._by_shape, self.distinct, strict=True))
        self._templates = [channel for channel in self.distinct if "{" in channel.address]

    def find(self, wanted: Channel) -> list[Channel]:
        """The channel of that address, or else those that it is a case of."""
        if same := self._merged.get(shape(wanted)):
            return [same]
        namesake = self._by_key.get(wanted.key)
        if namesake and not (namesake.has_address and wanted.has_address):
            return [self._merged[shape(namesake)]]
        return [template for template in self._templates if arguments(wanted, template) is not None]

    def cases_of(self, template: Channel) -> list[Channel]:
        start, mark, _ = template.address.partition("{")
        end = template.address.rpartition("}")[2]
        # A cheap test comes first, since each channel asks this of every other.
        near = [
            each for each in self.distinct if mark and each.address.startswith(start) and each.address.endswith(end)
        ]
        return [each for each in near if shape(each) != shape(template) and arguments(each, template) is not None]


def shape(channel: Channel) -> str:
    return PARAMETER.sub("{}", channel.address)


def arguments(case: Channel, template: Channel) -> dict[str, str] | None:
    """What stands for each of the template's parameters, or None if the address is no case of it."""
    if shape(case) == shape(template):
        given = (f"{{{name}}}" for name in PARAMETER.findall(case.address))
        return dict(zip(PARAMETER.findall(template.address), given, strict=True))
    if shape(template) == "{}":
        return None  # It stands for some address that is agreed elsewhere, and not for every one.
    parts, patterns = SEPARATOR.split(case.address), SEPARATOR.split(template.address)
    if len(parts) != len(patterns):
        return None
    found = {}
    for part, pattern in zip(parts, patterns, strict=True):
        pieces = PARAMETER.split(pattern)
        if (
            len(pieces) == 3
            and part.startswith(pieces[0])
            and part.endswith(pieces[2])
            and len(part) > len(pieces[0] + pieces[2])
        ):
            found[pieces[1]] = part[len(pieces[0]) : len(part) - len(pieces[2])]
        elif part != pattern:
            return None
    return found


def routing_findings(one: Channel, other: Channel) -> Findings:
    """A broker can join two exchanges or topics, so a difference is only a doubt."""
    found = Findings()
    for keys in ROUTING_BINDINGS:
        nodes = [one.node, other.node]
        with suppress(Undecided):
            for key in ("bindings", *keys):
                nodes = [node.resolved().get(key) for node in nodes]
            if all(isinstance(node.value, str) for node in nodes) and nodes[0].value != nodes[1].value:
                both = " and ".join(f"{node.value!r} ({node.place})" for node in nodes)
                found.doubts.append(f"the two sides differ on {'.'.join(keys)}: {both}")
    return found


def parameter_findings(client: Channel, server: Channel, delivery: Delivery, *, client_sends: bool) -> Findings:
    """The client picks the address, so the server must know each that it may write to, and a fixed one in any case."""
    found = Findings()
    for name, given in (arguments(client, server) or {}).items():
        if (accepted := server.parameters.get(name)) is None:
            continue
        own = PARAMETER.fullmatch(given)
        if own and not client_sends:
            continue
        try:
            is_number = accepted.node.resolved().get("type").value in ("integer", "number")
            if accepted.content == accepted.holding({"type": "string"}).content:
                continue  # In an address, a number is text too.
        except Undecided as undecided:
            found.doubts.append(str(undecided))
            continue
        sent = client.parameters.get(own[1]) if own else None
        if sent is None and is_number and own:
            continue  # Version 3 cannot say that a parameter is a number.
        value = int(given) if is_number and given.isascii() and given.isdecimal() and len(given) < 20 else given
        stated = {"type": "string"} if "{" in given else {"const": value}
        sent = sent or replace(accepted, node=client.node.holding(stated))
        found.add(delivery.of_part("parameter", sent, accepted), f"{{{name}}}", name=name)
    return found
