import jsonschema_rs
import pytest

import envclone


def record(kind):
    return {"type": "object", "properties": {"n": {"type": kind}}, "required": ["n"]}


SCHEMAS = {
    "int.json": record("integer"),
    "num.json": record("number"),
    "more.json": {"type": "object", "properties": {"n": {"type": "integer"}, "note": {"type": "string"}}},
    "api.yaml": {"openapi": "3.0.0", "info": {"title": "t", "version": "1"}, "paths": {}}
    | {"components": {"schemas": {"N": record("number")}}},
    "both.json": {"$defs": {"loose": record("number"), "tight": record("integer")}},
    "record.avsc": '{"type": "record", "name": "R", "fields": [{"name": "n", "type": "int"}]}',
    "models.py": """
        from pydantic import BaseModel, field_validator

        class Order(BaseModel):
            n: int

        class Checked(Order):
            @field_validator("n")
            def odd(cls, n):
                assert n % 2
                return n
    """,
}
CASES = {
    "a reader may accept more": ("int.json", {"expects": "num.json"}, "compatible"),
    "a reader may not accept less": ("num.json", {"expects": "int.json"}, "incompatible"),
    "a writer may send less": ("num.json", {"sends": "int.json"}, "compatible"),
    "a writer may not send more": ("int.json", {"sends": "num.json"}, "incompatible"),
    "both directions must hold": ("int.json", {"expects": "num.json", "sends": "num.json"}, "incompatible"),
    "a silent consumer proves nothing": ("int.json", {}, "unchecked"),
    "nor does a silent producer": (None, {"expects": "int.json"}, "unchecked"),
    "two formats are not decided": ("record.avsc", {"expects": "int.json"}, "unknown"),
    "a model can be read by a file": ("models:Order", {"expects": "num.json"}, "compatible"),
    "a model's validator is not proved": ("int.json", {"expects": "models:Checked"}, "unknown"),
    "a fragment names one definition": (
        "both.json#/$defs/loose",
        {"expects": "both.json#/$defs/tight"},
        "incompatible",
    ),
    "or a schema in an OpenAPI file": ("api.yaml#/components/schemas/N", {"expects": "int.json"}, "incompatible"),
}


@pytest.fixture
def edge(project):
    for name, schema in SCHEMAS.items():
        project.write(name, schema)

    def write(schema, use):
        project.contract("owner", owner="team-a", provides={"q": {"aws": "sqs:queue", "schema": schema}})
        project.contract("user", run={"command": f"touch '{project.root}/ran'"}, consumes={"owner.q": use})
        return project.load()

    return write


@pytest.mark.parametrize(("schema", "use", "verdict"), CASES.values(), ids=CASES)
def test_verdict(edge, schema, use, verdict):
    loaded = edge(schema, use)
    assert [found.verdict for found in loaded.check().edges] == [verdict]
    assert loaded.check().ok == (verdict != "incompatible")
    assert loaded.check(require_proof=True).ok == (verdict == "compatible")


def test_the_problem_names_both_sides_and_has_a_real_witness(edge):
    result = edge("num.json", {"expects": "int.json"}).check()
    witness, (problem,) = result.edges[0].witness, result.problems
    assert jsonschema_rs.is_valid(record("number"), witness)
    assert not jsonschema_rs.is_valid(record("integer"), witness)
    assert problem.file == "contracts/user.yaml"
    assert "owner (num.json, owned by team-a) sends, user (int.json) receives" in problem.message


def test_each_writer_is_checked_against_each_reader(edge, project):
    project.contract("writer", consumes={"owner.q": {"sends": "num.json"}})
    verdicts = {found.consumer: found.verdict for found in edge(None, {"expects": "int.json"}).check().edges}
    assert verdicts == {"user": "incompatible", "writer": "unchecked"}
    assert [found.verdict for found in project.load().check("user").edges] == ["incompatible"]


def test_what_may_not_be_meant_is_a_warning_on_its_edge(edge, project):
    project.write("rounded.avsc", SCHEMAS["record.avsc"].replace('"int"', '"float"'))
    result = edge("record.avsc", {"expects": "rounded.avsc"}).check()
    (warning,) = result.warnings
    assert (result.ok, warning.code, warning.file) == (True, "schema-warning", "contracts/user.yaml")


def test_a_subscribed_queue_must_accept_its_topic(edge, project):
    queue = {"aws": "sqs:queue", "subscribe": "news.t", "schema": "int.json"}
    project.contract("news", provides={"t": {"aws": "sns:topic", "schema": "num.json"}})
    project.contract("inbox", provides={"q": queue})
    assert [found.verdict for found in project.load().check().edges] == ["incompatible"]


def test_strict_counts_undeclared_properties(edge):
    loaded = edge("int.json", {"expects": "more.json"})
    assert (loaded.check().ok, loaded.check(strict=True).ok) == (True, False)


def test_a_broken_schema_is_bad_input_even_if_nobody_compares_it(edge, project):
    loaded = edge("int.json", {})
    project.write("int.json", '{\n"type": "integr"}')
    with pytest.raises(envclone.InputError, match=r"^int\.json:2: "):
        loaded.check()


def test_exit_codes(edge, project):
    edge("int.json", {})
    assert project.json("check")["ok"]
    assert project.json("check", "--require-proof", code=3)["problems"][0]["code"] == "unchecked"
    edge("num.json", {"expects": "int.json"})
    assert project.json("check", "--require-proof", code=1)["edges"][0]["witness"]


def test_nothing_starts_with_an_incompatible_edge(edge, project, home):
    edge("num.json", {"expects": "int.json"})
    project.experiment(workload={"command": "true"}, expect=["exit == 0"])
    assert project.json("up", code=1)["error"]["code"] == "incompatible"
    assert project.json("trial", code=1)["error"]["code"] == "incompatible"
    assert "witness" in project.run("run", "--", "touch", "ran", code=125).stderr
    assert not (project.root / "ran").exists()
    assert not home.exists()


def test_an_incompatible_edge_elsewhere_does_not_stop_a_clone(edge, project):
    project.service("web")
    with edge("num.json", {"expects": "int.json"}).clone("web") as clone:
        assert clone.url("web")


def test_a_proof_does_not_pass_through_a_schema_that_is_silent(edge, project):
    raw = {"topic": "news.t", "with": {"Attributes": {"RawMessageDelivery": True}}}
    project.write("silent.json", {"type": "object", "properties": {"other": {"type": "string"}}})
    queue = {"aws": "sqs:queue", "subscribe": raw, "schema": "silent.json"}
    project.write("loose.json", {"type": "object", "properties": {"n": {"type": "integer"}}})
    project.contract("news", provides={"t": {"aws": "sns:topic", "schema": "num.json"}})
    project.contract("inbox", provides={"q": queue, "again": queue})
    project.contract("reader", consumes={"inbox.q": {"expects": "loose.json"}})
    result = project.load().check()
    assert [(found.consumer, found.verdict) for found in result.edges] == [
        ("inbox", "compatible"),
        ("reader", "incompatible"),
    ]


def test_a_message_in_an_envelope_is_not_proved(edge, project):
    project.contract("news", provides={"t": {"aws": "sns:topic", "schema": "int.json"}})
    project.contract("inbox", provides={"q": {"aws": "sqs:queue", "subscribe": "news.t", "schema": "int.json"}})
    (found,) = project.load().check().edges
    assert (found.verdict, "RawMessageDelivery" in found.reasons[0]) == ("unknown", True)


def test_to_check_a_producer_is_to_check_its_consumers(project):
    project.write("int.json", record("integer"))
    project.write("num.json", record("number"))
    project.contract("owner", provides={"api": {"protocol": "http", "schema": "num.json"}})
    project.contract("user", consumes={"owner.api": {"expects": "int.json"}})
    assert not project.load().check("owner").ok


def test_an_optional_property_that_is_read_and_never_sent_is_a_warning(edge):
    (warning,) = edge("int.json", {"expects": "more.json"}).check().warnings
    assert "reads $.note (more.json:1), which the sender never sends (int.json:1)" in warning.message
    assert not edge("more.json", {"sends": "int.json"}).check().warnings


def test_a_contract_in_a_subfolder_is_pointed_out(edge, project):
    project.write("contracts/front/web.yml", {"service": "web"})
    assert [(each.code, each.file) for each in edge(None, {}).check().warnings] == [
        ("stray-contract", "contracts/front/web.yml")
    ]


@pytest.mark.parametrize(("written", "hint"), [("both.json#lose", "loose"), ("models.py:Order", "module:Model")])
def test_a_slip_in_a_schemas_name_is_blamed_on_the_contract(edge, written, hint):
    with pytest.raises(envclone.InputError, match=rf"^contracts/user\.yaml:\d+: .*{hint}"):
        edge("int.json", {"expects": written}).check()
