import json

import jsonschema_rs
import pytest
import yaml

from envclone.load.json_schemas import FILE_KINDS, json_schema
from tests.support.projects import REPOSITORY

PATTERNS = {
    "contract": "contracts/*.yaml",
    "experiment": "experiments/**/*.yaml",
    "envclone": "envclone.yaml",
    "edge-profile": "tests/drift/edges.yaml",
}


@pytest.mark.parametrize("kind", FILE_KINDS)
def test_the_published_schema_is_current(kind):
    assert json.loads((REPOSITORY / "schemas" / f"{kind}.schema.json").read_text()) == json_schema(kind), "make schemas"


@pytest.mark.parametrize("kind", FILE_KINDS)
def test_it_accepts_real_files_and_rejects_a_typo(kind):
    validator = jsonschema_rs.validator_for(json_schema(kind))
    paths = [*REPOSITORY.glob(PATTERNS[kind]), *REPOSITORY.glob(f"examples/*/{PATTERNS[kind]}")]
    assert paths
    for data in (yaml.safe_load(path.read_text()) for path in paths):
        validator.validate(data)
        assert not validator.is_valid(data | {"typo": 1})


def test_it_accepts_the_short_forms():
    jsonschema_rs.validate(
        json_schema("contract"),
        {
            "service": "a",
            "source": False,
            "run": {"command": "x", "setup": ["a", ["b", 1], {"command": "c", "inputs": "d"}], "secrets": "KEY"},
            "provides": {"q": {"aws": "sqs:queue", "subscribe": "a.t"}},
            "consumes": {"job": None},
        },
    )
