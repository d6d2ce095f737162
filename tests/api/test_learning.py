"""`init --from`."""

import httpx
import pytest
import yaml

from envclone.api.learning import learn
from envclone.compat.side import Side
from envclone.hub.watch.operations import SeenOperation, SeenOperations
from tests.examples.command_line import files_in

SCHEMA = "contracts/schemas/back.yaml"
LEARNT = "contracts/schemas/back-as-front-uses.openapi.yaml"
OK = {"responses": {"200": {"description": "ok"}}}
API = {"api": {"protocol": "http", "ready": "/health", "schema": SCHEMA}}
IN_PATH = [{"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}]
PATHS = {"/orders/{id}": {"parameters": IN_PATH, "get": OK, "delete": OK}, "/items": {"get": OK}}
COMPOSE = {"services": {"front": {"image": "a"}, "back": {"image": "b", "expose": [80]}}}


def serve(project, paths=PATHS, **rest):
    project.write(SCHEMA, {"openapi": "3.0.3", "info": {"title": "back", "version": "1"}, "paths": paths, **rest})


def seen(project, *lines, product="api", truncated=False):
    calls = []
    for line in lines:
        method, _, target = line.partition(" ")
        path, *names = target.split("?")
        calls.append(SeenOperation(method, path, tuple(names), (200,)))
    edge = ("front", f"back.{product}")
    return learn(project.root, {edge: len(calls)}, {edge: SeenOperations(tuple(calls), truncated)})


def verdicts(project):
    return [edge.verdict for edge in project.load().check().edges]


def read(project, name):
    return yaml.safe_load((project.root / name).read_text())


@pytest.fixture
def pair(project):
    serve(project)
    project.contract("back", provides=API)
    project.contract("front", consumes=["back.api"])
    return project


def test_a_real_clone_teaches_which_operations_matter(project):
    serve(project)
    project.service("back", provides=API)
    project.service("front", calls="back")
    with project.clone() as clone:
        for path in ("/orders/17", "/orders/s3cr3t", "/unlisted/42"):
            httpx.get(clone.url("front.api") + "/call", params={"path": path}, trust_env=False).raise_for_status()
        report = project.json("init", "--from", clone.name, cwd=project.root / "front")
        written = files_in(project.root)
        assert "Nothing was changed" in project.run("init", "--from", clone.name).stdout
    assert (report["files"], report["edited"]) == ([LEARNT], ["contracts/front.yaml"])
    assert report["notes"] == [f"front -> back.api: {SCHEMA} has no operation for GET /unlisted/{{id}}"]
    assert files_in(project.root) == written
    assert b"s3cr3t" not in written[project.root / LEARNT]
    assert b"'type'" not in written[project.root / LEARNT]
    assert verdicts(project) == ["compatible"]
    serve(project, {"/orders/{id}": {"parameters": IN_PATH, "get": OK}})
    assert verdicts(project) == ["compatible"]
    serve(project, {**PATHS, "/orders/{id}": {"parameters": IN_PATH, "delete": OK}})
    assert verdicts(project) == ["incompatible"]


@pytest.mark.parametrize("product", ["api", "80"], ids=["named", "named since the clone started"])
def test_a_compose_service_gets_a_contract_that_expects(project, product):
    serve(project)
    project.write("compose.yaml", COMPOSE)
    project.contract("back", provides=API)
    learnt = seen(project, "GET /items", product=product)
    assert {"contracts/front.yaml", LEARNT} <= set(learnt.files)
    assert (learnt.edited, learnt.notes, verdicts(project)) == ([], [], ["compatible"])


def test_an_undeclared_edge_is_added(project):
    project.write("compose.yaml", COMPOSE)
    project.contract("back")
    project.contract("front")
    assert learn(project.root, {("front", "back.5432"): 1}, {}).edited == ["contracts/front.yaml"]
    assert read(project, "contracts/front.yaml")["consumes"] == {"back.5432": {}}


def test_a_borrowed_use_keeps_its_variable(pair):
    pair.contract("lender", run={"command": "x"}, consumes={"back.api": {"env": "BACK"}})
    pair.contract("front", run={"like": "lender"})
    seen(pair, "GET /items")
    assert read(pair, "contracts/front.yaml")["consumes"] == {"back.api": {"env": "BACK", "expects": LEARNT}}


def test_an_expects_is_kept_and_what_it_lacks_is_named(pair):
    seen(pair, "GET /items")
    before = files_in(pair.root)
    (note,) = seen(pair, "GET /items", "GET /orders/alice", "GET /health").notes
    assert note.endswith(f"kept {LEARNT}, which lacks GET /orders/{{id}}")
    assert files_in(pair.root) == before


def test_a_file_in_the_way_is_kept(pair):
    pair.write(LEARNT, "mine")
    before = files_in(pair.root)
    assert f"back.api: {{expects: {LEARNT}}}" in seen(pair, "GET /items").notes[-1]
    assert files_in(pair.root) == before


def test_the_line_is_printed_when_the_contract_cannot_be_edited(pair):
    text = "service: front\nconsumes:\n  back.api: &use {}\n  back: *use\n"
    path = pair.write("contracts/front.yaml", text)
    learnt = seen(pair, "GET /items")
    assert (learnt.files, learnt.edited, path.read_text()) == ([LEARNT], [], text)
    assert learnt.notes[0].endswith(f"back.api: {{expects: {LEARNT}}}")


def test_a_linked_contract_keeps_its_link_and_mode(pair):
    link = pair.root / "contracts/front.yaml"
    target = link.rename(pair.root / "front.yaml")
    target.chmod(0o640)
    link.symlink_to(target)
    seen(pair, "GET /items")
    assert (link.is_symlink(), target.stat().st_mode & 0o777, verdicts(pair)) == (True, 0o640, ["compatible"])


def test_another_format_gets_no_expects(pair):
    pair.write(SCHEMA, {"type": "object"})
    files, edited, (note,) = seen(pair, "GET /items")
    assert (files, edited) == ([], [])
    assert "not an OpenAPI document" in note


def test_an_outline_has_only_words_that_the_code_has(pair):
    pair.contract("back", provides={"api": {"protocol": "http"}})
    assert seen(pair, "GET /users/alice").files == []
    pair.write("front/app.py", 'get(f"/users/{name}/orders/{order}?page={page}")')
    pair.write(".env", "USER='alice'")
    (name,), edited, _ = seen(pair, "GET /users/alice/orders/7?page?swordfish", "POST /users")
    assert (list(read(pair, name)["paths"]), edited) == (["/users", "/users/{id}/orders/{id2}"], [])
    assert not any(word in (pair.root / name).read_text() for word in ("alice", "swordfish"))

    (pair.root / name).replace(pair.root / SCHEMA)
    pair.contract("back", provides=API)
    seen(pair, "POST /users", "GET /users/bob/orders/8")
    assert verdicts(pair) == ["compatible"]


def test_a_subset_has_what_it_reaches_in_any_file_and_no_more(pair):
    def reply(reference):
        return {"description": "ok", "content": {"application/json": {"schema": {"$ref": reference}, "example": 1}}}

    def named(name):
        return {"$ref": f"#/components/schemas/{name}"}

    queries = [{"name": name, "in": "query", "schema": {"type": "string"}} for name in ("sent", "unsent")]
    pair.write(
        "contracts/schemas/more/pets.yaml", {"get": {"parameters": queries, "responses": {200: {"$ref": "r.yaml"}}}}
    )
    pair.write("contracts/schemas/more/r.yaml", reply("../back.yaml#/components/schemas/Pet"))
    pair.write("contracts/schemas/more/Pet.json", {"enum": ["1e3", "no", "0o7"]})
    fields = {"kind": {"type": "string"}, "description": {"$ref": "more/Pet.json"}, "mother": named("Pet")}
    schemas = {
        "Pet": {"type": "object", "discriminator": {"propertyName": "kind"}, "properties": fields},
        "Cat": {"allOf": [named("Pet"), {"required": ["lives"]}]},
        "Unused": {"type": "string"},
    }
    schemes = {name: {"type": "http", "scheme": name} for name in ("bearer", "basic")}
    rest = {"security": [{"bearer": []}], "servers": [{"url": "https://back.test/v1"}, {"url": "/v2"}]}
    components = {"schemas": schemas, "securitySchemes": schemes}
    serve(pair, {**PATHS, "/pets": {"$ref": "more/pets.yaml"}}, components=components, **rest)

    assert seen(pair, "GET /v2/pets?sent").notes == []
    subset = read(pair, LEARNT)
    assert (subset["servers"], list(subset["paths"])) == ([{"url": "/v2"}], ["/pets"])
    assert subset["paths"]["/pets"]["get"]["parameters"] == queries[:1]
    assert {section: list(members) for section, members in subset["components"].items()} == {
        "responses": ["r"],
        "schemas": ["Cat", "Pet", "Pet2"],
        "securitySchemes": ["bearer"],
    }
    assert Side(pair.root / LEARNT).data["components"]["schemas"]["Pet2"] == {"enum": ["1e3", "no", "0o7"]}
    assert verdicts(pair) == ["compatible"]


def test_swagger_2_stays_swagger_2(pair):
    body = {"name": "body", "in": "body", "schema": {"$ref": "#/definitions/Order"}}
    paths = {"/orders": {"post": {"parameters": [{"$ref": "#/parameters/body"}], **OK}}}
    parts = {"parameters": {"body": body}, "definitions": {"Order": {"type": "object"}, "Unused": {}}}
    pair.write(SCHEMA, {"swagger": "2.0", "basePath": "/v1", "paths": paths, **parts})
    seen(pair, "POST /v1/orders")
    assert (list(read(pair, LEARNT)["definitions"]), verdicts(pair)) == (["Order"], ["compatible"])


def test_a_clone_that_was_not_used_says_so(pair):
    files, edited, (note,) = learn(pair.root, {}, {})
    assert (files, edited) == ([], [])
    assert "No HTTP call" in note
