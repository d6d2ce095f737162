"""`check` and `compat`, through the real command."""

import json
import os
import shlex
import tomllib
from xml.etree import ElementTree

import pytest
import yaml

from tests.support.projects import REPOSITORY, ProjectFolder

OUTSIDE_CI = {name: value for name, value in os.environ.items() if not name.startswith("GITHUB_")}
REPORTS = ("--sarif", "out/check.sarif", "--junit", "out/check.xml")
MODELS = """
from pydantic import BaseModel, field_validator

class Count(BaseModel):
    n: int
class Checked(Count):
    @field_validator("n")
    def even(cls, n): ...
"""
BAD_COMPAT = {
    "a missing file": (["nope.json", "integer.json"], "nope.json: there is no such schema file"),
    "an unknown format": (["integer.json", "integer.json", "--format", "avor"], "did you mean 'avro'"),
    "a missing model": (["models:Cuont", "integer.json"], "did you mean 'Count'"),
}


def holding(kind):
    return {"type": "object", "properties": {"n": {"type": kind}}, "required": ["n"]}


@pytest.fixture
def schemas(project):
    for kind in ("integer", "number"):
        project.write(f"{kind}.json", holding(kind))
    project.write("models.py", MODELS)
    return project


@pytest.fixture
def shop(project):
    """A project in a folder of its repository."""
    project.git("init", "-q", "-b", "main")
    shop = ProjectFolder(project.root / "shop")
    shop.write("sent.json", holding("integer"))
    shop.write("read.json", holding("integer"))
    shop.contract("orders", owner="checkout", provides={"placed": {"aws": "sqs:queue", "schema": "sent.json"}})
    shop.contract("mailer", owner="growth", consumes={"orders.placed": {"expects": "read.json"}})
    return shop


def reports(shop):
    run = json.loads((shop.root / "out/check.sarif").read_text())["runs"][0]
    return run, ElementTree.parse(shop.root / "out/check.xml").getroot()


def test_compat_needs_no_project(schemas):
    assert schemas.json("compat", "integer.json", "number.json") == {
        "verdict": "compatible",
        "witness": None,
        "reasons": [],
        "warnings": [],
        "format": "json-schema",
    }


def test_compat_names_a_models_line(schemas):
    verdict, reason, witness = schemas.run("compat", "number.json", "models:Count", code=1).stdout.splitlines()
    assert (verdict, "(number.json:1)" in reason, "(models.py:4)" in reason) == ("incompatible", True, True)
    assert json.loads(witness.removeprefix("  witness: "))["n"] % 1


def test_compat_does_not_prove_a_validator(schemas):
    assert "validator even" in schemas.json("compat", "models:Count", "models:Checked", code=3)["reasons"][0]


@pytest.mark.parametrize(("arguments", "message"), BAD_COMPAT.values(), ids=BAD_COMPAT)
def test_compat_on_bad_input(schemas, arguments, message):
    assert message in schemas.json("compat", *arguments, code=2)["error"]["message"]


def test_a_break_is_in_every_output(shop):
    shop.write("sent.json", holding("string"))
    done = shop.run("check", *REPORTS, code=1, env=OUTSIDE_CI | {"GITHUB_ACTIONS": "true"})
    assert "\n::error file=shop/contracts/mailer.yaml,line=4,title=envclone incompatible::mailer ->" in done.stdout
    run, suites = reports(shop)
    assert ([result["ruleId"] for result in run["results"]], suites.get("failures")) == (["incompatible"], "1")


def test_bad_input_replaces_a_green_report(shop):
    assert "::" not in shop.run("check", *REPORTS, env=OUTSIDE_CI).stdout
    assert (reports(shop)[0]["results"], reports(shop)[1].get("tests")) == ([], "1")
    shop.write("contracts/bad.yaml", "service: bad\nonwer: x")
    done = shop.run("check", *REPORTS, "--json", "--github", code=2, env=OUTSIDE_CI)
    assert json.loads(done.stdout)["error"]["code"] == "bad-input"
    assert "::error file=shop/contracts/bad.yaml,line=2," in done.stderr
    run, suites = reports(shop)
    assert (run["invocations"], len(run["results"]), suites.get("errors")) == ([{"executionSuccessful": False}], 1, "1")


def test_an_unwritable_report_is_one_message(shop):
    done = shop.run("check", "--sarif", "sent.json/x", "--junit", "check.xml", code=2, env=OUTSIDE_CI)
    assert (done.stdout, done.stderr) == ("", "error: --sarif cannot write 'sent.json/x': Not a directory\n")
    assert 'errors="1"' in (shop.root / "check.xml").read_text()


def test_against_lists_the_blast_radius(shop):
    shop.git("add", ".")
    shop.git("commit", "-qm", "Start")
    for name in ("sent.json", "read.json"):
        shop.write(name, holding("string"))
    report = shop.json("check", "--against", "main", code=1)
    assert report["against"] == shop.git("rev-parse", "main")
    assert {"service": "mailer", "owner": "growth", "effect": "broken", "through": ["orders"]} in report["blast_radius"]


def test_the_hook_runs_a_check_with_extras_that_exist(shop):
    (hook,) = yaml.safe_load((REPOSITORY / ".pre-commit-hooks.yaml").read_text())
    extras = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert (hook["id"], hook["pass_filenames"], hook["always_run"]) == ("envclone-check", False, True)
    assert (hook["additional_dependencies"], "all" in extras) == ([".[all]"], True)
    program, *arguments = shlex.split(hook["entry"])
    assert (program, "1 edge: 1 compatible" in shop.run(*arguments).stdout) == ("envclone", True)
