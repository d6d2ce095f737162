"""Ten services up on the test cluster: by envclone, and by `kubectl apply` and `kubectl wait`.

kubectl gets bare pods, the quickest kind, with the same health checks as probes. Both start everything at once. Then
both keep the order of `depends_on`, which takes kubectl a round for each level. It ends with what one clone costs.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from graphlib import TopologicalSorter
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import psutil
import yaml

from benchmarks.compose import ENVCLONE, TEN, run
from benchmarks.front import FRONT
from benchmarks.peers import outcome

SCRIPT = str(Path(__file__).parents[1] / "scripts/cluster.sh")
ROUNDS, MOST_RATIO = 5, 1.3
PORTS = {"http": 8000, "redis": 6379}
KINDS = "all,endpointslices,endpoints,secrets,configmaps,sa,roles,rolebindings,networkpolicies,resourcequotas,events"
Services = dict[str, Any]


def kubectl(*arguments: str, given: str = "") -> str:
    return run(["kubectl", *arguments], Path(), given)


def manifests(name: str, service: dict[str, Any]) -> Iterator[dict[str, Any]]:
    metadata = {"name": name, "labels": {"app": name}}
    container = {
        "name": name,
        "image": service["image"],
        "imagePullPolicy": "IfNotPresent",
        "args": service.get("command"),
        "env": [{"name": key, "value": value} for key, value in service.get("environment", {}).items()],
        "readinessProbe": {
            "exec": {"command": service["healthcheck"]["test"][1:]},
            "periodSeconds": 1,
            "timeoutSeconds": 5,
        },
        "volumeMounts": [
            {"name": "code", "mountPath": bind.split(":")[1], "subPath": "file"} for bind in service.get("volumes", ())
        ],
    }
    pod = {"containers": [container], "volumes": [{"name": "code", "configMap": {"name": "code"}}]}
    yield {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod | {"terminationGracePeriodSeconds": 1}}
    spec = {"selector": {"app": name}, "ports": [{"port": PORTS["redis" if "redis" in service["image"] else "http"]}]}
    yield {"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec}


def levels(services: Services) -> Iterator[tuple[str, ...]]:
    sorter = TopologicalSorter({name: service.get("depends_on", ()) for name, service in services.items()})
    sorter.prepare()
    while ready := sorter.get_ready():
        yield ready
        sorter.done(*ready)


@contextmanager
def by_kubectl(services: Services) -> Iterator[None]:
    namespace = f"benchmark-{os.urandom(4).hex()}"
    things = [
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}},
        {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": "code"},
            "data": {"file": (TEN / "relay.py").read_text()},
        },
    ]
    try:
        for level in levels(services):
            things += [thing for name in level for thing in manifests(name, services[name])]
            kubectl(
                "apply",
                "-n",
                namespace,
                "-f",
                "-",
                given=json.dumps({"apiVersion": "v1", "kind": "List", "items": things}),
            )
            kubectl(
                "wait", "-n", namespace, "--for=condition=Ready", "--timeout=120s", *(f"pod/{name}" for name in level)
            )
            things = []
        yield
    finally:
        kubectl("delete", "namespace", namespace, "--wait=false")


@contextmanager
def by_envclone(project: Path) -> Iterator[None]:
    name = json.loads(run([ENVCLONE, "up", "--json"], project))["name"]
    try:
        yield
    finally:
        run([ENVCLONE, "down", name], project)


def let_it_empty() -> None:
    while "Terminating" in kubectl("get", "namespaces"):
        time.sleep(1)


def timed(way: Callable[[], AbstractContextManager[None]]) -> float:
    let_it_empty()
    began = time.perf_counter()
    with way():
        return time.perf_counter() - began


def write_project(folder: Path, services: Services) -> Path:
    shutil.copytree(TEN, folder)
    (folder / "compose.yaml").write_text(json.dumps({"services": services}))
    settings = {"runtime": "kubernetes", "kubernetes": {"context": "test", "load": [SCRIPT, "load"]}}
    (folder / "envclone.yaml").write_text(json.dumps(settings))
    return folder


def api_calls() -> float:
    lines = kubectl("get", "--raw", "/metrics").splitlines()
    return sum(float(line.split()[-1]) for line in lines if line.startswith("apiserver_request_total"))


def tell_cost(project: Path) -> None:
    let_it_empty()
    calls = api_calls()
    with by_envclone(project):
        calls = api_calls() - calls
        selector = "app.kubernetes.io/managed-by=envclone"
        namespace = kubectl("get", "namespaces", "-l", selector, "-o", "jsonpath={.items[0].metadata.name}")
        things = json.loads(kubectl("get", KINDS, "-n", namespace, "-o", "json", "--show-managed-fields"))["items"]
        pods, fronts = ([thing for thing in things if thing["kind"] == kind] for kind in ("Pod", "Service"))
        quota = next(thing for thing in things if thing["kind"] == "ResourceQuota")["status"]["used"]
        rules = sum(namespace in line for line in run(["iptables-save"], project).splitlines())
        hub = next(pod["metadata"]["name"] for pod in pods if "hub" in pod["metadata"]["name"])
        status = kubectl("exec", "-n", namespace, hub, "--", "cat", "/proc/1/status").splitlines()
        home = os.environ["ENVCLONE_HOME"]
        ours = [process for process in psutil.process_iter(["cmdline"]) if home in (process.info["cmdline"] or ())]
        print(f"one clone: {len(pods)} pods, {len(fronts)} Services, {rules} iptables rules on each node")
        print(f"  asks for {quota['requests.cpu']} of CPU and {quota['requests.memory']} bytes")
        print(f"  {len(things)} objects, {len(json.dumps(things, separators=(',', ':'))) // 1000} kB as JSON")
        print(f"  {calls:.0f} calls to the API server while it starts, the cluster's own included")
        print(f"  the hub holds {next(int(line.split()[1]) for line in status if line.startswith('VmRSS')) // 1000} MB")
        print(f"  keeper and warden hold {sum(process.memory_full_info().pss for process in ours) // 10**6} MB here")
        print(f"  with {sum(len(process.net_connections('tcp')) for process in ours)} sockets")


def measure() -> None:
    services = yaml.safe_load((TEN / "compose.yaml").read_text().replace("${CHECK_INTERVAL:-1s}", "1s"))["services"]
    os.environ.setdefault("ENVCLONE_HUB_IMAGE", services[FRONT]["image"])
    with TemporaryDirectory() as scratch:
        for image in {service["image"] for service in services.values()}:
            run(
                ["sh", "-c", 'docker save -o image.tar "$1" && "$2" load image.tar', "sh", image, SCRIPT], Path(scratch)
            )
        at_once = {name: service | {"depends_on": {}} for name, service in services.items()}
        for manner, those in (("at once", at_once), ("in order", services)):
            project = write_project(Path(scratch, manner), those)
            ways = {"envclone": partial(by_envclone, project), "kubectl": partial(by_kubectl, those)}
            timed(ways["envclone"])  # It loads the images.
            rounds = [[timed(way) for way in ways.values()] for _ in range(ROUNDS)]
            for name, taken in zip(ways, zip(*rounds, strict=True), strict=True):
                print(f"{manner}, {name}: {median(taken):.2f} s (from {min(taken):.2f} to {max(taken):.2f})")
            ours, theirs = map(median, zip(*rounds, strict=True))
            verdict = f"goal: at most {MOST_RATIO}x: {outcome(ours / theirs <= MOST_RATIO)}"
            print(f"{manner}: {ours / theirs:.2f}x as long; {verdict}")
        tell_cost(project)


def main() -> None:
    was_running = subprocess.run([SCRIPT, "run", "true"], capture_output=True).returncode == 0
    if (started := subprocess.run([SCRIPT, "up"], capture_output=True, text=True)).returncode:
        print(f"skipped: the test cluster could not be started: {started.stderr.strip()[-300:]}")
        return
    try:
        subprocess.run([SCRIPT, "run", sys.executable, "-um", __name__], cwd=Path(__file__).parents[1], check=True)
    finally:
        if not was_running:
            subprocess.run([SCRIPT, "down"], check=True)


if __name__ == "__main__":
    measure()
