"""Real bytes through a real hub, held against a project's schemas."""

import gzip
import json
from types import SimpleNamespace

import pytest

from envclone.api.reading import sound_project
from envclone.clones.redaction import Redactor
from envclone.faults.error import Error
from envclone.faults.latency import Latency
from envclone.faults.lose_reply import LoseReply
from envclone.graph.observed import undeclared
from envclone.graph.schemas import Schemas
from envclone.hub.watch.records import read_recording
from envclone.model.errors import InputError
from envclone.model.expectation import parse_expectation
from envclone.trials.traffic.collection import Collection
from envclone.trials.traffic.duties import Duties
from envclone.trials.traffic.findings import Findings
from tests.hub.rig import EDGE, Rig, eventually, passes, read, read_to_end

NONE = parse_expectation("contract_violations == 0")
AWS_EDGE = ("orders", "aws")
ITEM = {"type": "object", "required": ["id"], "properties": {"id": {"type": "integer"}}}
GOOD, BAD = b'{"id": 1}', b'{"id": "s3cret"}'
CONTENT = {"content": {"application/json": {"schema": ITEM}}}
PARAMETER = {"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}
OPERATION = {"parameters": [PARAMETER], "responses": {"200": {"description": "", **CONTENT}}}
API = {"openapi": "3.1.0", "info": {"title": "", "version": "1"}, "paths": {"/items/{id}": {"get": OPERATION}}}


def request(body=b"", line=b"GET /items/17?key=s3cret"):
    return b"%s HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n%s" % (line, len(body), body)


def reply(body, status=200, headers=b""):
    head = b"HTTP/1.1 %d X\r\nContent-Type: application/json\r\n%s" % (status, headers)
    return b"%sContent-Length: %d\r\n\r\n%s" % (head, len(body), body)


def chunked(body):
    return b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\n%s\r\n%x\r\n%s\r\n0\r\n\r\n" % (
        body[:1],
        len(body) - 1,
        body[1:],
    )


class Bench:
    def __init__(self, project, rig):
        self.project, self.rig = project, rig
        project.write("item.json", ITEM)
        project.write("api.json", API)

    def start(self):
        self.duties = Duties(Schemas(sound_project(self.project.root)[0]))
        self.rig.call(self.rig.hub.record, self.duties.recorded)

    def ports(self, schema=None, **use):
        api = {"protocol": "http", "ready": "/health", **({"schema": schema} if schema else {})}
        self.project.service("stock", provides={"api": api})
        self.project.service("orders", consumes={"stock.api": use})
        self.start()

    def exchange(self, sent, answer, edge=EDGE):
        server = self.rig.server()
        caller = self.rig.connect(self.rig.route("auto", [server.getsockname()], edge))
        caller.sendall(sent)
        with server.accept()[0] as callee:
            assert read(callee, len(sent)) == sent
            callee.sendall(answer)
        return caller

    def findings(self, faults=()):
        rig = self.rig
        clone = SimpleNamespace(
            redact=Redactor(),
            end_recording=lambda: rig.call(rig.hub.end_recording),
            take_recording=lambda: read_recording(rig.call(rig.hub.take_recording, False)),
        )
        plan = SimpleNamespace(experiment=SimpleNamespace(expects=lambda name: True), faults=faults)
        found = Collection(plan, self.duties, clone).finish(rig.calls())
        assert "s3cret" not in repr((found.violations, *found.warnings(is_expected=True)))
        return found


@pytest.fixture
def bench(project):
    with Rig({("sqs:queue", "stock-jobs"): "stock.jobs", ("sns:topic", "stock-news"): "stock.news"}) as rig:
        yield Bench(project, rig)


PLAIN, OPENAPI = {"schema": "item.json"}, {"schema": "api.json"}
UNTIL_CLOSE = b"HTTP/1.0 200 OK\r\n\r\n"
UPGRADE = b"GET / HTTP/1.1\r\nHost: a\r\nConnection: upgrade\r\nUpgrade: h2c\r\n\r\n"
EXCHANGES = {
    "a good reply": (PLAIN, request(), reply(GOOD), "held"),
    "a bad reply": (PLAIN, request(), reply(BAD), "refuted"),
    "what the consumer expects": ({"expects": "item.json"}, request(), reply(BAD), "refuted"),
    "what the consumer sends": ({"sends": "item.json"}, request(BAD), reply(b""), "refuted"),
    "sends says nothing of replies": ({"sends": "item.json"}, request(GOOD), reply(BAD), "held"),
    "a plain schema says nothing of requests": (PLAIN, request(BAD), reply(GOOD), "held"),
    "nor of errors": (PLAIN, request(), reply(BAD, 404), "inconclusive"),
    "nor of the ready path": (PLAIN, request(line=b"GET /health"), reply(BAD), "inconclusive"),
    "a schema that is only sent to is of requests": (PLAIN | {"sends": "item.json"}, request(GOOD), reply(BAD), "held"),
    "an empty reply to a GET": (PLAIN, request(), reply(b""), "refuted"),
    "but a POST may have none": (PLAIN, request(line=b"POST /items"), reply(b""), "inconclusive"),
    "the head of a reply that breaks off": (OPENAPI, request(), reply(GOOD, 202)[:-1], "refuted"),
    "the body of one": (OPENAPI, request(), reply(BAD)[:-1], "inconclusive"),
    "not JSON": (PLAIN, request(), reply(b"s3cret"), "refuted"),
    "NaN is not JSON": (PLAIN, request(), reply(b'{"id": 1, "a": NaN}'), "refuted"),
    "chunks": (PLAIN, request(), chunked(GOOD), "held"),
    "gzip": (PLAIN, request(), reply(gzip.compress(GOOD), 200, b"Content-Encoding: gzip\r\n"), "held"),
    "another coding": (PLAIN, request(), reply(GOOD, 200, b"Content-Encoding: br\r\n"), "inconclusive"),
    "a body until the close": (PLAIN, request(), UNTIL_CLOSE + BAD, "refuted"),
    "after 100 Continue": (PLAIN, request(), b"HTTP/1.1 100 Continue\r\n\r\n" + reply(BAD), "refuted"),
    "an operation": (OPENAPI, request(), reply(GOOD), "held"),
    "an operation's bad reply": (OPENAPI, request(), reply(BAD), "refuted"),
    "no such operation": (OPENAPI, request(line=b"GET /other"), reply(b"", 404), "refuted"),
    "the ready path needs no operation": (OPENAPI, request(line=b"GET /health"), reply(b""), "inconclusive"),
    "an error that a consumer does not list": ({"expects": "api.json"}, request(), reply(b"", 500), "held"),
}


@pytest.mark.parametrize(("schemas", "sent", "answer", "verdict"), EXCHANGES.values(), ids=EXCHANGES)
def test_exchange(bench, schemas, sent, answer, verdict):
    bench.ports(**schemas)
    assert read_to_end(bench.exchange(sent, answer)) == answer
    assert bench.findings().judge(NONE).verdict == verdict


UNREADABLE = {
    "TLS": (b"\x16\x03\x01\x00\x01a", b"\x16\x03"),
    "a malformed reply": (request(), b"HTTP/1.1 200 OK\r\nBad Name: 1\r\n\r\n"),
    "an upgrade to HTTP/2": (UPGRADE, b"HTTP/1.1 101 X\r\nUpgrade: h2c\r\n\r\n"),
}


@pytest.mark.parametrize(("sent", "answer"), UNREADABLE.values(), ids=UNREADABLE)
def test_what_the_hub_cannot_read_undoes_held(bench, sent, answer):
    bench.ports(**PLAIN)
    read_to_end(bench.exchange(request(), reply(GOOD)))
    read_to_end(bench.exchange(sent, answer))
    result = bench.findings().judge(NONE)
    assert (result.verdict, result.observed) == ("inconclusive", 0)
    assert "1 connection on orders -> stock.api went unjudged" in result.reason


STREAMS = {b"text/event-stream": "refuted", b"application/json": "held"}


@pytest.mark.parametrize(("media_type", "verdict"), STREAMS.items())
def test_of_a_reply_that_never_ends_the_head_is_judged(bench, media_type, verdict):
    bench.ports(**OPENAPI)
    caller, callee = bench.rig.wire("http").open(request())
    assert passes(callee, caller, b"HTTP/1.1 200 OK\r\nContent-Type: %s\r\n\r\n{" % media_type)
    found = bench.findings()
    assert (found.judge(NONE).verdict, len(found.out_of_scope)) == (verdict, verdict == "held")


def test_a_reply_that_stops_because_its_caller_gave_up_does_not_count(bench):
    bench.ports(**PLAIN)
    caller, callee = bench.rig.wire("http").open(request())
    assert passes(callee, caller, UNTIL_CLOSE + GOOD[:4])
    caller.close()
    read_to_end(callee)
    callee.close()
    assert eventually(lambda: not bench.rig.open_links())
    assert bench.findings().violating == 0


@pytest.mark.parametrize(("body", "verdict"), [(GOOD, "held"), (BAD, "inconclusive")])
def test_a_ready_path_that_is_no_health_check_is_not_passed_over(bench, body, verdict):
    bench.project.service("stock", provides={"api": {"protocol": "http", "ready": "/", **PLAIN}})
    bench.project.service("orders", consumes=["stock.api"])
    bench.start()
    for sent, answer in [(request(), reply(GOOD)), (request(line=b"GET /"), reply(body))]:
        read_to_end(bench.exchange(sent, answer))
    assert bench.findings().judge(NONE).verdict == verdict


@pytest.mark.parametrize(("key", "shown"), [("unitPrice", "$.unitPrice"), ("s3cret@corp.test", "$[*]")])
def test_a_property_that_is_not_allowed_is_named_only_if_it_is_no_data(bench, key, shown):
    bench.project.write("item.json", {"type": "object", "additionalProperties": False})
    bench.ports(**PLAIN)
    read_to_end(bench.exchange(request(), reply(json.dumps({key: 1}).encode())))
    assert bench.findings().violations[0].problem.startswith(f"{shown} is a property")


def test_a_violation_names_the_template_the_path_and_the_line(bench):
    bench.ports(**OPENAPI)
    read_to_end(bench.exchange(request(), reply(BAD)))
    (violation,) = bench.findings().violations
    assert (violation.operation, violation.part, violation.count) == ("GET /items/{id}", "reply 200", 1)
    assert ("$.id" in violation.problem, "api.json:1" in violation.problem) == (True, True)


def test_the_workload_may_send_bad_requests(bench):
    bench.ports(**OPENAPI)
    for sent, answer in [(request(line=b"GET /other"), reply(b"", 404)), (request(), reply(GOOD))]:
        read_to_end(bench.exchange(sent, answer, ("workload", "stock.api")))
    assert bench.findings().judge(NONE).verdict == "held"


@pytest.mark.parametrize(("fault", "parts"), [(Latency(0.001), ["reply 200", "request"]), (LoseReply(), ["request"])])
def test_a_fault_excuses_only_what_it_altered(bench, fault, parts):
    bench.ports(sends="item.json", expects="item.json")
    rule = bench.rig.add(fault)
    bench.exchange(request(BAD), reply(BAD))
    assert eventually(lambda: bench.rig.fired(rule))
    found = bench.findings()
    assert (found.measure, [each.part for each in found.violations]) == (1, parts)


def test_the_answer_of_a_fault_does_not_count(bench):
    bench.ports(**OPENAPI)
    bench.rig.add(Error())
    caller = bench.rig.wire("http").connect()
    caller.sendall(request())
    assert read(caller, 12) == b"HTTP/1.1 503"
    assert bench.findings().judge(NONE).verdict == "held"


@pytest.mark.parametrize("cut", [UNTIL_CLOSE + GOOD[:4], reply(GOOD)[:-1]], ids=["until the close", "framed"])
def test_a_reply_that_a_kill_may_have_cut_does_not_count(bench, cut):
    bench.ports(**PLAIN)
    for answer in (reply(GOOD), cut):
        read_to_end(bench.exchange(request(), answer))
    assert bench.findings([SimpleNamespace(fault=None, instances=[("stock", 1)])]).judge(NONE).verdict == "held"


def test_messages_in_the_query_protocol_and_for_subscribers(bench):
    topic = {"topic": "stock.news", "with": {"Attributes": {"RawMessageDelivery": "true"}}}
    bench.project.contract("stock", provides={"jobs": {"aws": "sqs:queue", **PLAIN}, "news": {"aws": "sns:topic"}})
    bench.project.contract("mailer", provides={"inbox": {"aws": "sqs:queue", "subscribe": [topic], **PLAIN}})
    bench.project.service("orders", consumes={"stock.jobs": {}, "stock.news": {}})
    bench.start()
    entry, arn = b"&SendMessageBatchRequestEntry.%d.MessageBody=%s", b"TopicArn=arn:aws:sns:r:0:stock-news"
    for form in (
        b"Action=SendMessageBatch&QueueUrl=/0/stock-jobs" + entry % (1, GOOD) + entry % (2, BAD),
        b"Action=Publish&%s&Message=%s" % (arn, BAD),
        b"Action=Publish&%s&MessageStructure=json&Message=%s" % (arn, json.dumps({"default": GOOD.decode()}).encode()),
    ):
        head = b"POST / HTTP/1.1\r\nHost: a\r\nContent-Type: application/x-www-form-urlencoded\r\n"
        # In chunks, which the hub does not look into.
        caller = bench.rig.connect(bench.rig.route("aws", [(server := bench.rig.server()).getsockname()], AWS_EDGE))
        caller.sendall(sent := head + b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n" % (len(form), form))
        assert read(bench.rig.own(server.accept()[0]), len(sent)) == sent
    found = bench.findings()
    assert (found.validated, [(each.product, each.operation) for each in found.violations]) == (
        4,
        [("jobs", "SendMessageBatch"), ("news", "Publish")],
    )


@pytest.mark.parametrize(("schema", "verdict"), [("written.avsc", "held"), (None, "inconclusive")])
def test_binary_avro_is_read_with_its_writers_schema(bench, schema, verdict):
    fields = [{"name": "id", "type": "int"}, {"name": "note", "type": "string", "default": ""}]
    for name, kept in (("written", fields[:1]), ("read", fields)):
        bench.project.write(f"{name}.avsc", json.dumps({"type": "record", "name": "Job", "fields": kept}))
    bench.project.contract("stock", provides={"jobs": {"aws": "sqs:queue", "schema": schema}})
    bench.project.service("orders", consumes={"stock.jobs": {"expects": "read.avsc"}})
    bench.start()
    form = b"Action=SendMessage&QueueUrl=/0/stock-jobs&MessageBody=Ag%3D%3D"
    head = b"POST / HTTP/1.1\r\nHost: a\r\nContent-Type: application/x-www-form-urlencoded\r\n"
    caller = bench.rig.connect(bench.rig.route("aws", [(server := bench.rig.server()).getsockname()], AWS_EDGE))
    caller.sendall(sent := head + b"Content-Length: %d\r\n\r\n%s" % (len(form), form))
    assert read(bench.rig.own(server.accept()[0]), len(sent)) == sent
    assert bench.findings().judge(NONE).verdict == verdict


WITH_GAPS = {
    "== 2": "inconclusive",
    "== 5": "inconclusive",
    "== 0": "refuted",
    "< 9": "inconclusive",
    "<= 1": "refuted",
    "> 0": "held",
    "> 2": "inconclusive",
    "!= 0": "held",
    "!= 5": "inconclusive",
}


@pytest.mark.parametrize(("condition", "verdict"), WITH_GAPS.items(), ids=WITH_GAPS)
def test_with_gaps_the_count_is_a_lower_bound(condition, verdict):
    found = Findings(validated=10, violating=2)
    found.note_gap(EDGE, 1, "exchange", "why")
    assert found.judge(parse_expectation(f"contract_violations {condition}")).verdict == verdict


def test_check_says_when_there_is_nothing_to_count_and_refuses_an_abort(project):
    project.service("web", provides={"api": {"protocol": "http"}, "db": {"protocol": "tcp", **PLAIN}})
    project.write("item.json", ITEM)
    keys = {"workload": {"target": "web"}, "expect": ["failed == 0", NONE.text]}
    project.experiment(**keys)
    assert [warning.code for warning in project.load().check().warnings] == ["unmeasurable"]
    project.experiment(**keys, abort_when=["contract_violations > 0"])
    with pytest.raises(InputError, match="contract_violations cannot abort it; use `expect`"):
        project.load().check()


def test_an_edge_of_a_compose_service_is_undeclared_if_no_file_reveals_it(project):
    services = {"db": {"image": "x"}, "cache": {"image": "x"}, "api": {"image": "x", "ports": ["80"]}}
    services |= {name: {"image": "x", "depends_on": ["db", "api"]} for name in ("bare", "strict")}
    project.write("compose.yaml", {"services": services})
    project.contract("api", provides={"http": {"port": 80}})
    project.contract("strict")
    callees = ("db.5432", "cache.6379", "api.http")
    calls = {(caller, callee): 1 for caller in ("bare", "strict", "workload") for callee in callees}
    found = undeclared(calls, sound_project(project.root)[0])
    assert [(each.consumer, each.producer) for each in found] == [
        ("bare", "cache"),
        ("strict", "api"),
        ("strict", "cache"),
    ]
