"""What a caller and a callee say to each other, sound or not. Each turn is whether the caller speaks, and the bytes."""

import gzip
import json

from hpack import Encoder

from envclone.hub.ai.streaming import streamed
from envclone.hub.http2 import frames
from envclone.hub.http2.frames import Frame
from envclone.hub.http2.preface import PREFACE
from tests.hub.fuzzing.damage import damaged, in_pieces, with_other_values
from tests.hub.rewriting.rigging import chunked
from tests.hub.test_invisible import CONVERSATIONS

JSON, EVENTS = "application/json", "text/event-stream"
CALL = {"id": "c", "type": "function", "function": {"name": "t", "arguments": '{"a": 1}'}}
CHAT = {"choices": [{"message": {"content": "hi", "tool_calls": [CALL]}, "finish_reason": "stop"}], "a": 1}
MESSAGES = {"content": [{"type": "text", "text": "hi"}, {"type": "tool_use", "input": {"a": 1}}], "a": 1}
RESPONSES = {"output": [{"type": "message", "content": [{"type": "output_text", "text": "hi"}]}], "a": 1}
RPC = b'{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "t", "arguments": {"a": 1}}}'
STREAMING = b'{"stream": true, "a": [1, 2]}'
EXCHANGES = (
    ("/a/17?x=1", {}, b'{"a": 1, "b": "{\\"a\\": 2}"}', JSON, json.dumps(CHAT).encode()),
    ("/lines", {}, b"[1]", "application/x-ndjson", b'{"a": 1}\n{"a": "x"}\n'),
    ("/v1/chat/completions", {}, STREAMING, EVENTS, streamed("chat", CHAT)),
    ("/v1/responses", {}, STREAMING, EVENTS, streamed("responses", RESPONSES)),
    ("/v1/messages", {"anthropic-version": "1"}, STREAMING, EVENTS, streamed("messages", MESSAGES)),
    ("/mcp", {"Accept": EVENTS}, RPC, EVENTS, b': hi\r\nid: 1\r\ndata: {"jsonrpc": "2.0",\r\ndata: "a": 1}\r\n\r\n'),
)
SIGNED = "AWS4-HMAC-SHA256 Credential=x/20260101/us-east-1/{}/aws4_request".format
FORM = "application/x-www-form-urlencoded"
RECEIVED = b'{"Messages": [{"Body": "{\\"a\\": 1}", "MD5OfBody": "0"}], "Item": {"a": {"N": "5"}}}'
AWS_CALLS = (
    ("/", {"X-Amz-Target": "AmazonSQS.SendMessage"}, b'{"QueueUrl": "http://aws.test/1/jobs", "a": 1}'),
    ("/", {"X-Amz-Target": "DynamoDB_20120810.Write"}, b'{"TransactItems": [{"Put": {"TableName": "jobs"}}]}'),
    ("/", {"Content-Type": FORM, "Authorization": SIGNED("sns")}, b"Action=Publish&TopicArn=a%3Ab%3Ajobs"),
    ("/service/S/operation/Put", {"smithy-protocol": "rpc-v2-cbor"}, b"\xa1\x61a\x01"),
    ("/jobs/key?uploadId=1", {"Authorization": SIGNED("s3"), "x-amz-copy-source": "/jobs/%41"}, b"x"),
    ("/2015-03-31/functions/f/invocations", {"Authorization": SIGNED("lambda")}, b"{}"),
)
H2_REQUESTS = (
    [(":method", "POST"), (":path", "/shop.Stock/Get"), ("content-type", "application/grpc")],
    [(":method", "POST"), (":path", "/v1/chat/completions?a=1")],
)
H2_REPLIES = (
    [(":status", "200"), ("content-type", "application/grpc")],
    [(":status", "200"), ("content-type", EVENTS), ("content-length", "18")],
    [(":status", "103")],
    [("grpc-status", "0")],
)
H2_BODIES = (b"", b"\0\0\0\0\2ab" * 2, b"\0\xff\xff\xff\xff", b"\0\0", b"data: 1\n\n" * 2)


def message(rng, start, headers, body):
    body, headers = with_other_values(rng, body), dict(headers)
    if rng.random() < 0.2:
        body, headers["Content-Encoding"] = gzip.compress(body, mtime=0), "gzip"
    if rng.random() < 0.2:
        body = damaged(rng, body)
    if rng.random() < 0.5:
        body, headers["Transfer-Encoding"] = chunked(*in_pieces(rng, body), b""), "chunked"
    elif start.startswith("POST") or rng.random() < 0.7:
        headers["Content-Length"] = str(len(body))
    return "\r\n".join([start, *map(": ".join, headers.items()), "", ""]).encode() + body


def exchange(rng, path, headers, body, media, reply):
    expects = {"Expect": "100-continue"} if rng.random() < 0.1 else {}
    yield True, message(rng, f"POST {path} HTTP/1.1", {"Host": "stock", **headers, **expects}, body)
    yield False, message(rng, "HTTP/1.1 200 OK", {"Content-Type": media}, reply)


def http1(rng):
    for _ in range(rng.randint(1, 2)):
        if rng.random() < 0.3:
            turns = rng.choice([turns for turns in CONVERSATIONS.values() if len(turns[0]) < 1000])
            yield from ((index % 2 == 0, turn) for index, turn in enumerate(turns))
        else:
            yield from exchange(rng, *rng.choice(EXCHANGES))


def aws(rng):
    for _ in range(rng.randint(1, 2)):
        yield from exchange(rng, *rng.choice(AWS_CALLS), JSON, RECEIVED)


def http2(rng):
    encoders, acknowledgement = {True: Encoder(), False: Encoder()}, Frame(frames.SETTINGS, frames.ACK, 0, b"")

    def number():
        return rng.choice((0, 1, 3, 100, frames.LAST_STREAM, 0xFFFF_FFFF))

    def settings():
        return frames.settings_frame([(rng.randrange(8), number()) for _ in range(rng.randrange(3))])

    def head(is_caller, stream):
        block = encoders[is_caller].encode(rng.choice(H2_REQUESTS if is_caller else H2_REPLIES))
        return next(frames.header_frames(stream, block, is_last=rng.random() < 0.3))

    def any_frame(is_caller, stream):
        if rng.random() < 0.25:
            return head(is_caller, stream)
        if rng.random() < 0.6:
            return Frame(frames.DATA, rng.choice((0, 0, frames.END_STREAM)), stream, rng.choice(H2_BODIES))
        return rng.choice(
            (
                frames.numbered(frames.RST_STREAM, stream, number()),
                frames.numbered(frames.WINDOW_UPDATE, rng.choice((0, stream)), number()),
                frames.goaway(number(), number()),
                Frame(frames.PING, rng.randrange(2), 0, bytes(8)),
                Frame(rng.randrange(18), rng.randrange(256), rng.randrange(4), rng.randbytes(rng.randrange(12))),
                settings(),
                acknowledgement,
            )
        )

    yield True, PREFACE + settings().encode() + head(True, 1).encode()
    yield False, settings().encode() + acknowledgement.encode() + head(False, 1).encode()
    yield True, acknowledgement.encode()
    for _ in range(rng.randrange(8)):
        is_caller = rng.random() < 0.5
        yield is_caller, b"".join(any_frame(is_caller, rng.choice((1, 1, 3, 5))).encode() for _ in range(2))
