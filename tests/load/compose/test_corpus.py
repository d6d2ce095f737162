"""Public projects, against what Docker Compose made of them. The corpus is not part of the repository."""

import json
from pathlib import Path

import pytest

from envclone.load.compose.project import load_compose
from envclone.load.compose.summary import summary

CORPUS = Path(__file__).resolve().parents[4] / "shared" / "corpus" / "compose"


@pytest.mark.skipif(not CORPUS.is_dir(), reason="the corpus is not beside the repository")
@pytest.mark.parametrize("case", sorted(CORPUS.glob("*/expected.json")), ids=lambda path: path.parent.name)
def test_a_public_project_loads_as_compose_loads_it(case, tmp_path):
    expected = json.loads(case.read_text(encoding="utf-8"))
    project, problems = load_compose(case.parent, expected["files"], (), (), {"HOME": str(tmp_path), "PATH": "/bin"})
    assert problems == []
    assert {name: summary(container) for name, container in project.services.items()} == expected["services"]
