"""A shared cloud that ends during a trial. Nothing tells the keeper of that."""

import asyncio

import pytest

from envclone.cloud.gateway import Gateway
from envclone.cloud.tenant import Tenant
from tests.cloud.emulator import running_emulator


class Proxy:
    """Like a published port, it accepts connections whether or not anything is behind it."""

    session = "first"

    async def serve(self, reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        if self.session:
            body = b'{"session_id": "%b"}' % self.session.encode()
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))
        writer.close()


async def trouble_when(session, *, is_called):
    proxy = Proxy()
    async with await asyncio.start_server(proxy.serve, "127.0.0.1", 0) as cloud:
        url = "http://{}:{}".format(*cloud.sockets[0].getsockname())
        gateway = Gateway(url, Tenant("123456789012", "p-"), lambda *use: None)
        await gateway.look_at_cloud()
        proxy.session = session
        if is_called:
            async with await asyncio.start_server(gateway.serve, "127.0.0.1", 0) as door:
                reader, writer = await asyncio.open_connection(*door.sockets[0].getsockname())
                writer.write(b"GET /files HTTP/1.1\r\nHost: aws.test\r\n\r\n")
                assert await reader.read() == b""
                writer.close()
            proxy.session = "first"
        await gateway.look_at_cloud()
    return gateway.trouble and gateway.trouble.removeprefix(f"at {url} ")


@pytest.mark.parametrize(
    ("session", "is_called", "trouble"),
    [("first", False, None), ("second", False, "was restarted"), (None, True, "stopped answering")],
)
def test_a_cloud_that_was_away_or_restarted_is_noticed(session, is_called, trouble):
    assert asyncio.run(trouble_when(session, is_called=is_called)) == trouble


def test_a_trial_whose_cloud_ends_unnoticed_by_its_services_is_invalid(project, tmp_path_factory):
    with running_emulator(tmp_path_factory.mktemp("cloud")) as cloud:
        project.write("envclone.yaml", {"cloud": f"http://127.0.0.1:{cloud.port}"})
        project.service("web")
        project.write("localstack/ready.d/nothing.sh", "true")
        end = f"kill -9 {cloud.pid}; until ps -o stat= -p {cloud.pid} | grep -q Z; do sleep 0.01; done; echo 0"
        result = project.trial(
            workload={"target": "web", "count": 1},
            faults=[{"kind": "latency", "target": "workload -> web", "delay": "1ms"}],
            probes={"lost": {"command": end}},
            expect=["lost == 0"],
        )
    assert (result.verdict, "stopped answering" in result.reason) == ("invalid", True), result.reason
