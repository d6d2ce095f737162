"""`envclone check` on generated projects, beside a script that only parses the files and calls jsonschema-rs."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from benchmarks.peers import outcome

SMALL, LARGE, USES, ROUNDS = 1_000, 10_000, 3, 3
MOST_SECONDS, MOST_GROWTH, MOST_MEGABYTES = 3, 12, 1000
FIELDS: tuple[dict[str, Any], ...] = (
    {"type": "string"},
    {"type": "string", "minLength": 1},
    {"type": "string", "format": "date-time"},
    {"type": ["string", "null"]},
    {"type": "integer", "minimum": 0},
    {"type": "number"},
    {"type": "boolean"},
    {"enum": ["new", "paid", "shipped"]},
    {"type": "array", "items": {"type": "object", "properties": {"sku": {"type": "string"}}, "required": ["sku"]}},
)
PEER = """
import json, pathlib, yaml, jsonschema_rs
contracts = [yaml.load(path.read_text(), yaml.CSafeLoader) for path in pathlib.Path("contracts").glob("*.yaml")]
def read(name):
    text = pathlib.Path(name).read_text()
    schema = json.loads(text) if name.endswith(".json") else yaml.load(text, yaml.CSafeLoader)
    if "paths" in schema:
        schema = schema["paths"]["/"]["get"]["responses"]["200"]["content"]["application/json"]["schema"]
    return jsonschema_rs.canonicalize(schema, offline=True)
provided = {f"{each['service']}.api": read(each["provides"]["api"]["schema"]) for each in contracts}
for each in contracts:
    for product, use in each["consumes"].items():
        assert read(use["expects"]).covers(provided[product]) == jsonschema_rs.canonical.Containment.YES
"""


def write_project(root: Path, services: int, spelling: str) -> None:
    """Every service has a schema of 12 fields, and reads 6 fields of each of 3 others. No two files are alike."""
    rng = Random(0)
    (root / "contracts/schemas").mkdir(parents=True)

    def schema(name: str, fields: dict[str, Any]) -> str:
        document = {"type": "object", "properties": fields, "required": list(fields)}
        if spelling == "OpenAPI":
            reply = {"description": "", "content": {"application/json": {"schema": document}}}
            document = {"openapi": "3.1.0", "paths": {"/": {"get": {"responses": {"200": reply}}}}}
        text = json.dumps(document, indent=2)
        path = f"contracts/schemas/{name}.{'json' if spelling == 'JSON' else 'yaml'}"
        (root / path).write_text(text if spelling == "JSON" else yaml.dump(json.loads(text), Dumper=yaml.CSafeDumper))
        return path

    fields = [{f"field{n}_{index}": rng.choice(FIELDS) for index in range(12)} for n in range(services)]
    for n in range(services):
        uses = {
            f"s{other}.api": {"expects": schema(f"s{n}-s{other}", dict(rng.sample(list(fields[other].items()), 6)))}
            for other in ((n + step) % services for step in rng.sample(range(1, services), USES))
        }
        api = {"protocol": "http", "schema": schema(f"s{n}", fields[n])}
        contract = {"service": f"s{n}", "owner": f"team{n % 50}", "run": {"command": "true"}}
        text = yaml.safe_dump({**contract, "provides": {"api": api}, "consumes": uses}, sort_keys=False)
        (root / f"contracts/s{n}.yaml").write_text(text)


def run(command: list[str], root: Path) -> tuple[float, float]:
    """Seconds, and megabytes at the peak."""
    began = time.perf_counter()
    process = subprocess.Popen(command, cwd=root, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"{command[:3]} exited with {process.returncode}")
    return time.perf_counter() - began, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def measure(services: int, spelling: str = "JSON") -> tuple[float, float]:
    commands = ([sys.executable, "-m", "envclone", "check", "--require-proof"], [sys.executable, "-c", PEER])
    with TemporaryDirectory() as folder:
        write_project(Path(folder), services, spelling)
        rounds = [[run(command, Path(folder)) for command in commands] for _ in range(ROUNDS)]
    ours, peer = (median(taken[index][0] for taken in rounds) for index in (0, 1))
    megabytes = max(taken[0][1] for taken in rounds)
    print(
        f"{services:,} services, {services * USES:,} edges in {spelling}: check {ours:.2f} s and {megabytes:.0f} MB, "
        f"the script {peer:.2f} s: {ours / peer:.2f}x"
    )
    return ours, megabytes


def main() -> None:
    times = {spelling: measure(SMALL, spelling)[0] for spelling in ("JSON", "YAML", "OpenAPI")}
    small, (large, megabytes) = times["JSON"], measure(LARGE)
    for spelling, seconds in times.items():
        print(f"goal: {SMALL:,} services in {spelling} in under {MOST_SECONDS} s: {outcome(seconds < MOST_SECONDS)}")
    print(
        f"goal: {LARGE:,} in at most {MOST_GROWTH}x that, {large / small:.1f}x: {outcome(large <= MOST_GROWTH * small)}"
    )
    print(f"goal: under {MOST_MEGABYTES} MB: {outcome(megabytes < MOST_MEGABYTES)}")
