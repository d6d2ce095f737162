"""Input past a limit of docs/limits.md is refused, and the message names the limit."""

import pytest

from envclone.api.reading import sound_project
from envclone.load.assignments import read_assignments
from envclone.model.errors import InputError

MEGABYTE = 1 << 20
WEB = "service: web\nrun: {command: x}\nprovides: {api: {protocol: http}}\n"
A_SERVICE = "services: {a: {image: a}}\n"


def lines(template, count):
    return "".join(template.format(n=n, next=n + 1) + "\n" for n in range(count))


def bomb(leaf):
    return f"x-0: &a0 {leaf}\n" + lines("x-{next}: &a{next} [*a{n}, *a{n}]", 40)


def contract(text):
    return {"contracts/web.yaml": WEB + text}


def experiment(text="", workload="", expect="failed == 0"):
    head = f"hypothesis: h\nworkload: {{target: web.api, {workload}}}\nexpect: [{expect}]\n"
    return contract("") | {"experiments/e.yaml": head + text}


def items(name, content):
    return experiment(workload=f"items: {name}") | {name: content}


def compose(text):
    return {"compose.yaml": text}


# A number in place of a file's content is the size of a file of zeros.
PAST = {
    "a contract's size": ({"contracts/web.yaml": MEGABYTE + 1}, "limit of 1 MB"),
    "a contract's values": (contract(bomb("x")), "100,000 values"),
    "a contract's characters": (contract(bomb("x" * 10_000)), "64,000,000 characters"),
    "a contract's depth": (contract("a: " + "[" * 101 + "]" * 101), "100 levels"),
    "unknown keys": (contract(lines("k{n}: 1", 300)), "more mistakes than these 200"),
    "repeated keys": (contract(lines("k: {n}", 300)), "more mistakes than these 200"),
    "products": ({"contracts/a.yaml": "service: a\nprovides:\n" + lines(" p{n}: {{}}", 1001)}, "limit is 1,000"),
    "replicas": ({"contracts/a.yaml": "service: a\nrun: {command: x, replicas: 101}"}, "from 1 to 100"),
    "a path": (contract("source: " + "a/" * 513), "1024 characters"),
    "a file's name": (contract("source: " + "é" * 128), "255 bytes"),
    "a glob": (contract("source: {carry: '**/**/**/a'}"), r"at most two \*\*"),
    "a chain of like": (
        {f"contracts/s{n}.yaml": f"service: s{n}\nrun: {{like: s{n + 1}}}" for n in range(52)},
        "more than 50 services",
    ),
    "faults": (experiment("faults:\n" + "- x\n" * 1001), "limit is 1,000"),
    "probes": (experiment("probes:\n" + lines(" p{n}: x", 1001)), "limit is 1,000"),
    "expectations": (experiment(expect="x, " * 1001), "limit is 1,000"),
    "a JSON path": (experiment(f"observe: {{answer: ${'.a' * 500}}}"), "1,000 characters"),
    "a number in a JSON path": (experiment("observe: {answer: '$[?@.a==1e999]'}"), "is not a JSON path"),
    "a duration": (experiment(workload="timeout: 366d"), "365d"),
    "a rate": (experiment(workload="rate: 1000001/s"), "1,000,000/s"),
    "a rate that never ends": (experiment(workload="rate: 0.000001/h"), "365d"),
    "passes": (experiment(workload="duration: 100d"), "10,000,000 requests"),
    "a warm-up": (experiment(workload="warmup: 100d"), "10,000,000 requests"),
    "the size of items": (items("a.csv", 32 * MEGABYTE + 1), "limit of 32 MB"),
    "the lines of items": (items("a.jsonl", b"\n" * 2_000_001), "2,000,000 lines"),
    "an item's depth": (items("a.jsonl", '{"a":' * 102 + "1" + "}" * 102), "100 levels"),
    "an item past Python's depth": (items("a.jsonl", '{"a":' * 50_000 + "1" + "}" * 50_000), "100 levels"),
    "columns": (items("a.csv", "a" + "," * 20_000), "20,000 columns"),
    "a cell": (items("a.csv", "a\n" + "x" * 131_073), "131072"),
    "a Compose file's size": (compose(16 * MEGABYTE + 1), "limit of 16 MB"),
    "a Compose file's depth": (compose("x-a: " + "[" * 101 + "]" * 101), "100 levels"),
    "a Compose file's mistakes": (compose(lines("k{n}: 1", 300)), "more mistakes than these 200"),
    "services": (compose("services:\n" + lines(" s{n}: {{image: a}}", 1001)), "1,000 services"),
    "replicas in Compose": (compose("services: {a: {image: a, scale: 1e18}}"), "limit is 100"),
    "a path in Compose": (compose(f"services: {{a: {{build: {'x' * 256}}}}}"), "short enough"),
    "a chain of extends": (
        compose("services:\n s52: {image: a}\n" + lines(" s{n}: {{extends: s{next}}}", 52)),
        "more than 50",
    ),
    "a chain of include": (
        compose("include: [0.yaml]") | {f"{n}.yaml": f"include: [{n + 1}.yaml]" for n in range(52)},
        "more than 50",
    ),
    "variables that double": (compose(A_SERVICE) | {".env": "A=1\n" + "A=$A$A\n" * 99}, "64,000,000 characters"),
    "lines of variables": (compose(A_SERVICE) | {".env": b"\n" * 1_000_001}, "1,000,000 values"),
}
SLOW_TO_REACH = {
    "includes that double": (
        compose("include: [0.yaml]")
        | {f"{n}.yaml": f"include: [{n + 1}.yaml, {n + 1}.yaml]" for n in range(40)}
        | {"40.yaml": A_SERVICE},
        "2,000 documents",
    ),
    "aliases in Compose": (compose(A_SERVICE + bomb("x")), "1,000,000 values"),
    "copies by extends": (
        compose(
            "services:\n b:\n  image: a\n  environment:\n"
            + lines("   K{n}: a", 2000)
            + lines(" s{n}: {{extends: b}}", 600)
        ),
        "1,000,000 values",
    ),
    "ports": (compose("services:\n" + lines(" s{n}: {{image: a, expose: [1-65535]}}", 8)), "500,000 ports"),
    "files": (
        compose("services:\n" + lines(" s{n}: {{image: a, env_file: [a, b, c]}}", 700)) | dict.fromkeys("abc", ""),
        "2,000 files",
    ),
}
CASES = [pytest.param(*case, id=name) for name, case in PAST.items()]
CASES += [pytest.param(*case, id=name, marks=pytest.mark.soak) for name, case in SLOW_TO_REACH.items()]


@pytest.mark.parametrize(("files", "message"), CASES)
def test_past_a_limit(project, files, message):
    for name, content in files.items():
        if isinstance(content, int):
            with project.write(name, b"").open("wb") as file:
                file.truncate(content)
        else:
            project.write(name, content if isinstance(content, bytes) else content.encode())
    with pytest.raises(InputError, match=message) as refusal:
        sound_project(project.root, project.root.glob("experiments/*"))
    assert all(problem.file for problem in refusal.value.problems)


def test_the_depth_of_a_setting():
    with pytest.raises(InputError, match="100 levels"):
        read_assignments(["json" + ".a" * 2000 + "=1"])
