"""The tools that run many trials: compare, explore, audit."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field

from envclone.mcp.call import Call
from envclone.mcp.connection import Connection
from envclone.mcp.terms import Terms
from envclone.mcp.tool import MOST_ROWS, Code, LeftOut, Result, Runtime, Seed, Versions, Word, beyond, briefly, clipped
from envclone.mcp.tools.trying import Experiment, Measures, experiment_in
from envclone.mcp.worker import in_worker
from envclone.model.fields import PositiveDuration
from envclone.model.section import Section
from envclone.model.units import show_duration

if TYPE_CHECKING:
    from envclone.api.exploring import Options
    from envclone.trials.exploring.result import Exploration, Failure

SHOWN_CANDIDATES = 10
LONGEST_REASON = 300
DEFAULT_BUDGET = 600.0
Outcome = Literal["found", "none-found", "inconclusive"]
BY_EXIT_CODE: dict[int, Outcome] = {0: "none-found", 1: "found", 3: "inconclusive"}
Budget = Annotated[PositiveDuration | None, Field(description="How long it may take, as in 90s. Default: 10m.")]


class CompareArguments(Section):
    experiment: Experiment
    candidates: list[Word] = Field(
        min_length=1, description="Each is a patch file, a folder of patches, SERVICE@REF or SERVICE:KEY=VALUE."
    )
    fitness: Word | None = Field(None, description="What ranks those that hold, as in `min p95`: a measure or a probe.")
    budget: Budget = None
    seed: Seed = None
    runtime: Runtime = None
    code: Code = None


class Candidate(Result):
    name: str
    verdict: str
    reason: str = ""
    measures: Measures = Field({})


class Compared(Result):
    winner: str | None
    reason: str
    complete: Annotated[bool, Field(description="If not, the same call goes on from here.")]
    candidates: Annotated[list[Candidate], Field(description="The best ten, and `unchanged`.")]
    verdicts: Annotated[dict[str, int], Field(description="How many candidates have each.")]
    trials: int
    seed: int


def compare(connection: Connection, given: CompareArguments, call: Call) -> Compared:
    """Try candidate changes against one experiment, each in a private copy of the working tree, and rank them.

    The system as it is takes part as `unchanged`. A winner is named only if its lead is beyond chance. A candidate
    cannot alter the experiment, its probes or the policy. After a cancellation or the end of the budget, the same
    call resumes.
    """
    with connection.turn_to_measure(call):
        return in_worker(_compare, connection.terms, given, call)


def _compare(terms: Terms, given: CompareArguments, call: Call) -> Compared:
    from envclone.api import comparing
    from envclone.api.candidates import UNCHANGED

    found = comparing.compare(
        terms.root,
        experiment_in(terms.root, given.experiment),
        given.candidates,
        fitness=given.fitness,
        budget=show_duration(given.budget or DEFAULT_BUDGET),
        seed=given.seed,
        runtime=given.runtime,
        consent=terms.consent(given.code),
        progress=call.progress,
    )
    shown = [
        Candidate(
            name=each.name,
            verdict=each.verdict,
            reason=clipped(each.reason, LONGEST_REASON),
            measures={**each.measures},
        )
        for rank, each in enumerate(found.candidates)
        if rank < SHOWN_CANDIDATES or each.name == UNCHANGED.name
    ]
    return Compared(
        winner=found.winner,
        reason=clipped(found.reason),
        complete=found.complete,
        candidates=shown,
        verdicts=Counter(each.verdict for each in found.candidates),
        trials=found.trials,
        seed=found.seed,
    )


class SearchArguments(Section):
    budget: Budget = None
    seed: Seed = None
    runtime: Runtime = None


class ExploreArguments(SearchArguments):
    experiment: Word = Field(description="The path of its file. Its own faults are set aside.")
    versions: Versions = Field([])


class AuditArguments(SearchArguments):
    rev: Word = Field("HEAD", description="The commit.")
    experiments: list[Word] = Field([], description="Their paths. Default: each that has a touched service.")


class Found(Result):
    faults: list[dict[str, Any]]
    reason: str
    experiment: Annotated[str | None, Field(description="A new file that reproduces it with `trial`.")] = None


class Unexplored(Result):
    experiment: str
    reason: str


class Explored(Result):
    verdict: Outcome
    tried: int
    complete: Annotated[bool, Field(description="Whether it ended before its budget did.")]
    failures: list[Found]
    unconfirmed: Annotated[Sequence[Found], Field(description="Seen, but not reproduced.")] = []
    inherited: Annotated[Sequence[Found], Field(description="Failures that the commit's parent has too.")] = []
    map_counts: Annotated[
        dict[str, int], Field(description="How many single faults survived, broke, or were not judged.")
    ]
    unexplored: Annotated[Sequence[Unexplored], Field(description="Experiments of which this says nothing.")] = []
    touched: Annotated[dict[str, str] | None, Field(description="The services that the commit touched, and why.")] = (
        None
    )
    warnings: Sequence[str] = []
    left_out: LeftOut = Field({})
    seed: int


def explore(connection: Connection, given: ExploreArguments, call: Call) -> Explored:
    """Search for faults that break an experiment, and shrink each failure to the fewest and mildest faults.

    Each is written as a new experiment under experiments/found/. Red faults are left untried. No `failures` is good
    news only if the verdict is `none-found`, and not `inconclusive`.
    """
    with connection.turn_to_measure(call):
        return in_worker(_explore, connection.terms, given, call)


def audit(connection: Connection, given: AuditArguments, call: Call) -> Explored:
    """As `explore`, on the services that a commit touched, for failures that its parent lacks.

    It uses only that commit's files, so commit your changes first.
    """
    with connection.turn_to_measure(call):
        return in_worker(_audit, connection.terms, given, call)


def _explore(terms: Terms, given: ExploreArguments, call: Call) -> Explored:
    from envclone.api import exploring

    path = experiment_in(terms.root, given.experiment)
    return _summarise(exploring.explore(terms.root, path, _options(terms, given, call)))


def _audit(terms: Terms, given: AuditArguments, call: Call) -> Explored:
    from envclone.api import exploring

    paths = [experiment_in(terms.root, each) for each in given.experiments]
    return _summarise(exploring.audit(terms.root, given.rev, _options(terms, given, call), paths))


def _options(terms: Terms, given: SearchArguments, call: Call) -> "Options":
    from envclone.api.exploring import Options

    return Options(
        budget=given.budget or DEFAULT_BUDGET,
        seed=given.seed,
        runtime=given.runtime,
        with_=given.versions if isinstance(given, ExploreArguments) else (),
        consent=terms.consent(None),
        progress=call.progress,
        red=False,
    )


def _summarise(found: "Exploration") -> Explored:
    return Explored(
        verdict=BY_EXIT_CODE[found.exit_code],
        tried=found.tried,
        complete=found.complete,
        failures=_first_of(found.failures),
        unconfirmed=_first_of(found.unconfirmed),
        inherited=_first_of(found.inherited),
        map_counts=Counter[str](cell.state for cell in found.map),
        unexplored=[
            Unexplored(experiment=name, reason=clipped(why))
            for name, why in islice(found.unexplored.items(), MOST_ROWS)
        ],
        touched=dict(islice(found.touched.items(), MOST_ROWS)) if found.commit else None,
        warnings=briefly(found.warnings),
        left_out=beyond(
            failures=found.failures,
            unconfirmed=found.unconfirmed,
            inherited=found.inherited,
            unexplored=found.unexplored,
            touched=found.touched,
        ),
        seed=found.seed,
    )


def _first_of(failures: "Iterable[Failure]") -> list[Found]:
    return [
        Found(
            faults=[fault.written() for fault in each.faults], reason=clipped(each.reason), experiment=each.experiment
        )
        for each in list(failures)[:MOST_ROWS]
    ]
