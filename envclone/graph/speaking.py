"""Whether a fault that reads requests can act on every edge of its target."""

from random import Random

from envclone.faults.edge import Answer, Exchange
from envclone.graph.wires import Wire
from envclone.hub.http2.grpc import reply_for
from envclone.model.fault import EdgeFaultSpec, extremes
from envclone.model.section import InvalidKeyError


def readable_wires(spec: EdgeFaultSpec, wires: list[Wire]) -> list[Wire]:
    if spec.match and spec.match.tool:
        _require(wires, ("http", "auto"), "match", "match.tool is for MCP edges")
    if getattr(spec.fault, "cause", None) and spec.kind == "error":
        _require(wires, ("http", "auto"), "cause", "`cause` is for model and MCP edges")
    if spec.match and spec.match.operation:
        # Containers may call any port of a neighbour, which must not keep a fault from that neighbour's AWS resources.
        declared = [wire for wire in wires if not wire.is_open]
        if declared and all(wire.protocol == "aws" for wire in declared):
            wires = declared
        _require(wires, ("aws", "grpc", "auto"), "match", "match.operation is for AWS and gRPC calls")
    elif spec.match or spec.fault.needs_http:
        key = "match" if spec.match else "kind"
        need = f"{key if spec.match else spec.kind} needs an http, gRPC or AWS edge"
        _require(wires, ("http", "grpc", "auto", "aws"), key, need)
    if grpc := next((wire for wire in wires if wire.protocol == "grpc"), None):
        _check_for_grpc(spec, f"{grpc.caller} -> {grpc.callee} is gRPC")
    return wires


def _require(wires: list[Wire], protocols: tuple[str, ...], key: str, need: str) -> None:
    """All or nothing: a fault that covered only part of its target would flatter the system."""
    if other := next((wire for wire in wires if wire.protocol not in protocols), None):
        raise InvalidKeyError(key, f"{need}, and {other.caller} -> {other.callee} is {other.protocol}")


def _check_for_grpc(spec: EdgeFaultSpec, reason: str) -> None:
    if why := getattr(spec.fault, "why_not_grpc", None):
        raise InvalidKeyError("kind", f"{reason}, and {why}")
    if spec.match and spec.match.method and spec.match.method.upper() != "POST":
        remedy = f"to pick a gRPC method, write `operation: {spec.match.method}`"
        raise InvalidKeyError("match", f"{reason}, where every call's HTTP method is POST; {remedy}")
    if hasattr(spec.fault, "json"):
        try:
            for settings in extremes(spec):
                answer = spec.kind_class(**settings).decide(Exchange((), is_request=True), Random(0))
                if isinstance(answer, Answer):
                    reply_for(answer)
        except ValueError as error:
            raise InvalidKeyError("json", f"{reason}, and the hub does not know its messages: {error}") from None
