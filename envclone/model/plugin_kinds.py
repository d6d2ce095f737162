"""Third parties' kinds of fault: finding them among the installed distributions, and checking them."""

import math
import re
import signal
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import MISSING, Field, dataclass, fields, is_dataclass
from functools import cache
from importlib.metadata import EntryPoint, distributions
from typing import Annotated, Any, get_args, get_type_hints

from envclone.faults import plugin
from envclone.faults.catalogue import KINDS
from envclone.faults.foreign import told
from envclone.faults.service import Freeze, Release, RunCommand, Start, Stop, Thaw
from envclone.model.fields import Text, as_command, choose, describe, parsed_by, whole_number
from envclone.model.origin import typed
from envclone.model.plugin_sources import PUBLIC_MODULE, sources_of

GROUP = "envclone.faults"
KIND_NAME = re.compile("[a-z][a-z0-9-]{0,39}")
SETTING_NAME = re.compile("[a-z][a-z0-9_]*")
TAKEN_NAMES = (
    *("kind", "target", "after", "duration", "probability", "first", "match"),
    *("seed", "code", "answers", "fault", "settings"),
)
PUBLIC_TYPES = (plugin.Seconds, plugin.HttpStatus, plugin.SignalName)


def _as_number(value: object) -> float:
    if isinstance(number := typed(value), bool) or not isinstance(number, int | float) or not abs(number) < 1e300:
        raise ValueError(f"expected a number, got {describe(value)}")
    return float(number)


PLAIN_TYPES: Mapping[type, Any] = {
    str: Text,
    int: Annotated[int, *whole_number(0, 10**15 - 1)],
    float: Annotated[float, *parsed_by(_as_number, {"type": "number"})],
    bool: Annotated[bool, *parsed_by(lambda value: choose(typed(value), ("true", "false")) == "true", {})],
}


@dataclass(frozen=True)
class Offer:
    """An entry point, which has not been loaded."""

    entry: EntryPoint
    distribution: str
    """With its version."""


@cache
def offers() -> Mapping[str, Sequence[Offer]]:
    """By the kind's name. One distribution at a time, so that one with broken metadata hides no other."""
    found: dict[str, list[Offer]] = {}
    seen = set()
    for distribution in distributions():
        try:
            entries = distribution.entry_points.select(group=GROUP)
            name = re.sub(r"[-_.]+", "-", distribution.name).lower() if entries else ""
            origin = f"{name} {distribution.version}" if entries else ""
        except Exception:
            continue
        for entry in () if name in seen else entries:  # The first on the path is the one that is imported.
            found.setdefault(entry.name, []).append(Offer(entry, origin))
        seen.add(name)
    return found


@cache
def plugin_kind(name: str) -> type:
    """Of a name in `offers`. Raises ValueError."""
    first, *others = offers()[name]
    if others:
        origins = " and ".join(sorted(offer.distribution for offer in (first, *others)))
        raise ValueError(f"the kind {name!r} is offered by {origins}; uninstall all but one")
    with _blamed_on(name, "cannot be used"):
        if name in KINDS:
            raise _FlawError("envclone has a kind of that name, which is used instead")
        if not KIND_NAME.fullmatch(name):
            raise _FlawError("a name has up to 40 lower-case letters, digits and -")
        kind: type = first.entry.load()
        _check_class(kind)
    return kind


def try_out(name: str, kind: type, settings: Mapping[str, Any]) -> None:
    """Run as much of its code as can be before anything starts. Raises ValueError."""
    with _blamed_on(name, "does not take these settings"):
        fault = kind(**settings)
    if isinstance(fault, plugin.ServiceKind):
        with _blamed_on(name, "cannot be used"):
            _check_operations(tuple(fault.begin()), tuple(fault.heal()))


def plain_type(hint: object) -> Any:
    """Of `str`, or of `str | None`. None if it is no plain type."""
    members = set(get_args(hint)) - {type(None)} if type(None) in get_args(hint) else {hint}
    return next((parsed for plain, parsed in PLAIN_TYPES.items() if members == {plain}), None)


class _FlawError(Exception):
    """Its text is enough."""


@contextmanager
def _blamed_on(name: str, verdict: str) -> Iterator[None]:
    try:
        with redirect_stdout(sys.stderr):  # What it prints must not end up in --json.
            yield
    except (Exception, SystemExit) as error:
        cause = str(error) if type(error) in (_FlawError, ValueError) else told(error)
        raise ValueError(f"the kind {name!r} of {offers()[name][0].distribution} {verdict}: {cause}") from None


def _check_class(kind: Any) -> None:
    is_kind = isinstance(kind, type) and issubclass(kind, plugin.EdgeKind) != issubclass(kind, plugin.ServiceKind)
    if not is_kind or not is_dataclass(kind):
        raise _FlawError(f"it must be a dataclass that derives from EdgeKind or ServiceKind of {PUBLIC_MODULE}")
    _check_members(kind)
    hints = get_type_hints(kind, include_extras=True)
    for field in fields(kind):
        if field.name in TAKEN_NAMES or not SETTING_NAME.fullmatch(field.name) or not field.init:
            raise _FlawError(f"it cannot have a setting named {field.name!r}")
        if hints[field.name] not in PUBLIC_TYPES and plain_type(hints[field.name]) is None:
            types = "str, int, float, bool, Seconds, HttpStatus or SignalName"
            raise _FlawError(f"its setting {field.name!r} must be of the type {types}")
        _check_default(field, hints[field.name])


def _check_default(field: Field[Any], hint: object) -> None:
    """A default is not parsed, so `wait: Seconds = "1s"` would reach the kind as text."""
    if field.default_factory is not MISSING:
        raise _FlawError(f"its setting {field.name!r} must have a plain default, and no default_factory")
    default = field.default
    is_number = type(default) is int or (type(default) is float and math.isfinite(default))
    if hint in (plugin.Seconds, float) and default is not MISSING and not is_number:
        raise _FlawError(f"the default of its setting {field.name!r} must be a finite number, not {default!r}")
    if not (is_number or default is MISSING or isinstance(default, str | bool | None)):
        raise _FlawError(f"its setting {field.name!r} cannot have the default {default!r}")


def _check_members(kind: Any) -> None:
    if missing := sorted(kind.__abstractmethods__):
        raise _FlawError(f"it has no {missing[0]}()")
    if kind.colour not in ("green", "yellow", "red"):
        raise _FlawError(f"its colour is {kind.colour!r}; choose from: green, red, yellow")
    if issubclass(kind, plugin.EdgeKind):
        if kind.needs_names or getattr(sys.modules[kind.__module__], kind.__name__, None) is not kind:
            raise _FlawError("an edge kind stands at the top of its module, and cannot act on name lookups")
        sources_of(kind.__module__)


def _check_operations(begin: tuple[object, ...], heal: tuple[object, ...]) -> None:
    """Every fault must end."""
    if len(begin) == 1 and isinstance(command := begin[0], RunCommand) and heal == (Release(),):
        for line in (command.run, *([] if command.undo is None else [command.undo])):
            as_command(line)
        if type(command.timeout) not in (int, float) or not 0 < command.timeout < math.inf:
            raise _FlawError(f"the timeout of RunCommand must be a number of seconds above 0, not {command.timeout!r}")
        return
    if not begin or not all(isinstance(each, Stop | Start | Freeze | Thaw) for each in (*begin, *heal)):
        raise _FlawError("begin() and heal() must give Stop, Start, Freeze and Thaw, or one RunCommand and one Release")
    for doing, undoing in ((Stop, Start), (Freeze, Thaw)):
        order = [type(each) for each in (*begin, *heal) if isinstance(each, doing | undoing)]
        if order != [doing, undoing] * (len(order) // 2):
            raise _FlawError(f"each {doing.__name__} must be followed by one {undoing.__name__}")
    for stop in (each for each in (*begin, *heal) if isinstance(each, Stop)):
        if stop.signal not in signal.Signals.__members__:
            raise _FlawError(f"{stop.signal!r} is not the name of a signal, such as SIGTERM")
