"""What a caller sends, against the operation that serves it."""

from functools import partial

from envclone.compat.openapi import media_types, wire
from envclone.compat.openapi.content import compare_media
from envclone.compat.openapi.findings import Leg, Message, contrast
from envclone.compat.openapi.hints import compare_hints
from envclone.compat.openapi.model import Operation, Parameter
from envclone.compat.openapi.parameters import compare_parameters, noun
from envclone.compat.openapi.reader import VARIABLE
from envclone.compat.openapi.security import always_carried, compare_security
from envclone.compat.openapi.values import TEXT, Value, ValueComparison


def compare_request(leg: Leg, caller: Operation, callee: Operation, *, is_complete: bool) -> None:
    """A callee that `is_complete` lists all that it takes. A consumer's webhook lists only what it reads."""
    sent, read = ({key: each for key, each in one.parameters.items() if key[0] != "path"} for one in (caller, callee))
    # One side may write as a parameter what the other writes as a security scheme.
    asked = {each.carrier for alternative in callee.security.alternatives for each in alternative}
    carried = always_carried(caller) - sent.keys()
    sent = {key: each for key, each in sent.items() if key in read or key not in asked}
    read = {key: each for key, each in read.items() if key not in carried}
    with leg.doubting():
        compare_parameters(leg, sent, read, caller.node, callee.node if is_complete else None)
    _compare_body(leg.about("request body"), caller, callee, is_complete)
    compare_security(leg, caller, callee)


def compare_path_values(leg: Leg, caller: Operation, callee: Operation, values: dict[str, str]) -> None:
    """`values` has what the caller puts for each variable of the callee: text, or a variable of its own."""
    for name, text in values.items():
        if read := callee.parameters.get(("path", name)):
            with (here := leg.about(noun(read))).doubting():
                _compare_path_value(here, caller, read, text)


def _compare_path_value(leg: Leg, caller: Operation, read: Parameter, text: str) -> None:
    variable = VARIABLE.fullmatch(text)
    sent = caller.parameters.get(("path", variable[1])) if variable else None
    if sent:
        compare_hints(leg, sent.schema, read.schema)
    is_spelt_alike = sent and (wire.prefix(sent), wire.delimiter(sent)) == (wire.prefix(read), wire.delimiter(read))
    if sent and is_spelt_alike and sent.style == read.style and leg.is_alike(sent.schema, read.schema):
        return
    accepted = leg.accepted(read.schema)
    if sent:
        result = ValueComparison(Value(sent, leg.sent(sent.schema)), Value(read, accepted), leg.prover).decide()
        leg.report(result, partial(_carrying, sent))
    elif VARIABLE.search(text):
        if wire.prefix(read) or not leg.prover.allows_all(accepted, {**TEXT, "minLength": 1}):
            does = f"does not declare {text} as one path parameter"
            leg.doubt(contrast(does, caller.node, "limits its values", read.node))
    elif not any(leg.prover.allows(accepted, reading) for reading in _readings(text, read)):
        leg.breaks(contrast(f"sends {text!r}", caller.node, "does not allow that value", read.node))


def _readings(text: str, read: Parameter) -> list[object]:
    return wire.readings([text], read) if text.startswith(wire.prefix(read)) else []


def _carrying(parameter: Parameter, value: object) -> Message:
    return Message({parameter: value})


def _compare_body(leg: Leg, caller: Operation, callee: Operation, is_complete: bool) -> None:
    sent, read = caller.body, callee.body
    # Few authors mark a webhook's body as required, and none sends it without one.
    if read and read.required and not (sent and (sent.required or not is_complete)):
        does, at = ("does not say required: true", sent.node) if sent else ("sends none", caller.node)
        leg.breaks(contrast(does, at, "requires one", read.node))
    if sent is None or (read is None and not is_complete):
        return
    content = read.content if read else {}
    for media_type, media in sent.content.items():
        best = media_types.best_match(media_type, content)
        if best is None:
            takes = f"takes only {', '.join(content)}" if content else "takes no body"
            reason = contrast(f"may send {media_type}", media.node, takes, (read or callee).node)
            leg.breaks(reason, Message(media_type=media_type))
            continue
        compare_media(leg, media_type, media, content[best])
        # Of a range, the receiver may treat some types apart.
        for narrower in content:
            if narrower != best and media_types.best_match(narrower, sent.content) == media_type:
                compare_media(leg, narrower, media, content[narrower])
