"""The orders that a hub takes in a pod."""

import asyncio
import os
from collections.abc import Sequence
from pathlib import Path

from envclone.hub.cluster.front import Front
from envclone.hub.cluster.probes import connects
from envclone.hub.cluster.switchboard import PodSwitchboard
from envclone.hub.network import probes
from envclone.hub.network.dns_server import PORT
from envclone.hub.network.layout import Layout
from envclone.hub.tunnel.agent import Agent

ADDRESS_VARIABLE = "POD_IP"
CONTROL_TRIES = 3


class PodAgent(Agent):
    _switchboard: PodSwitchboard
    _fronts: Sequence[Front] = ()

    def expect(self, fronts: Sequence[Front]) -> str:
        """It comes before `open`. Returns the address at which the hub will serve DNS."""
        self._fronts = fronts
        return os.environ[ADDRESS_VARIABLE]

    def set_front(self, front: Front) -> None:
        self._switchboard.set_front(front)

    async def routed(self) -> None:
        await self._switchboard.routes.ready()

    def place(self, member: str, replica: int, address: str | None) -> None:
        self._switchboard.place(member, replica, address)

    def set_adrift(self, is_adrift: bool) -> None:
        if hasattr(self, "_switchboard"):
            self._switchboard.set_adrift(is_adrift)

    def hidden(self) -> list[tuple[str, str, int]]:
        """A trial asks this as it starts to count."""
        self._switchboard.count_every_call()
        return super().hidden()

    async def open_ports(self, address: str, ports: Sequence[int]) -> list[int]:
        pod = self._switchboard.roster.pod_meant(address)
        return await self._switchboard.open_ports.among(pod, ports) if pod else []

    async def ask(self, address: str, port: int, path: str) -> str | None:
        pod = self._switchboard.roster.pod_meant(address)
        return await probes.ask(pod, port, path) if pod else f"port {port} is not open"

    async def test_seal(self) -> tuple[bool, bool]:
        """Whether it reaches the API server, which the policy forbids, and the cluster's DNS, which it allows."""
        lines = map(str.split, Path("/etc/resolv.conf").read_text().splitlines())
        server = next((words[1] for words in lines if words[:1] == ["nameserver"]), None)
        api = os.environ["KUBERNETES_SERVICE_HOST"], int(os.environ["KUBERNETES_SERVICE_PORT"])
        for _ in range(CONTROL_TRIES):
            if server and await connects(server, PORT):
                return any(await asyncio.gather(connects(*api), connects(*api))), True
        return await connects(*api), False

    async def _open_switchboard(self, layout: Layout) -> None:
        self._switchboard = PodSwitchboard(self._hub, layout, self._inlet.dial_outside)
        await self._switchboard.open(os.environ[ADDRESS_VARIABLE], self._fronts)
