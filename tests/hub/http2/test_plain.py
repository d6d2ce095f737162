"""HTTP/2 that is not gRPC, between curl and nginx; TLS; and bytes that break the protocol."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from random import Random

import grpc
import pytest

from benchmarks.peers import running
from envclone.faults.cut_stream import CutStream
from envclone.faults.error import Error
from envclone.faults.lose_reply import LoseReply
from envclone.faults.respond import Respond
from envclone.faults.rule import Match
from envclone.faults.slow_stream import SlowStream
from envclone.faults.throttle import Throttle
from envclone.faults.truncate import Truncate
from envclone.hub.http2 import frames
from envclone.hub.http2.frames import Frame, FrameReader
from envclone.hub.http2.grpc import Messages
from envclone.hub.http2.preface import PREFACE
from envclone.hub.watch.operations import SeenOperation, read_operations
from envclone.hub.watch.records import Gap, read_recording
from tests.hub.http2.stock import PATIENCE, SERVICE
from tests.hub.rewriting.rigging import mutate, outcome
from tests.hub.rig import EDGE, FOREVER, accepts_connections, eventually, free_port, is_silent, read, read_to_end

SETTINGS = frames.settings_frame([]).encode()
LARGE = Random(0).randbytes(3 << 20)
EVENTS = b"data: 1\n\ndata: 2\n\ndata: 3\n\n"
NGINX = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
  access_log off; types {{ text/event-stream sse; }}
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
  server {{ listen 127.0.0.1:{port} http2; root .; }}
}}
"""


@pytest.fixture(scope="module")
def nginx(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("nginx"), free_port()
    (folder / "nginx.conf").write_text(NGINX.format(port=port))
    (folder / "large").write_bytes(LARGE)
    (folder / "events.sse").write_bytes(EVENTS)
    with running("nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"):
        assert eventually(lambda: accepts_connections(("127.0.0.1", port)))
        yield ("127.0.0.1", port)


def curl(url, *options):
    command = ["curl", "-sS", "--noproxy", "*", "--http2-prior-knowledge", *options, url]
    return subprocess.run(command, capture_output=True, timeout=PATIENCE, check=False)


needs_programs = pytest.mark.skipif(
    not (shutil.which("curl") and (shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin"))),
    reason="needs curl and nginx",
)


@needs_programs
@pytest.mark.parametrize("protocol", ["http", "auto"])
def test_curl_gets_what_nginx_sent(rig, nginx, protocol):
    url = rig.url(nginx, protocol)
    assert curl(f"{url}/large?a=1").stdout == LARGE
    assert curl(f"{url}/large", "--head").stdout.startswith(b"HTTP/2 200")
    assert rig.calls() == {EDGE: 2}
    assert (
        SeenOperation("GET", "/large", ("a",), (200,)) in read_operations(rig.call(rig.hub.operations))[EDGE].operations
    )
    assert eventually(lambda: rig.open_links() == 0)


# What curl's output has in it or ends with, and whether it fails.
OUTCOMES = {
    "error": (Error("NOT_FOUND"), b"HTTP/2 404", b'"Injected by envclone"}', False),
    "throttle": (Throttle(), b"retry-after: 1", b"}", False),
    "respond": (Respond(201, '{"left": 0}'), b"HTTP/2 201", b'\r\n{"left": 0}', False),
    "lose-reply": (LoseReply(), b"", b"", True),
    "truncate": (Truncate(4), b"", b"", True),
    "cut-stream": (CutStream(2), b"", b"", True),
    "a silent cut": (CutStream(2, "silent"), b"HTTP/2 200", b"\r\ndata: 1\n\ndata: 2\n\n", False),
    "an error event": (CutStream(2, "error"), b"data: 2\n\nevent: error\n", b"}\n\n", False),
}


@needs_programs
@pytest.mark.parametrize(("fault", "part", "end", "fails"), OUTCOMES.values(), ids=OUTCOMES)
def test_faults_speak_plain_http_to_curl(rig, nginx, fault, part, end, fails):
    url, rule = rig.url(nginx) + "/events.sse", rig.add(fault, match=Match("GET", "/events*"))
    result = curl(url, "--include")
    assert (part in result.stdout, result.stdout.endswith(end), bool(result.returncode)) == (True, True, fails), result
    assert b"data: 3" not in result.stdout
    assert rig.remove(rule) == 1
    assert curl(url).stdout == EVENTS


@needs_programs
def test_slow_stream_lets_the_head_pass(rig, nginx):
    url, rule = rig.url(nginx) + "/events.sse", rig.add(SlowStream(FOREVER))
    assert curl(url, "--head").stdout.startswith(b"HTTP/2 200")
    assert rig.fired(rule) == 0
    assert curl(url, "--max-time", "0.5").stdout == b""


@needs_programs
@pytest.mark.parametrize(
    ("fault", "match"), [(mutate("$.a"), None), (Error(), Match(tool="a"))], ids=["mutate", "tool"]
)
def test_a_fault_that_needs_the_body_says_that_it_missed_it(rig, nginx, fault, match):
    url, rule = rig.url(nginx) + "/events.sse", rig.add(fault, match=match)
    assert curl(url, "--data", "{}", "--include").stdout.startswith(b"HTTP/2 405")
    assert outcome(rig, rule) == (0, 1)


def test_validation_and_learning_do_not_claim_to_have_read_grpc(rig, stock, connect):
    rig.call(rig.hub.record, [EDGE])
    assert connect([stock.address], protocol="auto").get() == b"hi"
    recording = read_recording(rig.call(rig.hub.take_recording, False))
    assert (recording.records, recording.gaps) == ((), {(EDGE, Gap.UNREAD): 1})
    assert rig.call(rig.hub.operations) == []


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_tls_passes_and_is_counted_as_hiding_requests(rig, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=stock.test"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    handlers = {"Get": grpc.unary_unary_rpc_method_handler(lambda request, context: request)}
    server = grpc.server(ThreadPoolExecutor(1), [grpc.method_handlers_generic_handler(SERVICE, handlers)])
    port = server.add_secure_port(
        "127.0.0.1:0", grpc.ssl_server_credentials([(key.read_bytes(), certificate.read_bytes())])
    )
    server.start()
    address, rule = "{}:{}".format(*rig.route("grpc", [("127.0.0.1", port)])), rig.add(Error())
    options = [("grpc.ssl_target_name_override", "stock.test"), ("grpc.enable_http_proxy", 0)]
    try:
        with grpc.secure_channel(address, grpc.ssl_channel_credentials(certificate.read_bytes()), options) as channel:
            assert [channel.unary_unary(f"/{SERVICE}/Get")(b"hi", timeout=PATIENCE) for _ in "ab"] == [b"hi", b"hi"]
    finally:
        server.stop(0).wait()
    assert (rig.fired(rule), rig.call(rig.hub.unjudged, rule), rig.calls()) == (0, (1, 0), {EDGE: 1})


@pytest.mark.parametrize("protocol", ["grpc", "http", "auto"])
def test_a_callee_may_greet_first_and_the_preface_may_come_in_pieces(rig, protocol):
    wire = rig.wire(protocol)
    caller, callee = wire.connect(), wire.accept()
    callee.sendall(frames.settings_frame([(3, 7), (frames.INITIAL_WINDOW_SIZE, 1)]).encode())
    assert is_silent(caller)
    caller.sendall(PREFACE[:2])
    assert is_silent(callee)
    caller.sendall(PREFACE[2:] + SETTINGS)
    assert read(callee, len(PREFACE)) == PREFACE
    assert next(FrameReader().read(read(caller, 15))).settings == [(3, 7)]


def test_a_callee_that_speaks_only_http1_is_heard(rig):
    wire = rig.wire("http")
    caller = wire.connect()
    caller.sendall(PREFACE + SETTINGS)
    callee = wire.accept()
    callee.sendall(b"HTTP/1.1 505 No\r\n\r\n")
    assert read(caller, 12) == b"HTTP/1.1 505"


BROKEN = {
    "headers that cannot be decoded": Frame(frames.HEADERS, frames.END_HEADERS, 1, b"\xff\xff"),
    "an even stream": Frame(frames.HEADERS, frames.END_HEADERS, 2, b"\x82"),
    "more padding than frame": Frame(frames.HEADERS, frames.END_HEADERS | frames.PADDED, 1, b"\x09"),
    "a stray continuation": Frame(frames.CONTINUATION, frames.END_HEADERS, 1, b""),
    "a short ping": Frame(frames.PING, 0, 0, b"x"),
    "data on no stream": Frame(frames.DATA, 0, 0, b"x"),
    "a ping on a stream": Frame(frames.PING, 0, 1, bytes(8)),
}


@pytest.mark.parametrize("frame", BROKEN.values(), ids=BROKEN)
def test_a_broken_frame_ends_the_connection_with_a_protocol_error(rig, frame):
    wire = rig.wire("grpc")
    caller, callee = wire.connect(), wire.accept()
    caller.sendall(PREFACE + SETTINGS)
    callee.sendall(SETTINGS)
    assert read(caller, len(SETTINGS)) == SETTINGS
    caller.sendall(frame.encode())
    *_, last = FrameReader().read(read_to_end(caller))
    assert (last.kind, last.payload[7]) == (frames.GOAWAY, frames.PROTOCOL_ERROR)
    with pytest.raises(ConnectionResetError):
        read_to_end(callee)
    assert eventually(lambda: rig.open_links() == 0)


def test_messages_are_found_however_they_are_split():
    body = b"".join(b"\x00" + size.to_bytes(4, "big") + bytes(size) for size in (0, 3, 300, 0))
    for step in range(1, 20):
        messages = Messages()
        starts = [at + start for at in range(0, len(body), step) for start in messages.starts(body[at : at + step])]
        assert starts == [0, 5, 13, 318]


def test_the_hub_starts_without_http2():
    program = "import sys, envclone.hub.hub; print([m for m in sys.modules if 'hpack' in m or 'http2.relay' in m])"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout == b"[]\n"
