"""Two documents that describe the two ends of one queue or topic."""

from envclone.compat.asyncapi.addresses import Addresses, routing_findings
from envclone.compat.asyncapi.delivery import Delivery
from envclone.compat.asyncapi.findings import Findings
from envclone.compat.asyncapi.model import Channel, Message, messages_of
from envclone.compat.asyncapi.selection import carried, choices, document_of
from envclone.compat.limits import Undecided
from envclone.compat.side import Side


def queue_findings(sender: Side, receiver: Side, delivery: Delivery) -> Findings:
    found, has_compared = Findings(), False
    is_one_application = document_of(sender).is_about_the_same_as(document_of(receiver))
    for written, read in _pairs(sender, receiver, found):
        found.add(routing_findings(written, read), read.key)
        for sent, accepted in _messages(written, read, is_one_application):
            if sent and accepted:
                has_compared = has_compared or any(message.parts or message.doubt for message in accepted)
                found.add(delivery.of(sent, accepted), read.key, channel=written.address or read.address)
            else:
                found.doubts.append(f"{read.key}: {(read if sent else written).node.place} lists no message")
    if found.holds and not has_compared:
        raise Undecided(f"{receiver.name} states no payload for what it reads, so nothing was proved")
    return found


def _pairs(sender: Side, receiver: Side, found: Findings) -> list[tuple[Channel, Channel]]:
    written, read = (Addresses(document_of(side).channels) for side in (sender, receiver))
    if len(written.distinct) == len(read.distinct) == 1:
        # The contracts say that this is one queue, whatever each document calls it.
        [one], [other] = written.distinct, read.distinct
        if one.has_address and other.has_address and not _meeting(written, other):
            both = f"{one.address} ({one.node.place}) and {other.address} ({other.node.place})"
            found.warnings.append(f"the two sides give the channel different addresses: {both}")
        return [(one, other)]
    met = {channel: _meeting(written, channel) for channel in read.distinct}
    pairs = [(other, channel) for channel, others in met.items() for other in others]
    # What goes from the receiver to the sender is another queue.
    pairs = [pair for pair in pairs if (pair[0].directions, pair[1].directions) != ({False}, {True})]
    if not pairs:
        several = sender if len(written.distinct) != 1 else receiver
        advice = choices(several, document_of(several))
        raise Undecided(f"{receiver.name} reads no channel that {sender.name} writes; {advice}")
    # A receiver that never receives has copied the sender's document, and expects all that it copied.
    is_copy = all(channel.directions <= {True} for channel in met)
    for channel in (channel for channel, others in met.items() if channel.flows and not others):
        lacking = document_of(sender).root.get("channels").place
        reason = f"{channel.address}: the receiver names it ({channel.node.place}), but the sender does not ({lacking})"
        if is_copy and not sender.fragment and all(other.directions == {True} for other, _ in pairs):
            found.add_break(reason, channel=channel.address)
        elif not sender.fragment:
            found.warnings.append(reason)
    return pairs


def _meeting(written: Addresses, channel: Channel) -> list[Channel]:
    return [*written.find(channel), *written.cases_of(channel)]


def _messages(written: Channel, read: Channel, is_one_application: bool) -> list[tuple[list[Message], list[Message]]]:
    if is_one_application and written.directions == read.directions == {False, True}:
        return [(messages_of(written.going(sends)), messages_of(read.going(sends))) for sends in (True, False)]
    return [(carried(written, sending=True), carried(read, sending=False))]
