"""What every runtime must do, with the same contracts. To add a runtime, add it to RUNTIMES."""

import json
from contextlib import closing, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from urllib.parse import urlsplit

import boto3
import httpx
import pytest

import envclone
from envclone.graph.strains import why_untraceable
from tests.support.agents import AGENT_ANYWHERE, ask, shared_clone
from tests.support.cluster import SETTINGS
from tests.support.docker import Images
from tests.support.leaks import eventually, leftovers
from tests.support.projects import ProjectFolder


@dataclass(frozen=True)
class Runtime:
    name: str
    has_containers: bool
    api: object = None
    """A client of the engine on which it could leave something."""
    cluster: object = None

    @property
    def seals(self):
        """The test cluster does not enforce network policies."""
        return self.has_containers and not self.cluster


RUNTIMES = ["process", "docker", pytest.param("kubernetes", marks=pytest.mark.soak)]
API = {"api": {"protocol": "http", "ready": "/"}}
STOCK = {"stock.api": {"env": "STOCK_URL"}}
# Each with what its caller meets, and how often the request arrives.
EDGE_FAULTS = {
    "refuse": ("broken", 0),
    "reset": ("broken", 0),
    "partition": ("silence", 0),
    "blackhole": ("silence", 0),
    "error": (503, 0),
    "lose-reply": ("broken", 1),
}
COUNT_SAMPLES = "import os; print(sum('workload' in line for line in open(os.environ['ENVCLONE_RESULTS'])))"
FETCH = "import sys, urllib.request as u; print(u.urlopen(sys.argv[1]).status)"


def agent(project, name, run=(), **keys):
    run = {"image": Images.python, "command": AGENT_ANYWHERE, **dict(run)}
    project.contract(name, source=False, run=run, **{"provides": API} | keys)


def script(project, name, command, run=(), **keys):
    project.contract(name, source=False, run={"image": Images.python, "command": command, **dict(run)}, **keys)


@pytest.fixture(scope="module", params=RUNTIMES)
def runtime(request):
    if request.param == "process":
        return Runtime(request.param, False)
    request.getfixturevalue("images")
    cluster = request.getfixturevalue("running_cluster") if request.param == "kubernetes" else None
    return Runtime(request.param, True, request.getfixturevalue("docker_api"), cluster)


@pytest.fixture(autouse=True)
def nothing_is_left(runtime, project, home):
    project.write("envclone.yaml", {"kubernetes": SETTINGS})
    yield
    assert not runtime.cluster or runtime.cluster.namespaces_of(home) == []
    assert not home.exists() or leftovers(home, runtime.api) == []


@pytest.fixture(scope="module")
def shop(runtime, tmp_path_factory):
    project = ProjectFolder(tmp_path_factory.mktemp(runtime.name) / "shop")
    project.write("envclone.yaml", {"kubernetes": SETTINGS})
    data = {"DATA": "${self.data}"}
    script(
        project,
        "migrate",
        "sleep 0.3; echo migrated | tee ${self.data}/state",
        {"job": True},
        provides={"state": {"value": "${self.data}/state"}},
    )
    dsn = {"value": "db://${self.secrets.PASSWORD}@${self.api.host}:${self.api.port}"}
    agent(project, "stock", {"secrets": ["PASSWORD"], "env": data}, provides=API | {"dsn": dsn})
    settings = {"SAY": "${stock.secrets.PASSWORD}", "ADDRESS": "${stock.api.host}:${stock.api.port}"}
    agent(
        project,
        "orders",
        {"env": settings | {"ASKED": "${env.ASKED}", "ORIGIN": "${self.api.public_url}"}},
        provides=API | {"placed": {"aws": "sqs:queue", "env": "PLACED"}},
        consumes=STOCK | {"stock.dsn": {"env": "DSN"}, "migrate.state": {"env": "STATE"}},
    )
    agent(project, "pool", {"replicas": 2, "env": data}, consumes=STOCK)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ASKED", "a b; $(c)")
        patch.setenv("UNASKED", "x")
        with shared_clone(project, runtime.api, runtime=runtime.name) as shared:
            yield shared


def call_stock(shop, caller="orders", path="/", **options):
    return shop.ask(caller, "fetch", url=shop.env(caller)["STOCK_URL"] + path, **options)


def outcome(reply):
    return reply.get("status") or ("silence" if reply["error"] == "TimeoutError" else "broken")


def life(shop, service):
    return shop.ask(service, "about")["life"]


def test_wiring_by_variable_and_by_reference(shop):
    env = shop.env("orders")
    assert json.loads(call_stock(shop)["body"])["life"] == life(shop, "stock")
    assert env["STOCK_URL"] == f"http://{env['ADDRESS']}"
    assert env["PORT"] == shop.ask("orders", "about")["argv"][1]
    assert env["ORIGIN"] == shop.clone.url("orders") == shop.clone.env["ENVCLONE_ORDERS_API_URL"]


def test_only_what_was_asked_for_is_inherited(shop):
    env = shop.env("orders")
    assert env["ASKED"] == "a b; $(c)"
    assert not {"UNASKED", "ENVCLONE_HOME"} & env.keys()


def test_only_containers_are_sealed(shop, runtime):
    assert shop.clone.sealed == runtime.seals


def test_replicas_take_turns_and_share_their_data(shop):
    seen = [shop.env("pool") for _ in range(4)]
    assert sorted(env["ENVCLONE_REPLICA"] for env in seen) == list("1122")
    path = seen[0]["DATA"] + "/shared"
    shop.ask("pool", "write", path=path, text="ours")
    assert [shop.ask("pool", "read", path=path) for _ in range(2)] == [{"text": "ours"}] * 2


def test_other_replicas_take_over_from_a_killed_one(shop):
    with shop.clone.fault("kill", "pool/1"):
        assert {shop.env("pool")["ENVCLONE_REPLICA"] for _ in range(4)} == {"2"}
    assert len({life(shop, "pool") for _ in range(4)}) == 2


def test_a_job_has_run_and_its_consumer_finds_what_it_left(shop):
    assert shop.clone.logs("migrate") == "migrated\n"
    assert shop.ask("orders", "read", path=shop.env("orders")["STATE"]) == {"text": "migrated\n"}


def test_a_secret_is_shared_with_consumers_masked_and_never_stored(shop):
    password, env = shop.env("stock")["PASSWORD"], shop.env("orders")
    assert env["DSN"] == f"db://{password}@{env['ADDRESS']}"
    assert shop.run("logs", shop.clone.name, "orders").stdout == "listening ***\n"
    assert not any(password.encode() in path.read_bytes() for path in shop.home.glob("ledger*"))


def test_exec_has_the_services_settings_and_passes_on_the_code(shop):
    done = shop.run("exec", shop.clone.name, "orders", "--", "sh", "-c", 'echo "$ASKED"; echo no >&2; exit 7', code=7)
    assert (done.stdout, done.stderr) == ("a b; $(c)\n", "no\n")


def test_aws_calls_pass_the_hub_to_the_clones_own_resources(shop):
    env = shop.env("orders")
    headers = {"X-Amz-Target": "AmazonSQS.SendMessage", "Content-Type": "application/x-amz-json-1.0"}

    def send(text):
        body = json.dumps({"QueueUrl": env["PLACED"], "MessageBody": text})
        return outcome(shop.ask("orders", "fetch", url=env["AWS_ENDPOINT_URL"], body=body, headers=headers))

    with shop.clone.fault("error", "orders -> orders.placed", status=400):
        assert send("lost") == 400
    assert send("kept") == 200
    outside = shop.clone.env
    sqs = boto3.client("sqs", endpoint_url=outside["AWS_ENDPOINT_URL"], region_name=outside["AWS_REGION"])
    messages = sqs.receive_message(QueueUrl=shop.clone.url("orders.placed"), MaxNumberOfMessages=10)["Messages"]
    assert [message["Body"] for message in messages] == ["kept"]


@pytest.mark.parametrize("kind", EDGE_FAULTS)
def test_an_edge_fault_breaks_only_its_edge_and_ends(shop, kind):
    met, arrivals = EDGE_FAULTS[kind]
    with shop.clone.fault(kind, "orders -> stock") as fault:
        assert outcome(call_stock(shop, path=f"/{kind}", timeout=0.5 if met == "silence" else 20)) == met
        assert shop.ask("stock", "about")["seen"].count(f"/{kind}") == arrivals
        assert outcome(call_stock(shop, "pool")) == 200
    assert (fault.fired, outcome(call_stock(shop))) == (1, 200)


def test_a_partition_breaks_a_connection_that_is_open(shop):
    address = urlsplit(shop.clone.url("stock"))
    with closing(HTTPConnection(address.hostname, address.port, timeout=20)) as connection:
        connection.request("GET", "/")
        assert connection.getresponse().read()
        with shop.clone.fault("partition", "workload <-> stock"), suppress(ConnectionError):
            assert connection.sock.recv(1) == b""


def test_latency(shop):
    with shop.clone.fault("latency", "any -> stock", delay="200ms") as fault:
        assert min(call_stock(shop, name)["seconds"] for name in ("orders", "pool")) >= 0.2
        life(shop, "stock")
        assert fault.fired == 2, "`any` leaves out the workload"


def test_dns_acts_on_containers_and_is_refused_for_processes(shop, runtime):
    fault = shop.clone.fault("dns", "orders -> stock")
    if runtime.has_containers:
        with fault as acting:
            assert call_stock(shop) == {"error": "gaierror"}
            assert outcome(call_stock(shop, "pool")) == 200
        assert acting.fired
    else:
        with pytest.raises(envclone.InputError, match="--runtime docker"), fault:
            pass
    assert outcome(call_stock(shop)) == 200


def test_a_killed_service_is_gone_at_once_and_comes_back_with_its_data(shop):
    before, path = life(shop, "stock"), shop.env("stock")["DATA"] + "/note"
    shop.ask("stock", "write", path=path, text="kept")
    with shop.clone.fault("kill", "stock") as fault:
        with pytest.raises((httpx.ReadError, httpx.WriteError, httpx.ConnectError, httpx.RemoteProtocolError)):
            life(shop, "stock")
        assert outcome(call_stock(shop)) == "broken"
    assert fault.fired == 1
    assert json.loads(call_stock(shop)["body"])["life"] != before
    assert shop.ask("stock", "read", path=path) == {"text": "kept"}


def test_restart(shop):
    before = life(shop, "stock")
    with shop.clone.fault("restart", "stock", signal="INT") as fault:
        pass
    assert (fault.fired, life(shop, "stock") != before) == (1, True)
    assert eventually(lambda: "KeyboardInterrupt" in shop.clone.logs("stock"))


def test_pause(shop):
    before = life(shop, "stock")
    with shop.clone.fault("pause", "stock") as fault:
        assert outcome(call_stock(shop, timeout=0.3)) == "silence"
    assert (fault.fired, life(shop, "stock")) == (1, before)


def test_overlapping_faults_heal_when_the_last_ends(shop):
    with shop.clone.fault("kill", "stock"):
        with shop.clone.fault("kill", "stock") as second, shop.clone.fault("pause", "stock") as third:
            pass
        assert (outcome(call_stock(shop)), second.fired, third.fired) == ("broken", 0, 0)
    assert outcome(call_stock(shop)) == 200


def test_memory_kills_it_and_it_is_back_afterwards(shop):
    before = life(shop, "stock")
    with shop.clone.fault("memory", "stock") as fault:
        assert eventually(lambda: outcome(call_stock(shop)) == "broken")
    assert (fault.fired, life(shop, "stock") != before) == (1, True)


@pytest.mark.skipif(bool(why_untraceable()), reason="a process's disk is filled by tracing it")
def test_a_full_disk_refuses_writes_and_allows_reads(shop):
    data = shop.env("stock")["DATA"]
    shop.ask("stock", "write", path=f"{data}/old", text="kept")
    with shop.clone.fault("disk-full", "stock") as fault:
        assert shop.ask("stock", "write", path=f"{data}/new", text="lost") == {"error": "OSError"}
        assert shop.ask("stock", "read", path=f"{data}/old") == {"text": "kept"}
    assert (fault.fired, shop.ask("stock", "write", path=f"{data}/new", text="fine")) == (1, {"written": 4})


def test_corrupt_damages_what_replicas_share_once_and_repairs_it(shop):
    path = shop.env("pool")["DATA"] + "/ledger"
    shop.ask("pool", "write", path=path, text="balanced")
    compare = ("exec", shop.clone.name, "pool", "--", "sh", "-c", 'test "$(cat "$DATA/ledger")" = balanced')
    with shop.clone.fault("corrupt", "pool", path="led*") as fault:
        shop.run(*compare, code=1)
    assert (fault.fired, shop.ask("pool", "read", path=path)) == (2, {"text": "balanced"})


def test_a_command_runs_in_the_service_and_is_undone(shop):
    path = shop.env("stock")["DATA"] + "/flag"
    with shop.clone.fault("command", "stock", run="echo $PORT > ${self.data}/flag", undo=["rm", "${self.data}/flag"]):
        assert shop.ask("stock", "read", path=path) == {"text": shop.env("stock")["PORT"] + "\n"}
    assert shop.ask("stock", "read", path=path) == {"error": "FileNotFoundError"}


def test_another_clone_has_its_own_data_and_secrets(shop, runtime):
    first = shop.env("stock")
    shop.ask("stock", "write", path=first["DATA"] + "/mine", text="mine")
    with shop.project.clone("stock", runtime=runtime.name) as other:
        second = ask(other.url("stock"), "about")["env"]
        assert ask(other.url("stock"), "read", path=second["DATA"] + "/mine") == {"error": "FileNotFoundError"}
    assert second["PASSWORD"] != first["PASSWORD"]


def test_a_trial_with_probes_in_a_service(project, runtime):
    agent(project, "stock")
    agent(project, "orders", consumes=STOCK)
    probes = {
        "samples": {"command": ["${self.python}", "-c", COUNT_SAMPLES], "in": "orders"},
        "reaches": {"command": ["${self.python}", "-c", FETCH, "${stock.api.url}"], "in": "orders"},
        "outside": {"command": ["${self.python}", "-c", FETCH, "${stock.api.url}"]},
    }
    experiment = project.experiment(
        workload={"target": "orders.api", "rate": "50/s", "count": 10, "request": {"path": "/"}},
        faults=[{"kind": "latency", "target": "workload -> orders", "delay": "1ms"}],
        probes=probes,
        expect=["failed == 0", "samples == 10", "reaches == 200", "outside == 200", "calls(workload -> orders) == 10"],
    )
    result = project.load().trial(experiment, runtime=runtime.name)
    assert (result.verdict, result.sealed) == ("held", runtime.seals), result.reason


@pytest.mark.parametrize("job", [False, True], ids=["a service", "a job"])
def test_a_crash_at_the_start_is_explained_with_its_log(project, runtime, job):
    run = {"job": job, "secrets": ["KEY"]}
    script(project, "web", "echo key=$KEY; echo boom; exit 3", run, provides={} if job else API)
    script(project, "bystander", "sleep 99", consumes=["web"] if job else [])
    error = project.json("up", "--runtime", runtime.name, code=5)
    assert error["problems"][0]["file"] == "contracts/web.yaml"
    first, *log = error["error"]["message"].splitlines()
    assert "web exited with code 3" in first
    assert [line.split()[-1] for line in log] == ["key=***", "boom"]
