"""A damaged export is compared, or is an InputError. Any other exception fails the test."""

import json
from random import Random

import pytest
import yaml

from envclone.api.reading import sound_project
from envclone.drift import conditions
from envclone.drift.comparison import compare
from envclone.drift.exports.reading import read_export
from envclone.drift.profile_file import profile_text
from envclone.model.errors import InputError
from tests.compat.mutations import mutated_document, mutated_text
from tests.drift.rig import Traces
from tests.drift.test_exports import CLUSTER, COMPOSE


def traces():
    made = Traces()
    for number in range(3):
        made.call("web", "db", None, number, 30 + number, 200 if number else 500)
    return json.loads(made.document())


def stack():
    def resource(kind, name, **outputs):
        return {"urn": f"urn:pulumi:prod::shop::{kind}::{name}", "type": kind, "outputs": outputs}

    main = {"name": "web", "image": "shop/web:1", "environment": [{"name": "Q", "value": "https://sqs.test/1/q"}]}
    pod = {"spec": {"containers": [{"name": "a", "image": "a:1"}]}}
    resources = [
        resource("aws:sqs/queue:Queue", "q", url="https://sqs.test/1/q", visibilityTimeoutSeconds=120),
        resource("aws:ecs/taskDefinition:TaskDefinition", "t", arn="arn:t", containerDefinitions=json.dumps([main])),
        resource("aws:ecs/service:Service", "web", taskDefinition="arn:t", desiredCount=4),
        resource("aws:lambda/function:Function", "mailer", environment={"variables": {"DB": "db:5432"}}),
        resource("docker:index/container:Container", "db", image="postgres:16", envs=["A=1"]),
        resource("kubernetes:apps/v1:Deployment", "a", metadata={"name": "cache"}, spec={"template": pod}),
    ]
    return {"version": 3, "deployment": {"manifest": {}, "resources": resources}}


EXPORTS = {
    "Compose": yaml.safe_load(COMPOSE),
    "Kubernetes": list(yaml.safe_load_all(CLUSTER)),
    "Pulumi": stack(),
    "traces": traces(),
}


def outcome(export, seed, system, path):
    rng = Random(seed)
    document = mutated_document(export, rng)
    text = json.dumps(document) if rng.randrange(4) else yaml.dump(document, Dumper=yaml.SafeDumper)
    path.write_text(text if rng.randrange(6) else mutated_text(text, rng), encoding="utf-8")
    try:
        tally, measured = compare(system, read_export(path, path.name), None, {})
    except InputError:
        return "bad input"
    assert tally.differences or tally.gaps
    assert len(yaml.safe_load(profile_text(measured))["edges"] or ()) == len(measured)
    return "compared"


@pytest.mark.parametrize("rounds", [20, pytest.param(500, marks=pytest.mark.soak)])
@pytest.mark.parametrize("export", EXPORTS.values(), ids=EXPORTS)
def test_a_damaged_export(export, rounds, project, monkeypatch):
    monkeypatch.setattr(conditions, "FEWEST_CALLS", 2)
    project.write("compose.yaml", COMPOSE)
    system, path = sound_project(project.root)[0], project.write("exports/prod.txt", "")
    assert {outcome(export, seed, system, path) for seed in range(rounds)} == {"bad input", "compared"}
