"""Clones of services that run agent.py, and clones that several tests share."""

import os
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest

import envclone
from tests.support.leaks import clear_engine, leftovers, sweep
from tests.support.projects import ProjectFolder

AGENT = Path(__file__).with_name("agent.py").read_text()
AGENT_ANYWHERE = ["${self.python}", "-S", "-c", AGENT, "${self.api.host}", "${self.api.port}"]
"""For a contract that provides `api`."""


def compose_agent(images, *ports, host="0.0.0.0", **keys):
    """A Compose service that is asked at port 8000, and also listens on `ports` without saying so."""
    command = ["python3", "-S", "-c", AGENT, host, "8000", *map(str, ports)]
    return {"image": images.python, "command": command, "ports": ["8000:8000"], **keys}


def ask(agent, action, /, **arguments):
    return httpx.post(f"{agent}/{action}", json=arguments, timeout=60, trust_env=False).json()


@dataclass(frozen=True)
class Shared:
    project: ProjectFolder
    clone: envclone.Clone
    home: Path

    def ask(self, service, action, **arguments):
        return ask(self.clone.url(service), action, **arguments)

    def env(self, service):
        return self.ask(service, "about")["env"]

    def run(self, *arguments, **options):
        return self.project.run(*arguments, env=os.environ | {"ENVCLONE_HOME": str(self.home)}, **options)


@contextmanager
def shared_clone(project, api, **options):
    """In a state folder of its own, which must be as clean afterwards as that of a single test."""
    home = project.root.with_name("home")
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("ENVCLONE_HOME", str(home))
            clone = project.clone(**options)
        with clone:
            yield Shared(project, clone, home)
        assert leftovers(home, api) == []
    finally:
        sweep(home)
        if api:
            clear_engine(home, api)
