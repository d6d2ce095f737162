"""Every result says what was not the real thing, and whether a fault hit it."""

import json
import sys

from envclone.api.reading import sound_project
from envclone.ci.markdown import summary
from envclone.ci.outcome import Case, Outcome
from envclone.clones.fault_state import FaultState
from envclone.report.trials import trial_lines
from envclone.trials.stand_ins import stand_ins

COMPOSE = """
services:
  web: {image: web, depends_on: [mail, tests], environment: {SEARCH_URL: "http://search:9200"}}
  mail: {image: "mailhog/mailhog:v1"}
  fan: {image: "wiremock/fan-club"}
  search: {image: search}
  tests: {image: tests}
  unnamed: {image: tests}
"""
CALLS_AWS = "import boto3; boto3.client('sqs').list_queues()"


def planned(project, **keys):
    file = project.experiment(workload={"command": "true"}, expect=["exit == 0"], **keys)
    return sound_project(project.root, [project.root / file])[1][0]


def test_mocks_and_services_that_are_named_but_absent(project):
    project.write("compose.yaml", COMPOSE)
    project.write("envclone.yaml", {"skip": ["search", "tests", "unnamed"]})
    plan = planned(project, faults=[{"kind": "kill", "target": "mail"}])
    assert [(each.name, each.what, each.faulted) for each in stand_ins(plan, [FaultState(fired=1)])] == [
        ("mail", "mailhog, which imitates a mail server", True),
        ("search", "skipped, though named by web", False),
        ("tests", "skipped, though named by web", False),
    ]
    assert not any(each.faulted for each in stand_ins(plan, [FaultState(fired=0)]))


def test_a_wide_fault_hits_only_what_was_called(project):
    project.write("pay.har", json.dumps({"log": {"entries": []}}))
    project.contract("pay", external={"url": "https://pay.test", "replay": "pay.har"})
    project.contract("maps", external={"url": "https://maps.test"})
    project.contract("infra", provides={"jobs": {"aws": "sqs:queue"}})
    project.service("web", consumes=["pay.api", "maps.api", "infra.jobs"])
    plan = planned(project, faults=[{"kind": "error", "target": "web -> any"}])
    for called, hit in (("pay.api", "pay"), ("infra.jobs", "aws")):
        found = stand_ins(plan, [FaultState(fired=1, calls_at_end={("web", called): 1})])
        assert {each.name: each.faulted for each in found} == {name: name == hit for name in ("aws", "infra", "pay")}


def test_every_form_of_a_result_lists_them(project):
    project.contract("infra", provides={"jobs": {"aws": "sqs:queue"}})
    fault = {"kind": "latency", "target": "workload -> aws", "delay": "10ms"}
    result = project.trial(
        workload={"command": [sys.executable, "-c", CALLS_AWS]}, expect=["exit == 0"], faults=[fault]
    )
    what = "an emulator of AWS: the embedded ministack"
    assert result.verdict == "held"
    assert f"aws: {what}; a fault hit it" in "\n".join(trial_lines(result))
    assert f"{what} ` | **yes** |" in summary(Outcome(project.root, cases=[Case("it", "asked", result=result)]))
    assert project.json("journal")["trials"][0]["stand_ins"][0] == {"name": "aws", "what": what, "faulted": True}
    assert project.load().journal()[0].stand_ins == result.stand_ins
    project.run("report", "--output", "page.html")
    assert what in (project.root / "page.html").read_text()


def test_a_label_or_a_resource_marks_only_the_stand_in_behind_it(project):
    def hit(kind, target):
        plan = planned(project, faults=[{"kind": kind, "target": target}])
        return [each.name for each in stand_ins(plan, [FaultState(fired=1)]) if each.faulted]

    project.write("pay.har", json.dumps({"log": {"entries": []}}))
    project.contract("pay", labels={"tier": "paid"}, external={"url": "https://pay.test", "replay": "pay.har"})
    project.contract("infra", provides={"jobs": {"aws": "sqs:queue"}})
    project.service("web", labels={"tier": "front"}, consumes=["pay.api", "infra.jobs"])
    assert hit("error", "web -> pay") == hit("error", "tier=front -> tier=paid") == ["pay"]
    assert hit("error", "web -> infra.jobs") == hit("error", "web -> aws") == ["aws"]
    assert hit("kill", "tier=front") == []


def test_a_wide_fault_that_hit_a_replay_says_so(project):
    project.write("pay.har", json.dumps({"log": {"entries": []}}))
    for name in ("pay", "tax"):
        project.contract(name, external={"url": f"https://{name}.test", "replay": "pay.har"})
    project.service("web", calls="pay")
    project.service("idle", consumes=["tax.api"])
    ask = "import os, urllib.request as r; r.urlopen(os.environ['ENVCLONE_WEB_API_URL'] + '/call')"
    workload = {"command": [sys.executable, "-c", ask]}
    faults = [{"kind": "respond", "target": "web -> any", "status": 200}]
    faults += [{"kind": "error", "target": "idle -> tax"}]
    result = project.trial(workload=workload, expect=["exit == 0"], faults=faults)
    assert {each.name: each.faulted for each in result.stand_ins} == {"pay": True, "tax": False}
