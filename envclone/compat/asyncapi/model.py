"""An AsyncAPI document in one form, whichever version it is written in."""

from dataclasses import dataclass, field, replace

from envclone.compat.asyncapi.schemas import Schema
from envclone.compat.references import Node

PARTS = ("payload", "headers", "key")


@dataclass(eq=False)
class Message:
    node: Node
    names: tuple[str, ...] = ()
    """All that it is called, by which its namesake in another document is found."""
    parts: dict[str, Schema] = field(default_factory=dict)
    content_type: str = ""
    correlation: str = ""
    doubt: str = ""
    """Why it could not be read."""

    def __str__(self) -> str:
        return f"message {self.names[0]}" if self.names else "a message"


@dataclass(eq=False)
class Channel:
    node: Node
    key: str
    address: str
    """Its key, if it states none."""
    has_address: bool = True
    parameters: dict[str, Schema] = field(default_factory=dict)
    """Those that are more than any string."""
    listed: list[Message] = field(default_factory=list)
    flows: list["Flow"] = field(default_factory=list)

    @property
    def directions(self) -> set[bool]:
        return {flow.sends for flow in self.flows}

    def going(self, sends: bool) -> list["Flow"]:
        return [flow for flow in self.flows if flow.sends == sends]


@dataclass(eq=False)
class Flow:
    """An operation, or its reply. `sends` is said of the application that the document describes."""

    node: Node
    sends: bool
    messages: list[Message]
    channel: Channel | None
    is_reply: bool = False
    reply: "Flow | None" = None
    location: str = ""
    """Of a reply: where the request says that it should go."""


@dataclass(eq=False)
class Document:
    root: Node
    channels: list[Channel]

    @property
    def id(self) -> object:
        return self.root.get("id").value

    def is_about_the_same_as(self, other: "Document") -> bool:
        """Whether the two name one application, by its id or by its title."""
        title, others = (each.root.get("info").get("title").value for each in (self, other))
        return title == others or (self.id is not None and self.id == other.id)


def messages_of(flows: list[Flow]) -> list[Message]:
    return list(dict.fromkeys(message for flow in flows for message in flow.messages))


def merged(channels: list[Channel]) -> Channel:
    """Version 3 lets several channels have one address."""
    listed = [message for channel in channels for message in channel.listed]
    return replace(channels[0], listed=listed, flows=[flow for channel in channels for flow in channel.flows])
