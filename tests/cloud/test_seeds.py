import pytest

from envclone.cloud import seed_files
from envclone.cloud.seeds import seed_problems
from tests.cloud.emulator import BUCKET, PARAMETER, QUEUE, SECRET, TABLE, TOPIC, resource, write

CASES = {
    "a good seed": (QUEUE, "a.jsonl", "{}\n", []),
    "every bad line": (QUEUE, "a.jsonl", "{\n{}\n]", ["a.jsonl:1: is not JSON", "a.jsonl:3: is not JSON"]),
    "not a list": (QUEUE, "a.json", "{}", ["a.json: must hold a list"]),
    "an unknown format of messages": (QUEUE, "a.txt", "hi", ["a.txt: cannot be read as messages"]),
    "an empty message": (QUEUE, "a", {"1": ""}, ["a/1: this message is empty"]),
    "a control character": (QUEUE, "a.jsonl", '"\\u0000"', ["a.jsonl:1: a message cannot hold U+0000"]),
    "half a character": (QUEUE, "a.jsonl", '"\\ud800"', ["a.jsonl:1: a message cannot hold U+D800"]),
    "a large message": (TOPIC, "a", {"1": "x" * 300_000}, ["a/1: this message is larger than AWS's limit of 256 KB"]),
    "an unknown format of items": (TABLE, "a", {}, ["a: cannot seed a table"]),
    "not an item": (TABLE, "a.json", '[\n{"id": "a"},\n3]', ["a.json:3: an item must be a mapping"]),
    "no key": (TABLE, "a.yaml", "- {id: a}\n- {n: 1}", ["a.yaml:2: this item lacks the table's key 'id'"]),
    "a key of the wrong type": (TABLE, "a.jsonl", '{"id": 1}', ["a.jsonl:1: 'id' is a key of type S"]),
    "a repeated key": (TABLE, "a.csv", "id\na\na", ["a.csv:3: this item has the same key as the one at a.csv:2"]),
    "not a number": (TABLE, "a.jsonl", '{"id": "a", "n": NaN}', ["a.jsonl:1: DynamoDB holds only finite numbers"]),
    "a huge exponent": (TABLE, "a.jsonl", '{"n": 1e99999999999999999999}', ["a.jsonl:1: is nested too deeply, or"]),
    "a huge exponent in a list": (TABLE, "a.json", '[{"n": 1e99999999999999999999}]', ["a.json: has a huge number"]),
    "deep nesting": (TABLE, "a.jsonl", f'{{"id": "a", "n": {"[" * 40}{"]" * 40}}}', ["a.jsonl:1: this item is nested"]),
    "a repeated column": (TABLE, "a.csv", "id,id\na,b", ["a.csv:1: its first line must give each column a name"]),
    "a long row": (TABLE, "a.csv", "id\na,b", ["a.csv:2: this row has more cells"]),
    "an open quote": (TABLE, "a.csv", 'id\n"a', ["a.csv:2: is not CSV"]),
    "a binary secret": (SECRET, "a.key", b"\x80", ["a.key:1: is not UTF-8"]),
    "a folder as a secret": (SECRET, "a", {}, ["a: is not a file"]),
    "an empty parameter": (PARAMETER, "a.txt", "\n", ["a.txt: is empty"]),
    "a flood of problems": (QUEUE, "a.jsonl", "{\n" * 25, ["a.jsonl:"] * 20 + ["a.jsonl: has 5 more problems"]),
}


def problems_of(kind, seed, project, **settings):
    return [str(problem) for problem in seed_problems(resource(kind, "thing", seed=seed, **settings), project)]


@pytest.mark.parametrize(("kind", "name", "content", "starts"), CASES.values(), ids=CASES)
def test_seed_problems(kind, name, content, starts, tmp_path):
    found = problems_of(kind, write(tmp_path / name, content), tmp_path)
    assert [text[: len(start)] for text, start in zip(found, starts, strict=True)] == starts


def test_a_missing_seed_is_reported_at_the_contract(tmp_path):
    assert problems_of(BUCKET, tmp_path / "seeds/gone", tmp_path) == [
        "contracts/app.yaml:7: the seed of app.thing, seeds/gone, does not exist"
    ]


def test_a_value_cannot_be_given_twice(tmp_path):
    found = problems_of(SECRET, write(tmp_path / "a", "one"), tmp_path, arguments={"SecretString": "two"})
    assert found == ["contracts/app.yaml:7: app.thing has both a seed and with.SecretString; keep one"]


def test_the_keys_of_an_existing_table_are_not_assumed(tmp_path):
    assert problems_of(TABLE, write(tmp_path / "a.csv", "sku\nA1\nB2"), tmp_path, existing=True) == []


def test_a_link_to_a_folder_is_not_followed(tmp_path):
    folder = write(tmp_path / "a", {})
    (folder / "loop").symlink_to(folder)
    assert problems_of(BUCKET, folder, tmp_path) == ["a/loop: is not a file; a link in a seed must lead to a file"]


def test_a_folder_has_a_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(seed_files, "MOST_FILES", 1)
    folder = write(tmp_path / "a", {"1": "", "2": ""})
    assert problems_of(BUCKET, folder, tmp_path) == ["a: is over the limit of 1 files or 256 MB"]
