"""A fault as users write it: a kind, a target, when it acts, and the kind's own settings."""

import dataclasses
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Annotated, Any, ClassVar, Union, cast, get_args, get_type_hints

from pydantic import Field, PlainValidator, create_model

from envclone.faults.catalogue import KINDS
from envclone.faults.course import PROBABILITY
from envclone.faults.schedule import Schedule
from envclone.faults.service import ServiceFault
from envclone.model.edge_settings import EDGE_SETTING_TYPES
from envclone.model.fields import (
    Duration,
    Share,
    Text,
    as_text,
    describe,
    described,
    matching,
    one_of,
    parsed_by,
    whole_number,
)
from envclone.model.schedule import PositiveSpan, Span, looks_scheduled, schedulable
from envclone.model.section import InvalidKeyError, Section
from envclone.model.service_settings import SERVICE_SETTING_TYPES
from envclone.model.statuses import ErrorStatus
from envclone.model.suggest import suggest
from envclone.model.target import Target, parse_target

SIGNALS = ("TERM", "KILL", "INT", "QUIT", "HUP", "ABRT", "SEGV", "USR1", "USR2")
SIGNAL_NUMBERS = {"1": "HUP", "2": "INT", "3": "QUIT", "6": "ABRT", "9": "KILL", "11": "SEGV", "15": "TERM"}


def _as_signal(value: object) -> str:
    text = as_text(value)
    name = SIGNAL_NUMBERS.get(text, text.upper().removeprefix("SIG"))
    if name not in SIGNALS:
        raise ValueError(f"{describe(text)} is not a signal; {suggest(name, SIGNALS)}")
    return f"SIG{name}"


SETTING_TYPES: Mapping[str, Any] = {
    "duration": Duration,
    **EDGE_SETTING_TYPES,
    **SERVICE_SETTING_TYPES,
    "status": ErrorStatus,
    "signal": Annotated[str, *parsed_by(_as_signal, {"type": ["string", "integer"]})],
}
UNSCHEDULED = ("after", "duration", "first")
STATUSES = ("status", "any status", "401 or 403")


def _attribute(setting: str) -> str:
    """pydantic keeps some names for itself, such as `json`."""
    return f"{setting}_" if hasattr(Section, setting) else setting


class RequestMatch(Section):
    method: Text | None = described("An HTTP method.")
    path: Annotated[str, *matching(r"[/*][^?\s]*", "a path: start it with /, and leave out the query")] | None = (
        described("A path; * is a wildcard.")
    )
    operation: Text | None = described("An AWS operation, such as SendMessage, or a gRPC method.")
    tool: Text | None = described("The name of an MCP tool.")


class FaultSpec(Section):
    kind_class: ClassVar[type]

    kind: str
    target: Annotated[Target, *parsed_by(parse_target, {"type": "string"})]
    after: Span = described("When it starts, as a time or `N items` from the first counted request.", 0.0)
    duration: PositiveSpan | None = described("A time or `N items`. Default: until the workload ends.")

    @property
    def fault(self) -> Any:
        """The frozen value of its kind."""
        return self.kind_class(**self.settings)

    @property
    def settings(self) -> dict[str, Any]:
        """Of a schedule, the first value."""
        return {name: first_value(value) for name, value in _written_settings(self).items()}


class EdgeFaultSpec(FaultSpec):
    probability: Annotated[float | Schedule, schedulable(Share)] = described(
        "The share of requests or connections that it hits.", 1.0
    )
    first: Annotated[int, *whole_number(1, 10**9)] | None = described("Hit only the first N.")
    match: RequestMatch | None = described("Hit only these requests.")


def _written_settings(spec: FaultSpec) -> dict[str, Any]:
    return {field.name: getattr(spec, _attribute(field.name)) for field in dataclasses.fields(spec.kind_class)}


def first_value(setting: Any) -> Any:
    return setting.values[0] if isinstance(setting, Schedule) else setting


def schedules_of(spec: FaultSpec) -> dict[str, Schedule]:
    settings = _written_settings(spec) | {PROBABILITY: getattr(spec, PROBABILITY, None)}
    return {name: value for name, value in settings.items() if isinstance(value, Schedule)}


def _setting_type(hint: Any, *, is_on_edge: bool) -> Any:
    """Every number of a fault on an edge can be a schedule."""
    if label := getattr(hint, "__metadata__", [None])[0]:
        parsed, hint = SETTING_TYPES[label], get_args(hint)[0]
    else:
        from envclone.model.plugin_kinds import plain_type

        parsed = plain_type(hint)
    types = set(get_args(hint) or [hint])
    if not is_on_edge or types.isdisjoint((int, float)):
        return parsed
    is_whole, can_ramp = float not in types, label not in STATUSES
    return Annotated[Any, schedulable(parsed, is_whole=is_whole, can_ramp=can_ramp, takes_mappings=label == "operand")]


def _spec_of(name: str, kind: type) -> type[FaultSpec]:
    hints = get_type_hints(kind, include_extras=True)
    settings: dict[str, Any] = {
        _attribute(field.name): (
            _setting_type(hints[field.name], is_on_edge=not issubclass(kind, ServiceFault)),
            Field(... if field.default is dataclasses.MISSING else field.default, alias=field.name),
        )
        for field in dataclasses.fields(kind)
    }
    base = FaultSpec if issubclass(kind, ServiceFault) else EdgeFaultSpec
    settings = {"kind": (Annotated[str, *one_of(name)], ...), **settings}
    spec = cast(type[FaultSpec], create_model(kind.__name__, __base__=base, __doc__=kind.__doc__, **settings))
    spec.kind_class = kind
    return spec


SPECS = {name: _spec_of(name, kind) for name, kind in KINDS.items()}


@cache
def spec_named(name: str) -> type[FaultSpec]:
    """Installed distributions are looked through only for a name that is not built in."""
    if name in SPECS:
        return SPECS[name]
    from envclone.model.plugin_kinds import offers, plugin_kind

    if name not in offers():
        raise InvalidKeyError("kind", f"{describe(name)} is not a kind of fault; {suggest(name, [*SPECS, *offers()])}")
    try:
        return _spec_of(name, plugin_kind(name))
    except (ValueError, NameError) as error:
        raise InvalidKeyError("kind", str(error)) from None


def parse_fault(data: object) -> FaultSpec:
    if not isinstance(data, dict):
        raise ValueError(f"expected a mapping such as {{kind: kill, target: stock}}, got {describe(data)}")
    if data.get("kind") is None:
        raise ValueError(f"'kind' is missing; choose from: {', '.join(sorted(SPECS))}")
    if isinstance(data["kind"], dict | list):
        raise InvalidKeyError("kind", f"{describe(data['kind'])} is not a kind of fault; {suggest('', SPECS)}")
    kind = spec_named(str(data["kind"]))
    _refuse_schedules(data, kind)
    spec = kind.model_validate(data)
    for settings in extremes(spec):
        if spec.kind not in SPECS:
            from envclone.model.plugin_kinds import try_out

            try_out(spec.kind, spec.kind_class, settings)
        elif hasattr(spec.kind_class, "flaws"):
            for key, message in spec.kind_class(**settings).flaws():
                raise InvalidKeyError(key, message)
    return spec


def _refuse_schedules(data: Mapping[str, object], kind: type[FaultSpec]) -> None:
    """Where none can work. The setting's own parser would only say that it expected no mapping."""
    is_on_edge = issubclass(kind, EdgeFaultSpec)
    for key, value in data.items():
        if key in kind.key_names() and looks_scheduled(value) and (key in UNSCHEDULED or not is_on_edge):
            what = f"{key!r} cannot follow a schedule" if is_on_edge else "only a fault on an edge follows a schedule"
            raise InvalidKeyError(key, f"{what}; list several faults, each with its `after` and `duration`")


def extremes(spec: FaultSpec) -> Iterator[dict[str, Any]]:
    """Its settings at first, and with each later value of each schedule."""
    schedules, first = schedules_of(spec), spec.settings
    clocks = [schedule.by_items for schedule in schedules.values()]
    if len(set(clocks)) > 1:
        problem = "a fault's schedules share one clock; write them all in times, or all in items"
        raise InvalidKeyError(list(schedules)[clocks.index(not clocks[0])], problem)
    yield first
    for name, schedule in schedules.items():
        yield from (first | {name: value} for value in schedule.values[1:] if name != PROBABILITY)


AnyFault = Annotated[FaultSpec, PlainValidator(parse_fault, json_schema_input_type=Union[*SPECS.values()])]
