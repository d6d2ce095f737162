"""The tool that runs one experiment: trial."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from envclone.api.cloning import try_experiment
from envclone.api.copying import project_of
from envclone.api.envers import replacing
from envclone.api.inheritance import captured
from envclone.api.reading import find_experiment, sound_project
from envclone.clones.live import LiveClone
from envclone.ledger.clones import CloneRecord
from envclone.ledger.home import Home
from envclone.mcp.call import Call
from envclone.mcp.connection import Connection
from envclone.mcp.terms import Terms
from envclone.mcp.tool import (
    MOST_ROWS,
    Code,
    Fork,
    LeftOut,
    Result,
    Runtime,
    Seed,
    Versions,
    Word,
    beyond,
    briefly,
    clipped,
)
from envclone.mcp.worker import in_worker
from envclone.model.errors import InputError, Problem
from envclone.model.section import Section
from envclone.trials.ai_verdicts.wording import observed_words

Experiment = Annotated[Word, Field(description="The path of its file, from the project's root.")]
Measures = Annotated[dict[str, int | float | str | None], Field(description="Shares are fractions, and times seconds.")]


def experiment_in(root: Path, given: str) -> Path:
    """An experiment runs commands, so it must be one of the project's."""
    outside = InputError(Problem("outside-project", f"{given!r} is not in the project, {root}"))
    if not (root / given).parent.resolve().is_relative_to(root):
        raise outside
    if not (path := find_experiment(root, given, [root])).resolve().is_relative_to(root):
        raise outside
    return path


class TrialArguments(Section):
    experiment: Experiment
    versions: Versions = Field([])
    fork: Fork = None
    seed: Seed = None
    runtime: Runtime = None
    code: Code = None


class Fired(Result):
    kind: str
    target: str
    fired: int


class Violation(Result):
    consumer: str
    producer: str
    product: str
    operation: str
    part: str
    problem: str
    count: int


class Finding(Result):
    id: str
    experiment: str
    status: str


class Tried(Result):
    verdict: Literal["held", "refuted", "inconclusive", "invalid"]
    reason: str
    id: str
    seed: int
    sealed: bool
    measures: Measures
    remarks: Annotated[Sequence[str], Field(description="On the measures of AI systems.")] = []
    faults: Sequence[Fired] = []
    unmet: Annotated[Sequence[str], Field(description="The expectations that did not hold.")] = []
    failures: Annotated[Mapping[str, int], Field(description="Why requests failed, and how many.")] = {}
    violations: Sequence[Violation] = []
    findings: Sequence[Finding] = []
    warnings: Sequence[str] = []
    left_out: LeftOut = Field({})
    rerun: str


def trial(connection: Connection, given: TrialArguments, call: Call) -> Tried:
    """Run an experiment against the files as they are now, in a clone of its own that is then destroyed.

    Only `held` is a pass. `refuted`: an expectation broke. `inconclusive`: too little data. `invalid`: the trial
    proved nothing. A red experiment needs a one-time code that only a person can get.
    """
    with connection.turn_to_measure(call):
        original = None if given.fork is None else connection.forkable(given.fork).record
        return in_worker(partial(_trial, original), connection.terms, given, call)


def _trial(original: CloneRecord | None, terms: Terms, given: TrialArguments, call: Call) -> Tried:
    path, live = experiment_in(terms.root, given.experiment), original and LiveClone(original, Home.of_user())
    if live:
        system, (plan,) = project_of(live, [path], given.runtime, given.versions)
    else:
        system, (plan,) = sound_project(terms.root, [path], given.runtime, replacing(given.versions))
    with captured(live) if live else nullcontext() as inherited:
        result = try_experiment(system, plan, given.seed, call, consent=terms.consent(given.code), inherited=inherited)
    return Tried(
        verdict=result.verdict,
        reason=clipped(result.reason),
        id=result.id,
        seed=result.seed,
        sealed=result.sealed,
        measures=dict(result.measures),
        remarks=briefly(observed_words(result)),
        faults=[Fired(kind=each.kind, target=each.target, fired=each.fired) for each in result.faults[:MOST_ROWS]],
        unmet=briefly(each.reason for each in result.expectations if each.verdict != "held"),
        failures=dict(result.failures),
        violations=[
            Violation(**vars(each) | {"problem": clipped(each.problem)}) for each in result.violations[:MOST_ROWS]
        ],
        findings=[
            Finding(id=each.id, experiment=each.experiment, status=each.status) for each in result.findings[:MOST_ROWS]
        ],
        warnings=briefly((*call.warnings, *result.warnings)),
        left_out=beyond(faults=result.faults, violations=result.violations, findings=result.findings),
        rerun=result.rerun,
    )
