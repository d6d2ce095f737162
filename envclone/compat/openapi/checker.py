"""The checker of OpenAPI: a client that was written against one document meets the server of another."""

from collections.abc import Iterator
from contextlib import suppress

from envclone.compat.extract import Extractor
from envclone.compat.limits import Undecided
from envclone.compat.openapi.calls import Calls
from envclone.compat.openapi.dialect import OpenApiDialect
from envclone.compat.openapi.fragments import chosen_api, named_schema, schemas_of
from envclone.compat.openapi.model import Api
from envclone.compat.openapi.reader import version_of
from envclone.compat.openapi.routing import Routes
from envclone.compat.openapi.schemas import Flow, flows_of, reply_schemas, request_schemas
from envclone.compat.references import Node, root_of
from envclone.compat.result import Compatibility
from envclone.compat.side import Side


def validate(side: Side) -> None:
    with suppress(Undecided):
        side.loaded(_checked_api if describes_calls(side) else _message)


def compare(left: Side, right: Side, strict: bool) -> Compatibility:
    for side in (left, right):
        validate(side)  # Bad input outranks doubt.
    for side in (left, right):
        if not describes_calls(side):
            raise Undecided(f"{side.name}#{side.fragment} is one schema, and the other side describes calls")
    called, served = left.loaded(_checked_api), right.loaded(_checked_api)
    if not (called.operations or called.webhooks or called.doubts):
        raise Undecided(f"{left.name} has no operations, so nothing was proved; list its calls under paths")
    return Calls(left, right, served, right.loaded(_routes), strict).compare(called)


def describes_calls(side: Side) -> bool:
    return named_schema(side) is None


def payload(side: Side, *, sending: bool) -> Side:
    """A message on a queue is neither a request nor a reply, so `readOnly` and `writeOnly` hide nothing."""
    return side.loaded(_message)


def _message(side: Side) -> Side:
    root = root_of(side)
    version, schema = version_of(root), named_schema(side)
    if schema is None:
        schemas = schemas_of(root)
        example = f"{schemas.pointer}/{next((name for name, _ in schemas.members()), 'NAME')}"
        raise Undecided(
            f"{side.name} describes calls, not one message; name a schema in it, as in {side.name}{example}"
        )
    return Extractor(OpenApiDialect(root, version, None, sending=False)).extract(schema)


def _routes(side: Side) -> Routes:
    return Routes(side.loaded(_checked_api).operations)


def _checked_api(side: Side) -> Api:
    """Every schema is looked at, so that a mistake shows whoever the consumer is, and every file is read."""
    api = chosen_api(side)
    for flow, schema in _schemas(side, api):
        with suppress(Undecided, RecursionError):
            flow.accepted(schema)
    return api


def _schemas(side: Side, api: Api) -> Iterator[tuple[Flow, Node]]:
    flows = flows_of(side)
    outgoing = (*api.webhooks, *(callback for each in api.operations for callback in each.callbacks))
    for operations, there, back in (
        (api.operations, flows.to_api, flows.from_api),
        (outgoing, flows.from_api, flows.to_api),
    ):
        for operation in operations:
            yield from ((there, schema) for schema in request_schemas(operation))
            yield from ((back, schema) for schema in reply_schemas(operation))
