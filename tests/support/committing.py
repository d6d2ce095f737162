"""Committing with real git, and waiting for what its hook has started."""

import os
import re
import subprocess
from pathlib import Path

from tests.support.leaks import eventually


def start_repository(project, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    project.git("init", "-b", "main")
    project.git("config", "user.name", "Test")
    project.git("config", "user.email", "test@example.com")
    commit(project.root, "Start")
    return project


def git(folder, *arguments, code=0, **options):
    """What git and its hooks say on standard error."""
    done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True, check=False, **options)
    assert done.returncode == code, done.stderr
    return done.stderr


def commit(folder, message, **options):
    git(folder, "add", "--all")
    return git(folder, "commit", "--allow-empty", "-m", message, **options)


def finished_log(said):
    log = Path(re.search("the log is (.*)", said)[1])
    assert eventually(lambda: "envclone: finished" in log.read_text(), 120), log.read_text()
    return log.read_text()
