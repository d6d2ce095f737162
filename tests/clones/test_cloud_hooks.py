"""A project's ready.d scripts, and the caller's AWS keys."""

import os
import shutil

import httpx
import pytest

import envclone
from tests.support.localstack import client_of, prepared

KEY, SECRET = "AKIAIOSFODNN7EXAMPLE", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"
SHOW_KEYS = "import boto3, os\nprint(dict(os.environ), boto3.Session().get_credentials().get_frozen_credentials())"


@pytest.mark.parametrize("cloud", [None, pytest.param("localstack", marks=pytest.mark.soak)])
def test_hooks_run_in_order_and_neither_they_nor_services_see_the_callers_keys(
    project, cloud, request, tmp_path, monkeypatch
):
    project.write("envclone.yaml", {"cloud": request.getfixturevalue(cloud) if cloud else "embedded"})
    (tmp_path / ".aws").mkdir()
    (tmp_path / ".aws/credentials").write_text(f"[default]\naws_access_key_id={KEY}\naws_secret_access_key={SECRET}")
    for name, value in {"HOME": str(tmp_path), "AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET}.items():
        monkeypatch.setenv(name, value)
    project.write("localstack/ready.d/0/in-a-folder.sh", "echo hook 3; cat ~/.aws/* 2>&1 || true")
    project.write("localstack/ready.d/10 é.sh", b'\xef\xbb\xbf#!/bin/sh\r\necho "hook 1"\r\n')
    project.write("localstack/ready.d/9.py", f"print('hook 2')\n{SHOW_KEYS}")
    project.write("localstack/ready.d/notes.txt", "echo hook 0")
    project.service("web")
    with project.clone() as clone:
        log, about = clone.logs("aws"), httpx.get(clone.url("web") + "/about")
    assert [line for line in log.splitlines() if line.startswith("hook")] == ["hook 1", "hook 2", "hook 3"]
    assert "secret_key='test'" in log
    assert about.json()["env"]["HOME"] != str(tmp_path)
    assert not [key for key in (KEY, SECRET) if key in log + about.text]


def test_a_failing_hook_fails_the_clone_with_its_output(project):
    project.service("web")
    project.write("localstack/init/ready.d/seed.sh", "echo no such table >&2; exit 3")
    with pytest.raises(envclone.CloneError, match=r"(?s)ready\.d/seed\.sh exited with code 3.*no such table"):
        project.clone()


def test_a_missing_cli_fails_even_a_hook_that_carries_on(project, monkeypatch):
    folders = [folder for folder in os.get_exec_path() if not shutil.which("aws", path=folder)]
    monkeypatch.setenv("PATH", os.pathsep.join(folders))
    project.service("web")
    project.write("localstack/ready.d/queue.sh", "#!/bin/sh\nawslocal sqs create-queue --queue-name q\necho done")
    with pytest.raises(envclone.CloneError, match="pip install awscli"):
        project.clone()


@pytest.mark.soak
@pytest.mark.parametrize("cloud", [None, "localstack"])
def test_an_ordinary_awslocal_script_works_unchanged(project, cloud, request, monkeypatch):
    project.write("envclone.yaml", {"cloud": request.getfixturevalue(cloud) if cloud else "embedded"})
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{prepared('install')}/bin")
    script = """
        #!/bin/bash
        set -e
        awslocal sqs create-queue --queue-name mail
        aws --endpoint-url=http://elsewhere.invalid:4566 sns subscribe --protocol sqs \\
          --topic-arn arn:aws:sns:us-east-1:000000000000:app-news \\
          --notification-endpoint arn:aws:sqs:us-east-1:000000000000:mail
    """
    project.write("localstack/ready.d/mail.sh", script)
    resources = {"news": {"aws": "sns:topic"}, "mail": {"aws": "sqs:queue", "name": "mail", "existing": True}}
    project.contract("app", provides=resources)
    with project.clone() as clone:
        sns, sqs = (client_of(clone.env["AWS_ENDPOINT_URL"], name) for name in ("sns", "sqs"))
        sns.publish(TopicArn=clone.env["ENVCLONE_APP_NEWS_ARN"], Message="hello")
        (message,) = sqs.receive_message(QueueUrl=clone.url("app.mail"), WaitTimeSeconds=20)["Messages"]
    assert "hello" in message["Body"]
