"""An experiment as parsed, in the form that the journal keeps, and its fingerprint.

Numbers stay numbers, so that two versions can be compared. Text that could hold a password is kept only as a digest.
A value at its default is left out, so a later release that adds a key gives the same fingerprint.
"""

import dataclasses
import hashlib
import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from pydantic import BaseModel

from envclone.graph.edge_profiles import in_force
from envclone.model.expectation import Expectation
from envclone.model.fault import FaultSpec, schedules_of
from envclone.model.observe_sources import Source
from envclone.model.schedule import Items
from envclone.model.target import Target
from envclone.model.workload import Step
from envclone.trials.items import PackedItems
from envclone.trials.knowledge.named_files import named_files
from envclone.trials.planning import TrialPlan

Part = dict[str, float | str]
Terms = Mapping[str, list[Part]]
DIGEST_LENGTH = 16
TIMED = "timed"
"""Marks a fault with a schedule, or with times in items."""
SEPARATE = ("workload", "faults", "probes", "expect", "abort_when", "edge_profile", "observe")
RESTATED = ("rate", "count", "duration", "warmup", "timeout", "items", "steps", "request", "ok", "save")
"""The keys of a workload that have several spellings."""


def fingerprint(plan: TrialPlan) -> str:
    """The same for two experiments that differ only in their file's name, comments, layout or units."""
    return fingerprint_of(terms_of(plan))


def fingerprint_of(terms: Terms) -> str:
    return hashlib.sha256(_as_json(terms).encode()).hexdigest()


def terms_of(plan: TrialPlan) -> Terms:
    experiment, steps = plan.experiment, plan.experiment.workload.all_steps
    sections: dict[str, list[Part]] = {
        "experiment": [_part(experiment, without=SEPARATE)],
        "workload": [_workload(plan)],
        "steps": [_part(step, without=("ok",)) for step in steps],
        "ok": _unordered(check for index, step in enumerate(steps) for check in _checks(index, step)),
        "faults": [_fault(spec) for spec in experiment.faults],
        "probes": _unordered({"name": name, **_part(probe)} for name, probe in experiment.probes.items()),
        "expect": _unordered(map(_condition, experiment.expect)),
        "abort_when": _unordered(map(_condition, experiment.abort_when)),
        "observe": [_part(experiment.observe)] if experiment.observe else [],
        "edge profile": [
            {"edge": " -> ".join(ends), **_part(conditions)}
            for ends, conditions in in_force(plan.profile, plan.constellation).items()
        ],
        "files": [{"name": name, "content": content[:DIGEST_LENGTH]} for name, content in named_files(plan)],
    }
    return {name: parts for name, parts in sections.items() if parts}


def _workload(plan: TrialPlan) -> Part:
    workload = plan.experiment.workload
    part = _part(workload, without=RESTATED) | {"timeout": _number(workload.time_limit)}
    if not workload.command:
        part |= {"rate": _number(workload.rate), "count": _number(plan.count)}
    if workload.warmup:
        part["warmup"] = _number(workload.warmup * (1 if isinstance(workload.warmup, int) else workload.rate))
    if plan.items:
        part["items"] = _digest_of_items(plan.items)
    return part


def _checks(index: int, step: Step) -> Iterator[Part]:
    place: Part = {"step": float(index + 1)}
    if step.ok.status:
        yield place | {"status": " ".join(map(str, sorted(set(step.ok.status))))}
    for path, wanted in step.ok.json_checks.items():
        yield place | {"json": _digest([path, _plain(wanted)])}
    if others := _part(step.ok, without=("status", "json_checks")):
        yield place | others


def _fault(spec: FaultSpec) -> Part:
    part: Part = {"kind": spec.kind, "target": str(spec.target), **_part(spec, without=("kind", "target"))}
    is_timed = schedules_of(spec) or isinstance(spec.after, Items) or isinstance(spec.duration, Items)
    return part | {TIMED: 1.0} if is_timed else part


def _condition(condition: Expectation) -> Part:
    limit = _digest(condition.limit) if isinstance(condition.limit, str) else _number(condition.limit)
    return {"measure": condition.measure, "comparison": condition.comparison, "limit": limit}


def _part(section: BaseModel, without: Collection[str] = ()) -> Part:
    given = _given(section, without)
    return {key: _number(value) if type(value) in (int, float) else _digest(value) for key, value in given.items()}


def _given(section: BaseModel, without: Collection[str] = ()) -> dict[str, Any]:
    """By the keys that users write, which outlast the names of fields."""
    return {
        field.alias or name: _plain(getattr(section, name))
        for name, field in type(section).model_fields.items()
        if name not in without and getattr(section, name) != field.get_default(call_default_factory=True)
    }


def _plain(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return _given(value)
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, re.Pattern):
        return {"matches": value.pattern}
    if isinstance(value, Source):
        return _plain({key: each for key, each in vars(value).items() if key != "text"})
    if dataclasses.is_dataclass(value) and not isinstance(value, type | Target):
        return _plain(dataclasses.asdict(value))
    return value


def _number(value: float) -> float:
    """`0.7%` and `0.007` differ in their last bit."""
    return float(f"{value:.12g}")


def _unordered(parts: Iterable[Part]) -> list[Part]:
    return [part for _, part in sorted({_as_json(part): part for part in parts}.items())]


def _digest(value: object) -> str:
    return hashlib.sha256(_as_json(value).encode()).hexdigest()[:DIGEST_LENGTH]


def _digest_of_items(items: PackedItems) -> str:
    """That of their list, which is never whole in memory. There must be at least one."""
    digest = hashlib.sha256()
    for index, item in enumerate(items):
        digest.update(f"{',' if index else '['}{_as_json(item)}".encode())
    digest.update(b"]")
    return digest.hexdigest()[:DIGEST_LENGTH]


def _as_json(value: object) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"), default=str)
