"""A client, written against one document, meeting the application that another describes."""

from envclone.compat.asyncapi.addresses import Addresses, parameter_findings, routing_findings, shape
from envclone.compat.asyncapi.delivery import Delivery
from envclone.compat.asyncapi.findings import Findings
from envclone.compat.asyncapi.model import Channel, Document, Flow, merged, messages_of


class Calls:
    """`mirrored` says that the client's document describes the client, so that each action is the other's opposite."""

    def __init__(self, client: Document, application: Document, delivery: Delivery, *, mirrored: bool) -> None:
        self._used = [channel for channel in Addresses(client.channels).distinct if channel.flows]
        self._offered, self._application = Addresses(application.channels), application
        self._delivery, self._mirrored = delivery, mirrored

    @property
    def has_every_direction(self) -> bool:
        requests = ((channel, flow) for channel in self._used for flow in channel.flows if not flow.is_reply)
        return all(self._counterparts(channel, flow.sends != self._mirrored) for channel, flow in requests)

    def findings(self) -> Findings:
        found = Findings()
        for channel in self._used:
            for stated in (False, True):
                if flows := [flow for flow in channel.going(stated) if not flow.is_reply]:
                    sends = stated != self._mirrored
                    about = f"{channel.address}, {'from' if sends else 'to'} the application"
                    context = {"channel": channel.address, "action": "send" if sends else "receive"}
                    found.add(self._on_channel(channel, flows, sends), about, **context)
        return found

    def _counterparts(self, channel: Channel, sends: bool) -> list[Channel]:
        # A client that listens with a parameter hears every address that is a case of it.
        cases = self._offered.cases_of(channel) if sends else []
        return [other for other in (*self._offered.find(channel), *cases) if other.going(sends)]

    def _on_channel(self, channel: Channel, flows: list[Flow], sends: bool) -> Findings:
        found = Findings()
        if not (others := self._counterparts(channel, sends)):
            there = self._offered.find(channel)
            lacks = f"does not {'send' if sends else 'receive'} there" if there else "has no such channel"
            at = there[0].node if there else self._application.root.get("channels")
            does = "listens" if sends else "sends"
            found.add_break(f"the client {does} ({flows[0].node.place}), but the application {lacks} ({at.place})")
            return found
        for other in others:
            found.add(routing_findings(channel, other))
        tried = [parameter_findings(channel, other, self._delivery, client_sends=not sends) for other in others]
        if not any(each.holds for each in tried):
            found.add(tried[0])
        theirs = merged([other for other, each in zip(others, tried, strict=True) if not each.breaks] or others).going(
            sends
        )
        # A listener also hears the replies that are sent to its address.
        own = channel.going(flows[0].sends) if sends else flows
        found.add(self._exchanged(own, theirs, sends))
        for flow in flows:
            found.add(self._replies(flow, theirs, sends), "the reply", reply=True)
        return found

    def _exchanged(self, own: list[Flow], theirs: list[Flow], sends: bool) -> Findings:
        sent, accepted = (theirs, own) if sends else (own, theirs)
        return self._delivery.of(messages_of(sent), messages_of(accepted))

    def _replies(self, flow: Flow, theirs: list[Flow], sends: bool) -> Findings:
        found = Findings()
        if flow.reply is None and not sends:
            return found  # The client does not wait for one.
        if flow.reply is None and not any(other.reply for other in theirs):
            return found
        for other in self._same_operations(flow, theirs, sends):
            if flow.reply and other.reply:
                found.add(self._both_reply(flow.reply, other.reply, not sends))
            elif flow.reply and not sends:
                found.add(self._unlinked(flow.reply, other, self._offered, by_application=True))
            elif other.reply and sends:
                found.add(self._unlinked(other.reply, flow, Addresses(self._used), by_application=False))
        return found

    def _same_operations(self, flow: Flow, theirs: list[Flow], sends: bool) -> list[Flow]:
        """Of the application's operations on a channel, those that the client's stands for."""
        theirs = [other for other in theirs if not other.is_reply] or theirs
        if len(theirs) == 1:
            return theirs
        names = {name for message in flow.messages for name in message.names}
        sharing = [other for other in theirs if any(names.intersection(each.names) for each in other.messages)]
        sharing = sharing or [other for other in theirs if self._exchanged([flow], [other], sends).holds]
        namesakes = [other for other in sharing or theirs if other.node.keys[-1:] == flow.node.keys[-1:]]
        covered = {name for other in namesakes for message in other.messages for name in message.names}
        if namesakes and all(not each.names or covered.intersection(each.names) for each in flow.messages):
            return namesakes
        return sharing or theirs

    def _both_reply(self, own: Flow, theirs: Flow, sends: bool) -> Findings:
        found = Findings()
        if (own_address := _destination(own)) != (their_address := _destination(theirs)):
            reason = (
                f"for the client it goes to {own_address or 'no stated address'} ({own.node.place}), "
                f"but for the application to {their_address or 'no stated address'} ({theirs.node.place})"
            )
            if own_address and their_address and bool(own.location) == bool(theirs.location):
                found.add_break(reason)
            elif own_address and (their_address or own.channel):
                found.doubts.append(reason)
        found.add(self._exchanged([own], [theirs], sends))
        if sends and own.channel and theirs.channel and theirs.channel.has_address:
            unasked = [
                flow for each in self._offered.find(theirs.channel) for flow in each.going(True) if not flow.is_reply
            ]
            heard = [flow for each in self._used if shape(each) == shape(own.channel) for flow in each.going(own.sends)]
            found.add(self._exchanged(heard, unasked, sends))
        return found

    def _unlinked(self, reply: Flow, request: Flow, addresses: Addresses, *, by_application: bool) -> Findings:
        """One side awaits a reply that the other does not link to the request, as version 2 cannot."""
        stated = by_application or self._mirrored
        channels = addresses.find(reply.channel) if reply.channel else []
        if answers := [flow for channel in channels for flow in channel.going(stated)]:
            return self._delivery.of(messages_of(answers), reply.messages)
        waits, silent = ("the client", "the application") if by_application else ("the application", "the client")
        reason = f"{waits} waits for it ({reply.node.place}), but {silent} states none ({request.node.place})"
        # In version 2, a reply to an address that the request gives cannot be stated at all.
        is_unsayable = request.node.keys[-1:] in (("publish",), ("subscribe",)) and not _is_fixed(reply)
        return Findings(doubts=[reason]) if is_unsayable else Findings([reason])


def _is_fixed(reply: Flow) -> bool:
    return reply.channel is not None and reply.channel.has_address and not reply.location


def _destination(reply: Flow) -> str:
    return shape(reply.channel) if reply.channel and _is_fixed(reply) else reply.location
