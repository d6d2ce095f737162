"""A third party's fault as the keeper and the hub get it. Neither needs its distribution to be installed."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from importlib import import_module
from importlib.machinery import ModuleSpec
from random import Random
from types import ModuleType
from typing import Any, cast
from weakref import WeakValueDictionary

from envclone.faults.edge import Action, Answer, Break, Delay, DropReply, EdgeFault, Exchange, Moment, Swallow
from envclone.faults.rule import Rule
from envclone.faults.service import Operation
from envclone.faults.statuses import HTTP_BY_GRPC

Sources = Mapping[str, tuple[bool, str]]
"""By a module's name: whether it is a package, and its text."""
LONGEST_DELAY = 86400
LONGEST_CRASH = 300


@dataclass(frozen=True)
class ForeignServiceFault:
    """Its operations were asked for beforehand, so none of its code runs in the keeper."""

    settings: Mapping[str, Any]
    beginning: tuple[Operation, ...]
    healing: tuple[Operation, ...]

    def begin(self) -> tuple[Operation, ...]:
        return self.beginning

    def heal(self) -> tuple[Operation, ...]:
        return self.healing


@dataclass(eq=False)
class ForeignEdgeFault:
    """Once its code has raised or given a wrong answer, it does nothing more, and `crash` says why."""

    settings: Mapping[str, Any]
    module: str
    name: str
    sources: Sources = field(repr=False)
    needs_http: bool
    lingers: bool = False
    needs_names: bool = False
    crash: str | None = None
    kind: Any = None

    def decide(self, exchange: Exchange, rng: Random) -> Action | None:
        # At the other moments, only some actions can be carried out.
        if self.crash or exchange.moment is not Moment.SENDING:
            return None
        if not exchange.edges:
            return Break()  # The hub only asks whether it might stop a request.
        try:
            return _checked(self.kind.decide(exchange, rng), exchange)
        except (Exception, SystemExit) as error:
            self.crash = f"its decide() ended in {told(error)}"
            return None

    def vary(self, settings: Mapping[str, Any]) -> None:
        """In place, since this is where `crash` is looked for."""
        try:
            self.kind = replace(self.kind, **settings)
        except (Exception, SystemExit) as error:
            self.crash = self.crash or f"it did not take a value of its schedule: {told(error)}"


def told(error: BaseException) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split()).removesuffix(":")[:LONGEST_CRASH]


def _checked(action: object, exchange: Exchange) -> Action | None:
    """The hub trusts an action to be one that it can carry out at that moment."""
    if action is None:
        return None
    if not isinstance(action, Delay | Break | Swallow | Answer | DropReply):
        raise TypeError(f"it returned {action!r}, not None, Delay, Break, Swallow, Answer or DropReply")
    if isinstance(action, Delay) and not 0 <= action.seconds <= LONGEST_DELAY:
        raise ValueError(f"it returned {action!r}, and a delay is from 0 to {LONGEST_DELAY} seconds")
    if isinstance(action, Answer) and not _is_error(action):
        raise ValueError(f"it returned {action!r}, and an answer has only a status, from 400 to 599 or of gRPC")
    if isinstance(action, Answer | DropReply) and not exchange.is_request:
        raise ValueError(f"it returned {action!r} for a plain connection; set `needs_http = True`")
    return action


def _is_error(answer: Answer) -> bool:
    status = HTTP_BY_GRPC.get(answer.status) if isinstance(answer.status, str) else answer.status
    return type(status) is int and 400 <= status <= 599 and answer == Answer(answer.status)


class Guests:
    """The third parties' faults in one hub, for as long as the hub remembers their rules."""

    def __init__(self) -> None:
        self._faults: WeakValueDictionary[str, ForeignEdgeFault] = WeakValueDictionary()
        self._sources: dict[str, tuple[bool, str]] = {}

    def admit(self, id: str, rule: Rule) -> Rule:
        """The rule with its code loaded. Raises ValueError."""
        fault: object = rule.fault
        if not isinstance(fault, ForeignEdgeFault):
            return rule
        self._offer(fault.sources)
        try:
            kind = getattr(import_module(fault.module), fault.name)(**fault.settings)
        except (Exception, SystemExit) as error:
            version = ".".join(map(str, sys.version_info[:2]))
            raise ValueError(f"the hub, on Python {version}, could not load {fault.module}: {told(error)}") from None
        loaded = self._faults[id] = replace(fault, kind=kind)
        return replace(rule, fault=cast(EdgeFault, loaded))

    def crash_of(self, id: str) -> str | None:
        return fault.crash if (fault := self._faults.get(id)) else None

    def _offer(self, sources: Sources) -> None:
        if any(self._sources.get(name, source) != source for name, source in sources.items()):
            for name in sources:  # It has been upgraded since it was last used.
                sys.modules.pop(name, None)
        self._sources.update(sources)
        if self not in (finders := cast(list[object], sys.meta_path)):
            finders.insert(0, self)

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name not in self._sources:
            return None
        return ModuleSpec(name, cast(Any, self), is_package=self._sources[name][0])

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        exec(compile(self._sources[module.__name__][1], module.__name__, "exec"), vars(module))
