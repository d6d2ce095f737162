"""Each recorded exchange against all the schemas that bind it."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache

from envclone.compat.exchange import HttpReply
from envclone.compat.limits import Undecided
from envclone.graph.plan import AWS, WORKLOAD, Edge, service_of
from envclone.graph.planning import plan_resources
from envclone.hub.aws.calls import Dialect, recognise
from envclone.hub.aws.resources import products_named
from envclone.hub.http.heads import parse_request
from envclone.hub.tunnel.remote import printable
from envclone.hub.watch.operations import path_shape
from envclone.hub.watch.records import Fate, Record
from envclone.model.errors import InputError
from envclone.trials.result import Violation
from envclone.trials.traffic.checks import Check
from envclone.trials.traffic.decoding import NO_BODY, reply_of, request_of
from envclone.trials.traffic.duties import Duties, Duty
from envclone.trials.traffic.findings import Findings
from envclone.trials.traffic.messages import messages_in

LONGEST_OPERATION = 200


@dataclass
class _Case:
    """One exchange or message, on its way past the schemas."""

    is_validated: bool = False
    problems: dict[tuple[str, str], None] = field(default_factory=dict)
    doubt: str | None = None
    lacks_body: bool = False

    def note(self, part: str, problems: list[str] | None) -> None:
        self.is_validated |= problems is not None
        self.problems |= {(part, problem): None for problem in problems or ()}

    @contextmanager
    def allowing_for(self, fate: Fate) -> Iterator[None]:
        """Of a message that is not whole, only the head can be judged."""
        try:
            yield
        except Undecided:
            if fate is Fate.WHOLE:
                raise
            if fate is Fate.BROKEN_OFF:
                raise Undecided("the callee hung up in the middle of a body that a schema describes") from None
            self.lacks_body = True

    @contextmanager
    def doubting(self) -> Iterator[None]:
        try:
            yield
        except (Undecided, InputError) as error:
            self.doubt = self.doubt or str(error)
        except Exception as error:
            # Its words could quote the traffic, and a validator that crashes must not take the trial with it.
            self.doubt = self.doubt or f"the validator failed with {type(error).__name__}"


class Auditor:
    def __init__(self, duties: Duties, redact: Callable[[str], str], ended_by_faults: frozenset[str]) -> None:
        """`ended_by_faults` are the services that a fault may end in the middle of a reply."""
        self.findings = Findings()
        self.unfinished: Counter[Edge] = Counter()
        """Exchanges with a body that a schema describes, and that a fault or the caller did not let end."""
        self._duties, self._ended_by_faults = duties, ended_by_faults
        self._safe = lru_cache(1024)(lambda text: printable(redact(text)))
        self._resources = {(each.kind, each.name): each.product for each in plan_resources(duties.schemas.system)}
        self._checks: dict[tuple[Duty, bool, bool], Check | str] = {}  # or why there is none

    def audit(self, record: Record) -> None:
        case = _Case()
        with case.doubting():
            (self._audit_messages if record.edge[1] == AWS else self._audit_exchange)(record)
        self._close(case, record.edge, record.count, "exchange", "")

    def _audit_exchange(self, record: Record) -> None:
        request, reply, case = request_of(record), reply_of(record), _Case()
        caller, callee = record.edge
        path = request.target.partition("?")[0]
        is_ready_path = path == (self._duties.ready_paths.get(callee) or "").partition("?")[0]
        operation = None
        reply_fate = Fate.UNFINISHED if reply and self._may_be_cut_short(record, reply) else record.reply_fate
        if reply and reply_fate is not Fate.WHOLE:
            reply = replace(reply, body=None)
        for duty in self._duties.on(record.edge):
            with case.doubting():
                check = self._check(duty, sending=duty.key != "expects", is_http=True)
                operation = operation or check.operation(request)
                # The workload may send bad requests on purpose.
                if caller != WORKLOAD:
                    with case.doubting(), case.allowing_for(record.request_fate):
                        case.note("request", check.request(request, is_ready_path=is_ready_path))
                if reply:
                    with case.allowing_for(reply_fate):
                        case.note(f"reply {reply.status}", check.reply(request, reply, is_ready_path=is_ready_path))
        if case.lacks_body:
            self.unfinished[record.edge] += record.count
        self._close(case, record.edge, record.count, "exchange", operation or f"{request.method} {path_shape(path)}")

    def _may_be_cut_short(self, record: Record, reply: HttpReply) -> bool:
        """A body that runs until the connection closes looks whole even when a fault ended its sender."""
        if service_of(record.edge[1].rpartition(".")[0]) not in self._ended_by_faults:
            return False
        if reply.body is None:
            return record.reply_fate is Fate.BROKEN_OFF
        is_framed = any(name in ("content-length", "transfer-encoding") for name, _ in reply.headers)
        has_body = not record.request_head.startswith(b"HEAD ") and reply.status not in (204, 304)
        return has_body and not is_framed and _is_unfinished_json(reply.body)

    def _audit_messages(self, record: Record) -> None:
        if record.request_fate is not Fate.WHOLE:
            return
        if (body := request_of(record).body) is None:
            raise Undecided(NO_BODY)
        call = recognise(parse_request(record.request_head), body)
        if call.dialect is Dialect.CBOR:
            raise Undecided("a call was in AWS's CBOR protocol")
        for product in products_named(call, self._resources)[:1]:
            edge = (record.edge[0], product)
            is_owner = service_of(edge[0]) == product.rpartition(".")[0]
            duties = self._duties.on(edge)
            writers = next((duty for key in ("sends", "schema") for duty in duties if duty.key == key), None)
            for message in messages_in(call):
                case = _Case()
                for duty in duties:
                    with case.doubting():
                        sending = duty.key == "sends" or (duty.key == "schema" and is_owner)
                        check = self._check(duty, sending=sending, is_http=False)
                        if duty is writers or not check.needs_writer(message):
                            case.note("message", check.message(message))
                        elif writers is None:
                            raise Undecided("Avro's binary can be read only with its writer's schema, and it has none")
                self._close(case, edge, record.count, "message", str(call.operation))

    def _check(self, duty: Duty, *, sending: bool, is_http: bool) -> Check:
        key = (duty, sending, is_http)
        if key not in self._checks:
            try:
                self._checks[key] = Check(duty, self._duties.schemas, sending=sending, is_http=is_http)
            except (Undecided, InputError) as error:
                self._checks[key] = str(error)
        if isinstance(check := self._checks[key], str):
            raise Undecided(check)
        return check

    def _close(self, case: _Case, edge: Edge, count: int, unit: str, operation: str) -> None:
        findings = self.findings
        findings.validated += count * case.is_validated
        if case.problems:
            findings.violating += count
            producer, _, product = edge[1].rpartition(".")
            names = (service_of(edge[0]), service_of(producer), product, self._safe(operation)[:LONGEST_OPERATION])
            for part, problem in case.problems:
                findings.note_violation(Violation(*names, part, self._safe(problem), count))
        elif case.doubt:
            findings.note_gap(edge, count, unit, self._safe(case.doubt))


def _is_unfinished_json(body: bytes) -> bool:
    try:
        json.loads(body)
    except (ValueError, RecursionError):
        return body.lstrip()[:1] in (b"", b"{", b"[", b'"')
    return False
