"""A fault as users write it: a kind, a target, when it acts, and the kind's own settings."""

import dataclasses
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Union, get_type_hints

from pydantic import Field, PlainValidator, create_model

from envclone.faults.catalogue import KINDS
from envclone.faults.service import ServiceFault
from envclone.model.fields import (
    Duration,
    PositiveDuration,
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
from envclone.model.section import InvalidKeyError, Section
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
    "status": Annotated[int, *whole_number(400, 599)],
    "signal": Annotated[str, *parsed_by(_as_signal, {"type": ["string", "integer"]})],
}


class RequestMatch(Section):
    unsupported: ClassVar[Mapping[str, str]] = {"tool": "faults on tool calls"}

    method: Text | None = described("An HTTP method.")
    path: Annotated[str, *matching(r"[/*][^?\s]*", "a path: start it with /, and leave out the query")] | None = (
        described("A path; * is a wildcard.")
    )
    operation: Text | None = described("An AWS operation, such as SendMessage.")


class FaultSpec(Section):
    kind: str
    target: Annotated[Target, *parsed_by(parse_target, {"type": "string"})]
    after: Duration = described("When it starts, from the first counted request.", 0.0)
    duration: PositiveDuration | None = described("How long it lasts. Default: until the workload ends.")

    @property
    def fault(self) -> Any:
        """The frozen value of its kind."""
        kind = KINDS[self.kind]
        return kind(**{field.name: getattr(self, field.name) for field in dataclasses.fields(kind)})


class EdgeFaultSpec(FaultSpec):
    probability: Share = described("The share of requests or connections that it hits.", 1.0)
    first: Annotated[int, *whole_number(1, 10**9)] | None = described("Hit only the first N.")
    match: RequestMatch | None = described("Hit only these requests.")


def _spec_of(name: str, kind: type) -> type[FaultSpec]:
    hints = get_type_hints(kind, include_extras=True)
    settings: dict[str, Any] = {
        field.name: (
            SETTING_TYPES[hints[field.name].__metadata__[0]],
            Field() if field.default is dataclasses.MISSING else field.default,
        )
        for field in dataclasses.fields(kind)
    }
    base = FaultSpec if issubclass(kind, ServiceFault) else EdgeFaultSpec
    return create_model(
        kind.__name__, __base__=base, __doc__=kind.__doc__, kind=(Annotated[str, *one_of(name)], ...), **settings
    )


SPECS = {name: _spec_of(name, kind) for name, kind in KINDS.items()}


def parse_fault(data: object) -> FaultSpec:
    if not isinstance(data, dict):
        raise ValueError(f"expected a mapping such as {{kind: kill, target: stock}}, got {describe(data)}")
    if data.get("kind") is None:
        raise ValueError(f"'kind' is missing; choose from: {', '.join(sorted(SPECS))}")
    if (kind := str(data["kind"])) not in SPECS:
        raise InvalidKeyError("kind", f"{describe(data['kind'])} is not a kind of fault; {suggest(kind, SPECS)}")
    return SPECS[kind].model_validate(data)


AnyFault = Annotated[FaultSpec, PlainValidator(parse_fault, json_schema_input_type=Union[*SPECS.values()])]
