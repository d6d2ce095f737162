"""The checker for protobuf and gRPC."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from envclone.compat.limits import Budget, Undecided
from envclone.compat.protobuf.calls import compare_rpcs, rpcs_called
from envclone.compat.protobuf.comparison import follow
from envclone.compat.protobuf.findings import Flow, Meeting, Report
from envclone.compat.protobuf.pairing import named_pair, pair_messages
from envclone.compat.protobuf.schema import MessageType, Schema
from envclone.compat.result import Compatibility
from envclone.compat.side import Side

NAME_IT = "name the message on both sides, as in FILE.proto#MESSAGE"


def validate(side: Side) -> None:
    side.loaded(Schema)


def describes_calls(side: Side) -> bool:
    schema = side.loaded(Schema)
    return bool(schema.named_service or (schema.own_services and not schema.named_message))


def compare(left: Side, right: Side, strict: bool) -> Compatibility:
    """A client written against left calls right, and left's messages are read by right."""
    old, new = _load_both(left, right)
    if old.named_service or new.named_service:
        return compare_calls(left, right, strict)
    flow, report, budget = Flow(old, new, "versions", strict), _report_on(old, new), Budget()
    if old.named_message or new.named_message:
        follow(flow, [Meeting(*named_pair(old, new))], report, budget)
        return report.verdict()
    rpcs = rpcs_called(old, new)
    compare_rpcs(old, new, report, budget, strict=strict)
    reached = old.reached_from(message for rpc in rpcs for message in (rpc.input_type, rpc.output_type))
    pairing = pair_messages([message for name, message in old.own_messages.items() if name not in reached], old, new)
    report.warnings += pairing.warnings
    # Beside RPCs, a message that none of them uses is more likely left over than sent.
    lone = report.warnings if rpcs else report.doubts
    lone += [_has_no_counterpart(message, old, new) for message in pairing.lone]
    if not (rpcs or pairing.pairs or pairing.lone):
        raise Undecided(f"{old.name} declares no message and no RPC, so there is nothing to compare")
    follow(flow, [Meeting(*pair) for pair in pairing.pairs], report, budget)
    # Left is what is sent, so its replies must be readable too. Their warnings have been given, the other way round.
    replies = old.reached_from(rpc.output_type for rpc in rpcs) - old.reached_from(rpc.input_type for rpc in rpcs)
    names = sorted({*replies, *(message.full_name for message in old.extended_imports())} & new.messages.keys())
    namesakes = [Meeting(old.messages[name], new.messages[name]) for name in names]
    follow(flow, namesakes, replace(report, warnings=[]), budget)
    report.doubts += _renumbered_enums(old, new)
    return report.verdict()


def _renumbered_enums(old: Schema, new: Schema) -> Iterator[str]:
    for enum in old.unused_enums():
        try:
            other = new.pool.FindEnumTypeByName(enum.full_name)
        except KeyError:
            continue
        for value in enum.values:
            if (theirs := other.values_by_name.get(value.name)) and theirs.number != value.number:
                yield (
                    f"{enum.full_name}: {value.name} is {value.number} ({old.place(enum)}), but then {theirs.number} "
                    f"({new.place(other)}); that breaks any message that holds it, and none here does"
                )


def compare_calls(client: Side, server: Side, strict: bool) -> Compatibility:
    caller, callee = _load_both(client, server)
    for schema in (caller, callee):
        if schema.named_message:
            raise Undecided(f"{schema.name}#{schema.named_message.name} is a message, and calls need a service")
    if not rpcs_called(caller, callee):
        raise Undecided(f"{caller.name} declares no RPC; give it a service with those that the client calls")
    report = _report_on(caller, callee)
    compare_rpcs(caller, callee, report, Budget(), strict=strict)
    return report.verdict()


def compare_messages(sender: Side, receiver: Side, strict: bool) -> Compatibility:
    writer, reader = _load_both(sender, receiver)
    for schema in (writer, reader):
        if schema.named_service:
            raise Undecided(f"{schema.name}#{schema.named_service.name} is a service, not a message; {NAME_IT}")
    report = _report_on(writer, reader)
    named = writer.named_message or reader.named_message
    meetings = [Meeting(*named_pair(writer, reader))] if named else _read_by_name(writer, reader, report)
    follow(Flow(writer, reader, "queue", strict), meetings, report, Budget())
    return report.verdict()


def _read_by_name(writer: Schema, reader: Schema, report: Report) -> list[Meeting]:
    pairing = pair_messages(list(reader.own_messages.values()), reader, writer)
    if not pairing.pairs:
        raise Undecided(f"{writer.name} and {reader.name} have no message in common; {NAME_IT}")
    report.warnings += pairing.warnings
    # A message that only the reader knows may be another writer's, unless this writer may have renamed it.
    may_be_renamed = pairing.spare or len(pairing.lone) == len(reader.top_messages)
    lone = report.doubts if may_be_renamed else report.warnings
    lone += [_has_no_counterpart(message, reader, writer) for message in pairing.lone]
    return [Meeting(sent, read) for read, sent in pairing.pairs]


def _has_no_counterpart(message: MessageType, ours: Schema, theirs: Schema) -> str:
    return f"{message.full_name} ({ours.place(message)}) is not in {theirs.name}; if it was renamed, {NAME_IT}"


def _load_both(one: Side, other: Side) -> tuple[Schema, Schema]:
    try:
        first = one.loaded(Schema)
    except Undecided:
        with suppress(Undecided):
            validate(other)  # bad input outranks unknown
        raise
    return first, other.loaded(Schema)


def _report_on(one: Schema, other: Schema) -> Report:
    return Report(warnings=[*one.warnings, *other.warnings])
