"""What GitHub Actions or GitLab says about a job: which branch it is for, and what that is to be compared with."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from envclone.model.errors import InputError


@dataclass(frozen=True)
class Job:
    host: str
    branch: str = ""
    bases: tuple[str, ...] = ()
    """Hashes and names of the remote's branches, best first. With none, the default branch is looked for."""
    proposed: str = ""
    """The tip of the branch that a pull request asks to merge."""


def read_job(environment: Mapping[str, str]) -> Job:
    if environment.get("GITHUB_ACTIONS") == "true":
        return _github(environment)
    if environment.get("GITLAB_CI") == "true":
        return _gitlab(environment)
    return Job("shell")


def _github(environment: Mapping[str, str]) -> Job:
    event = _event(environment.get("GITHUB_EVENT_PATH"))

    def said(*keys: str) -> str:
        value = event
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value if isinstance(value, str) else ""

    ref = environment.get("GITHUB_REF") or said("ref")
    branch = environment.get("GITHUB_HEAD_REF") or ref.removeprefix("refs/heads/").removeprefix("refs/tags/")
    if target := _given(
        said("pull_request", "base", "sha"), said("pull_request", "base", "ref"), environment.get("GITHUB_BASE_REF")
    ):
        return Job("github", branch, target, said("pull_request", "head", "sha"))
    if queue := _given(said("merge_group", "base_sha"), said("merge_group", "base_ref").removeprefix("refs/heads/")):
        return Job("github", branch, queue)
    return Job("github", branch, _of_push(branch, said("repository", "default_branch"), said("before")))


def _event(path: str | None) -> object:
    try:
        return json.loads(Path(path).read_bytes()) if path else {}
    except (OSError, ValueError) as error:
        raise InputError(f"GITHUB_EVENT_PATH: the event in {path} cannot be read: {error}") from None


def _gitlab(environment: Mapping[str, str]) -> Job:
    branch = environment.get("CI_COMMIT_REF_NAME") or environment.get("CI_COMMIT_BRANCH", "")
    # The first is set only when the checkout is the result of a merge, where the second would be too old.
    keys = ("TARGET_BRANCH_SHA", "DIFF_BASE_SHA", "TARGET_BRANCH_NAME")
    target = _given(*(environment.get(f"CI_MERGE_REQUEST_{key}") for key in keys))
    default, before = environment.get("CI_DEFAULT_BRANCH", ""), environment.get("CI_COMMIT_BEFORE_SHA", "")
    return Job("gitlab", branch, target or _of_push(branch, default, before))


def _of_push(branch: str, default: str, before: str) -> tuple[str, ...]:
    """Against only its last push, a broken branch would turn green with the next harmless commit."""
    return (_given(before) or _given(default)) if branch == default else _given(default, before)


def _given(*values: str | None) -> tuple[str, ...]:
    """A hash of zeros stands for no commit."""
    return tuple(dict.fromkeys(value for value in values if value and value.strip("0")))
