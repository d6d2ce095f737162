"""A new kind takes one file and one line, as docs/architecture.md says. This adds two to a copy of the package."""

import os
import shutil
from pathlib import Path

import pytest

import envclone

ON_AN_EDGE = '''
from dataclasses import dataclass
from typing import ClassVar

from envclone.faults.edge import Answer, Moment
from envclone.faults.settings import HttpStatus


@dataclass(frozen=True)
class LockOut:
    """Refuse every request as locked."""

    status: HttpStatus = 423

    colour: ClassVar[str] = "red"
    needs_http: ClassVar[bool] = True
    needs_names: ClassVar[bool] = False
    lingers: ClassVar[bool] = False

    def decide(self, exchange, rng):
        return Answer(self.status) if exchange.moment is Moment.SENDING else None
'''
ON_A_SERVICE = '''
from dataclasses import dataclass

from envclone.faults.service import Freeze, Thaw


@dataclass(frozen=True)
class Nap:
    """Sleep."""

    def begin(self):
        return (Freeze(),)

    def heal(self):
        return (Thaw(),)
'''


@pytest.mark.soak
def test_one_file_and_one_line_make_a_kind_that_is_listed_checked_run_and_reported(project, tmp_path):
    faults = shutil.copytree(Path(envclone.__file__).parent, tmp_path / "copy/envclone") / "faults"
    (faults / "lock_out.py").write_text(ON_AN_EDGE)
    (faults / "nap.py").write_text(ON_A_SERVICE)
    catalogue = faults / "catalogue.py"
    catalogue.write_text(catalogue.read_text().replace("NAMES = (\n", 'NAMES = (\n    "lock-out",\n    "nap",\n'))
    in_copy = {"env": os.environ | {"PYTHONPATH": str(tmp_path / "copy")}}
    project.service("stock")
    workload = {"target": "stock", "rate": "50/s", "count": 3, "timeout": "1s"}
    project.experiment("edge", workload=workload, faults=[{"kind": "lock-out", "target": "workload -> stock"}])
    project.experiment("service", workload=workload, faults=[{"kind": "nap", "target": "stock"}])

    kinds = {kind["name"]: kind for kind in project.json("fault", "kinds", **in_copy)["kinds"]}
    assert (kinds["lock-out"]["colour"], kinds["nap"]["target"]) == ("red", "service")
    trials = project.json("trial", code=1, **in_copy)["trials"]
    assert [(trial["faults"][0]["fired"], trial["failures"]) for trial in trials] == [
        (3, {"GET /: status 423": 3}),
        (1, {"GET /: no answer in 1s": 3}),
    ]
    project.run("report", "experiments/edge.yaml", "--output", "report.html", **in_copy)
    assert "lock-out" in (project.root / "report.html").read_text()
