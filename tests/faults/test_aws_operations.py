"""A `match.operation` that could never match is refused before anything starts."""

import pytest


def check(project, target, operation, code):
    project.service("app", provides={"api": {"protocol": "http"}, "files": {"aws": "s3:bucket"}})
    faults = [{"kind": "throttle", "target": target, "match": {"operation": operation}}]
    project.experiment(workload={"target": "app.api", "count": 1}, faults=faults)
    result = project.run("check", code=code)
    return " ".join((result.stdout + result.stderr).split())


@pytest.mark.parametrize(
    ("target", "operation", "words"),
    [
        ("app -> app.files", "PutObjet", "did you mean 'PutObject'?"),
        ("app -> app.files", "PutBucketWebsite", "use match.method and match.path"),
        ("app -> aws", "send_message", "did you mean 'SendMessage'?"),
        ("app -> aws", "s3:PutObject", "did you mean 'PutObject'?"),
        ("app -> aws", "Get*", "name one"),
    ],
)
def test_it_is_refused(project, target, operation, words):
    assert words in check(project, target, operation, 2)


@pytest.mark.parametrize(("target", "operation"), [("app -> app.files", "CopyObject"), ("app -> aws", "PutRecord")])
def test_it_is_accepted(project, target, operation):
    check(project, target, operation, 0)
