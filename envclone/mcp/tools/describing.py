"""The tools that run nothing: status, check."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import Field

from envclone.api.checking import check_project
from envclone.api.envers import replacing
from envclone.api.reading import all_experiments, read_project
from envclone.api.safeguards.governing import current_settings
from envclone.clones.snapshots import Snapshots
from envclone.graph.proof import EdgeCheck
from envclone.graph.system import System
from envclone.ledger.home import Home
from envclone.load.layout import shown_path
from envclone.mcp.call import Call
from envclone.mcp.connection import Connection
from envclone.mcp.terms import Terms
from envclone.mcp.tool import (
    LONGEST_TEXT,
    MOST_ROWS,
    LeftOut,
    ProblemSummary,
    Result,
    Versions,
    Word,
    beyond,
    briefly,
    clipped,
    first_problems,
)
from envclone.mcp.tools.cloning import CloneSummary, summarise_clone
from envclone.mcp.worker import in_worker
from envclone.model.errors import InputError
from envclone.model.section import Section

MOST_NAMES = 100


class Service(Result):
    provides: Sequence[str] = []
    uses: Sequence[str] = []


class Snapshot(Result):
    name: str


class Status(Result):
    project: str
    you: Annotated[str, Field(description="The owner of the clones that you make.")]
    max_clones: Annotated[int | None, Field(description="How many you may have at once, those of trials included.")]
    clones: Annotated[list[CloneSummary], Field(description="Yours.")]
    others_clones: Sequence[str] = []
    snapshots: Sequence[Snapshot] = []
    services: Mapping[str, Service] = {}
    experiments: Sequence[str] = []
    problems: Sequence[ProblemSummary] = []
    left_out: LeftOut = Field({})


def status(connection: Connection, given: Section, call: Call) -> Status:
    """Show the project's services, experiments and snapshots, your clones with their faults, and your quota.

    Others' clones are listed by name. You can change or destroy only your own.
    """
    terms, records = connection.terms, connection.records()
    try:
        system, _, problems = read_project(terms.root)
        names, policy = list(system.contracts), current_settings(terms.root).policy
        services = {name: _described(name, system) for name in names[:MOST_NAMES]}
    except InputError as error:
        names, services, problems, policy = [], {}, list(error.problems), terms.policy
    snapshots = Snapshots(Home.of_user()).all(str(terms.root))[0]
    experiments = [shown_path(path, terms.root) for path in all_experiments(terms.root)]
    return Status(
        project=str(terms.root),
        you=terms.owner,
        max_clones=policy.limits.clones,
        clones=[summarise_clone(live) for live in connection.running()],
        others_clones=briefly(f"{each.name} (of {each.owner})" for each in records if each.owner != terms.owner),
        snapshots=[Snapshot(name=each.name) for each in snapshots[:MOST_ROWS]],
        services=services,
        experiments=experiments[:MOST_NAMES],
        problems=first_problems(problems),
        left_out=beyond(snapshots=snapshots, problems=problems)
        | beyond(MOST_NAMES, services=names, experiments=experiments),
    )


def _described(name: str, system: System) -> Service:
    uses = dict.fromkeys(link.callee for link in system.links if link.consumer == name)
    return Service(provides=list(system.contracts[name].provides), uses=list(uses))


class CheckArguments(Section):
    services: list[Word] = Field([], description="Only their edges. Default: all, and the experiments.")
    against: Word | None = Field(None, description="A commit. Adds the edges of a rolling deployment from it.")
    strict: bool = Field(False, description="Assume that producers may send properties that they do not declare.")
    require_proof: bool = Field(False, description="An unknown or unchecked edge is a problem too.")
    versions: Versions = Field([])


class Edge(Result):
    edge: str
    verdict: str
    reasons: list[str]
    witness: Annotated[Any, Field(description="A message or call that breaks it.")] = None
    witness_start: Annotated[str | None, Field(description="The start of its JSON, if the witness is long.")] = None


class Checked(Result):
    ok: bool
    verdicts: Annotated[dict[str, int], Field(description="How many edges have each verdict.")]
    unproved: Annotated[Sequence[Edge], Field(description="The first incompatible and unknown ones.")] = []
    problems: Sequence[ProblemSummary] = []
    warnings: Sequence[ProblemSummary] = []
    left_out: LeftOut = Field({})


def check(connection: Connection, given: CheckArguments, call: Call) -> Checked:
    """Validate the contracts and experiments, and prove each edge between services compatible, without starting any.

    An edge is compatible, incompatible (with a witness), unknown (with the reason), or unchecked (no schema).
    """
    return in_worker(_check, connection.terms, given, call)


def _check(terms: Terms, given: CheckArguments, call: Call) -> Checked:
    versions = replacing(given.versions)
    found = check_project(
        terms.root,
        given.services,
        strict=given.strict,
        require_proof=given.require_proof,
        against=given.against,
        versions=versions,
    )
    unproved = [edge for verdict in ("incompatible", "unknown") for edge in found.edges if edge.verdict == verdict]
    return Checked(
        ok=found.ok,
        verdicts=Counter[str](edge.verdict for edge in found.edges),
        unproved=list(map(_summarise_edge, unproved[:MOST_ROWS])),
        problems=first_problems(found.problems),
        warnings=first_problems(found.warnings),
        left_out=beyond(unproved=unproved, problems=found.problems, warnings=found.warnings),
    )


def _summarise_edge(edge: EdgeCheck) -> Edge:
    text = json.dumps(edge.witness, ensure_ascii=False)
    fits = len(text) <= LONGEST_TEXT
    return Edge(
        edge=str(edge),
        verdict=edge.verdict,
        reasons=briefly(edge.reasons, 3),
        witness=edge.witness if fits else None,
        witness_start=None if fits else clipped(text),
    )
