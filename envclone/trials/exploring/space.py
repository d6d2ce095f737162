"""Where faults can go, which kinds are tried there, and how each is made milder."""

from collections.abc import Generator, Iterator, Mapping
from dataclasses import dataclass, field, replace

from envclone.trials.result import Verdict

SERVICE = "service"
"""In place of a protocol, for a site that is no edge."""
ON_REQUESTS = ("lose-reply", "error", "duplicate", "throttle")
KINDS_BY_PROTOCOL = {
    SERVICE: ("restart", "kill", "pause"),
    "tcp": ("reset", "refuse", "latency", "blackhole"),
    "auto": (*ON_REQUESTS, "reset", "refuse", "latency", "blackhole"),
}
KINDS_ON_HTTP = (*ON_REQUESTS, "reset", "latency", "blackhole")
TRYING_ORDER = (
    *("lose-reply", "error", "duplicate", "reset", "restart", "kill", "throttle", "refuse"),
    *("latency", "blackhole", "pause"),
)
"""First what leaves work half done, and last what makes a trial wait."""
MILDEST_FIRST = (
    *("error", "throttle", "refuse", "reset", "lose-reply", "duplicate", "latency", "blackhole"),
    *("restart", "pause", "kill"),
)
COUNTS = tuple(digit * 10**power for power in range(7) for digit in (1, 2, 5))
SECONDS = (0.05, 0.1, 0.25, 0.5, 1.0, 2.0, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0, 600.0)


@dataclass(frozen=True)
class Site:
    """An edge, a service or a replica."""

    target: str
    protocol: str
    services: frozenset[str]
    """The service itself, or those at the ends of the edge."""
    calls: int = 0
    is_third_party: bool = False
    """A real one answers it, and would really do the work twice."""

    @property
    def kinds(self) -> tuple[str, ...]:
        kinds = KINDS_BY_PROTOCOL.get(self.protocol, KINDS_ON_HTTP)
        return tuple(kind for kind in kinds if not (self.is_third_party and kind in ("duplicate", "lose-reply")))


@dataclass(frozen=True)
class Fault:
    kind: str
    target: str
    first: int | None = None
    delay: float | None = None
    after: float | None = None
    duration: float | None = None

    def written(self) -> dict[str, str | int]:
        """Private. As an experiment has it."""
        times = {"delay": self.delay, "after": self.after, "duration": self.duration}
        settings: dict[str, str | int] = {key: _as_time(seconds) for key, seconds in times.items() if seconds}
        return {"kind": self.kind, "target": self.target, **settings, **({"first": self.first} if self.first else {})}

    def __str__(self) -> str:
        settings = ", ".join(f"{key}: {value}" for key, value in list(self.written().items())[2:])
        return f"{self.kind} on {self.target}" + (f" ({settings})" if settings else "")


def _as_time(seconds: float) -> str:
    milliseconds = max(1, round(seconds * 1000))
    return f"{milliseconds}ms" if milliseconds % 1000 else f"{milliseconds // 1000}s"


Faults = tuple[Fault, ...]


@dataclass(frozen=True)
class Doses:
    """The strongest faults that are tried on one experiment."""

    length: float
    """Of its workload, with no faults."""
    delay: float
    longest: float | None = None
    """How long a fault may last, where the workload's end would come too late."""

    def strongest(self, kind: str, site: Site) -> Fault:
        if site.protocol != SERVICE:
            return Fault(kind, site.target, delay=self.delay if kind == "latency" else None, duration=self.longest)
        # By then it has state to lose, and most of the workload is still to come.
        after = round(self.length / 4, 3)
        # A pause that lasted to the end would never show what the service does with its backlog.
        pause = round(self.length - after + self.delay, 3) if kind == "pause" else None
        return Fault(kind, site.target, after=after, duration=min(filter(None, (pause, self.longest)), default=None))

    def milder(self, fault: Fault, setting: str, calls: int) -> list[Fault]:
        """Mildest first. The steps are coarse, so that one seldom lands on the very edge of breaking."""
        is_on_edge = fault.after is None
        if setting == "first" and is_on_edge:
            return [replace(fault, first=count) for count in COUNTS if count < (fault.first or max(calls, 5) + 1)]
        if setting == "delay" and fault.delay:
            return [replace(fault, delay=seconds) for seconds in SECONDS if seconds < fault.delay]
        if setting == "duration" and not is_on_edge and fault.kind != "restart":
            lasts = fault.duration or self.length - (fault.after or 0)
            return [replace(fault, duration=seconds) for seconds in SECONDS[2:] if seconds < lasts]
        return []


@dataclass(frozen=True)
class Run:
    """A trial that the search asks for."""

    faults: Faults
    on_parent: bool = False


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    reason: str = ""
    broken: Mapping[str, str] = field(default_factory=dict)
    """Each expectation that it refuted, with why."""
    edges: Mapping[str, Site] = field(default_factory=dict)
    """Those that were in use, by target."""
    missed: bool = False
    """A fault never fired, or had nothing to act on."""
    aborted: bool = False
    seed: int = 0

    @property
    def is_unbroken(self) -> bool:
        return self.verdict in ("held", "inconclusive")


Task = Generator[Run, Outcome, None]
"""A line of the search. It yields each trial that it needs, and is sent the outcome."""


def places(faults: Faults) -> frozenset[tuple[str, str]]:
    """What is left of them without their settings."""
    return frozenset((fault.kind, fault.target) for fault in faults)


def without_each(faults: Faults) -> Iterator[Faults]:
    return (faults[:index] + faults[index + 1 :] for index in range(len(faults)))
