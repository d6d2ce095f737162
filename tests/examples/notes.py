"""Using examples/compose, the notes service."""

import shutil

import httpx

from tests.examples.command_line import REPOSITORY


def copy_notes(project, images, monkeypatch):
    made_by_use = shutil.ignore_patterns("__pycache__", "data")
    shutil.copytree(REPOSITORY / "examples/compose", project.root, ignore=made_by_use, dirs_exist_ok=True)
    for name in ("python", "nginx", "postgres", "redis"):
        monkeypatch.setenv(f"{name.upper()}_IMAGE", getattr(images, name))
    return project


def _request(nginx, method, **options):
    return httpx.request(method, f"{nginx}/notes", timeout=60, trust_env=False, **options)


def add_note(nginx, text):
    return _request(nginx, "POST", json={"text": text}).raise_for_status().status_code


def stored_notes(nginx):
    return _request(nginx, "GET").raise_for_status().json()["notes"]
