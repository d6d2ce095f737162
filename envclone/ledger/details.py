"""What a trial keeps for its report, beside its entry in the journal. Times are seconds from the workload's start."""

import json
import sqlite3
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cache
from typing import Annotated, Any

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from envclone.ledger.database import transaction
from envclone.ledger.home import Home

VERSION = 1
KEPT_PER_EXPERIMENT = 20
LARGEST_DOCUMENT = 2 << 20
MOST_NODES, MOST_EDGES, MOST_FAULTS, MOST_BUCKETS = 500, 2000, 100, 400

Number = Annotated[float, Field(ge=-1e15, le=1e15)]
Count = Annotated[int, Field(ge=0, le=10**15)]


@dataclass(frozen=True)
class Node:
    name: str
    """As edges spell it."""
    role: str = "service"
    """Or `workload`, `job`, `stack`, `external`, `not run`, `aws`, or a kind of resource such as `sqs:queue`."""
    replicas: Count = 1


@dataclass(frozen=True)
class Traffic:
    """The calls on one edge: before the first fault, from then to the last one's end, and afterwards."""

    caller: str
    callee: str
    product: str = ""
    before: Count = 0
    during: Count = 0
    after: Count = 0
    declared: bool = True
    faults: tuple[Count, ...] = ()
    """The places in `Details.faults` of those that were aimed at it."""
    is_subscription: bool = False
    """Its messages stay inside the emulator, where the hub cannot count them."""


@dataclass(frozen=True)
class FaultWindow:
    settings: str = ""
    services: tuple[str, ...] = ()
    start: Number | None = None
    end: Number | None = None
    spent: Number | None = None
    """When it had done all that it ever would, if that was before it ended."""


@dataclass(frozen=True)
class Phase:
    name: str
    start: Number
    end: Number


@dataclass(frozen=True)
class Timeline:
    """Buckets of equal width. A request is in the one in which it was due."""

    start: Number
    width: Annotated[float, Field(ge=1e-6, le=1e15)]
    series: Mapping[str, Annotated[tuple[Number | None, ...], Field(max_length=MOST_BUCKETS)]]
    """By the name of a measure. None is a bucket with nothing to count."""


@dataclass(frozen=True)
class Limit:
    expectation: str
    measure: str
    value: Number


@dataclass(frozen=True)
class Log:
    service: str
    lines: tuple[str, ...]
    is_cut: bool = False


@dataclass(frozen=True)
class Details:
    __pydantic_config__ = ConfigDict(strict=True, allow_inf_nan=False)

    workload: str = ""
    nodes: Annotated[tuple[Node, ...], Field(max_length=MOST_NODES)] = ()
    traffic: Annotated[tuple[Traffic, ...], Field(max_length=MOST_EDGES)] = ()
    faults: Annotated[tuple[FaultWindow, ...], Field(max_length=MOST_FAULTS)] = ()
    """In the order of the result's."""
    phases: Annotated[tuple[Phase, ...], Field(max_length=20)] = ()
    timeline: Timeline | None = None
    limits: Annotated[tuple[Limit, ...], Field(max_length=100)] = ()
    logs: tuple[Log, ...] = field(default=(), repr=False)
    failure: str = ""
    """Why there is nothing else, if gathering them failed."""


def to_document(details: Details) -> dict[str, Any]:
    return {"version": VERSION, **asdict(details)}


def from_document(document: object) -> Details:
    """Of parsed JSON from anywhere. Keys that it does not know are dropped. Raises ValueError with what is wrong."""
    version = document.get("version") if isinstance(document, dict) else None
    if type(version) is not int or version < 1:
        raise ValueError("the details are not an object with a `version`")
    if version > VERSION:
        raise ValueError(f"the details have format {version}, and this envclone reads up to {VERSION}")
    try:
        return _reader().validate_json(_as_json(document))
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"the details are wrong at {'.'.join(map(str, first['loc']))!r}: {first['msg']}") from None


def store(database: sqlite3.Connection, trial: str, details: Details) -> None:
    """Within a transaction in which the trial has its entry. Older details of that experiment make room.

    Those of its newest refuted trial stay whatever their age, since a finding points there.
    """
    packed = zlib.compress(_as_json(to_document(details)))
    database.execute("INSERT OR REPLACE INTO trial_details VALUES (?, ?)", (trial, packed))
    # Two projects may both hold an imported id. The entry that was written last is the one that is meant.
    rows = database.execute(
        "SELECT id, verdict FROM trial_details CROSS JOIN trials ON id = trial"
        " WHERE (project, experiment) = (SELECT project, experiment FROM trials WHERE id = ? ORDER BY rowid DESC)"
        " ORDER BY started DESC",
        (trial,),
    ).fetchall()
    refuted = next((each for each, verdict in rows if verdict == "refuted"), None)
    surplus = [(each,) for each, _ in rows[KEPT_PER_EXPERIMENT:] if each != refuted]
    database.executemany("DELETE FROM trial_details WHERE trial = ?", surplus)


def fetch(database: sqlite3.Connection, trial: str) -> Details | None:
    """None if it has none. Raises ValueError if they cannot be read."""
    if (row := database.execute("SELECT document FROM trial_details WHERE trial = ?", (trial,)).fetchone()) is None:
        return None
    try:
        document = json.loads(zlib.decompressobj().decompress(row[0], LARGEST_DOCUMENT))
    except (zlib.error, TypeError, ValueError, RecursionError):
        raise ValueError("the details are damaged") from None
    return from_document(document)


def write_details(home: Home, trial: str, details: Details) -> None:
    with transaction(home.ledger, write=True) as database:
        store(database, trial, details)


def read_details(home: Home, trial: str) -> Details | None:
    with transaction(home.ledger, write=False) as database:
        return fetch(database, trial)


@cache
def _reader() -> TypeAdapter[Details]:
    """Made on use, since a trial only writes."""
    return TypeAdapter(Details)


def _as_json(document: object) -> bytes:
    try:
        text = json.dumps(document, separators=(",", ":"), ensure_ascii=False, allow_nan=False)
    except (TypeError, ValueError, RecursionError):
        raise ValueError("the details are not plain JSON") from None
    if len(encoded := text.encode(errors="replace")) > LARGEST_DOCUMENT:
        raise ValueError(f"the details are larger than the limit of {LARGEST_DOCUMENT >> 20} MiB")
    return encoded
