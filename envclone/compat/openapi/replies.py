"""What a callee answers, against what its caller reads."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from envclone.compat.limits import Undecided
from envclone.compat.openapi import media_types
from envclone.compat.openapi.content import compare_media
from envclone.compat.openapi.findings import Leg, contrast
from envclone.compat.openapi.model import Operation, Response
from envclone.compat.openapi.parameters import compare_parameters
from envclone.compat.openapi.witness import reply_witness
from envclone.compat.plain.unsent import unsent_warnings

SUCCESSES = range(200, 300)
# In the order in which one is picked to stand for a range or for `default`.
CLASSES = (200, 500, 400, 300, 100)


def compare_replies(leg: Leg, caller: Operation, callee: Operation, request: Callable[[], dict[str, Any]]) -> None:
    if not callee.responses:
        if any(each.content or each.headers for each in caller.responses.values()):
            leg.doubt(contrast("describes no reply", callee.node, "reads one", caller.node))
        return
    given = dict(_given(caller, callee))
    successes = sorted(key for key in caller.responses if key.startswith("2"))
    # A caller that lists only a redirect has to be given it.
    awaited = successes or sorted(key for key in caller.responses if key.startswith("3"))
    unmet = [
        key for key in awaited if all(caller.response_for(status) is not caller.responses[key] for status in given)
    ]
    is_starved = bool(awaited) and unmet == awaited
    if is_starved:
        status = next(iter(given))
        reason = contrast(
            f"answers {', '.join(callee.responses)}",
            given[status].node,
            f"expects {' or '.join(awaited)}",
            caller.responses[awaited[0]].node,
        )
        _leg_for(leg, status, given[status], request).breaks(reason)
    for key in () if is_starved else unmet:
        reason = contrast(f"never answers {key}", callee.node, "expects it", caller.responses[key].node)
        leg.doubt(f"{reason}; take it out if the other successes will do")
    for status, sent in given.items():
        here, read = _leg_for(leg, status, sent, request).about(f"reply {status}"), caller.response_for(status)
        if read is None and status in SUCCESSES and successes and not is_starved:
            # HTTP has a client treat a status that it does not know as the first of its class.
            read = caller.responses[successes[0]]
            here.warn(contrast("may answer so", sent.node, f"will take it for {successes[0]}", read.node))
        if read and not (is_starved and status in SUCCESSES):
            with here.doubting():
                _compare_reply(here, sent, read, is_awaited=status in SUCCESSES or str(status) in caller.responses)


def _given(caller: Operation, callee: Operation) -> Iterator[tuple[int, Response]]:
    """One status for each way that the two lists of responses meet."""
    # Beside a success, `default` is how errors are written.
    only_errors = any(key.startswith(("2", "3")) for key in callee.responses)
    listed = {key for each in (caller, callee) for key in each.responses}
    exact = sorted(
        (int(key) for key in listed if key.isdecimal()), key=lambda status: (status not in SUCCESSES, status)
    )
    others = (next((each for each in range(first, first + 100) if each not in exact), first) for first in CLASSES)
    seen = set()
    for status in (*exact, *others):
        sent = callee.response_for(status)
        is_default = str(status) not in callee.responses and f"{status // 100}XX" not in callee.responses
        if sent is None or (is_default and only_errors and status < 400):
            continue
        if (pair := (sent, caller.response_for(status))) not in seen:
            seen.add(pair)
            # What a range leaves open is not a promise of other successes.
            if pair[1] or str(status) in callee.responses or not any(each[0] is sent and each[1] for each in seen):
                yield status, sent


def _leg_for(leg: Leg, status: int, sent: Response, request: Callable[[], dict[str, Any]]) -> Leg:
    reply = partial(reply_witness, leg, status, sent)
    return replace(leg, witness=lambda message: {"request": request(), "reply": reply(message)})


def _compare_reply(leg: Leg, sent: Response, read: Response, *, is_awaited: bool) -> None:
    ours, theirs = ({("header", name): each for name, each in one.headers.items()} for one in (sent, read))
    compare_parameters(leg, ours, theirs, sent.node, None)
    for wanted, media in read.content.items():
        best = media_types.best_match(wanted, sent.content)
        offered = {wanted: sent.content[best]} if best else {}
        offered |= {
            key: each for key, each in sent.content.items() if media_types.best_match(key, read.content) == wanted
        }
        if not offered:
            does = f"sends only {', '.join(sent.content)}" if sent.content else "sends no body"
            reason = contrast(does, sent.node, f"reads {wanted}", media.node)
            (leg.breaks if is_awaited else leg.warn)(reason)
        for media_type, each in offered.items():
            if each.schema.value == {} and media_types.is_json(media_type) and leg.accepted(media.schema).schema != {}:
                leg.doubt(contrast("does not describe its body", each.node, "reads it", media.node))
            else:
                compare_media(leg, media_type, each, media)
                if leg.receiver.name == "the client" and media_types.is_json(media_type):
                    with suppress(Undecided):
                        for warning in unsent_warnings(leg.sent(each.schema), leg.accepted(media.schema)):
                            leg.warn(warning)
