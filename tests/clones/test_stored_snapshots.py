"""Snapshots as earlier releases wrote them. If one fails, teach the code to read it: never write its archive again."""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

READ = """
import os, pathlib, boto3
data = pathlib.Path(os.environ["DATA"])
assert (data / "key").read_text().strip() == os.environ["KEY"] and (data / "empty").is_dir()
(message,) = boto3.client("sqs").receive_message(QueueUrl=os.environ["QUEUE"])["Messages"]
stored = boto3.client("s3").get_object(Bucket=os.environ["BUCKET"], Key="k")["Body"].read().decode()
print((data / "link").read_text(), message["Body"], stored)
"""


@pytest.mark.parametrize("archive", ["snapshot-1.tar.gz"])
def test_a_clone_starts_from_it_with_its_files_secrets_jobs_and_aws_state(project, home, tmp_path, archive):
    (unpacked := tmp_path / "unpacked").mkdir()
    subprocess.run(["tar", "-xzf", Path(__file__).parent / "stored" / archive, "-C", unpacked], check=True)
    shutil.copytree(unpacked / "project", project.root, dirs_exist_ok=True)
    place = "-".join(hashlib.sha256(os.fsencode(part)).hexdigest()[:16] for part in (project.root.resolve(), "seeded"))
    home.mkdir(mode=0o700, exist_ok=True)
    shutil.copytree(unpacked / "snapshot", home / "snapshots" / place, symlinks=True)

    assert "the saved state holds its work" in project.run("up", "--from", "seeded", "--name", "new").stderr
    found = project.run("exec", "new", "book", "--", sys.executable, "-c", READ).stdout
    assert found.split() == ["seeded", "queued", "stored"]
