"""Each format on an edge: a request flows from the consumer to the producer, and a reply or a message back."""

import pytest

NARROW, WIDE = 0, 1


def openapi(request, reply):
    def body(width):
        return {"content": {"application/json": {"schema": {"type": ("integer", "number")[width]}}}}

    operation = {"requestBody": body(request), "responses": {"200": {"description": "", **body(reply)}}}
    return {"openapi": "3.1.0", "info": {"title": "t", "version": "1"}, "paths": {"/n": {"post": operation}}}


def grpc(request, reply):
    kinds = ("int32", "int64")
    return f"""
        syntax = "proto3";
        message Ask {{ {kinds[request]} n = 1; }}
        message Answer {{ {kinds[reply]} n = 1; }}
        service Numbers {{ rpc Get(Ask) returns (Answer); }}
    """


def avro(width):
    return f'{{"type": "record", "name": "R", "fields": [{{"name": "n", "type": "{("int", "long")[width]}"}}]}}'


def asyncapi(width):
    channel = {"subscribe": {"message": {"payload": {"type": ("integer", "number")[width]}}}}
    return {"asyncapi": "2.6.0", "info": {"title": "t", "version": "1"}, "channels": {"n": channel}}


def verdict(project, product, provided, role, used):
    project.contract("owner", provides={"it": {**product, "schema": provided}})
    project.contract("user", consumes={"owner.it": {role: used}})
    (edge,) = project.load().check().edges
    return edge.verdict


@pytest.mark.parametrize(("protocol", "suffix", "write"), [("http", "yaml", openapi), ("grpc", "proto", grpc)])
@pytest.mark.parametrize(
    ("server", "client", "expected"),
    [
        ((WIDE, NARROW), (NARROW, WIDE), "compatible"),
        ((NARROW, NARROW), (WIDE, NARROW), "incompatible"),
        ((WIDE, WIDE), (WIDE, NARROW), "incompatible"),
    ],
    ids=["each accepts more", "the request is too wide", "the reply is too wide"],
)
def test_calls(project, protocol, suffix, write, server, client, expected):
    project.write(f"server/api.{suffix}", write(*server))
    project.write(f"client/api.{suffix}", write(*client))
    assert (
        verdict(project, {"protocol": protocol}, f"server/api.{suffix}", "expects", f"client/api.{suffix}") == expected
    )


MESSAGES = {
    "avro": ("avsc", avro, ""),
    "asyncapi": ("yaml", asyncapi, ""),
    "protobuf": ("proto", lambda width: grpc(width, NARROW), "#Ask"),
}


@pytest.mark.parametrize(("suffix", "write", "fragment"), MESSAGES.values(), ids=MESSAGES)
def test_messages(project, suffix, write, fragment):
    project.write(f"narrow/m.{suffix}", write(NARROW))
    project.write(f"wide/m.{suffix}", write(WIDE))
    queue, narrow, wide = {"aws": "sqs:queue"}, f"narrow/m.{suffix}{fragment}", f"wide/m.{suffix}{fragment}"
    assert verdict(project, queue, narrow, "expects", wide) == "compatible"
    assert verdict(project, queue, wide, "expects", narrow) == "incompatible"
    assert verdict(project, queue, wide, "sends", narrow) == "compatible"
    assert verdict(project, queue, narrow, "sends", wide) == "incompatible"


def test_a_migration_breaks_only_those_who_use_the_column(project):
    project.write("db/1_start.sql", "CREATE TABLE orders (id int, note text);")
    project.write("db/2_trim.sql", "ALTER TABLE orders DROP COLUMN note;")
    project.write("ids.sql", "SELECT id FROM orders;")
    project.write("notes.sql", "SELECT note FROM orders;")
    assert verdict(project, {"port": 5432}, "db", "expects", "ids.sql") == "compatible"
    assert verdict(project, {"port": 5432}, "db", "expects", "notes.sql") == "incompatible"


def test_a_renamed_optional_field_of_a_reply_is_a_warning(project):
    for side, name in (("server", "condition"), ("client", "state")):
        document = openapi(WIDE, WIDE)
        reply = document["paths"]["/n"]["post"]["responses"]["200"]["content"]["application/json"]
        reply["schema"] = {"type": "object", "properties": {name: {"type": "string"}}}
        project.write(f"{side}.yaml", document)
    assert verdict(project, {"protocol": "http"}, "server.yaml", "expects", "client.yaml") == "compatible"
    (warning,) = project.load().check().warnings
    assert "the client reads $.state" in warning.message
