"""`experiments/*.yaml`: a belief, and how to put it to the test."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator

from envclone.model.expectation import MEASURES, Expectation, parse_expectation
from envclone.model.fault import AnyFault
from envclone.model.fidelity import ProfileChoice
from envclone.model.fields import (
    CommandLine,
    Duration,
    Globs,
    PositiveDuration,
    Text,
    Texts,
    as_list,
    described,
    few,
    matching,
    one_of,
    parsed_by,
)
from envclone.model.observe import Observe
from envclone.model.observe_measures import AI_MEASURES
from envclone.model.safeguards import Colour
from envclone.model.section import FileSection, Section
from envclone.model.workload import CommandStep, Step, Workload


class Probe(Section):
    command: CommandLine = Field(description="Its value is the last line that this prints.")
    service: Text | None = described("The service whose folder and environment it gets.", key="in")
    within: Duration = described("Repeat it for this long, until its expectations hold.", 0.0)
    timeout: PositiveDuration = described("When one run of it is given up. Default: 60s.", 60.0)


def _not_a_measure(name: str) -> str:
    if name in MEASURES:
        raise ValueError(f"{name!r} is a built-in measure; give the probe another name")
    return name


def _as_before_step(data: Any) -> Step | CommandStep:
    return (CommandStep if isinstance(data, dict) and "command" in data else Step).model_validate(data)


def _not_empty(expectations: tuple[Expectation, ...]) -> tuple[Expectation, ...]:
    if not expectations:
        raise ValueError("it needs at least one expectation, such as `errors < 5%`")
    return expectations


ProbeName = Annotated[
    str, *matching(r"[A-Za-z_][\w-]*", "a probe name: use letters, digits, - and _"), AfterValidator(_not_a_measure)
]
Expectations = Annotated[
    tuple[Annotated[Expectation, *parsed_by(parse_expectation, {"type": "string"})], ...],
    BeforeValidator(as_list, json_schema_input_type=list[str] | str),
    few(),
]
BeforeStep = Annotated[Step | CommandStep, PlainValidator(_as_before_step, json_schema_input_type=Step | CommandStep)]


class Experiment(FileSection):
    hypothesis: Text = Field(description="What you believe, in a sentence.")
    owner: Text | None = described("The team or person whose belief it is.")
    root: Texts = described("The services to clone, with all that they need. Default: the workload's target.", ())
    before: tuple[BeforeStep, ...] = described("Steps run once, before any measurement.", ())
    workload: Workload
    faults: Annotated[tuple[AnyFault, ...], few()] = described("What to break.", ())
    edge_profile: ProfileChoice | None = described("An edge profile in place of the project's, or false for none.")
    severity: Colour | None = described("A colour above that of its worst fault, which is the default.")
    probes: Annotated[dict[ProbeName, Probe], few()] = described(
        "Commands that measure the clone after it has recovered.", {}
    )
    expect: Annotated[Expectations, AfterValidator(_not_empty)] = Field(description="What must hold.")
    abort_when: Expectations = described("Conditions that end the trial at once, as refuted.", ())
    observe: Observe | None = described("Where the measures of AI systems read answers, alarms and the rest.")
    window: Annotated[str, *one_of("faults", "all")] = described("Which requests are measured.", "faults")
    protect: Globs = described("Files that no candidate may change, as paths or globs from the project's root.", ())

    def expects(self, measure: str) -> bool:
        return any(expectation.name == measure for expectation in self.expect)

    @property
    def ai_measures(self) -> tuple[str, ...]:
        """Those that it names. Two of them need no `observe`."""
        names = (condition.name for condition in (*self.expect, *self.abort_when))
        return tuple(dict.fromkeys(name for name in names if name in AI_MEASURES))
