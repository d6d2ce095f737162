"""One cycle with the Docker SDK alone, of the Compose services that it reads as JSON from standard input.

It is the least that keeps the file's order: create all at once, start each when those that it needs are healthy, poll
its port from the host, run its health check once, and at the end kill and remove all at once.
"""

import json
import os
import socket
import sys
import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import docker

from benchmarks.front import FRONT, PORT, ask_front

START_SECONDS = 60


class Cycle:
    def __init__(self, services: dict[str, Any]) -> None:
        self._services = services
        self._api = docker.APIClient(**docker.utils.kwargs_from_env(), max_pool_size=2 * len(services))
        self._network = f"envclone-benchmark-{os.urandom(4).hex()}"
        self._containers: dict[str, str] = {}
        self._healthy: dict[str, Future[Any]] = {}

    def run(self) -> None:
        self._api.create_network(self._network)
        try:
            with ThreadPoolExecutor(len(self._services)) as pool:
                for name in self._services:
                    self._submit(pool, name)
            ports = self._healthy[FRONT].result()["NetworkSettings"]["Ports"]
            ask_front(int(ports[f"{PORT}/tcp"][0]["HostPort"]))
        finally:
            with ThreadPoolExecutor(len(self._services)) as pool:
                list(pool.map(lambda id: self._api.remove_container(id, force=True, v=True), self._containers.values()))
            self._api.remove_network(self._network)

    def _submit(self, pool: ThreadPoolExecutor, name: str) -> Future[Any]:
        if name not in self._healthy:
            needed = [self._submit(pool, other) for other in self._services[name].get("depends_on", ())]
            self._healthy[name] = pool.submit(self._bring_up, name, needed)
        return self._healthy[name]

    def _bring_up(self, name: str, needed: list[Future[Any]]) -> Any:
        container = self._containers[name] = self._create(name)
        for other in needed:
            other.result()
        self._api.start(container)
        inspected = self._api.inspect_container(container)
        exposed = next(iter(inspected["Config"].get("ExposedPorts") or [f"{PORT}/tcp"]))
        wait_for(inspected["NetworkSettings"]["Networks"][self._network]["IPAddress"], int(exposed.split("/")[0]))
        check = self._api.exec_create(container, self._services[name]["healthcheck"]["test"][1:])
        self._api.exec_start(check)
        if self._api.exec_inspect(check)["ExitCode"]:
            raise RuntimeError(f"{name} is not healthy")
        return inspected

    def _create(self, name: str) -> str:
        api, service = self._api, self._services[name]
        published = {PORT: ("127.0.0.1",)} if name == FRONT else {}
        created = api.create_container(
            service["image"],
            service.get("command"),
            environment=service.get("environment"),
            ports=list(published),
            host_config=api.create_host_config(
                binds=service.get("volumes"), port_bindings=published, network_mode=self._network
            ),
            networking_config=api.create_networking_config({self._network: api.create_endpoint_config(aliases=[name])}),
        )
        return str(created["Id"])


def wait_for(address: str, port: int) -> None:
    deadline = time.monotonic() + START_SECONDS
    while True:
        try:
            return socket.create_connection((address, port), 1).close()
        except OSError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.01)


if __name__ == "__main__":
    Cycle(json.load(sys.stdin)).run()
