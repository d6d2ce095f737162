"""Compose, Kubernetes and Pulumi exports against a project."""

import json
import os
import subprocess
import sys

import pytest
import yaml

import envclone
from envclone.drift.services import same_image
from tests.drift.rig import Found, chain
from tests.support.tools import require_tool

COMPOSE = """
services:
  web:
    image: shop/web:1.4
    environment: {DB_URL: "postgres://app:dev@db/app", WORKERS: 2, API_TOKEN: dev, DEBUG: "true"}
  db: {image: "postgres:16"}
  cache: {image: "redis:7"}
"""
CLUSTER = """
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop-web, namespace: shop}
spec:
  replicas: 3
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - {name: proxy, image: "envoy:1"}
        - name: shop-web
          image: docker.io/shop/web:1.5
          envFrom: [{configMapRef: {name: web}}, {secretRef: {name: web}}]
          env:
            - {name: DB_URL, value: "postgres://app:hunter2@db.shop.svc.cluster.local/app"}
            - {name: SESSIONS, value: "redis://:hunter2@cache.shop:6379"}
            - {name: WORKERS, valueFrom: {configMapKeyRef: {name: sizes, key: web}}}
---
apiVersion: v1
kind: List
items:
  - {kind: ConfigMap, metadata: {name: web, namespace: shop}, data: {WORKERS: "2", MODE: fast, NOTE: "hunter2 x"}}
  - {kind: ConfigMap, metadata: {name: sizes, namespace: shop}, data: {web: "8"}}
  - {kind: Secret, metadata: {name: web, namespace: shop}, stringData: {API_TOKEN: hunter2, WORD: hunter}}
  - {kind: Service, metadata: {name: web, namespace: shop}, spec: {selector: {app: web}}}
  - {kind: Pod, metadata: {name: shop-web-abc, ownerReferences: [{kind: ReplicaSet}]}}
  - {kind: HorizontalPodAutoscaler, metadata: {name: x}, spec: {scaleTargetRef: {kind: StatefulSet, name: db}}}
  - kind: StatefulSet
    metadata: {name: db}
    spec: {replicas: 2, template: {spec: {containers: [{image: "postgres:16", envFrom: [{secretRef: {name: pg}}]}]}}}
  - {kind: DaemonSet, metadata: {name: cache}, spec: {template: {spec: {containers: [{image: "redis:7"}]}}}}
  - {kind: CloneSet, metadata: {name: odd}, spec: {template: {spec: {containers: []}}}}
  - {kind: CronJob, metadata: {name: backup}, spec: {jobTemplate: {spec: {template: {spec: {containers: []}}}}}}
---
"""
IN_CLUSTER = {
    ("service", "backup"): (None, "runs"),
    ("image", "web"): ("shop/web:1.4", "docker.io/shop/web:1.5"),
    ("replicas", "web"): ("1", "3"),
    ("setting", "web.DEBUG"): ("true", None),
    ("setting", "web.MODE"): (None, "fast"),
    ("setting", "web.NOTE"): (None, "set"),
    ("setting", "web.SESSIONS"): (None, "set"),
    ("setting", "web.WORD"): (None, "set"),
    ("setting", "web.WORKERS"): ("2", "8"),
    ("edge", "web -> cache"): (None, "configured"),
}
BAD = {
    "empty": ("", "is none of: a Compose file"),
    "prose": ("hello", "is none of"),
    "other JSON": ('{"a": 1}', "is none of"),
    "no workload": ("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}", "has no workload"),
    "no span": ('{"resourceSpans": [{"scopeSpans": [{"spans": [1, {}]}]}]}', "has no span"),
    "an empty stack": ('{"version": 3, "deployment": {"manifest": {}}}', "has no service or AWS resource"),
    "a line cut short": ('{"resourceSpans": []}\n{"resourceSp', "prod.yaml:2: is not JSON"),
    "a template": ("apiVersion: v1\nkind: Pod\nmetadata: {name: {{ x }} }", "render a template first"),
    "too deep": ('{"a":' * 100_000, "nested too deeply"),
    "too deep in YAML": ("[" * 200 + "]" * 200, "nested more than"),
    "a line that would be quoted": ("include: [x.yaml]\nservices: {a: {ports: [hunter2]}}", r"\A(?s:(?!.*hunter2))"),
    "a missing include": ("include: [other.yaml]", "other.yaml cannot be read"),
}
IMAGES = {
    "the default registry": ("redis:7", "docker.io/library/redis:7", True),
    "another tag": ("redis:7", "redis:6", False),
    "a port is no tag": ("host.test:5000/a:1", "host.test:5000/b:1", False),
    "latest moves": ("redis", "redis:latest", None),
    "one digest": ("redis:7", "redis@sha256:aa", None),
    "digests decide": ("redis:7@sha256:aa", "redis:7@sha256:bb", False),
}
PROGRAM = """
import json, pulumi

def add(kind, name, **outputs):
    pulumi.ComponentResource(kind, name).register_outputs(outputs)

url = "https://sqs.test/1/placed-4f2a"
add("aws:sqs/queue:Queue", "orders-placed", url=url, visibilityTimeoutSeconds=120)
add("aws:s3/bucket:Bucket", "invoices", bucket="invoices-91bc")
main = {"name": "orders", "environment": [{"name": "PLACED", "value": url}], "secrets": [{"name": "DB_PASSWORD"}]}
add("aws:ecs/taskDefinition:TaskDefinition", "task", arn="arn:task:3", containerDefinitions=json.dumps([main]))
add("aws:ecs/service:Service", "shop-orders", taskDefinition="arn:task:3", desiredCount=4)
variables = {"QUEUE": url, "LEVEL": pulumi.Output.secret("hunter")}
add("aws:lambda/function:Function", "mailer", environment={"variables": variables})
add("docker:index/container:Container", "stock", image="stock:1", envs=pulumi.Output.secret(["A=hunter"]))
pod = {"spec": {"containers": [{"name": "a", "image": "a:1"}]}}
add("kubernetes:apps/v1:Deployment", "a", metadata={"name": "audit"}, spec={"replicas": 2, "template": pod})
"""


@pytest.fixture
def shop(project):
    project.write("compose.yaml", COMPOSE)
    return project


def test_a_cluster(shop):
    found = Found(shop, CLUSTER)
    assert found.differences == IN_CLUSTER
    assert {("replicas", "db"), ("replicas", "cache"), ("setting", "web.DB_URL"), ("latency", "")} <= found.gaps.keys()
    assert "Secret pg is not in the export" in found.gaps["setting", "db"]
    assert found.gaps["service", "odd"] == "its kind, 'CloneSet', is not read"
    assert "proxy" in found.gaps["service", "shop-web"]
    as_json = json.dumps({"apiVersion": "v1", "kind": "List", "items": list(yaml.safe_load_all(CLUSTER))[:1]})
    assert Found(shop, as_json, names={"shop-*": "web"}).differences["replicas", "web"] == ("1", "3")


def test_the_command_shows_no_secret_and_exits_by_what_it_found(shop):
    shop.write("prod.txt", CLUSTER.replace("name: backup", 'name: "back\\e[2Jup"'))
    text, report = (
        shop.run("drift", "--against", "prod.txt", code=1),
        shop.json("drift", "--against", "prod.txt", code=1),
    )
    assert "hunter" not in text.stdout + text.stderr + json.dumps(report)
    assert "\x1b" not in text.stdout
    assert (report["ok"], report["format"], len(report["differences"])) == (False, "Kubernetes", len(IN_CLUSTER))
    assert "No drift in what could be compared" in shop.run("drift", "--against", "compose.yaml").stdout
    assert "THEIRS=OURS" in shop.run("drift", "--against", "prod.txt", "--map", "web", code=2).stderr


def test_production_s_variables_and_env_files_are_neither_read_nor_demanded(shop, monkeypatch):
    monkeypatch.setenv("TAG", "9")
    shop.write("exports/.env", "TAG=9\nWORKERS=9")
    shop.write("exports/web.env", "LEAKED=1")
    shop.write("exports/base.yaml", "services: {db: {image: 'postgres:${MAJOR:?}', deploy: {replicas: 2}}}")
    production = """
    services:
      web:
        image: shop/web:${TAG:-1}
        env_file: [web.env, missing.env]
        ports: ["${PORT:?}:80"]
        deploy: {replicas: "${COUNT}"}
        environment: ["DB_URL=postgres://db/app", "WORKERS=${WORKERS:?}", "API_TOKEN=other"]
      db: {extends: {file: base.yaml, service: db}, restrat: always}
    """
    found = Found(shop, production)
    assert found.differences == {("service", "cache"): ("runs", None), ("replicas", "db"): ("1", "2")}
    unknown = {
        ("image", "web"),
        ("image", "db"),
        ("replicas", "web"),
        ("setting", "web.DEBUG"),
        ("setting", "web.WORKERS"),
    }
    assert unknown <= found.gaps.keys()
    assert [subject.rpartition(":")[2] for aspect, subject in found.gaps if aspect == "file"] == ["8"]


def test_what_is_meant_can_be_ignored_but_nothing_compared_is_no_verdict(shop):
    shop.write("envclone.yaml", {"drift": {"ignore": ["backup", "replicas", "setting web.*", "* -> cache"]}})
    found = Found(shop, CLUSTER)
    assert (list(found.differences), len(found.tally.ignored)) == ([("image", "web")], len(IN_CLUSTER) - 1)
    shop.write("envclone.yaml", {"drift": {"ignore": "*"}})
    assert Found(shop, "services: {other: {image: a}}").tally.exit_code == 3


def test_a_name_must_stand_for_something(shop):
    shop.write("envclone.yaml", "drift:\n  names: {shop-web: wbe}")
    with pytest.raises(envclone.InputError, match=r"envclone.yaml:2: 'shop-web' is said to be 'wbe'.*mean 'web'"):
        Found(shop, CLUSTER)


@pytest.mark.parametrize(("text", "told"), BAD.values(), ids=BAD)
def test_bad_input(shop, text, told):
    with pytest.raises(envclone.InputError, match=told):
        Found(shop, text)


@pytest.mark.parametrize(("ours", "theirs", "same"), IMAGES.values(), ids=IMAGES)
def test_images(ours, theirs, same):
    assert same_image(ours, theirs) is same


@pytest.mark.soak
def test_a_stack_that_the_pulumi_cli_exported(project, tmp_path):
    """The resources are components that bear the providers' types, since no provider is at hand."""
    pulumi = require_tool("pulumi")
    project.write("infra/Pulumi.yaml", {"name": "infra", "runtime": "python"})
    project.write("infra/__main__.py", PROGRAM)
    environment = os.environ | {
        "PULUMI_HOME": str(tmp_path / "pulumi"),
        "PULUMI_BACKEND_URL": f"file://{tmp_path}",
        "PULUMI_CONFIG_PASSPHRASE": "test",
        "PULUMI_PYTHON_CMD": sys.executable,
        "PULUMI_SKIP_UPDATE_CHECK": "true",
        "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
    }
    for words in ("stack init prod", "up --yes --skip-preview", "stack export --show-secrets"):
        done = subprocess.run(
            [pulumi, *words.split()], cwd=project.root / "infra", env=environment, capture_output=True
        )
        assert done.returncode == 0, done
    chain(project)
    project.service("mailer", run={"env": {"LEVEL": "info"}})
    project.service("orders", provides={"api": {"protocol": "http"}, "placed": {"aws": "sqs:queue", "env": "PLACED"}})
    found = Found(project, done.stdout, names={"shop-orders": "orders"})
    assert found.differences == {
        ("service", "audit"): (None, "runs"),
        ("service", "front"): ("runs", None),
        ("resource", "invoices"): (None, "s3:bucket"),
        ("replicas", "orders"): ("1", "4"),
        ("setting", "mailer.QUEUE"): (None, "set"),
        ("setting", "orders.DB_PASSWORD"): (None, "set"),
        ("setting", "orders.placed.VisibilityTimeout"): ("30", "120"),
        ("edge", "mailer -> orders.placed"): (None, "configured"),
    }
    assert {("setting", "mailer.LEVEL"), ("setting", "stock")} <= found.gaps.keys()
