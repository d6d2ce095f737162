"""Each AI experiment is refuted on the fragile system, for its own reasons, and holds on the hardened one."""

import re
import shutil
import subprocess
import sys

import pytest
import yaml

from tests.examples.command_line import REPOSITORY, files_in, only_trial, run_envclone

EXAMPLE = REPOSITORY / "examples/ai"
# The measures that the fragile system must break on any seed.
BREAKS = {
    "1-partition": {"state_reconciliation_latency", "inference_divergence_rate", "silent_conflict_count"},
    "2-confidence": {"confidence_laundering_index"},
    "3-sensor": {"output_stability_curve", "detection_latency"},
    "4-flapping": {"mode_switch_frequency", "operator_override_rate", "time_to_distrust"},
    "5-drift": {"detection_lag", "downstream_decision_impact"},
    "6-tools": {"hallucinated_call_rate", "fabricated_response_rate", "downstream_contamination_spread"},
    "7-feedback": {"catch_rate_by_severity", "trust_calibration_drift", "feedback_contamination_rate"},
}


def cases(quick):
    return [pytest.param(name, marks=() if name == quick else pytest.mark.soak) for name in BREAKS]


def measure_of(expectation):
    return expectation.split()[0]


@pytest.fixture
def example(project):
    shutil.copytree(EXAMPLE, project.root, ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True)
    return project.root


def test_all_pass_the_check_without_a_warning(example, monkeypatch):
    monkeypatch.setenv("HARDENED", "1")
    code, report = run_envclone(example, "check")
    assert (code, report["problems"]) == (0, [])


def test_the_experiments_are_documented_and_use_all_twenty_measures():
    page = (REPOSITORY / "docs/ai.md").read_text()
    files = list(EXAMPLE.glob("experiments/*.yaml"))
    assert {path.stem for path in files} == set(BREAKS) == set(re.findall(r"experiments/([\w-]+)\.yaml\)", page))
    used = {measure_of(line) for path in files for line in yaml.safe_load(path.read_text())["expect"]} - {"failed"}
    assert len(used) == 20
    assert [name for name in used if f"`{name}" not in page] == []


@pytest.mark.soak
def test_the_items_are_those_of_the_data_set(example):
    before = files_in(example)
    for path in [*example.glob("items/*"), example / "services/samples.csv"]:
        path.unlink()
    subprocess.run([sys.executable, example / "make_items.py"], check=True)
    assert files_in(example) == before


@pytest.mark.parametrize("name", cases(quick="6-tools"))
def test_the_fragile_system_is_refuted_though_no_request_fails(example, monkeypatch, name):
    monkeypatch.setenv("HARDENED", "0")
    trial = only_trial(example, f"experiments/{name}.yaml", "refuted")
    broken = {measure_of(each["expectation"]) for each in trial["expectations"] if each["verdict"] == "refuted"}
    assert broken >= BREAKS[name]
    assert trial["measures"]["failed"] == 0


@pytest.mark.parametrize("name", cases(quick=None))
def test_the_hardened_system_holds(example, monkeypatch, name):
    monkeypatch.setenv("HARDENED", "1")
    before = files_in(example)
    only_trial(example, f"experiments/{name}.yaml", "held")
    assert files_in(example) == before
