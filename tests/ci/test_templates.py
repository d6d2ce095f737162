"""The action's and the GitLab template's own scripts, run in a shell as their runners would."""

import subprocess
from pathlib import Path

import pytest
import yaml

from tests.ci.branches import begin, outside_ci
from tests.support.past import Past
from tests.support.projects import REPOSITORY
from tests.support.tools import require_tool

ACTION = yaml.safe_load((REPOSITORY / "action.yml").read_text())
STEPS = {step["id"]: step for step in ACTION["runs"]["steps"] if "run" in step}
GITLAB_JOB = yaml.safe_load((REPOSITORY / "examples/ci/envclone.gitlab-ci.yml").read_text())["envclone"]


def shell(script, folder, variables):
    command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script]
    return subprocess.run(command, cwd=folder, env=outside_ci() | variables, capture_output=True, text=True)


def run_action(folder, **inputs):
    """Returns how each step ended, and the action's outputs."""
    known = {f"inputs.{name}": inputs.get(name, spec["default"]) for name, spec in ACTION["inputs"].items()}
    known["steps.python.outputs.python-path"], ends = "python", {}
    for name, step in STEPS.items():
        (output := folder / f"{name}.out").write_text("")
        variables = {key: known[value.strip("${} ")] for key, value in step["env"].items()}
        ends[name] = shell(step["run"], folder, variables | {"GITHUB_OUTPUT": str(output), "RUNNER_TEMP": str(folder)})
        known |= dict(f"steps.{name}.outputs.{line}".split("=", 1) for line in output.read_text().splitlines())
    return ends, {name: known[spec["value"].strip("${} ")] for name, spec in ACTION["outputs"].items()}


@pytest.fixture
def repository(project):
    project.contract("plain")
    begin(project, "main")
    return project


def test_no_script_of_the_action_has_an_expression():
    assert [name for name, step in STEPS.items() if "${{" in step["run"]] == []


def test_each_input_of_the_action_becomes_its_option(tmp_path):
    flags = dict.fromkeys(("ALL", "FAIL_ON_FINDINGS", "REQUIRE_PROOF", "STRICT"), "true")
    inputs = flags | {"DIRECTORY": ".", "BASE": "main", "RUNTIME": "kubernetes", "CONTEXT": "dev"}
    runner = {"PROGRAM": "echo", "RUNNER_TEMP": str(tmp_path), "GITHUB_OUTPUT": str(tmp_path / "out")}
    variables = {f"INPUT_{name}": value for name, value in inputs.items()}
    assert STEPS["ci"]["env"].keys() == {"PROGRAM", *variables}
    options = "--all --fail-on-findings --require-proof --strict --base=main --runtime=kubernetes --context=dev\n"
    assert shell(STEPS["ci"]["run"], tmp_path, runner | variables).stdout.endswith(options)


@pytest.mark.soak
def test_an_input_of_the_action_is_only_data(repository, tmp_path):
    base = '"; touch ran; $(touch ran)'
    ends, outputs = run_action(tmp_path, directory=repository.root.name, base=base, all="true")
    assert {name: end.returncode for name, end in ends.items()} == {
        "install": 0,
        "import": 0,
        "ci": 2,
        "gc": 0,
        "export": 0,
    }
    assert f"{base!r} is not a commit" in Path(outputs["summary"]).read_text()
    assert not list(tmp_path.rglob("ran"))


@pytest.mark.soak
def test_the_action_passes(repository, tmp_path):
    ends, outputs = run_action(tmp_path, directory=repository.root.name, runtime="process")
    assert [end.returncode for end in ends.values()] == [0] * len(STEPS)
    assert "passed" in Path(outputs["summary"]).read_text()
    assert run_action(tmp_path, all="yes")[0]["ci"].stdout == "::error::the input all must be true or false\n"


@pytest.mark.soak
def test_the_action_carries_a_journal_from_job_to_job(repository, tmp_path, monkeypatch):
    Past(repository.root).trial("refuted")
    inputs = {"directory": repository.root.name, "journal": "kept/journal.jsonl", "fail-on-findings": "true"}
    for job in ("first", "second"):
        ends, outputs = run_action(tmp_path, **inputs)
        assert {name: end.returncode for name, end in ends.items() if end.returncode} == {"ci": 1}
        assert "**unowned**" in Path(outputs["summary"]).read_text()
        monkeypatch.setenv("ENVCLONE_HOME", str(tmp_path / job))


@pytest.mark.soak
def test_the_gitlab_job_leaves_its_artifacts(repository):
    job = {"GITLAB_CI": "true", "CI_DEFAULT_BRANCH": "main", "CI_PROJECT_DIR": str(repository.root)}
    done = shell("\n".join(GITLAB_JOB["script"]), repository.root, GITLAB_JOB["variables"] | job)
    assert done.returncode == 0, done.stderr
    assert "passed" in (repository.root / "envclone.md").read_text()
    assert all((repository.root / name).is_file() for name in GITLAB_JOB["artifacts"]["paths"])


@pytest.mark.soak
def test_the_linters_accept_them():
    _, shellcheck, _ = map(require_tool, ("actionlint", "shellcheck", "check-jsonschema"))
    subprocess.run([REPOSITORY / "scripts/lint-ci-templates.sh"], check=True)
    for script in (*(step["run"] for step in STEPS.values()), *GITLAB_JOB["script"]):
        subprocess.run([shellcheck, "--shell=bash", "-"], input=script, text=True, check=True)
