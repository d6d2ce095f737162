"""What each `op` of a `Rewrite` does to the places that its path names."""

import json
import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from random import Random
from typing import Any, NamedTuple

from envclone.faults.edge import Rewrite
from envclone.faults.mutate import CANARY
from envclone.faults.places import Place
from envclone.hub.rewriting.document import GONE, Document, Slot, is_same, keys_of

DYNAMODB_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,40})(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")


class Means(NamedTuple):
    """What an operation needs beyond its settings."""

    rng: Random
    canary: str
    first_seen: Callable[[tuple[str | int, ...], str], str]
    """Takes a location and its present JSON text, and gives the earliest."""


def apply(rewrite: Rewrite, document: Document, means: Means) -> None:
    slots, op, value = document.find(rewrite.path.steps), rewrite.op, rewrite.value
    if op == "swap" and isinstance(value, Place):
        _exchange(document, slots, document.find(value.steps))
    elif op in ("add", "scale", "noise") and isinstance(value, int | float):
        units = json.loads(rewrite.of) if rewrite.of else 1
        numbers = {
            found[0].location: found for named in slots for found in _numbers(document.open_vector(named), units)
        }
        for slot, unit in numbers.values():
            _compute(document, slot, op, value * unit, means.rng)
    else:
        for slot in slots:
            document.put(slot, _replacement(op, document.read(slot), _operand(value, means.canary), slot, means))


def plant(document: Document, place: Place, canary: str) -> bool:
    """Return whether the document had a place for it."""
    slots = document.find(place.steps)
    if place.steps and not place.steps[-1].at_any_depth:
        names = [selector for selector in place.steps[-1].selectors if isinstance(selector, str)]
        parents = map(document.open, document.find(place.steps[:-1]))
        slots += [parent.child(name) for parent in parents if isinstance(parent.value, dict) for name in names]
    for slot in slots:
        document.put(slot, canary)
    return bool(slots)


def _operand(value: float | str | None, canary: str) -> Any:
    if isinstance(value, Place):
        return str(value)
    return json.loads(value.replace(CANARY, canary)) if isinstance(value, str) else value


def _replacement(op: str, old: Any, operand: Any, slot: Slot, means: Means) -> Any:
    match op:
        case "set":
            return operand
        case "delete":
            return GONE
        case "freeze":
            return json.loads(means.first_seen(slot.location, json.dumps(old)))
        case "add" if isinstance(old, str):
            return old + operand
        case "truncate" if isinstance(old, str | list):
            return old[: max(0, round(operand))]
        case "swap":
            following = (operand[(at + 1) % len(operand)] for at, each in enumerate(operand) if is_same(each, old))
            return next(following, old)
    return old


def _exchange(document: Document, these: list[Slot], those: list[Slot]) -> None:
    for this, that in zip(these, those, strict=False):
        shared = min(len(this.location), len(that.location))
        if this.location[:shared] != that.location[:shared]:  # Neither holds the other.
            first, second = document.read(this), document.read(that)
            document.put(this, second)
            document.put(that, first)


def _numbers(slot: Slot, units: Any) -> Iterator[tuple[Slot, float]]:
    """Each number at or inside the slot, with its unit."""
    if keys := keys_of(slot.value):
        for key in keys:
            if not keys_of(units):
                yield from _numbers(slot.child(key), units)
            elif key in (units if isinstance(units, dict) else keys_of(units)):
                yield from _numbers(slot.child(key), units[key])
    elif not keys_of(units):
        yield slot, units
    elif slot.location and slot.key in keys_of(units):  # The path ends in a wildcard, where `of` has the keys.
        yield from _numbers(slot, units[slot.key])


def _compute(document: Document, slot: Slot, op: str, amount: float, rng: Random) -> None:
    is_text = slot.key == "N" and isinstance(slot.value, str) and bool(DYNAMODB_NUMBER.fullmatch(slot.value))
    old = json.loads(slot.value) if is_text else slot.value
    if type(old) not in (int, float):
        return
    with suppress(OverflowError, ValueError):  # JSON has no infinity.
        amount = rng.gauss(0, amount) if op == "noise" else amount
        amount = int(amount) if amount == int(amount) else amount  # Large integers stay exact.
        new = old * amount if op == "scale" else old + amount
        new = int(new) if isinstance(old, int) and new == int(new) else new
        if math.isfinite(new) and new != old:
            document.put(slot, json.dumps(new) if is_text else new)
