"""`min p95`: what orders the candidates that have the same verdict."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

from envclone.model.expectation import EDGE_MEASURES, MEASURES, REQUEST_MEASURES
from envclone.model.experiment import Experiment
from envclone.model.observe_measures import AI_MEASURES
from envclone.model.suggest import suggest
from envclone.model.target import Target, parse_target
from envclone.trials.measures import NEVER_CAME, Value

SHAPE = re.compile(r"(min|max) +([A-Za-z_][\w-]*) *(?:\(([^()]*)\))?")
FAILURES = ("errors", "failed")


@dataclass(frozen=True)
class Fitness:
    direction: str
    name: str
    edge: Target | None = None
    may_reward_failure: bool = False
    """To fail is often quick and cheap, and neither this nor an expectation counts it against a candidate."""

    @property
    def measure(self) -> str:
        """Its key in a result's measures."""
        return f"{self.name}({self.edge})" if self.edge else self.name

    def cost(self, measures: Mapping[str, Value]) -> float | None:
        """Lower is better, whatever the direction. None if it was not measured."""
        value = measures.get(self.measure)
        value = math.inf if value == NEVER_CAME and self.name in AI_MEASURES else value
        if value is None or isinstance(value, str) or math.isnan(value):
            return None
        return value if self.direction == "min" else -value

    def __str__(self) -> str:
        return f"{self.direction} {self.measure}"


def parse_fitness(text: str, experiment: Experiment) -> Fitness:
    """Raises ValueError with the valid forms, also if this experiment would never measure it."""
    if not (found := SHAPE.fullmatch(text.strip())):
        raise ValueError(f"{text[:80]!r} is not a fitness; write min or max, and a measure or probe, as in 'min p95'")
    direction, name, argument = found.groups()
    if name not in (known := {*MEASURES, *experiment.probes}):
        raise ValueError(f"{name!r} is not a measure or a probe; {suggest(name, known, whole=True)}")
    edge = None if argument is None else parse_target(argument)
    if name in EDGE_MEASURES and not (edge and edge.callee):
        raise ValueError(f"{name} needs an edge, as in '{direction} {name}(orders -> stock)'")
    if edge and name not in EDGE_MEASURES:
        raise ValueError(f"{name!r} takes no edge; those that do: {', '.join(EDGE_MEASURES)}")
    if why := _why_unmeasured(name, experiment):
        raise ValueError(f"{experiment.origin.file} does not measure {name}: {why}")
    counts_failures = name in (*FAILURES, "throughput") or any(map(experiment.expects, FAILURES))
    return Fitness(direction, name, edge, may_reward_failure=not counts_failures)


def _why_unmeasured(name: str, experiment: Experiment) -> str | None:
    if experiment.workload.command and name in (*REQUEST_MEASURES, "amplification", "recovery"):
        return "its workload is a command, so use a probe"
    if name == "exit" and not experiment.workload.command:
        return "its workload is not a command"
    if name == "recovery" and not experiment.faults:
        return "it has no faults"
    if any(each.name == name and isinstance(each.limit, str) for each in experiment.expect):
        return "that probe gives text, and not a number"
    return None
