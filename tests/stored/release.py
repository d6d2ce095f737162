"""What one release has stored, and putting that where this one looks for it."""

import hashlib
import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

PROJECT = "/project"
"""Stands for the project's path."""


class Release:
    def __init__(self, version):
        self.folder = Path(__file__).parent / version
        self.project, self.ledger = self.folder / "project", self.folder / "ledger.sqlite3"
        self.export, self.expected_file = self.folder / "journal.jsonl", self.folder / "expected.json"

    def snapshot(self, name):
        return self.folder / f"snapshot-{name}.tar.gz"

    def expected(self, project):
        return json.loads(self.expected_file.read_text().replace(f'"{PROJECT}"', json.dumps(str(project.root))))

    def unpack_project(self, project):
        shutil.copytree(self.project, project.root, dirs_exist_ok=True)
        return project

    def unpack_ledger(self, project, home):
        home.mkdir(mode=0o700)
        with closing(sqlite3.connect(shutil.copy(self.ledger, home), isolation_level=None)) as ledger:
            for table in ("clones", "trials", "annotations", "approvals"):
                ledger.execute(f"UPDATE {table} SET project = ?", (str(project.root.resolve()),))

    def unpack_snapshot(self, name, project, home):
        digests = (hashlib.sha256(os.fsencode(part)).hexdigest()[:16] for part in (project.root.resolve(), name))
        (place := home / "snapshots" / "-".join(digests)).mkdir(parents=True)
        subprocess.run(["tar", "-xzf", self.snapshot(name), "-C", place], check=True)
