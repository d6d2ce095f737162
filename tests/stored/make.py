"""Write this release's stored formats into tests/stored/VERSION: `python -m tests.stored.make`.

Copy the last release's `project` there first. It needs Docker and the test images, and refuses to run twice.
All is made by real commands, with the clock set back. Then what names this machine is replaced.
"""

import json
import os
import pty
import re
import shutil
import socket
import sqlite3
import sys
import tarfile
import tempfile
import time
import zlib
from contextlib import closing
from pathlib import Path

import envclone
from tests.stored.release import PROJECT, Release
from tests.support.docker import Images
from tests.support.leaks import eventually, ledger_rows, sweep
from tests.support.projects import ProjectFolder

LONG_AGO = 1_750_000_000
"""An import refuses entries from the future, and the clones must have expired by any clock."""
FILL = """
import os, pathlib, boto3
env = os.environ
pathlib.Path(env["DATA"], "key").write_text(env["KEY"])
boto3.client("sqs").send_message(QueueUrl=env["QUEUE"], MessageBody="queued")
boto3.client("s3").put_object(Bucket=env["BUCKET"], Key="k", Body=b"stored")
boto3.client("dynamodb").put_item(TableName=env["TABLE"], Item={"id": {"S": "a"}, "n": {"N": "1.5"}})
boto3.client("secretsmanager").put_secret_value(SecretId=env["SECRET"], SecretString="hidden")
"""


def main():
    release = Release(envclone.__version__)
    if release.ledger.exists():
        sys.exit(f"{release.ledger} exists. What a release has stored is never written again.")
    with tempfile.TemporaryDirectory() as folder:
        top = Path(folder).resolve()
        project, home = ProjectFolder(shutil.copytree(release.project, top / "project")), top / "home"
        shift = f"import time\nreal = time.time\ntime.time = lambda: real() - {time.time() - LONG_AGO}\n"
        (top / "sitecustomize.py").write_text(shift)
        os.environ.update(PYTHONPATH=str(top), LOGNAME="ana", ENVCLONE_HOME=str(home), ENVCLONE_HUB_IMAGE=Images.python)
        os.environ.update(GIT_AUTHOR_DATE=f"{LONG_AGO} +0000", GIT_COMMITTER_DATE=f"{LONG_AGO} +0000")
        try:
            code = write_history(project)
            take_snapshots(project, home, release)
            copy_ledger_during_trial(project, home, top / "ledger")
        finally:
            sweep(home)
        shutil.copy(top / "ledger", release.ledger)
        del os.environ["PYTHONPATH"]
        os.environ["ENVCLONE_HOME"] = str(top / "later")
        write_expected(release, top, code)
        require_anonymous(release, top)


def write_history(project):
    """Returns the code of an approval."""

    def commit():
        project.git("add", ".")
        project.git("commit", "-m", "Change")

    project.git("init", "-b", "main")
    commit()
    for name, code in {"mended": 1, "assigned": 1, "accepted": 1, "too-few": 3, "crashing": 3}.items():
        project.run("trial", f"experiments/{name}.yaml", code=code)
    project.run("journal", "note", "The probe was mistyped")
    project.run("findings", "assign", "experiments/assigned.yaml", "--owner", "bo", "--change", "Retry", "--due", "1d")
    project.run("findings", "accept", "experiments/accepted.yaml", "--reason", "Rare", "--until", "2099-01-01")
    project.write("web/menu.txt", "tea\n")
    commit()
    for _ in range(3):
        project.run("trial", "experiments/mended.yaml")
    keyboard, terminal = pty.openpty()
    with project.start("approve", "experiments/red.yaml", "--json", stdin=terminal, stderr=terminal) as approve:
        asked = b""
        while b"Approve this?" not in asked:
            asked += os.read(keyboard, 4096)
        os.write(keyboard, b"yes\n")
        return json.loads(approve.communicate()[0])["code"]


def take_snapshots(project, home, release):
    """Their clones stay up, to be the ledger's dead ones."""
    project.run("up", "book", "--name", "process", "--runtime", "process")
    project.run("exec", "process", "book", "--", sys.executable, "-c", FILL)
    project.run("up", "boxed", "--name", "docker", "--runtime", "docker")
    project.run("exec", "docker", "boxed", "--", "sh", "-c", 'echo boxed > "$DATA/note"')
    for name in ("process", "docker"):
        project.run("snapshot", name, name)
    for place in home.glob("snapshots/*"):
        manifest = json.loads((place / "manifest.json").read_text()) | {"project": PROJECT}
        (place / "manifest.json").write_text(json.dumps(manifest))
        with tarfile.open(release.snapshot(manifest["name"]), "w:gz") as archive:
            archive.add(place, ".", filter=lambda entry: entry.replace(uid=0, gid=0, uname="", gname="", deep=False))


def copy_ledger_during_trial(project, home, target):
    """As a power cut would leave it."""
    with project.start("trial", "experiments/endless.yaml") as trial:
        assert eventually(lambda: ledger_rows(home, "SELECT 1 FROM trials WHERE runner AND record LIKE '%dirty%'"), 60)
        with closing(sqlite3.connect(home / "ledger.sqlite3")) as ledger, closing(sqlite3.connect(target)) as copy:
            ledger.backup(copy)
        trial.terminate()
        trial.communicate()
    with closing(sqlite3.connect(target, isolation_level=None)) as copy:
        copy.create_function("unbooted", 1, lambda text: text and re.sub(r"^(\d+:\d+):\w+$", r"\1:00000000", text))
        for table in ("clones", "trials", "annotations", "approvals"):
            copy.execute(f"UPDATE {table} SET project = ?", (PROJECT,))
        copy.execute("UPDATE clones SET machine = 'another machine', keeper = unbooted(keeper)")
        copy.execute("UPDATE resources SET locator = unbooted(locator)")
        copy.execute("UPDATE trials SET runner = unbooted(runner)")
        copy.execute("VACUUM")


def write_expected(release, top, code):
    project = release.unpack_project(ProjectFolder(top / "later project"))
    release.unpack_ledger(project, top / "later")
    project.run("journal", "export", release.export)
    findings = [finding["id"] for finding in project.json("findings")["findings"]]
    commands = ["journal", "findings", *(f"findings show {id}" for id in findings)]
    outputs = {command: project.json(*command.split()) for command in commands}
    expected = {"journal": outputs, "ls": project.json("ls"), "approval": code}
    release.expected_file.write_text(json.dumps(expected, indent=1).replace(str(project.root), PROJECT) + "\n")


def require_anonymous(release, top):
    contents = [path.read_bytes() for path in (release.ledger, release.export, release.expected_file)]
    contents += [zlib.decompress(path.read_bytes(), 31) for path in release.folder.glob("*.tar.gz")]
    paths = [re.escape(str(path)) for path in (top, sys.prefix, Path.home(), Path.cwd())]
    names = [f': ?"{re.escape(name)}"' for name in (Path.home().name, socket.gethostname())]
    for sign in (*paths, *names):
        assert not any(re.search(sign.encode(), content) for content in contents), f"{sign} is in what was stored"


if __name__ == "__main__":
    main()
