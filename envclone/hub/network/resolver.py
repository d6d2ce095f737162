"""What each caller is told about a name. No other DNS server is ever asked."""

from envclone.faults.edge import Moment
from envclone.hub.hub import Hub
from envclone.hub.network.border import Border
from envclone.hub.network.directory import Caller, Directory, lookup_route
from envclone.hub.network.dns_messages import ANY, NO_SUCH_NAME, PTR, REFUSED, SERVER_FAILURE, A, Answer, Question

REVERSE_ZONE = ".in-addr.arpa"


class Resolver:
    def __init__(self, hub: Hub, directory: Directory, exits: Border) -> None:
        self._hub = hub
        self._directory = directory
        self._exits = exits
        self._turns: dict[str, int] = {}

    def resolve(self, source: str, question: Question) -> Answer:
        caller, name = self._directory.callers.get(source), question.name
        if caller is None:
            return Answer(REFUSED)
        if name.endswith(".arpa"):
            return self._reverse(caller, question)
        wants_address = question.kind in (A, ANY)
        own = [caller.own_address] if self._directory.is_own_name(caller, name) else []
        found = self._directory.find(caller, name)
        if own and not found:
            return Answer(addresses=own if wants_address else [])
        if not found and not self._exits.permits(caller, name, None):
            return Answer(NO_SUCH_NAME)
        if not wants_address:
            return Answer()  # Faults are not asked, so a lookup of both A and AAAA draws and counts once.
        if not found:
            address = self._exits.address_for(caller, name)
            return Answer(addresses=[address]) if address else Answer(SERVER_FAILURE)
        # Clients take the first, so those that share a name have turns at it.
        turn = self._turns[name] = self._turns.get(name, -1) + 1
        found = found[turn % len(found) :] + found[: turn % len(found)]
        addresses = own + [
            address
            for member, address in found
            if self._hub.judge(lookup_route(caller, member), Moment.RESOLVING) is None
        ]
        # Resolvers take only this failure as final. After SERVFAIL they ask again, and musl waits out its timeout.
        return Answer(addresses=addresses) if addresses else Answer(NO_SUCH_NAME)

    def _reverse(self, caller: Caller, question: Question) -> Answer:
        address = ".".join(reversed(question.name.removesuffix(REVERSE_ZONE).split(".")))
        name = self._directory.name_at(caller, address)
        if name is None:
            return Answer(NO_SUCH_NAME)
        return Answer(name=name if question.kind in (PTR, ANY) else None)
