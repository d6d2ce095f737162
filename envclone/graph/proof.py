"""The verdict on each edge: does every reader accept what every writer sends?"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

from envclone.compat.check import check_compat, validate_schema
from envclone.compat.result import Compatibility
from envclone.compat.side import Side
from envclone.graph.system import Link, System
from envclone.load.layout import shown_path
from envclone.load.project import PYTHON_MODEL
from envclone.model.errors import InputError, Location, Problem

EdgeVerdict = Literal["incompatible", "unknown", "unchecked", "compatible"]
WORST_FIRST: tuple[EdgeVerdict, ...] = ("incompatible", "unknown", "unchecked", "compatible")
ENVELOPED = "the message fits, but arrives inside SNS's envelope; subscribe with RawMessageDelivery to have it proved"


@dataclass(frozen=True)
class EdgeCheck:
    consumer: str
    producer: str
    product: str
    verdict: EdgeVerdict
    witness: Any = None
    """For `incompatible`, a message that one side may send and the other rejects."""
    reasons: tuple[str, ...] = ()
    consumer_owner: str | None = None
    producer_owner: str | None = None
    file: str | None = None
    """With `line`, where the consumer's contract states the edge."""
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.consumer} -> {self.producer}.{self.product}"


@dataclass(frozen=True)
class _Side:
    service: str
    schema: str | None


class Prover:
    def __init__(self, system: System, *, strict: bool = False) -> None:
        self.problems: list[Problem] = []
        """Schemas that cannot be read."""
        self._system, self._strict, self._root = system, strict, system.definition.root
        self._decided: dict[tuple[str, str], Compatibility] = {}
        self._writers: defaultdict[str, list[_Side]] = defaultdict(list)
        for link in system.links:
            if link.sends and system.aws_kind(link):
                self._writers[link.callee].append(_Side(link.consumer, link.sends))
        # A proof does not carry through a middle schema, which may be silent on a property that both ends name.
        for link in system.links:
            if link.queue and link.product:
                sources = (self._owner(link, link.product), *self._writers[link.callee])
                self._writers[f"{link.consumer}.{link.queue}"] += [side for side in sources if side.schema]

    def prove(self) -> list[tuple[EdgeCheck, Location]]:
        """One for each consumer and product. Where several links join them, it is the worst."""
        edges: dict[tuple[str, str], tuple[EdgeCheck, Location]] = {}
        for link in self._system.links:
            if link.product:
                edge, before = self._edge(link, link.product), edges.get((link.consumer, link.callee))
                if before is None or WORST_FIRST.index(edge.verdict) < WORST_FIRST.index(before[0].verdict):
                    edges[link.consumer, link.callee] = edge, link.location
        self._validate_the_rest()
        return list(edges.values())

    def _owner(self, link: Link, product: str) -> _Side:
        return _Side(link.producer, self._system.contracts[link.producer].provides[product].schema_file)

    def _edge(self, link: Link, product: str) -> EdgeCheck:
        edge = EdgeCheck(link.consumer, link.producer, product, "unchecked")
        results = [self._flow(edge, sender, receiver) for sender, receiver in self._flows(link, product)]
        worst = min(results, key=lambda result: WORST_FIRST.index(result.verdict))
        if link.enveloped and worst.verdict == "compatible":
            return replace(worst, verdict="unknown", reasons=(ENVELOPED,))
        return worst

    def _flows(self, link: Link, product: str) -> Iterator[tuple[_Side, _Side]]:
        owner = self._owner(link, product)
        if link.sends:
            yield _Side(link.consumer, link.sends), owner
        if link.expects or not link.sends:
            reader = _Side(link.consumer, link.expects)
            yield from ((writer, reader) for writer in (owner, *self._writers[link.callee]))

    def _flow(self, edge: EdgeCheck, sender: _Side, receiver: _Side) -> EdgeCheck:
        if sender.schema is None or receiver.schema is None:
            silent = [side.service for side in (sender, receiver) if side.schema is None]
            return replace(edge, reasons=(f"no schema from {' or '.join(dict.fromkeys(silent))}",))
        if (key := (sender.schema, receiver.schema)) not in self._decided:
            self._decided[key] = self._compare(*key)
        result = self._decided[key]
        sides = f"{self._named(sender)} sends, {self._named(receiver)} receives"
        reasons = () if result.verdict == "compatible" else (sides, *result.reasons)
        return replace(edge, verdict=result.verdict, witness=result.witness, reasons=reasons)

    def _named(self, side: _Side) -> str:
        owner = self._system.contracts[side.service].owner
        return f"{side.service} ({side.schema}{f', owned by {owner}' if owner else ''})"

    def _compare(self, sent: str, accepted: str) -> Compatibility:
        if any(PYTHON_MODEL.fullmatch(schema) for schema in (sent, accepted)):
            return Compatibility("unknown", reasons=("this version does not read pydantic models",))
        try:
            return check_compat(self._root / sent, self._root / accepted, strict=self._strict)
        except InputError as error:
            self._note(error)
            return Compatibility("unknown", reasons=("a schema cannot be read",))

    def _validate_the_rest(self) -> None:
        """A broken schema is bad input even while nothing is compared with it."""
        schemas = {schema for link in self._system.links for schema in (link.expects, link.sends)}
        schemas |= {p.schema_file for contract in self._system.contracts.values() for p in contract.provides.values()}
        schemas -= {side for pair, result in self._decided.items() if result.verdict != "unknown" for side in pair}
        for schema in schemas:
            if schema and not PYTHON_MODEL.fullmatch(schema):
                try:
                    validate_schema(Side(self._root / schema))
                except InputError as error:
                    self._note(error)

    def _note(self, error: InputError) -> None:
        for problem in error.problems:
            at = problem.location
            location = at and replace(at, file=shown_path(self._root / at.file, self._root))
            self.problems.append(replace(problem, location=location))
