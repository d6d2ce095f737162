"""The schemas of one document, as each end of a call sees them."""

from collections.abc import Iterator

from envclone.compat.extract import Extract, Extractor
from envclone.compat.openapi.dialect import LooseDialect, OpenApiDialect
from envclone.compat.openapi.model import Api, Operation
from envclone.compat.openapi.reader import api_of
from envclone.compat.references import Node
from envclone.compat.side import Side


class Flow:
    """One way that messages go. `hidden` is the keyword of the properties that do not go that way."""

    def __init__(self, api: Api, hidden: str) -> None:
        self._dialect = OpenApiDialect(api.root, api.version, hidden, sending=True)
        self.hints = self._dialect.hints
        self._sending = Extractor(self._dialect)
        self._receiving = Extractor(OpenApiDialect(api.root, api.version, hidden, sending=False))
        self._api, self._hidden = api, hidden
        self._loose: dict[tuple[type[LooseDialect], bool], Extractor] = {}
        self._sent: dict[Node, Extract] = {}
        self._accepted: dict[Node, Extract] = {}

    def sent(self, schema: Node) -> Extract:
        if schema not in self._sent:
            self._sent[schema] = self._sending.extract(schema)
        return self._sent[schema]

    def accepted(self, schema: Node) -> Extract:
        """As `sent`, but a hidden property may be there."""
        if schema not in self._accepted:
            sent = self.sent(schema)
            self._accepted[schema] = self._receiving.extract(schema) if self._dialect.has_hidden else sent
        return self._accepted[schema]

    def loose(self, schema: Node, reading: type[LooseDialect], *, sending: bool) -> Extract:
        if (reading, sending) not in self._loose:
            dialect = reading(self._api.root, self._api.version, self._hidden, sending=sending)
            self._loose[reading, sending] = Extractor(dialect)
        return self._loose[reading, sending].extract(schema)


class Flows:
    def __init__(self, api: Api) -> None:
        self.to_api, self.from_api = Flow(api, "readOnly"), Flow(api, "writeOnly")


def flows_of(side: Side) -> Flows:
    return side.loaded(_flows)


def _flows(side: Side) -> Flows:
    return Flows(api_of(side))


def request_schemas(operation: Operation) -> Iterator[Node]:
    yield from (parameter.schema for parameter in operation.parameters.values())
    yield from (media.schema for media in operation.body.content.values()) if operation.body else ()


def reply_schemas(operation: Operation) -> Iterator[Node]:
    for response in operation.responses.values():
        yield from (header.schema for header in response.headers.values())
        yield from (media.schema for media in response.content.values())
