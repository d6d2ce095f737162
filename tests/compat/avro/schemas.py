"""Short ways to write Avro schemas."""


def record(name="R", /, **fields):
    """A field is its type, or a pair of its type and its other keys."""
    pairs = {key: value if isinstance(value, tuple) else (value, {}) for key, value in fields.items()}
    listed = [{"name": key, "type": holds, **more} for key, (holds, more) in pairs.items()]
    return {"type": "record", "name": name, "fields": listed}


def enum(*symbols, name="E", **more):
    return {"type": "enum", "name": name, "symbols": list(symbols), **more}


def fixed(size, name="F", **more):
    return {"type": "fixed", "name": name, "size": size, **more}


def array(items):
    return {"type": "array", "items": items}


def logical(name, kind="long"):
    return {"type": kind, "logicalType": name}


def decimal(precision, scale):
    return {**logical("decimal", "bytes"), "precision": precision, "scale": scale}
