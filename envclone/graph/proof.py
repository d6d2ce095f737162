"""The verdict on each edge: does every reader accept what every writer sends?"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from envclone.compat.check import check_calls, check_messages, describes_calls, format_of
from envclone.compat.limits import Undecided
from envclone.compat.plain.unsent import unsent_warnings
from envclone.compat.python_model import qualified
from envclone.compat.result import Compatibility
from envclone.compat.side import Side
from envclone.graph.flows import Flow, Flows
from envclone.graph.schemas import Named, Schemas
from envclone.graph.system import Link, System
from envclone.model.errors import InputError, Location, Problem

EdgeVerdict = Literal["incompatible", "unknown", "unchecked", "compatible"]
WORST_FIRST: tuple[EdgeVerdict, ...] = ("incompatible", "unknown", "unchecked", "compatible")
JSON = "json-schema"
ENVELOPED = "the message fits, but arrives inside SNS's envelope; subscribe with RawMessageDelivery to have it proved"


@dataclass(frozen=True)
class EdgeCheck:
    consumer: str
    producer: str
    product: str
    verdict: EdgeVerdict
    witness: Any = None
    """For `incompatible`, a message or call that one side may send and the other rejects."""
    reasons: tuple[str, ...] = ()
    consumer_owner: str | None = None
    producer_owner: str | None = None
    file: str | None = None
    """With `line`, where the consumer's contract states the edge."""
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.consumer} -> {self.producer}.{self.product}"


class Outcome(NamedTuple):
    """Of one flow."""

    flow: Flow
    verdict: EdgeVerdict
    witness: Any = None
    reasons: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    is_calls: bool = False

    @property
    def victim(self) -> str:
        return (self.flow.near if self.is_calls else self.flow.receiver).service


@dataclass(frozen=True)
class Finding:
    edge: EdgeCheck
    location: Location
    victims: tuple[str, ...] = ()
    """The services that an incompatible edge breaks."""
    warnings: tuple[str, ...] = ()


class Prover:
    def __init__(self, schemas: Schemas, *, strict: bool = False) -> None:
        self.flows = Flows(schemas)
        self.problems: list[Problem] = []
        """Schemas that cannot be read."""
        self._strict = strict
        self._decided: dict[object, tuple[Compatibility, bool]] = {}
        self._sound: set[object] = set()

    def prove(self, part: System) -> list[Finding]:
        """One for each consumer and product, in the order of the links. Writers outside the part count too."""
        edges = by_edge(part.links)
        schemas = self.flows.schemas
        schemas.prepare(schemas.named_in(part))
        findings = {}
        # One product after another, so that its schema is still at hand for all of its consumers.
        for key in sorted(edges, key=lambda key: key[1]):
            flows = ((link, flow) for link in edges[key] for flow in self.flows.meeting(link, schemas))
            outcomes = [self.decide(flow, enveloped=link.enveloped) for link, flow in flows]
            findings[key] = finding(edges[key][0], outcomes, schemas, schemas)
        self._validate_the_rest(part)
        return [findings[key] for key in edges]

    def decide(self, flow: Flow, *, enveloped: bool) -> Outcome:
        near, far = flow.near, flow.far
        if near.named is None or far.named is None:
            silent = dict.fromkeys(end.enver for end in (flow.sender, flow.receiver) if end.named is None)
            return Outcome(flow, "unchecked", reasons=(f"no schema from {' or '.join(silent)}",))
        key = (near.schemas.key(near.named), far.schemas.key(far.named), flow.near_sends, flow.may_be_calls)
        if key not in self._decided:
            self._decided[key] = self._compare(flow, near.named, far.named)
        result, is_calls = self._decided[key]
        if result.verdict != "compatible":
            sides = f"{near} calls {far}" if is_calls else f"{flow.sender} sends, {flow.receiver} receives"
            return Outcome(flow, result.verdict, result.witness, (sides, *result.reasons), result.warnings, is_calls)
        if enveloped:
            return Outcome(flow, "unknown", reasons=(ENVELOPED,), warnings=result.warnings)
        return Outcome(flow, "compatible", warnings=result.warnings)

    def _compare(self, flow: Flow, near: Named, far: Named) -> tuple[Compatibility, bool]:
        is_calls = False
        try:
            ours = flow.near.schemas.side(near, sending=flow.near_sends)
            theirs = flow.far.schemas.side(far, sending=not flow.near_sends)
            if is_calls := flow.may_be_calls and describes_calls(ours):
                result = check_calls(ours, theirs, self._strict)
            else:
                result = self._compare_messages(flow, ours, theirs)
        except Undecided as undecided:
            return Compatibility("unknown", reasons=(str(undecided),)), is_calls
        except InputError as error:
            # What is wrong in a commit cannot be mended, so it must not stand in the way of the change that mends it.
            if not (flow.near.schemas.ref or flow.far.schemas.ref):
                self._note(error, near, far)
            return Compatibility("unknown", reasons=(f"a schema cannot be read: {error.problems[0]}",)), is_calls
        if result.verdict != "unknown":
            self._sound.update((flow.near.schemas.key(near), flow.far.schemas.key(far)))
        return result, is_calls

    def _compare_messages(self, flow: Flow, ours: Side, theirs: Side) -> Compatibility:
        if flow.may_be_calls and format_of(theirs) == "openapi" and describes_calls(theirs):
            advice = "make it an OpenAPI document, with `openapi:` and the `paths` that it calls"
            raise Undecided(f"{theirs.name} describes calls, and {ours.name} does not; {advice}")
        sender, receiver = (ours, theirs) if flow.near_sends else (theirs, ours)
        result = qualified(check_messages(sender, receiver, self._strict), sender, receiver, self._strict)
        if result.verdict == "compatible" and not flow.near_sends and format_of(ours) == format_of(theirs) == JSON:
            return replace(result, warnings=(*result.warnings, *unsent_warnings(sender, receiver)))
        return result

    def _validate_the_rest(self, part: System) -> None:
        """A broken schema is bad input even while nothing is compared with it."""
        schemas = self.flows.schemas
        for named in schemas.named_in(part):
            if schemas.key(named) not in self._sound:
                try:
                    schemas.validate(named)
                except InputError as error:
                    self._note(error, named)

    def _note(self, error: InputError, *schemas: Named) -> None:
        """A fragment that names nothing is a mistake in the contract, which the schema's checker has not seen."""
        for problem in error.problems:
            written = (each for each in schemas if not problem.line and each.written.startswith(f"{problem.file}#"))
            named = next(written, None)
            self.problems.append(Problem(problem.code, str(problem), named.location) if named else problem)


def by_edge(links: Iterable[Link]) -> dict[tuple[str, str], list[Link]]:
    """Several links may join one consumer and one product."""
    edges: dict[tuple[str, str], list[Link]] = {}
    for link in links:
        if link.product:
            edges.setdefault((link.consumer, link.callee), []).append(link)
    return edges


def finding(link: Link, outcomes: list[Outcome], consumer: Schemas, producer: Schemas) -> Finding:
    """The worst of the outcomes. If several flows break, the reasons name every one."""
    worst = min(outcomes, key=lambda outcome: WORST_FIRST.index(outcome.verdict))
    broken = [outcome for outcome in outcomes if outcome.verdict == "incompatible"]
    reasons = [reason for each in dict.fromkeys(outcome.reasons for outcome in broken or [worst]) for reason in each]
    if worst.verdict == "unchecked" and any(outcome.verdict == "compatible" for outcome in outcomes):
        reasons[-1] += "; the schemas that are stated fit"
    edge = edge_check(link, consumer, producer, worst.verdict, worst.witness, tuple(reasons))
    warnings = dict.fromkeys(warning for outcome in outcomes for warning in outcome.warnings)
    return Finding(edge, link.location, tuple(outcome.victim for outcome in broken), tuple(warnings))


def edge_check(
    link: Link, consumer: Schemas, producer: Schemas, verdict: EdgeVerdict, witness: Any, reasons: tuple[str, ...]
) -> EdgeCheck:
    provider = producer.system.contracts.get(link.producer) or consumer.system.contracts[link.producer]
    return EdgeCheck(
        consumer.enver(link.consumer),
        producer.enver(link.producer),
        str(link.product),
        verdict,
        witness,
        reasons,
        consumer.system.contracts[link.consumer].owner,
        provider.owner,
        link.location.file,
        link.location.line or None,
    )
