"""Short ways to write the schemas in the tables of cases."""

from tests.compat.generators import DRAFTS

STRING = {"type": "string"}
INTEGER = {"type": "integer"}
NUMBER = {"type": "number"}
BOOLEAN = {"type": "boolean"}


def record(required=(), /, **properties):
    return {"type": "object", "properties": properties} | ({"required": list(required)} if required else {})


def array(items, **keywords):
    return {"type": "array", "items": items, **keywords}


def text(pattern, **keywords):
    return {"type": "string", "pattern": pattern, **keywords}


def draft(number, /, **keywords):
    return {"$schema": DRAFTS[number], **keywords}
