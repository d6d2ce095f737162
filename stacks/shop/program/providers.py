"""Dynamic providers, which need no plugin.

Each `create` adopts what a killed run has left, and each `delete` accepts that its resource has gone.
"""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pulumi
from pulumi.dynamic import CreateResult, Resource, ResourceProvider


def aws(service):
    """The environment aims it at the clone's cloud."""
    import boto3  # Here, since it is slow to load and most of the shop's stacks do without.

    return boto3.client(service)


class QueueProvider(ResourceProvider):
    def create(self, props):
        url = aws("sqs").create_queue(QueueName=props["name"], Attributes=props["attributes"])["QueueUrl"]
        return CreateResult(url, props)

    def delete(self, url, props):
        sqs = aws("sqs")
        with suppress(sqs.exceptions.QueueDoesNotExist):
            sqs.delete_queue(QueueUrl=url)


class BucketProvider(ResourceProvider):
    def create(self, props):
        s3 = aws("s3")
        with suppress(s3.exceptions.BucketAlreadyOwnedByYou):
            s3.create_bucket(Bucket=props["name"])
        return CreateResult(props["name"], props)

    def delete(self, name, props):
        s3 = aws("s3")
        with suppress(s3.exceptions.NoSuchBucket):
            while found := s3.list_objects_v2(Bucket=name).get("Contents"):
                s3.delete_objects(Bucket=name, Delete={"Objects": [{"Key": each["Key"]} for each in found]})
            s3.delete_bucket(Bucket=name)


class ServerProvider(ResourceProvider):
    def create(self, props):
        if not self._running(props):
            environment = {name: value for name, value in os.environ.items() if not name.startswith("PULUMI_")}
            # It outlives Pulumi, so it must not hold on to Pulumi's session or pipes.
            with Path(props["data"], "server.log").open("ab") as log:
                subprocess.Popen(
                    [sys.executable, f"{props['folder']}/app.py"],
                    cwd=props["folder"],
                    env=environment | props["environment"] | {"PORT": props["port"]},
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
        return CreateResult(props["port"], props | {"url": f"http://127.0.0.1:{props['port']}"})

    def delete(self, port, props):
        for process in self._running(props):
            with suppress(psutil.NoSuchProcess):
                process.terminate()

    def _running(self, props):
        """The folder is this clone's own copy, so the path names no other process."""
        script = [f"{props['folder']}/app.py"]
        return [each for each in psutil.process_iter(["cmdline"]) if (each.info["cmdline"] or [])[1:] == script]


class Queue(Resource):
    def __init__(self, label, name, attributes):
        super().__init__(QueueProvider(), label, {"name": name, "attributes": attributes})


class Bucket(Resource):
    def __init__(self, label, name):
        super().__init__(BucketProvider(), label, {"name": name})


class Server(Resource):
    url: pulumi.Output[str]

    def __init__(self, label, opts, **props):
        super().__init__(ServerProvider(), label, props | {"url": None}, opts)
