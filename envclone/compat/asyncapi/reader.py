"""Reading versions 2 and 3 into one model."""

from envclone.compat.asyncapi.model import Channel, Document, Flow, Message
from envclone.compat.asyncapi.read_messages import Messages
from envclone.compat.asyncapi.schemas import Schema, Schemas
from envclone.compat.asyncapi.slips import refuse_near_miss
from envclone.compat.limits import Undecided
from envclone.compat.references import Node, root_of
from envclone.compat.side import Side
from envclone.model.suggest import suggest

# Version 2 names an operation for what a client does, and version 3 for what the application does.
SENDS_BY_OPERATION = {"subscribe": True, "publish": False}
SENDS_BY_ACTION = {"send": True, "receive": False}
CHANNEL_KEYS_2 = ("description", "servers", "parameters", "bindings", "deprecated", *SENDS_BY_OPERATION)


class Reader:
    def __init__(self, side: Side) -> None:
        self.root = root = root_of(side)
        root.expect(dict)
        if (stated := root.get("asyncapi")).value is None:
            raise root.error("an AsyncAPI document starts with its version, as in `asyncapi: 3.0.0`")
        major = str(stated.value).partition(".")[0]
        if major not in ("2", "3"):
            raise Undecided(f"{stated.place} is AsyncAPI {stated.value}, and only versions 2 and 3 are read")
        self._version = int(major)
        self.schemas = Schemas(root)
        self.messages = Messages(root, self._version, self.schemas)
        self._channels: dict[object, Channel] = {}
        for key, written in root.get("channels").resolved().members():
            if self._version == 2:
                self._add_channel_2(key, written)
            else:
                self._channel_3(written, key)
        for _, operation in root.get("operations").resolved().members() if self._version == 3 else ():
            self._add_operation_3(operation.resolved())
        self.document = Document(root, list(self._channels.values()))

    def _add_channel_2(self, address: str, written: Node) -> None:
        node = written.resolved()
        channel = self._channels[address] = self._channel(node, address, address)
        # A channel is the one place where what stands beside a $ref counts.
        for key, member in (dict(node.members()) | dict(written.members())).items():
            if key in SENDS_BY_OPERATION:
                operation = member.resolved()
                refuse_near_miss(operation, "an operation of version 2", "message")
                stated = operation.get("message")
                messages = [] if stated.value is None else self.messages.choices(stated)
                channel.flows.append(
                    Flow(operation, SENDS_BY_OPERATION[key], messages or [Message(operation)], channel)
                )
            elif key not in CHANNEL_KEYS_2 and not key.startswith(("x-", "$")) and isinstance(member.value, dict):
                raise member.error(f"a channel of version 2 has no {key!r}; {suggest(key, CHANNEL_KEYS_2)}")
        channel.listed = list(dict.fromkeys(message for flow in channel.flows for message in flow.messages))

    def _channel_3(self, written: Node, key: str = "") -> Channel:
        node = written.resolved()
        if node.identity not in self._channels:
            for misplaced in SENDS_BY_OPERATION.keys() & node.expect(dict, {}).keys():
                raise node.get(misplaced).error("version 3 has no publish or subscribe; list them under `operations`")
            refuse_near_miss(node, "a channel of version 3", "messages")
            key = key or (str(node.keys[-1]) if node.keys else node.side.name)
            channel = self._channels[node.identity] = self._channel(node, key, node.get("address").expect(str, ""))
            channel.listed = [self.messages.at(each, name) for name, each in node.get("messages").resolved().members()]
        return self._channels[node.identity]

    def _channel(self, node: Node, key: str, address: str) -> Channel:
        try:
            topic = node.get("bindings").resolved().get("kafka").resolved().get("topic").expect(str, "")
        except Undecided:
            topic = ""
        channel = Channel(node, key, topic or address or key, has_address=bool(topic or address))
        for name, written in node.get("parameters").resolved().members():
            if schema := self._parameter(written.resolved()):
                channel.parameters[name] = schema
        return channel

    def _parameter(self, node: Node) -> Schema | None:
        if node.get("schema").value is not None:
            return self.schemas.at(node.get("schema"))
        if values := node.get("enum").expect(list, []):
            return self.schemas.at(node.holding({"enum": values}))
        return None

    def _add_operation_3(self, node: Node) -> None:
        node.expect(dict)
        action = node.get("action").expect(str)
        if action not in SENDS_BY_ACTION:
            raise node.get("action").error(f"{action!r} is not an action; {suggest(action, SENDS_BY_ACTION)}")
        channel = node.get("channel")
        if channel.get("$ref").value is None and channel.get("address").value is None:
            raise channel.error("an operation names its channel, as in `channel: {$ref: '#/channels/NAME'}`")
        request = self._flow(node, SENDS_BY_ACTION[action])
        if node.get("reply").value is not None:
            reply = request.reply = self._flow(node.get("reply").resolved(), not request.sends)
            reply.is_reply = True
            reply.location = reply.node.get("address").resolved().get("location").expect(str, "")

    def _flow(self, node: Node, sends: bool) -> Flow:
        channel = None if node.get("channel").value is None else self._channel_3(node.get("channel"))
        if node.get("messages").value is None:
            messages = channel.listed if channel else []
        else:
            messages = [self.messages.at(each) for each in node.get("messages").elements()]
        flow = Flow(node, sends, messages or [Message(node)], channel)
        if channel:
            channel.flows.append(flow)
        return flow
