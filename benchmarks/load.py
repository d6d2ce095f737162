"""A trial against nginx, through the hub, at rising rates."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import envclone
from benchmarks.peers import BODY, HOST, NGINX_CONFIG, find, outcome

GOAL_RATE = 1000
RATES = (GOAL_RATE, 2000, 3000)
SECONDS = 10


def main() -> None:
    with TemporaryDirectory() as folder:
        root = Path(folder)
        (root / "contracts").mkdir()
        (root / "template.conf").write_text(NGINX_CONFIG.format(host=HOST, port="PORT", body=BODY))
        command = (
            f'sed s/PORT/$PORT/ template.conf > nginx.conf; exec {find("nginx")} -p "$PWD" -c nginx.conf -e stderr'
        )
        contract = {"service": "nginx", "run": {"command": command}, "provides": {"api": {"ready": "/"}}}
        (root / "contracts/nginx.yaml").write_text(json.dumps(contract))
        held = []
        for rate in RATES:
            workload = {"target": "nginx", "rate": f"{rate}/s", "duration": f"{SECONDS}s"}
            expect = ["errors == 0", f"throughput >= {rate * 0.99}/s", "p99 < 100ms"]
            (root / "load.yaml").write_text(
                json.dumps({"hypothesis": "It keeps up.", "workload": workload, "expect": expect})
            )
            result = envclone.Project.load(root).trial("load.yaml")
            got, p50, p99 = (float(result.measures[name] or 0) for name in ("throughput", "p50", "p99"))
            print(f"{rate}/s asked: {result.verdict}, {got:.0f}/s, p50 {p50 * 1000:.1f} ms, p99 {p99 * 1000:.1f} ms")
            held += [rate] if result.verdict == "held" else []
    print(f"goal: held at {GOAL_RATE}/s: {outcome(GOAL_RATE in held)}")
