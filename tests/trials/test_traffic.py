"""Whole trials that validate their traffic, on both runtimes."""

import json
import sys

import pytest

from tests.support.agents import compose_agent

SECRET = "s3cret-value"
ITEM = {"type": "object", "required": ["id"], "properties": {"id": {"type": "integer"}}}
WRITER = f"""
import boto3, json, os
good, bad = json.dumps({{"id": 1}}), json.dumps({{"id": "{SECRET}"}})
sqs, sns = boto3.client("sqs"), boto3.client("sns")
queue, topic = os.environ["JOBS"], "arn:aws:sns:us-east-1:000000000000:stock-news"
sqs.send_message(QueueUrl=queue, MessageBody=bad)
sqs.send_message_batch(QueueUrl=queue, Entries=[dict(Id=i, MessageBody=m) for i, m in zip("abc", (good, bad, bad))])
sns.publish(TopicArn=topic, Message=good)
sns.publish_batch(TopicArn=topic, PublishBatchRequestEntries=[dict(Id="a", Message=bad), dict(Id="b", Message=good)])
"""


def test_messages_of_real_boto3_are_reported_without_their_values(project, home):
    project.write("item.json", ITEM)
    resources = {"jobs": {"aws": "sqs:queue", "schema": "item.json"}, "news": {"aws": "sns:topic"}}
    project.service("stock", provides={"api": {"protocol": "http", "ready": "/"}, **resources})
    project.contract("reader", consumes={"stock.news": {"expects": "item.json"}})
    project.write("writer/write.py", WRITER)
    run = {"command": [sys.executable, "write.py"], "job": True}
    project.contract("writer", source="writer", run=run, consumes={"stock.jobs": {"env": "JOBS"}})
    project.experiment(root=["writer"], workload={"target": "stock", "count": 1})
    shown = project.run("trial")
    assert "HELD" in shown.stdout
    assert '2 x $.id is a string, but the schema says type: "integer" (item.json:1)' in shown.stdout
    assert "writer -> stock.news, 2 calls; add `stock.news: {}`" in shown.stdout
    (result,) = project.json("journal")["trials"]
    assert (result["measures"]["contract_violations"], result["validated"]) == (4, 7)
    assert [(each["product"], each["operation"], each["count"]) for each in result["violations"]] == [
        ("jobs", "SendMessageBatch", 2),
        ("jobs", "SendMessage", 1),
        ("news", "PublishBatch", 1),
    ]
    assert result["undeclared_edges"] == [{"consumer": "writer", "producer": "stock", "product": "news", "calls": 2}]
    assert SECRET not in shown.stdout + shown.stderr + json.dumps(result)
    assert not [path for path in home.rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()]


@pytest.mark.soak
def test_containers_are_validated_through_the_tunnel(project, images, docker_api):
    project.write("item.json", ITEM)
    project.write("compose.yaml", {"services": {name: compose_agent(images) for name in ("web", "stock")}})
    project.contract("stock", provides={"api": {"port": 8000, "schema": "item.json"}})
    fetch = {"method": "POST", "path": "/fetch", "json": {"url": "http://stock:8000/about", "body": "{}"}}
    result = project.trial(workload={"target": "web", "count": 3, "request": fetch}, expect="contract_violations == 0")
    assert (result.verdict, result.measures["contract_violations"]) == ("refuted", 3)
    assert [(each.consumer, each.operation, each.count) for each in result.violations] == [("web", "POST /about", 3)]
    assert [(each.consumer, each.producer, each.calls) for each in result.undeclared_edges] == [("web", "stock", 3)]
