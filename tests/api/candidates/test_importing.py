"""What loads the working tree's code in the place of the candidate's would give it a false verdict."""

import os
import venv

import pytest

from envclone.api.candidates import Prepared
from envclone.api.candidates.importing import Importer
from tests.support.candidates import WORKLOAD, candidates_of, commit_all, outcome, patch, prepared, replacing, trying
from tests.support.envers import commit

FILES = {
    "tests/test_price.py": "import json, requests\nfrom shop.price import total\n",
    "tests/conftest.py": "import helper\n",
    "tests/helper.py": "",
    "e2e/test_http.py": "import requests, helper\n",
    "e2e/helper.py": "",
    "src/shop/__init__.py": "",
    "src/shop/price.py": "from . import tax\n",
    "src/shop/tax.py": "",
    "src/shop/requests.py": "",
    "src/json.py": "",
    "run.sh": "python -m shop.tax\n",
    "js/a.test.js": "const cart = require('../web/cart')\nimport helper from 'helper'\n",
    "web/cart.js": "import {sum} from './sum.js'\n",
    "web/sum.js": "",
}
SHOP = "src/shop/__init__.py src/shop/tax.py"
UNIT = f"tests/test_price.py tests/conftest.py tests/helper.py src/shop/price.py {SHOP}"
LOADED = {
    "pytest -q tests": UNIT,
    "python -m pytest tests/test_price.py::test_it": UNIT,
    "pytest e2e": "e2e/test_http.py e2e/helper.py",
    "pytest": f"{UNIT} e2e/test_http.py e2e/helper.py js/a.test.js web/cart.js web/sum.js",
    "python -c 'from shop import tax'": SHOP,
    "sh run.sh": f"run.sh {SHOP}",
    "node --test js": "js/a.test.js web/cart.js web/sum.js",
    "curl $ENVCLONE_WEB_API_URL": "",
}


@pytest.mark.parametrize(("command", "loaded"), LOADED.items(), ids=LOADED)
def test_what_a_command_loads(tmp_path, command, loaded):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    found = Importer({tmp_path / name for name in FILES}, tmp_path).loaded_by(command)
    assert {str(path.relative_to(tmp_path)) for path in found} == set(loaded.split())


def test_a_change_that_the_workload_would_not_see_gets_no_verdict(project):
    project.service("web")
    project.write("web/price.py", "import os\nTAX = os.environ.get('TAX')\n")
    project.write("tests/test_price.py", "from web.price import TAX\n")
    project.experiment(workload={"command": "pytest tests"}, expect=["exit == 0"])
    commit_all(project)
    for tag, file in (("unseen", "web/price.py"), ("seen", "web/other.py")):
        project.write(file, "TAX = 2\n")
        commit(project, tag=tag)
        project.git("reset", "-q", "--hard", "HEAD~")
    unseen, seen = (patch(project, {f"web/{name}.py": "A = 1\n"}, f"{name}.patch") for name in ("price", "other"))
    with candidates_of(project) as candidates:
        for dropped in (prepared(candidates, text) for text in (unseen, "web@unseen", "web:TAX=2")):
            assert dropped.kind == "invalid"
            assert all(words in dropped.reason for words in ("web/price.py", "the workload loads", "`in: "))
        assert all(isinstance(prepared(candidates, text), Prepared) for text in (seen, "web@seen", "web:OTHER=2"))


def install_editable(folder, name, text):
    venv.create(folder, symlinks=True)
    (next(folder.glob("lib/*/site-packages")) / name).write_text(text)


@pytest.mark.parametrize("where", ["on the path", pytest.param("carried", marks=pytest.mark.soak)])
def test_an_editable_install_leads_to_the_candidate(project, monkeypatch, where):
    python, carry = ("python", []) if where == "on the path" else (".venv/bin/python", [".venv"])
    project.service("web", run={"command": [python, "service.py"]}, source={"path": "web", "carry": carry})
    project.write(".gitignore", ".venv\n__pycache__\n")
    project.write("web/src/words.py", "WORD = 'old'\n")
    replacing(project, "web/service.py", '"ok": True', '"ok": __import__("words").WORD')()
    project.experiment(workload=WORKLOAD | {"ok": {"json": {"$.ok": "new"}}})
    commit_all(project)
    change = replacing(project, "web/src/words.py", "old", "new")
    change()
    commit(project, tag="new")
    project.git("reset", "-q", "--hard", "HEAD~")
    folder = project.root / "web/.venv" if carry else project.root.parent / "venv"
    install_editable(folder, "words.pth", f"{project.root}/web/src\n")
    if not carry:
        monkeypatch.setenv("PATH", f"{folder}/bin", prepend=os.pathsep)
    with trying(project) as attempt:
        verdicts = [attempt(text).verdict for text in (patch(project, change), "unchanged", "web@new")]
    assert verdicts == ["held", "refuted", "held"]


def test_an_editable_install_outside_the_source_gets_no_verdict(project):
    project.service("web")
    project.write(".gitignore", ".venv\n")
    project.write("web/more.py", "from common import tax\n")
    project.write("libs/common/tax.py", "")
    project.write("libs/unused.py", "")
    project.experiment(workload=WORKLOAD)
    commit_all(project)
    finder = f"MAPPING: dict[str, str] = {{'common': '{project.root}/libs/common'}}\n"
    install_editable(project.root / ".venv", "__editable___common_finder.py", finder)
    assert "through an editable install" in outcome(project, patch(project, {"libs/common/tax.py": "A = 1\n"})).reason
    assert isinstance(outcome(project, patch(project, {"libs/unused.py": "#\n", "web/more.py": "#\n"})), Prepared)


def test_a_patch_that_reaches_nothing_in_the_clone_gets_no_verdict(project):
    project.service("web")
    project.service("other")
    project.experiment(workload=WORKLOAD)
    commit_all(project)
    dropped = outcome(project, patch(project, {"other/service.py": "#\n"}))
    assert (dropped.kind, dropped.reason) == (
        "invalid",
        "nothing in this experiment's clone is made from other/service.py",
    )
