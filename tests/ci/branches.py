"""A repository with branches, and checkouts of it as CI runners make them."""

import json
import os

from tests.support.projects import ProjectFolder


def commit(project, message="Change"):
    project.git("add", "--all")
    project.git("commit", "--quiet", "--allow-empty", "--message", message)
    return project.git("rev-parse", "HEAD")


def begin(project, default="trunk"):
    project.git("init", "--quiet", "--initial-branch", default)
    return commit(project, "Begin")


def checkout_of(upstream, ref, name="checkout"):
    """One commit, detached, with no other ref."""
    checkout = ProjectFolder(upstream.root.with_name(name))
    checkout.git("init", "--quiet")
    checkout.git("remote", "add", "origin", upstream.root.as_uri())
    checkout.git("fetch", "--quiet", "--depth=1", "origin", upstream.git("rev-parse", ref))
    checkout.git("checkout", "--quiet", "--detach", "FETCH_HEAD")
    return checkout


def outside_ci():
    """The suite itself may be running in a job."""
    return {name: value for name, value in os.environ.items() if not name.startswith(("GITHUB_", "GITLAB_", "CI_"))}


def github(folder, event, **variables):
    path = folder.root.with_name(f"{folder.root.name}-event.json")
    path.write_text(json.dumps(event))
    return {"GITHUB_ACTIONS": "true", "GITHUB_EVENT_PATH": str(path), **variables}


def pull_request(base, head):
    return {"pull_request": {"base": {"sha": base, "ref": "trunk"}, "head": {"sha": head}}}
