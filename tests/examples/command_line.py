"""Running the examples as their readers would."""

import json
import subprocess
import sys
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]
EXIT_CODES = {"held": 0, "refuted": 1}


def run_envclone(project, *arguments):
    command = [sys.executable, "-m", "envclone", "-C", project, *arguments, "--json"]
    finished = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    return finished.returncode, json.loads(finished.stdout)


def only_trial(project, experiment, verdict):
    """Run an experiment that must reach this verdict with all of its faults fired."""
    code, report = run_envclone(project, "trial", project / experiment)
    assert code == EXIT_CODES[verdict], report
    [trial] = report["trials"]
    assert trial["verdict"] == verdict
    assert trial["faults"]
    assert all(fault["fired"] for fault in trial["faults"])
    return trial


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
