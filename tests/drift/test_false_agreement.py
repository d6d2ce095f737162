"""What an export hides, or says in an unusual way, must not pass for agreement."""

import json

import pytest

from envclone.drift.exports.values import PULUMI_SIGNATURE
from tests.drift.rig import Found

SEALED = {PULUMI_SIGNATURE: "1b47061264138c4ac30d75fd1eb44270", "plaintext": '"hunter"'}
HOSTS = ("db-0.db", "db-0.db.shop", "db-0.db.shop.svc.cluster.local", "db.shop.svc")


@pytest.fixture
def shop(project):
    services = {"web": {"image": "web:1", "environment": {"AUTH_ENABLED": "false", "MAX_SERVERS": "2"}}}
    project.write("compose.yaml", {"services": services | {"db": {"image": "db:1"}}})
    return project


def deployment(name, replicas=1, pod=None, **env):
    main = {"image": "web:1", "env": [{"name": key, "value": value} for key, value in env.items()]}
    spec = {"replicas": replicas, "template": {"spec": {"containers": [main], **(pod or {})}}}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec}


def cluster(*objects):
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})


def stack(*resources):
    entries = [
        {"urn": f"urn:pulumi:prod::shop::{kind}::{name}", "custom": True, "type": kind, "outputs": outputs}
        for kind, name, outputs in resources
    ]
    return json.dumps({"version": 3, "deployment": {"resources": entries}})


def test_the_replicas_of_several_workloads_add_up(shop):
    found = Found(shop, cluster(deployment("web-v1"), deployment("web-v2")), names={"web-*": "web"})
    assert found.differences["replicas", "web"] == ("1", "2")


def test_a_switch_is_no_secret_and_a_count_no_address(shop):
    found = Found(shop, cluster(deployment("web", AUTH_ENABLED="true", MAX_SERVERS="8", DB_CRED="hunter")))
    assert found.differences["setting", "web.AUTH_ENABLED"] == ("false", "true")
    assert found.differences["setting", "web.MAX_SERVERS"] == ("2", "8")
    assert found.differences["setting", "web.DB_CRED"] == (None, "set")


@pytest.mark.parametrize("host", HOSTS)
def test_an_edge_to_one_pod(shop, host):
    found = Found(shop, cluster(deployment("web", STORE=f"mongodb://{host}:27017"), deployment("db")))
    assert ("edge", "web -> db") in found.differences


def test_merge_keys_in_a_manifest(shop):
    text = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nx: &x {replicas: 3}\nspec: {<<: *x}"
    assert Found(shop, text).differences["replicas", "web"] == ("1", "3")


def test_what_may_run_something_and_is_not_read_is_named(shop):
    def pod(name, /, **owner):
        return {"kind": "Pod", "metadata": {"name": name, "ownerReferences": [owner]}}

    objects = (
        deployment("web", pod={"initContainers": [{"name": "mesh", "restartPolicy": "Always"}, {"name": "once"}]}),
        {
            "kind": "ReplicaSet",
            "metadata": {"name": "web-7d", "ownerReferences": [{"kind": "Deployment", "name": "web"}]},
        },
        pod("web-7d-x", kind="ReplicaSet", name="web-7d"),
        pod("web-8e-y", kind="ReplicaSet", name="web-8e"),
        pod("pg-1", kind="Cluster", name="pg"),
        {"apiVersion": "kafka.strimzi.io/v1beta2", "kind": "Kafka", "metadata": {"name": "events"}},
        {"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": {"name": "door"}},
        {"kind": "Job", "metadata": {"generateName": "migrate-"}},
    )
    found = Found(shop, cluster(*objects))
    assert {subject for aspect, subject in found.gaps if aspect == "service"} == {"web", "pg", "events"}
    assert found.gaps["service", "web"].endswith(": mesh")
    assert ("service", "migrate-") in found.differences


def test_a_stack_s_secrets_are_not_taken_for_defaults(shop):
    shop.contract("infra", provides={"jobs": {"aws": "sqs:queue"}})
    found = Found(
        shop,
        stack(
            ("kubernetes:apps/v1:Deployment", "web", {"metadata": {"name": "web-4f2a91bc"}, "spec": SEALED}),
            ("kubernetes:apps/v1:Deployment", "audit", {"metadata": SEALED, "spec": SEALED}),
            ("kubernetes:helm.sh/v3:Release", "search", {"chart": "opensearch"}),
            ("aws:sqs/queue:Queue", "jobs", {"visibilityTimeoutSeconds": SEALED}),
            ("aws:lambda/function:Function", "db", {"environment": {"variables": {"__defaults": []}}}),
            *((f"aws:ec2/a{number}:A", "a", {}) for number in range(9)),
            ("gcp:cloudrun/service:Service", "api", {}),
        ),
    )
    assert found.differences == {("service", "audit"): (None, "runs")}
    assert {
        ("replicas", "web"),
        ("setting", "infra.jobs.VisibilityTimeout"),
        ("resource", "kubernetes:helm.sh/v3:Release"),
        ("resource", "gcp:cloudrun/service:Service"),
    } <= found.gaps.keys()
