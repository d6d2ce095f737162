"""The keeper's handle on a hub in a pod."""

from collections.abc import Sequence
from ipaddress import IPv4Address

from envclone.hub.cluster.front import Front
from envclone.hub.tunnel.remote import RemoteHub


class PodHub(RemoteHub):
    async def expect(self, fronts: Sequence[Front]) -> str:
        """It comes before `open`. Returns the address at which the hub will serve DNS."""
        return await self._ask(lambda address: str(IPv4Address(address)), "expect", list(fronts))

    def set_front(self, front: Front) -> None:
        self._tell(0, "set_front", front)

    async def routed(self) -> None:
        """Wait until every Service leads to the hub."""
        await self._ask(lambda _: None, "routed")

    def place(self, member: str, replica: int, address: str | None) -> None:
        self._tell(0, "place", member, replica, address)

    async def is_held_in(self) -> bool:
        """It is kept from what the policy forbids, while it reaches what the policy allows."""
        return await self._ask(lambda reached: list(reached) == [False, True], "test_seal")
