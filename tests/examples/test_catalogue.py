"""Each experiment of the catalogue holds, and is refuted once the protection that it tests is switched off."""

import re
import shutil
from typing import NamedTuple

import pytest

from envclone.graph.strains import why_untraceable
from tests.examples.command_line import REPOSITORY, files_in, run_envclone
from tests.support.tools import require_tool

CATALOGUE = REPOSITORY / "examples/catalogue"
API, ARCHIVE = "contracts/api-eu.yaml", "contracts/archive.yaml"


class Case(NamedTuple):
    shows: dict[str, object]
    """Measures by which a held trial shows that the protection was at work."""
    file: str
    protection: str
    switched_off: str
    breaks: str
    """The measure whose expectation is then refuted."""


CASES = {
    "green-kill-replica": Case({"lost": 0}, API, "replicas: 2", "replicas: 1", "calls(front -> api-us)"),
    "green-restart-proxy": Case({}, API, "RETRY_SECONDS: 20", "RETRY_SECONDS: 0", "failed"),
    "green-rotate-credential": Case(
        {"with_second_key": 40, "key_afterwards": "first"}, API, "TRY_SECOND_KEY: 1", "TRY_SECOND_KEY: 0", "failed"
    ),
    "green-rate-limit": Case({}, API, "OBEY_RETRY_AFTER: 1", "OBEY_RETRY_AFTER: 0", "amplification(egress -> bank)"),
    "yellow-partition": Case(
        {"unreplicated": 40, "behind": 0}, API, "REPLICA_WAIT_MS: 200", "REPLICA_WAIT_MS: 0", "failed"
    ),
    "yellow-region-latency": Case(
        {"unreplicated": 60, "behind": 0}, API, "REPLICA_WAIT_MS: 200", "REPLICA_WAIT_MS: 0", "p50"
    ),
    "yellow-dns-loss": Case({}, API, "REMEMBER_ADDRESSES: 1", "REMEMBER_ADDRESSES: 0", "failed"),
    "yellow-dead-egress": Case({"stale": 60}, API, "SERVE_STALE_RATE: 1", "SERVE_STALE_RATE: 0", "failed"),
    "red-kill-primary": Case(
        {"us_role": "master", "lost": 0}, "contracts/sentinel.yaml", "QUORUM: 1", "QUORUM: 2", "us_role"
    ),
    "red-corrupt-data": Case({}, ARCHIVE, "VERIFY_CHECKSUMS: 1", "VERIFY_CHECKSUMS: 0", "failed"),
    "red-fill-disk": Case(
        {"single_copies": 40, "lost": 0}, ARCHIVE, "ACCEPT_ONE_COPY: 1", "ACCEPT_ONE_COPY: 0", "failed"
    ),
    "red-lose-region": Case(
        {"us_role": "master", "lost": 0}, "nginx/front.conf", "server @BACKUP@", "# server @BACKUP@", "failed"
    ),
    "red-revoke-access": Case({"single_copies": 40}, ARCHIVE, "CATCH_UP: 1", "CATCH_UP: 0", "not_backed_up"),
}
QUICK = ("green-rate-limit", "yellow-partition", "red-corrupt-data")
ONLY_IN_DOCKER = ("yellow-dns-loss",)
ALSO_IN_DOCKER = ("red-kill-primary", "red-fill-disk")
AS_PROCESSES = [name for name in CASES if name not in ONLY_IN_DOCKER]


@pytest.fixture
def catalogue(project):
    shutil.copytree(CATALOGUE, project.root, ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True)
    return project.root


@pytest.fixture
def servers():
    for tool in ("nginx", "redis-server", "redis-cli"):
        require_tool(tool)


@pytest.fixture
def base_images(images, monkeypatch):
    for name in ("python", "nginx", "redis"):
        monkeypatch.setenv(f"{name.upper()}_IMAGE", getattr(images, name))


def trial_of(catalogue, name, runtime, verdict):
    if (name, runtime) == ("red-fill-disk", "process") and why_untraceable():
        pytest.skip("a process's disk is filled by tracing it")
    _, report = run_envclone(catalogue, "trial", catalogue / f"experiments/{name}.yaml", "--runtime", runtime)
    assert [trial["verdict"] for trial in report.get("trials", [])] == [verdict], report
    [trial] = report["trials"]
    assert [fault["fired"] > 0 for fault in trial["faults"]] == [True]
    assert trial["sealed"] == (runtime == "docker")
    assert trial["rerun"].endswith(f" --runtime {runtime}")
    return trial


def assert_holds(catalogue, name, runtime):
    before = files_in(catalogue)
    trial = trial_of(catalogue, name, runtime, "held")
    assert trial["severity"] == name.partition("-")[0]
    assert {measure: trial["measures"][measure] for measure in CASES[name].shows} == CASES[name].shows
    assert files_in(catalogue) == before


def assert_needs_its_protection(catalogue, name, runtime):
    case = CASES[name]
    path = catalogue / case.file
    assert path.read_text().count(case.protection) == 1
    path.write_text(path.read_text().replace(case.protection, case.switched_off))
    expectations = trial_of(catalogue, name, runtime, "refuted")["expectations"]
    broken = [each["expectation"] for each in expectations if each["verdict"] == "refuted"]
    assert any(expectation.startswith(f"{case.breaks} ") for expectation in broken), broken


def test_all_pass_the_check_without_a_warning(catalogue):
    code, report = run_envclone(catalogue, "check")
    assert (code, report["problems"]) == (0, [])


def test_each_experiment_is_tested_and_documented():
    page = (REPOSITORY / "docs/catalogue.md").read_text()
    assert {path.stem for path in CATALOGUE.glob("experiments/*")} == set(CASES)
    assert set(re.findall(r"experiments/([\w-]+)\.yaml\)", page)) == set(CASES)


@pytest.mark.usefixtures("servers")
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=() if name in QUICK else pytest.mark.soak) for name in AS_PROCESSES]
)
def test_it_holds(catalogue, name):
    assert_holds(catalogue, name, "process")


@pytest.mark.soak
@pytest.mark.usefixtures("servers")
@pytest.mark.parametrize("name", AS_PROCESSES)
def test_it_is_refuted_without_its_protection(catalogue, name):
    assert_needs_its_protection(catalogue, name, "process")


@pytest.mark.soak
@pytest.mark.usefixtures("base_images", "docker_api")
@pytest.mark.parametrize("name", [*ONLY_IN_DOCKER, *ALSO_IN_DOCKER])
def test_it_holds_in_containers(catalogue, name):
    assert_holds(catalogue, name, "docker")


@pytest.mark.soak
@pytest.mark.usefixtures("base_images", "docker_api")
@pytest.mark.parametrize("name", ONLY_IN_DOCKER)
def test_it_is_refuted_in_containers_without_its_protection(catalogue, name):
    assert_needs_its_protection(catalogue, name, "docker")
