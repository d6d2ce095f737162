"""A clone's faults and the kinds of fault, for a terminal and as JSON."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import MISSING, asdict, fields
from functools import partial
from inspect import cleandoc
from typing import Any, get_type_hints

from envclone.clones.fault_state import FaultEntry
from envclone.faults.catalogue import KINDS
from envclone.faults.schedule import Schedule
from envclone.faults.service import ServiceFault
from envclone.graph.plan import FaultPlan
from envclone.model.schedule_words import schedule_json, schedule_text, show_items
from envclone.model.units import show_duration, show_share
from envclone.report.inert import printable
from envclone.report.tables import coloured, table

Redact = Callable[[str], str]
SHOWN: Mapping[str, Callable[[Any], str]] = {
    **dict.fromkeys(("duration", "gap", "time limit"), show_duration),
    **dict.fromkeys(("share", "core share"), show_share),
    "rate": "{:g}/s".format,
    "speed": "{:.0f}B/s".format,
}
"""By the label of a setting's type."""
COMMON = {"after": "duration", "duration": "duration", "probability": "share"}
LONGEST_VALUE, LONGEST_SCHEDULE = 40, 70


def fault_json(entry: FaultEntry, redact: Redact) -> dict[str, Any]:
    return {
        "id": entry.id,
        "kind": entry.plan.kind,
        "target": entry.plan.target,
        "colour": entry.plan.colour,
        "settings": {key: _masked(value, redact) for key, value in _settings(entry.plan).items()},
        "state": entry.state.phase,
        "fired": entry.state.fired,
        "seconds_left": round(entry.seconds_left, 3),
        "failure": entry.failure,
    }


def fault_lines(entries: Sequence[FaultEntry], redact: Redact) -> Iterator[str]:
    rows = [
        (
            *(entry.id, entry.plan.kind, printable(entry.plan.target), coloured(entry.state.phase)),
            *(str(entry.state.fired), show_duration(entry.seconds_left) if entry.seconds_left else "-"),
            _words(entry.plan, redact),
        )
        for entry in entries
    ]
    heading = ("ID", "KIND", "TARGET", "STATE", "FIRED", "TIME LEFT", "SETTINGS")
    yield from table([heading, *rows]) if rows else ["No faults."]
    yield from (f"{entry.id}: {printable(entry.failure)}" for entry in entries if entry.failure)
    yield from (f"{entry.id}: has not fired: {printable(why)}" for entry in entries if (why := _why_idle(entry)))


def _why_idle(entry: FaultEntry) -> str | None:
    state = entry.state
    if state.fired or entry.failure:
        return None
    instead = "a kind that acts on connections, such as reset, refuse or latency, with no `match`"
    if state.lapsed:
        return f"the hub could not read the traffic on this edge, which may be TLS; use {instead}"
    if state.unread:
        why = getattr(entry.plan.fault, "why_unread", None)
        return f"it {why}" if why else f"the traffic on this edge was not HTTP requests; use {instead}"
    return None


def kind_json(name: str, kind: type, colour: str, origin: str) -> dict[str, Any]:
    labels = _labels(kind)
    needs = "requests" if getattr(kind, "needs_http", False) else "lookups" if getattr(kind, "needs_names", 0) else ""
    return {
        "name": name,
        "target": "service" if issubclass(kind, ServiceFault) else "edge",
        "acts_on": needs or None,
        "colour": colour,
        "description": _description(kind),
        "settings": [
            {
                "name": field.name,
                "type": labels[field.name],
                "required": field.default is MISSING,
                "default": None if field.default is MISSING else field.default,
            }
            for field in fields(kind)
        ],
        "origin": origin,
    }


def setting_words(about: Mapping[str, Any]) -> str:
    if about["default"] is not None:
        return f"[{about['name']}={_shown(about['type'], about['default'])}]"
    blank = f"{about['name']}={about['type'].upper().replace(' ', '_')}"
    return blank if about["required"] else f"[{blank}]"


def target_words(kind: Mapping[str, Any]) -> str:
    narrower = {"requests": "HTTP, gRPC or AWS edge", "lookups": "edge from a container"}
    return narrower.get(kind["acts_on"]) or str(kind["target"])


def kind_lines(kinds: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    def row(kind: Mapping[str, Any]) -> tuple[str, ...]:
        lines = (kind["description"], " ".join(map(setting_words, kind["settings"])))
        cells = (kind["name"], target_words(kind), kind["colour"], kind["origin"], "\n".join(filter(None, lines)))
        return tuple(map(printable, cells))

    yield from table([("KIND", "TARGET", "COLOUR", "FROM", "EFFECT AND SETTINGS"), *map(row, kinds)])
    yield ""
    yield "Every kind takes after and duration. On an edge it also takes probability, first,"
    yield "match.method, match.path, match.operation and match.tool, and a number can be a schedule,"
    yield "as in 'delay={ramp: [0, 2s], over: 30s}'. A target can change the colour."


def _description(kind: type) -> str:
    text = cleandoc(kind.__doc__ or "")
    # A dataclass with no docstring is given its signature as one.
    return "" if text.startswith(f"{kind.__name__}(") else " ".join(text.partition("\n\n")[0].split())


def _settings(plan: FaultPlan) -> dict[str, Any]:
    fault: Any = plan.fault
    own = fault.settings if hasattr(fault, "settings") else asdict(fault)
    common = {
        "after": show_items(plan.after_items) if plan.after_items else plan.after or None,
        "duration": show_items(plan.duration_items) if plan.duration_items else plan.duration,
        "probability": None if plan.probability == 1 else plan.probability,
        "first": plan.first,
        **{f"match.{key}": value for key, value in (asdict(plan.match) if plan.match else {}).items()},
    }
    schedules = dict(plan.course.schedules) if plan.course else {}
    return {key: value for key, value in {**own, **common, **schedules}.items() if value is not None}


def setting_texts(plan: FaultPlan, redact: Redact) -> dict[str, str]:
    """Much as users write them."""
    labels = dict(COMMON)
    with suppress(KeyError, ValueError):  # A third party's kind may have been uninstalled.
        labels |= _labels(KINDS.get(plan.kind) or _plugin_kind(plan.kind))

    def text(label: str, value: object) -> str:
        if isinstance(value, Schedule):
            return schedule_text(value, partial(text, label), in_full=True)
        return _shown(label, _masked(value, redact))

    return {key: text(labels.get(key, ""), value) for key, value in _settings(plan).items()}


def _words(plan: FaultPlan, redact: Redact) -> str:
    texts = setting_texts(plan, redact)
    for key, value in _settings(plan).items():
        longest = LONGEST_SCHEDULE if isinstance(value, Schedule) else LONGEST_VALUE
        if len(texts[key]) > longest:
            texts[key] = f"{texts[key][: longest - 3]}..."
    return printable(" ".join(f"{key}={text}" for key, text in texts.items())).replace("\n", r"\n")


def _plugin_kind(name: str) -> type:
    from envclone.model.plugin_kinds import plugin_kind

    return plugin_kind(name)


def _labels(kind: type) -> dict[str, str]:
    def label(hint: Any) -> str:
        plain = getattr(hint, "__args__", [hint])[0]
        names = {str: "text", int: "count", float: "number", bool: "true or false"}
        return str(hint.__metadata__[0]) if hasattr(hint, "__metadata__") else names.get(plain, "")

    hints = get_type_hints(kind, include_extras=True)
    return {field.name: label(hints[field.name]) for field in fields(kind)}


def _shown(label: str, value: object) -> str:
    if label in SHOWN and isinstance(value, int | float):
        return SHOWN[label](value)
    return value if isinstance(value, str) else json.dumps(value, default=str)


def _masked(value: object, redact: Redact) -> object:
    if isinstance(value, Schedule):
        return schedule_json(value, lambda each: _masked(each, redact))
    if isinstance(value, tuple):
        return [_masked(each, redact) for each in value]
    return redact(value) if isinstance(value, str) else value
