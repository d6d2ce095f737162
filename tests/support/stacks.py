"""Small Pulumi programs for the real CLI."""

from textwrap import dedent

import pytest

from tests.support.tools import require_tool

# A resource is a file outside the clone, which nothing but its provider would remove.
# The provider has a module of its own: on Python 3.15, Pulumi cannot pickle one from __main__.
PROVIDER = """
import os, time, urllib.request
from pathlib import Path
from pulumi.dynamic import CreateResult, ResourceProvider

class Files(ResourceProvider):
    def create(self, props):
        path = Path(props["path"])
        is_adopted = path.exists()
        path.write_text(props.get("text", ""))
        while not is_adopted and props.get("until") and not os.path.exists(props["until"]):
            time.sleep(0.05)
        return CreateResult(str(path), props)

    def delete(self, id, props):
        if os.path.exists(id + ".stuck"):
            raise RuntimeError("the file is stuck")
        answer = urllib.request.urlopen(props["ask"], timeout=30).status if props.get("ask") else None
        if props.get("aws"):
            import boto3
            answer = answer, len(boto3.client("sqs").list_queues().get("QueueUrls", []))
        Path(id).unlink(missing_ok=True)
        with Path(id).with_name("deleted").open("a") as log:
            print(Path(id).name, answer, file=log)
"""
PRELUDE = """
import json, os, subprocess, sys, time, urllib.request
from pathlib import Path
import pulumi
from pulumi.dynamic import CreateResult, Resource, ResourceProvider
from files import Files

config = pulumi.Config()

class File(Resource):
    pass

def file(name, **props):
    return File(Files(), name, {"path": f"{config.require('world')}/{name}", **props})

def serve(port):
    command, quiet = [sys.executable, "-m", "http.server", "-b", "127.0.0.1", port], subprocess.DEVNULL
    subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)
"""


class StackProject:
    def __init__(self, project, world):
        self.project, self.world = project, world

    def add(self, name, program="", config=None, pulumi_yaml=None, **keys):
        self.project.write(f"stacks/{name}/Pulumi.yaml", {"name": name, "runtime": "python", **(pulumi_yaml or {})})
        self.project.write(f"stacks/{name}/files.py", PROVIDER)
        self.project.write(f"stacks/{name}/__main__.py", PRELUDE + dedent(program))
        stack = {"path": f"stacks/{name}", "config": {"world": str(self.world), **(config or {})}}
        self.project.contract(name, stack=stack, **keys)

    @property
    def existing(self):
        return sorted(path.name for path in self.world.iterdir() if path.name != "deleted")

    @property
    def deleted(self):
        return (self.world / "deleted").read_text().splitlines()


@pytest.fixture
def stacks(project, tmp_path, monkeypatch):
    monkeypatch.setenv("PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION", "true")
    (tmp_path / "world").mkdir()
    return StackProject(project, tmp_path / "world")


@pytest.fixture
def pulumi_cli():
    return require_tool("pulumi")
