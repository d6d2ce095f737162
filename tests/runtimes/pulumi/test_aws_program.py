"""Programs that use the real `pulumi_aws` SDK, under Pulumi's mocks and behind the guard. No plugin is needed."""

import json
import os
import subprocess
import sys

import pytest

from envclone.runtimes.pulumi import guard
from tests.support.projects import REPOSITORY

pytestmark = pytest.mark.soak
UNDER_MOCKS = """
import json, runpy, sys
import pulumi

made = {}

class Mocks(pulumi.runtime.Mocks):
    def new_resource(self, args):
        made[args.typ] = args.inputs
        return args.name, {**args.inputs, "arn": f"arn:{args.name}", "url": f"url:{args.name}"}

    def call(self, args):
        return {}

pulumi.runtime.set_mocks(Mocks(), preview=False)
try:
    pulumi.runtime.test(lambda: runpy.run_path(sys.argv[1], run_name="__main__") and None)()
finally:
    print(json.dumps(made))
"""


@pytest.fixture(scope="module")
def sdk(tmp_path_factory):
    """Too large to be among the development dependencies."""
    folder = tmp_path_factory.mktemp("sdk")
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--no-deps", "--target", folder]
    subprocess.run([*install, "pulumi-aws==7.51.1", "parver==0.5", "arpeggio==2.0.3"], check=True)
    return folder


def resources_of(program, sdk, refusal):
    settings = {"PYTHONPATH": sdk, guard.PROGRAM_VARIABLE: program, guard.REFUSAL_VARIABLE: refusal}
    command = [sys.executable, "-c", UNDER_MOCKS, guard.__file__]
    done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    assert refusal.exists() == bool(done.returncode), done.stderr
    return json.loads(done.stdout)


def test_the_bucket_announces_uploads_on_the_queue(sdk, tmp_path):
    made = resources_of(REPOSITORY / "stacks" / "uploads" / "__main__.py", sdk, tmp_path / "refusal")
    assert made["aws:s3/bucketNotification:BucketNotification"]["queues"][0]["queueArn"] == "arn:arrivals"
    (statement,) = json.loads(made["aws:sqs/queuePolicy:QueuePolicy"]["policy"])["Statement"]
    assert statement["Condition"] == {"ArnEquals": {"aws:SourceArn": "arn:uploads"}}


@pytest.mark.parametrize(
    ("arguments", "refused"),
    [
        ("region='eu-west-1'", None),
        ("access_key='AKIAIOSFODNN7EXAMPLE'", "access_key"),
        ("endpoints=[aws.ProviderEndpointArgs(s3='https://s3.example.invalid')]", "endpoints"),
        ("assume_roles=[{'role_arn': 'arn:aws:iam::000000000000:role/x'}]", "assume_roles"),
    ],
)
def test_explicit_providers(sdk, tmp_path, arguments, refused):
    (program := tmp_path / "program.py").write_text(f"import pulumi_aws as aws\naws.Provider('own', {arguments})")
    made = resources_of(program, sdk, tmp_path / "refusal")
    if refused:
        assert f"`{refused}`" in (tmp_path / "refusal").read_text()
        assert "pulumi:providers:aws" not in made
    else:
        assert made["pulumi:providers:aws"]["s3UsePathStyle"] == "true"
