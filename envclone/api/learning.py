"""`init --from`: what a clone has seen, written into the contracts."""

import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from envclone.api.additions import Addition, add_to_contracts
from envclone.api.contract_edits import use_line
from envclone.api.from_compose import product_name
from envclone.api.reading import sound_project
from envclone.api.sketch import sketch, words_in_code
from envclone.api.starter import start_project
from envclone.api.writing import as_yaml, write_whole
from envclone.compat.check import check_calls, describes_calls, format_of, validate_schema
from envclone.compat.limits import Undecided
from envclone.compat.openapi.as_used import as_used
from envclone.compat.openapi.routing import Route
from envclone.compat.openapi.traffic import operation_of, route_of
from envclone.compat.side import Side
from envclone.graph.observed import observations, undeclared
from envclone.graph.plan import Edge
from envclone.graph.schemas import Named, Schemas
from envclone.graph.system import System
from envclone.hub.watch.operations import SeenOperation, SeenOperations, path_shape
from envclone.model.errors import InputError
from envclone.model.product import Use
from envclone.model.references import PYTHON_MODEL

MOST_LISTED = 10
SUBSET = """\
# The operations of {source} that {consumer} was seen to call.
# Remove the fields that {consumer} does not use, and {producer} is free to change those too.
"""
SKETCH = """\
# The calls that {consumer} was seen to make. It lacks their bodies, headers and types, so no contract names it.
# Complete it as the `schema` of {producer}. `envclone init --from` can then write what each consumer expects.
"""


class Learnt(NamedTuple):
    files: list[str]
    edited: list[str]
    notes: list[str]


class _Pair(NamedTuple):
    consumer: str
    producer: str
    product: str

    @property
    def callee(self) -> str:
        return f"{self.producer}.{self.product}"


def learn(root: Path, calls: Mapping[Edge, int], operations: Mapping[Edge, SeenOperations]) -> Learnt:
    started = start_project(root, example=False, seen=observations(calls))
    system, _ = sound_project(root)
    learner = _Learner(system)
    lacking = undeclared(calls, system)
    for edge, count in sorted(calls.items()):
        for one in observations({edge: count}):
            pair = _Pair(one.consumer, one.producer, product_name(system, one.producer, one.product))
            learner.learn(pair, operations.get(edge), is_declared=one not in lacking)
    edited, notes = add_to_contracts(root, learner.additions)
    if not observations({edge: len(seen.operations) for edge, seen in operations.items()}):
        notes.append("No HTTP call between services has been seen yet. Use the clone, or run your tests against it.")
    return Learnt(sorted([*started, *learner.files]), sorted(set(edited) - set(started)), [*learner.notes, *notes])


class _Learner:
    def __init__(self, system: System) -> None:
        self._system, self._schemas, self._root = system, Schemas(system), system.definition.root
        self.files: list[str] = []
        self.additions: list[Addition] = []
        self.notes: list[str] = []

    def learn(self, pair: _Pair, seen: SeenOperations | None, *, is_declared: bool) -> None:
        consumer, producer = map(self._system.contracts.get, pair[:2])
        if not (
            consumer
            and producer
            and (pair.product in producer.provides or (producer.compose and pair.product.isdigit()))
        ):
            self._note(pair, "the contracts no longer have this edge's ends, so it was passed over")
            return
        if self._system.definition.is_pinned(consumer.service) or "@" in producer.service:
            self._note(pair, "an end of it is pinned to a commit, so it was passed over")
            return
        key = next((key for key in consumer.consumes if self._callee(key) == pair.callee), None)
        use, expects = consumer.consumes[key] if key else None, None
        try:
            expects = self._expects(pair, seen, use) if seen and seen.operations else None
        except (Undecided, InputError) as error:
            self._note(pair, f"no `expects` was written: {error}")
        except OSError as error:
            self._note(pair, f"no schema could be written: {error.strerror}")
        if not expects and (key or is_declared):
            return
        # A use that `like` lends is replaced whole by the contract's own.
        stated = {"env": use and use.env, "sends": use and use.sends, "expects": expects}
        settings = {name: value for name, value in stated.items() if value}
        if consumer.is_written and (key or not (consumer.is_job or producer.is_job)):
            self.additions.append(Addition(consumer.origin.file, key or pair.callee, settings))
        elif expects or consumer.is_written:
            why = "a job's edges change the order of starting" if consumer.is_written else "it has no contract"
            self._note(pair, f"not added, since {why}. The line for `consumes` is: {use_line(pair.callee, settings)}")

    def _expects(self, pair: _Pair, seen: SeenOperations, use: Use | None) -> str | None:
        """The name of the file that the contract is to name."""
        producer = self._system.contracts[pair.producer]
        product = producer.provides.get(pair.product)
        named = self._schemas.provided(pair.producer, pair.product) if product else None
        served = self._openapi(named) if named else None
        called: dict[Route, set[str]] = {}
        strays, calls = [], []
        for call in seen.operations:
            route = served and route_of(served, call.method, call.path)
            if route:
                called.setdefault(route, set()).update(call.query_names)
            if route or not (product and call.path == product.ready):
                calls.append(call)
                strays += [call] if served and not route else []
        if served and strays:
            self._note(pair, f"{served.name} has no operation for {_listed(strays, None)}")
        if seen.truncated:
            self._note(pair, "there were more kinds of call than the hub remembers, so some may be missing")
        if use and use.expects:
            self._keep(pair, use.expects, calls, served)
        elif served and called:
            return self._write_subset(pair, served, dict.fromkeys(called) if seen.truncated else called, calls)
        elif named and not served:
            self._note(pair, f"no `expects` was written, since {named.written} is not an OpenAPI document of calls")
        elif calls and not named:
            self._write_sketch(pair, calls)
        return None

    def _write_subset(
        self, pair: _Pair, served: Side, called: Mapping[Route, set[str] | None], calls: list[SeenOperation]
    ) -> str | None:
        name = f"contracts/schemas/{self._stem(pair)}-as-{pair.consumer}-uses.openapi.yaml"
        document = as_used(served, called, f"{pair.producer} as {pair.consumer} uses it")
        if not self._write(name, SUBSET.format(source=served.name, **pair._asdict()), document):
            self._keep(pair, name, calls, served)
            self._note(pair, f"to use that file, put this under `consumes`: {use_line(pair.callee, {'expects': name})}")
            return None
        proof = check_calls(Side(self._root / name, naming=self._schemas.shown), served, False)
        if proof.verdict != "compatible":
            self._note(pair, f"`check` will say {proof.verdict}: {proof.reasons[0]}")
        return name

    def _write_sketch(self, pair: _Pair, calls: list[SeenOperation]) -> None:
        name = f"contracts/schemas/{self._stem(pair)}-seen-from-{pair.consumer}.openapi.yaml"
        start = f"no `expects` was written, since {pair.callee} has no schema"
        if (document := sketch(calls, self._words, pair.producer)) is None:
            self._note(pair, f"{start}. Nor was an outline: its paths are not in the code here, so they may hold ids")
        elif self._write(name, SKETCH.format(**pair._asdict()), document):
            self._note(pair, f"{start}. {name} is an outline to start one from")
        else:
            self._keep(pair, name, calls, None)

    def _write(self, name: str, heading: str, document: dict[str, Any]) -> bool:
        """False if another file is in its place."""
        path, content = self._root / name, (heading + as_yaml(document)).encode()
        if os.path.lexists(path):
            return path.is_file() and path.read_bytes().replace(b"\r\n", b"\n") == content
        write_whole(path, content)
        self.files.append(name)
        return True

    def _keep(self, pair: _Pair, written: str, calls: list[SeenOperation], served: Side | None) -> None:
        try:
            own = self._openapi(Named(pair.consumer, written, self._system.contracts[pair.consumer].origin.at()))
        except (Undecided, InputError):
            own = None
        lacking = [call for call in calls if not (own and route_of(own, call.method, call.path))]
        found = f"lacks {_listed(lacking, served)}" if lacking else "has every call that was seen"
        self._note(pair, f"kept {written}, which {found if own else f'lists no operations, and so {found}'}")

    def _openapi(self, named: Named) -> Side | None:
        if PYTHON_MODEL.fullmatch(named.written):
            return None
        side = self._schemas.side(named, sending=True)
        if format_of(side) != "openapi" or not describes_calls(side):
            return None
        validate_schema(side)
        return side

    def _callee(self, key: str) -> str:
        producer, _, product = key.rpartition(".")
        return f"{producer}.{product_name(self._system, producer, product)}"

    def _stem(self, pair: _Pair) -> str:
        is_plain = pair.product == "api" or list(self._system.contracts[pair.producer].ports) == [pair.product]
        return pair.producer if is_plain else f"{pair.producer}-{pair.product}"

    @cached_property
    def _words(self) -> frozenset[str]:
        sources = (each.source for each in self._system.contracts.values() if each.source)
        return words_in_code([*(source.folders(self._root)[1] for source in sources), self._root])

    def _note(self, pair: _Pair, text: str) -> None:
        self.notes.append(f"{pair.consumer} -> {pair.callee}: {text}")


def _listed(calls: Iterable[SeenOperation], served: Side | None) -> str:
    """By the producer's names for them, where it has any."""
    labels = sorted(
        {(served and operation_of(served, x.method, x.path)) or f"{x.method} {path_shape(x.path)}" for x in calls}
    )
    rest = f" and {len(labels) - MOST_LISTED} more" if len(labels) > MOST_LISTED else ""
    return ", ".join(labels[:MOST_LISTED]) + rest
