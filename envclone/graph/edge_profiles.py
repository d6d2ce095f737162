"""An edge profile, read and checked against a project, and as the hub's rules."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from envclone.faults.error import Error
from envclone.faults.rule import Rule
from envclone.faults.slowness import Slowness
from envclone.graph.plan import AWS, WORKLOAD, edge_name
from envclone.graph.system import System
from envclone.graph.wires import Wire, all_wires
from envclone.load.layout import shown_path
from envclone.load.project import missing_path
from envclone.load.validation import read_model
from envclone.model.enver import plain_name
from envclone.model.errors import InputError, Location, Problem
from envclone.model.fidelity import EdgeConditions, EdgeProfile
from envclone.model.suggest import suggest

Ends = tuple[str, str]
"""A caller, and a service, a product or `aws`. Both are spelled as in edges."""


@dataclass(frozen=True)
class Profile:
    file: str
    edges: Mapping[Ends, EdgeConditions]


class Wiring:
    """The wires behind each edge that a profile can name. A service's name stands for all its versions."""

    def __init__(self, system: System) -> None:
        self._wires: dict[Ends, list[Wire]] = {}
        for wire in all_wires(system):
            caller, owner = plain_name(wire.caller), plain_name(wire.owner)
            if wire.callee == AWS or wire.protocol != "aws":
                self._wires.setdefault((caller, AWS if wire.callee == AWS else owner), []).append(wire)
            if wire.callee != AWS and not wire.is_open:
                self._wires.setdefault((caller, f"{owner}.{wire.callee.rpartition('.')[2]}"), []).append(wire)

    def __iter__(self) -> Iterator[Ends]:
        return iter(self._wires)

    def of(self, ends: Ends) -> list[Wire]:
        return self._wires.get(ends, [])

    def is_plain(self, ends: Ends) -> bool:
        """Whether the hub sees only its connections, and so cannot fail a share of its calls."""
        return {wire.protocol for wire in self.of(ends) if not wire.is_open} == {"tcp"}


def chosen_profile(
    system: System, problems: list[Problem], choice: str | Literal[False] | None = None, at: Location | None = None
) -> Profile | None:
    """`system` is the whole project. An experiment's `choice` takes the place of the project's."""
    settings, root = system.definition.settings, system.definition.root
    if choice is None or at is None:
        choice, at = settings.edge_profile, settings.origin.at("edge_profile")
    if not choice:
        return None
    if missing := list(missing_path(root, choice, at)):
        problems += missing
        return None
    return _read(root / choice, system, problems)


def required_profile(system: System, path: Path | None = None) -> Profile | None:
    """That of `path`, or else the project's. Raises InputError."""
    problems: list[Problem] = []
    profile = _read(path, system, problems) if path else chosen_profile(system, problems)
    if problems:
        raise InputError(*problems)
    return profile


def _read(path: Path, system: System, problems: list[Problem]) -> Profile | None:
    name = shown_path(path, system.definition.root)
    written, found = read_model(EdgeProfile, path, name)
    problems += found
    if written is None:
        return None
    wiring, edges = Wiring(system), dict[Ends, EdgeConditions]()
    for key, conditions in written.edges.items():
        caller, _, callee = (part.strip() for part in key.partition("->"))
        if mistake := _mistake((caller, callee), conditions, wiring, system):
            problems.append(Problem("invalid-target", mistake, written.origin.at("edges", key)))
        elif (caller, callee) in edges:
            problems.append(
                Problem("repeated-key", f"{caller} -> {callee} is repeated", written.origin.at("edges", key))
            )
        edges[caller, callee] = conditions
    return Profile(name, edges)


def _mistake(ends: Ends, conditions: EdgeConditions, wiring: Wiring, system: System) -> str | None:
    edge = " -> ".join(ends)
    if not wiring.of(ends):
        names = {edge_name(plain_name(name)) for name in system.contracts}
        # With another runtime, two services of the project may have no way to each other.
        if system.runtime == "process" and names.issuperset(ends) and system.definition.compose:
            return None
        choices = (" -> ".join(each) for each in wiring if each[0] != WORKLOAD or ends[0] == WORKLOAD)
        return f"the project has no edge {edge}; {suggest(edge, choices)}"
    if conditions.errors and wiring.is_plain(ends):
        return f"{edge} is plain TCP, where the hub cannot fail single calls; leave `errors` out"
    return None


def in_force(profile: Profile | None, part: System) -> dict[Ends, EdgeConditions]:
    """Those of its edges that this constellation has."""
    if profile is None:
        return {}
    wiring = Wiring(part)
    return {
        ends: each for ends, each in sorted(profile.edges.items()) if wiring.of(ends) and (each.latency or each.errors)
    }


def background_rules(profile: Profile | None, part: System, seed: int = 0) -> tuple[Rule, ...]:
    if profile is None:
        return ()
    wiring, rules = Wiring(part), list[Rule]()
    for ends, conditions in in_force(profile, part).items():
        edges, own_seed = frozenset((w.caller, w.callee) for w in wiring.of(ends)), f"{seed}:{' -> '.join(ends)}"
        if conditions.latency:
            rules.append(Rule(Slowness(conditions.latency), edges, f"{own_seed}:latency", is_background=True))
        if conditions.errors:
            rules.append(Rule(Error(), edges, f"{own_seed}:errors", conditions.errors, is_background=True))
    return tuple(rules)
