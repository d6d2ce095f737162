"""The rules of scrubbing and matching."""

import base64
import gzip
import json
import time
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from envclone.clones.external import publishing, recording
from envclone.clones.external.folder import GatewayFolder
from envclone.clones.external.har_reading import read_har
from envclone.clones.external.har_writing import Timing
from envclone.clones.external.log import Log
from envclone.clones.external.messages import LARGEST_RECORDED_BODY, Reply, Request
from envclone.clones.external.replay import MissError, Replay
from envclone.clones.external.scrubbing import Scrubber
from envclone.graph.external_plan import ExternalPlan, Origin
from tests.clones.external.upstream import entry, har

ORIGIN = Origin.of("https://pay.test")
FORM = (("Content-Type", "application/x-www-form-urlencoded"),)
PART = b'--%b\r\nContent-Disposition: form-data; name="%b"\r\n\r\n%b\r\n'
# `hush` is too plain to be remembered, so each case stands on its own rule.
BODIES = {
    "nested": b'{"a": [{"clientSecret": "hush"}]}',
    "all below a name": b'{"credentials": {"user": ["hush"]}}',
    "an escaped name": b'{"pass\\u0077ord": "hush"}',
    "JSON in a string": json.dumps({"arguments": json.dumps({"api_key": "hush"})}).encode(),
    "UTF-16": '{"token": "hush"}'.encode("utf-16"),
    "broken JSON": b'{"refresh_token": "hush", "a": ',
    "events": b'event: x\ndata: {"auth": ["hush"]}\n\n',
    "a form": b"a=1&user%5Bpassword%5D=hush",
    "multipart": PART % (b"b", b"password", b"hush") + PART % (b"b", b"file", b"\xff\x00") + b"--b--",
    "XML": b"<r><SecretAccessKey>hush</SecretAccessKey></r>",
    "a signed address": b'{"url": "https://a.test/x?X-Amz-Signature=hush"}',
    "a login in an address": b'{"dsn": "postgres://ann:hush@db/x"}',
    "a name beside its value": b'[{"Name": "DB_PASSWORD", "Value": "hush"}]',
    "an OAuth code": b"code=hush&grant_type=authorization_code",
    "a web token": b'{"id": "eyJhbGciOiJub25lIn0.eyJzdWIiOiIxIn0.hush"}',
    "a private key": json.dumps(["-----BEGIN EC PRIVATE " + "KEY-----\nhush\nhush\n-----END"]).encode(),
    "a header in a text": b"try Bearer hush0123456789abcdef",
    "a vendor's key": b"it is ghp_hush" + b"0" * 20,
    "a known secret, as PHP writes it": b'call(["known\\/hush"])',
    "a known secret": b"\xff it is known/hush!",
    "a known secret, escaped": b"x=known%2Fhush",
}
BASIC = base64.b64encode(b"ann:hush-hush-1").decode()
EXCHANGES = {
    "headers": (Request("GET", "/", (("X-Goog-Api-Key", "hush"), ("Cookie", "a=hush"))), Reply(200)),
    "parameters": (Request("GET", "/?key=hush&access_token=hush"), Reply(200)),
    "a referrer": (Request("GET", "/", (("Referer", "https://a.test/?token=hush"),)), Reply(200)),
    "a reply's headers": (Request("GET", "/"), Reply(200, (("Set-Cookie", "a=hush"), ("X-Auth-Token", "hush")))),
    "a redirect": (Request("GET", "/"), Reply(302, (("Location", "https://a.test/#access_token=hush"),))),
    "an echo": (Request("GET", "/", (("Authorization", f"Basic {BASIC}"),)), Reply(401, body=b"bad: hush-hush-1")),
    "a bot's path": (Request("GET", f"/bot1234567:hush{'A' * 30}/getMe"), Reply(200)),
    "a webhook's path": (Request("POST", f"/services/T00000000/B00000000/hush{'X' * 20}"), Reply(200)),
    "an address in another": (Request("GET", "/?next=/a?token=hush&back=%2Fb%3Fkey%3Dhush"), Reply(200)),
    "a plus": (Request("GET", "/?key=hush+hush-1"), Reply(401, body=b"bad: hush+hush-1")),
    "in quotes": (
        Request("GET", "/", (("Authorization", 'Token token="hush-hush-1"'),)),
        Reply(401, (), b"hush-hush-1"),
    ),
    "named only later": (Request("GET", "/hush-hush-1"), Reply(200, body=b'{"token": "hush-hush-1"}')),
}
PACKINGS = {
    "plain": ((), bytes),
    "gzip": ((("Content-Encoding", "gzip"),), gzip.compress),
    "deflate": ((("Content-Encoding", "deflate"),), zlib.compress),
    "bare deflate": ((("Content-Encoding", "deflate"),), lambda body: zlib.compress(body, wbits=-15)),
}


@pytest.mark.parametrize("body", BODIES.values(), ids=BODIES)
def test_no_credential_stays_in_a_body(body):
    (scrubber := Scrubber()).know(["known/hush"])
    for headers, pack in PACKINGS.values():
        request, reply = scrubber.exchange(Request("POST", "/", headers, pack(body)), Reply(200, headers, pack(body)))
        assert request.body == reply.body
        assert b"***" in reply.body or b"postgres://db" in reply.body
        assert b"hush" not in reply.body.replace(b"\0", b"")
    file = scrubber.request(Request("PUT", "/", (), gzip.compress(body)))
    assert gzip.decompress(file.body) == reply.body


@pytest.mark.parametrize("exchange", EXCHANGES.values(), ids=EXCHANGES)
def test_no_credential_stays_elsewhere(exchange):
    assert "hush" not in repr(Scrubber().exchange(*exchange))


@pytest.mark.parametrize("encode", [base64.b64encode, base64.urlsafe_b64encode])
@pytest.mark.parametrize("before", [b"", b"a", b"ab"])
def test_a_credential_is_found_inside_base64(encode, before):
    request = Request("GET", "/", (("X-Api-Key", "hush-~~~???-12"),))
    _, reply = Scrubber().exchange(request, Reply(200, body=encode(before + b"hush-~~~???-12!")))
    assert len(reply.body.replace(b"***", b"").rstrip(b"=")) <= 6


def test_what_only_looks_like_one_stays_as_it_is():
    body = b'{"max_tokens":1.10,"key":"a","token_type":"Bearer","nextPageToken":"b","author":"c","has_password":true}'
    reply = Reply(200, (("X-RateLimit-Remaining-Tokens", "9"), ("WWW-Authenticate", "Bearer")), body)
    request = Request("GET", "/task-0123456789abcdef0123456789abcdef?page_token=1&code=US&next=%2Fa%3Fb=1")
    assert Scrubber().exchange(request, reply) == (request, reply)


class Run:
    """One clone's recording into pay.har."""

    def __init__(self, tmp_path, name):
        self.file, self.folder, scrubber = tmp_path / "pay.har", GatewayFolder(tmp_path / name), Scrubber()
        self.folder.path.mkdir()
        self.folder.destination.write_text(json.dumps(["pay", str(self.file), "pay.har"]))
        self._recorder = recording.Recorder(
            ExternalPlan(ORIGIN), self.folder, scrubber, Log("pay", self.folder, scrubber)
        )

    def add(self, request, reply):
        self._recorder.add(request, reply, Timing(time.time(), 0, 0))

    def get(self, **replies):
        for path, (status, body) in replies.items():
            self.add(Request("GET", f"/{path}"), Reply(status, body=body))
        return publishing.publish(self.folder)

    def bodies(self):
        return [reply.body for _, reply in read_har(self.file, "", ORIGIN)]


def test_a_recording_keeps_what_a_later_run_did_not_ask_or_was_refused(tmp_path):
    assert Run(tmp_path, "first").get(a=(200, b"a1"), b=(200, b"b1"), c=(200, b"c1")) is None
    again = Run(tmp_path, "again")
    assert "answered 1 request only with errors" in again.get(b=(200, b"b2"), c=(401, b"c2"), d=(404, b"d2"))
    assert again.bodies() == [b"a1", b"c1", b"b2", b"d2"]
    assert again.get(c=(200, b"c3")) is None
    assert again.bodies() == [b"a1", b"b2", b"c2", b"d2", b"c3"]


def test_clones_that_record_at_once_lose_nothing(tmp_path):
    runs = [Run(tmp_path, str(number)) for number in range(8)]
    with ThreadPoolExecutor(8) as pool:
        assert not any(pool.map(lambda run: run.get(**{run.folder.path.name: (200, b"")}), runs))
    assert len(runs[0].bodies()) == 8


def test_a_file_that_is_damaged_or_full_is_left_as_it_is(tmp_path, monkeypatch):
    (run := Run(tmp_path, "run")).file.write_text("<<<<<<< HEAD")
    assert "is not JSON" in run.get(a=(200, b""))
    assert run.file.read_text() == "<<<<<<< HEAD"
    run.file.write_text(har())
    monkeypatch.setattr(publishing, "LARGEST_RECORDING", 10)
    assert "would pass the limit" in run.get()
    assert run.file.read_text() == har()


def test_a_credential_that_only_its_use_gives_away_is_taken_out_of_earlier_entries(tmp_path):
    run = Run(tmp_path, "run")
    run.get(login=(200, b'{"key": "hush-hush-1"}'), **{"hush-hush-1": (200, b"\xff")})
    run.add(Request("GET", "/me", (("Authorization", "Token hush-hush-1"),)), Reply(200, body=b"ann"))
    run.get(more=(200, b"more"))
    assert "hush" not in run.file.read_text()
    assert run.bodies() == [b'{"key": "***"}', b"\xff", b"ann", b"more"]


UNREADABLE = {
    "brotli": (Reply(200, (("Content-Encoding", "br"),), b"hush"), "is compressed with br"),
    "a false label": (Reply(200, PACKINGS["gzip"][0], b"hush"), "is not compressed as it claims"),
    "a bomb": (Reply(200, PACKINGS["gzip"][0], gzip.compress(bytes(LARGEST_RECORDED_BODY + 9), 1)), "limit of 16 MB"),
    "too deep": (Reply(200, body=b"[" * 100_000), "nested too deeply"),
    "a full recording": (Reply(200, body=b"x" * 2000), "has reached its limit"),
}


@pytest.mark.parametrize(("reply", "told"), UNREADABLE.values(), ids=UNREADABLE)
def test_what_cannot_be_scrubbed_or_kept_is_left_out_with_a_warning(tmp_path, monkeypatch, reply, told):
    monkeypatch.setattr(recording, "LARGEST_RECORDING", 2000)
    run, kept = Run(tmp_path, "run"), (Request("POST", "/kept", (), b"\xff\x00"), Reply(201, (), b"\xfe"))
    run.add(Request("GET", "/?token=hush"), reply)
    run.add(*kept)
    run.get()
    assert read_har(run.file, "", ORIGIN) == [kept]
    (trouble,) = run.folder.read_troubles()
    assert told in trouble.message
    assert "hush" not in trouble.message


def replay_of(tmp_path, *entries):
    (file := tmp_path / "in.har").write_text(har(*entries), encoding="utf-8-sig")
    return Replay(read_har(file, "in.har", ORIGIN), Scrubber(), ())


def test_a_browsers_file_is_replayed(tmp_path):
    headers = [(":status", "200"), ("content-encoding", "br"), ("set-cookie", "a=1\nb=2"), ("x-name", "☃")]
    fields = {"mimeType": FORM[0][1], "params": [{"name": "q", "value": "a b"}, {"name": "password", "value": "real"}]}
    unsaved = entry("https://pay.test/a")
    unsaved["response"]["content"] = {"size": 5}
    replay = replay_of(
        tmp_path,
        entry("data:image/png;base64,AA"),
        entry("https://cdn.test/a", "theirs"),
        entry("https://pay.test/a", status=0),
        unsaved,
        entry("https://PAY.test:443/a#top", "cached", status=304, headers=headers),
        entry("https://pay.test/é?token=real", "found", "POST", sent=fields),
    )
    reply = replay.answer(Request("GET", "/a"))
    assert (reply.status, reply.body) == (200, b"cached")
    assert [name for name, _ in reply.headers] == ["set-cookie", "set-cookie", "x-name"]
    assert replay.answer(Request("POST", "/%C3%A9?token=x", FORM, b"password=dummy&q=a%20b")).body == b"found"


def test_a_multipart_boundary_is_no_difference():
    def upload(boundary):
        kind = (("Content-Type", f"multipart/form-data; boundary={boundary}"),)
        return Request("POST", "/", kind, PART % (boundary.encode(), b"file", b"data"))

    assert Replay([(upload("a1a1"), Reply(201))], Scrubber(), ()).answer(upload("b2b2")).status == 201


MISSES = {
    "the method": (Request("PUT", "/chat?v=1", (), b'{"n": 1}'), "PUT /chat?v=1; the nearest is POST /chat?v=1"),
    "the query": (Request("POST", "/chat?v=2", (), b'{"n": 1}'), "the nearest is POST /chat?v=1"),
    "the body": (Request("POST", "/chat?v=1", (), b'{"n": 2}'), 'it has `{"n": 1}` where this one has `{"n": 2}`'),
    "an unreadable body": (Request("POST", "/chat?v=1", PACKINGS["gzip"][0], b"x"), "whose body is not compressed"),
}


@pytest.mark.parametrize(("request_", "told"), MISSES.values(), ids=MISSES)
def test_any_difference_is_a_miss(tmp_path, request_, told):
    chat = entry("https://pay.test/chat?v=1", method="POST", sent={"text": '{"n":1}'})
    replay = replay_of(tmp_path, entry("https://pay.test/other"), chat)
    assert replay.answer(Request("POST", "/chat?v=1", (), b'{"n": 1}')).status == 200
    with pytest.raises(MissError) as caught:
        replay.answer(request_)
    assert told in str(caught.value)
