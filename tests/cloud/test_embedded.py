import json
import subprocess
import sys
from pathlib import Path

import psutil

from envclone.cloud.addresses import client_environment
from envclone.cloud.embedded import emulator_environment

SERVICE = """
import boto3, json
sqs = boto3.client("sqs")
made = sqs.create_queue(QueueName="handed-back")["QueueUrl"]
found = sqs.get_queue_url(QueueName="handed-back")["QueueUrl"]
print(json.dumps([made, found, *sqs.list_queues(QueueNamePrefix="handed-back")["QueueUrls"]]))
"""


def test_it_listens_on_one_loopback_port(emulator):
    sockets = psutil.Process(emulator.pid).net_connections("inet")
    assert [tuple(each.laddr) for each in sockets if not each.raddr] == [("127.0.0.1", emulator.port)]


def test_its_pid_file_is_private(emulator):
    assert (emulator.folder / f"ministack-{emulator.port}.pid").read_text() == str(emulator.pid)


def test_it_is_shown_no_docker_engine(tmp_path):
    socket = Path(emulator_environment(1, tmp_path, "http://127.0.0.1:2")["DOCKER_HOST"].removeprefix("unix://"))
    assert socket.parent == tmp_path
    assert not socket.exists()


def test_only_absolute_import_paths_are_passed_on(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", f".::{tmp_path}")
    assert emulator_environment(1, tmp_path, "http://127.0.0.1:2")["PYTHONPATH"] == str(tmp_path)


def test_a_plain_client_is_handed_urls_of_its_own_endpoint(endpoint, tmp_path):
    environment = client_environment(endpoint) | {"HOME": str(tmp_path)}
    printed = subprocess.check_output([sys.executable, "-c", SERVICE], env=environment)
    assert json.loads(printed) == [f"{endpoint}/000000000000/handed-back"] * 3


def test_describing_the_cloud_does_not_load_boto3():
    script = "import sys, envclone.cloud.embedded, envclone.cloud.seeds; print('botocore' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
