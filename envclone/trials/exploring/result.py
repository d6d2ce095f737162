"""What an exploration found."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from envclone.trials.exploring.leads import Lead
from envclone.trials.exploring.search import Search
from envclone.trials.exploring.space import ON_REQUESTS, Fault, Faults, places

CellState = Literal["survived", "broke", "unclear", "untried"]
NO_TIME = "the budget ended first"


@dataclass(frozen=True)
class Cell:
    """One kind of fault, alone and at its strongest, on one edge or service."""

    explored: str
    target: str
    kind: str
    state: CellState
    reason: str = ""


@dataclass(frozen=True)
class Failure:
    explored: str
    """The experiment that it was found with."""
    faults: Faults
    breaks: tuple[str, ...]
    """The expectations."""
    reason: str
    seed: int = 0
    experiment: str | None = None
    """The file that reproduces it, from the project's root."""
    rerun: str | None = None

    def to_json(self) -> dict[str, Any]:
        about = {"faults": [fault.written() for fault in self.faults], "breaks": list(self.breaks)}
        written = {"experiment": self.experiment, "rerun": self.rerun} if self.rerun else {}
        return {**about, "reason": self.reason, "explored": self.explored, **written}


@dataclass
class Exploration:
    """Of `explore` or `audit`. Each of `failures` is minimal, and broke its expectations every time it was repeated."""

    seed: int
    tried: int = 0
    """Trials, of all sorts."""
    combinations: int = 0
    seconds: float = 0.0
    complete: bool = True
    """Whether it ended before its budget did."""
    failures: list[Failure] = field(default_factory=list)
    unconfirmed: list[Failure] = field(default_factory=list)
    """Each with why it is unconfirmed as its `reason`."""
    inherited: list[Failure] = field(default_factory=list)
    """Of an audit: those that the parent has too."""
    map: list[Cell] = field(default_factory=list)
    unexplored: dict[str, str] = field(default_factory=dict)
    """Experiments on which too little was judged to call them sound, each with why."""
    warnings: list[str] = field(default_factory=list)
    commit: str | None = None
    """Of an audit, as are `parent` and `touched`."""
    parent: str | None = None
    touched: dict[str, str] = field(default_factory=dict)

    @property
    def exit_code(self) -> int:
        """What the command would exit with."""
        return 1 if self.failures else 3 if self.unconfirmed or self.unexplored else 0

    def to_json(self) -> dict[str, Any]:
        """What the command prints with `--json`."""
        audited = {
            "commit": self.commit,
            "parent": self.parent,
            "touched": self.touched,
            "inherited": [failure.to_json() for failure in self.inherited],
        }
        return {
            **{key: getattr(self, key) for key in ("tried", "combinations", "complete", "seconds", "seed")},
            "failures": [failure.to_json() for failure in self.failures],
            "unconfirmed": [failure.to_json() for failure in self.unconfirmed],
            "unexplored": [{"experiment": name, "reason": why} for name, why in self.unexplored.items()],
            "map": [asdict(cell) for cell in self.map],
            "warnings": self.warnings,
            **(audited if self.commit else {}),
        }


def add_search(result: Exploration, explored: str, search: Search) -> None:
    leads = search.leads.all
    _add_new(result.failures, _merged(explored, (lead for lead in leads if lead.state == "confirmed")))
    _add_new(result.inherited, _merged(explored, (lead for lead in leads if lead.state == "inherited")))
    doubts = (Failure(explored, each.faults, (each.expectation,), each.doubt) for each in search.leads.unconfirmed())
    _add_new(result.unconfirmed, doubts)
    result.unconfirmed = [doubt for doubt in result.unconfirmed if not any(_is_same(doubt, f) for f in result.failures)]
    cells = list(_cells(explored, search))
    # A fallback was first listed as an edge that no call crossed.
    result.map = [cell for cell in result.map if cell.explored != explored or cell.target not in search.sites] + cells
    result.combinations += sum(len(faults) > 1 for faults in search.outcomes)
    if why := _shortfall(cells, search):
        result.unexplored.setdefault(explored, why)


def _add_new(known: list[Failure], found: Iterable[Failure]) -> None:
    """An audit may meet the same failure in several experiments."""
    seen = {(failure.faults, failure.breaks) for failure in known}
    known += [failure for failure in found if (failure.faults, failure.breaks) not in seen]


def _is_same(doubt: Failure, failure: Failure) -> bool:
    """One experiment may confirm what another had no time to shrink."""
    return places(doubt.faults) == places(failure.faults) and set(doubt.breaks) <= set(failure.breaks)


def _shortfall(cells: Sequence[Cell], search: Search) -> str | None:
    """Why finding nothing would mean little. Combinations do not count, since there are too many to try them all."""
    states = Counter(cell.state for cell in cells)
    judged, unclear = states["survived"] + states["broke"], states["unclear"]
    if not judged and not search.leads.all:
        reasons = sorted(cells, key=lambda cell: (cell.state != "unclear", cell.reason != NO_TIME))
        return f"no fault got a verdict: {reasons[0].reason if reasons else 'it has no edge or service to break'}"
    if left := sum(cell.reason == NO_TIME for cell in cells):
        return f"the budget ended with {left} of {left + judged + unclear} single faults untried"
    if search.is_sweeping:
        return "the budget ended before its fallbacks were tried"
    # A fault that never fired hides nothing, but one under which a probe crashed may.
    idle = {(one.target, one.kind) for one in search.singles if (seen := search.outcomes.get((one,))) and seen.missed}
    is_enough = unclear <= judged and all((cell.target, cell.kind) in idle for cell in cells if cell.state == "unclear")
    return None if is_enough else f"{unclear} of {judged + unclear} single faults got no verdict"


def _merged(explored: str, leads: Iterable[Lead]) -> Iterator[Failure]:
    by_faults: dict[frozenset[Fault], list[Lead]] = {}
    for lead in leads:
        by_faults.setdefault(frozenset(lead.faults), []).append(lead)
    for same in by_faults.values():
        reasons = {lead.expectation: lead.reason for lead in same}
        yield Failure(explored, same[0].faults, tuple(reasons), "; ".join(reasons.values()), same[0].seed)


def _cells(explored: str, search: Search) -> Iterator[Cell]:
    singles = {(fault.target, fault.kind): fault for fault in search.singles}
    for site in search.sites.values():
        for kind in site.kinds:
            if (fault := singles.get((site.target, kind))) is None:
                yield Cell(
                    explored,
                    site.target,
                    kind,
                    "untried",
                    "it is a fallback, which can be broken only beside another fault",
                )
            elif kind not in ON_REQUESTS or site.target not in search.not_http:
                yield Cell(explored, site.target, kind, *_state(fault, search))


def _state(fault: Fault, search: Search) -> tuple[CellState, str]:
    leads = [lead for lead in search.leads.all if places(lead.found_with) == places((fault,))]
    if standing := [lead.expectation for lead in leads if lead.state != "doubtful"]:
        return "broke", ", ".join(standing)
    if leads:
        return "unclear", f"it broke `{leads[0].expectation}`, but {leads[0].doubt}"
    if (outcome := search.outcomes.get((fault,))) is None:
        return "untried", search.refused.get(fault, NO_TIME)
    return ("survived", "") if outcome.verdict == "held" else ("unclear", outcome.reason)
