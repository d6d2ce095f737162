"""Small OpenAPI documents, with only what a case is about."""

JSON = "application/json"
STRING, INTEGER, NUMBER, BOOLEAN = ({"type": name} for name in ("string", "integer", "number", "boolean"))
FITS, BREAKS, UNKNOWN = "compatible", "incompatible", "unknown"


def api(paths, version="3.0.3", schemas=None, **top):
    if version == "2.0":
        return {"swagger": version, "paths": paths, "definitions": schemas or {}, **top}
    return {"openapi": version, "paths": paths, "components": {"schemas": schemas or {}}, **top}


def call(path="/orders", version="3.0.3", schemas=None, top=None, **operation):
    return api({path: {"post": operation}}, version, schemas, **(top or {}))


def content(schema, media_type=JSON):
    return {"content": {media_type: {"schema": schema}}}


def takes(schema, media_type=JSON, **more):
    return call(requestBody={"required": True, **content(schema, media_type)}, **more)


def gives(schema, media_type=JSON, **more):
    return call(responses={"200": content(schema, media_type)}, **more)


def parameter(schema, name="q", location="query", **more):
    return {"name": name, "in": location, "schema": schema, **more}


def query(schema, **more):
    return call(parameters=[parameter(schema, **more)])


def record(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def array(items, **more):
    return {"type": "array", "items": items, **more}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}
