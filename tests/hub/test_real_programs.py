"""Clients and servers that we did not write."""

import asyncio
import subprocess
import threading
from random import Random

import aiohttp
import httpx
import pytest
from websockets.exceptions import ConnectionClosedError
from websockets.sync.client import connect
from websockets.sync.server import serve

from envclone.faults.blackhole import Blackhole
from envclone.faults.error import Error
from envclone.faults.lose_reply import LoseReply
from envclone.faults.reset import Reset
from tests.hub.rig import EDGE, PATIENCE, accepts_connections, eventually, free_port
from tests.support.tools import require_tool

NGINX_CONFIG = """
daemon off; master_process off; pid nginx.pid; events {}
http {
  access_log off; gzip on; gzip_types *;
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
  server { listen 127.0.0.1:PORT; root .; add_header X-Connection $connection always; }
}
"""


@pytest.fixture
def nginx(tmp_path):
    address = ("127.0.0.1", free_port())
    (tmp_path / "nginx.conf").write_text(NGINX_CONFIG.replace("PORT", str(address[1])))
    with subprocess.Popen([require_tool("nginx"), "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            assert eventually(lambda: accepts_connections(address))
            yield address
        finally:
            process.terminate()


def test_nginx_serves_every_kind_of_reply_on_one_connection(rig, nginx, tmp_path):
    content = Random(1).randbytes(2 << 20)
    (tmp_path / "file").write_bytes(content)
    with httpx.Client(base_url=rig.url(nginx), trust_env=False, timeout=PATIENCE) as client:
        chunked = client.get("/file")
        sized = client.get("/file", headers={"Accept-Encoding": "identity"})
        unchanged = client.get("/file", headers={"If-None-Match": sized.headers["ETag"]})
        replies = [chunked, sized, unchanged, client.head("/file"), client.post("/file", content=iter([b"a", b"b"]))]
    assert chunked.headers["Transfer-Encoding"] == "chunked"
    assert chunked.content == sized.content == content
    assert [reply.status_code for reply in replies] == [200, 200, 304, 200, 405]
    assert len({reply.headers["X-Connection"] for reply in replies}) == 1
    assert rig.calls() == {EDGE: 5}


SYMPTOMS = {
    "reset": (Reset(), httpx.ReadError, []),
    "blackhole": (Blackhole(), httpx.ReadTimeout, []),
    "error": (Error(), httpx.HTTPStatusError, []),
    "lose-reply": (LoseReply(), httpx.ReadError, ["/faulted"]),
}


@pytest.mark.parametrize(("fault", "symptom", "delivered"), SYMPTOMS.values(), ids=SYMPTOMS.keys())
def test_httpx_sees_a_fault_begin_and_end(rig, echo, fault, symptom, delivered):
    with httpx.Client(base_url=rig.url(echo.server_address), trust_env=False, timeout=PATIENCE) as client:
        client.get("/before")
        rule = rig.add(fault)
        with pytest.raises(symptom):
            client.get("/faulted", timeout=0.2 if symptom is httpx.ReadTimeout else PATIENCE).raise_for_status()
        assert eventually(lambda: rig.fired(rule) == 1)
        rig.remove(rule)
        assert client.get("/after").status_code == 200
    assert echo.seen == ["/before", *delivered, "/after"]


def test_concurrent_requests_keep_their_own_replies_and_every_error_is_counted(rig, echo):
    echo.socket.listen(64)
    url = rig.url(echo.server_address)
    rule = rig.add(Error(), probability=0.3)

    async def post(session, body):
        async with session.post(url, data=body, expect100=len(body) % 2 == 0) as reply:
            assert reply.status == 503 or await reply.read() == body
            return reply.status

    async def load():
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=16)) as session:
            return await asyncio.gather(*(post(session, bytes([size]) * size * 99) for size in range(1, 201)))

    statuses = asyncio.run(load())
    assert 0 < statuses.count(503) == rig.remove(rule) == 200 - len(echo.seen)
    assert rig.calls() == {EDGE: 200}


def test_a_websocket_works_until_it_is_reset(rig):
    def echo_messages(websocket):
        for message in websocket:
            websocket.send(message)

    with serve(echo_messages, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with connect(rig.url(server.socket.getsockname()).replace("http", "ws"), proxy=None) as websocket:
            for message in ("hello", Random(1).randbytes(500_000)):
                websocket.send(message)
                assert websocket.recv(PATIENCE) == message
            rule = rig.add(Reset())
            with pytest.raises(ConnectionClosedError):
                websocket.recv(PATIENCE)
    assert rig.remove(rule) == 1
