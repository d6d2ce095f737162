"""Each fault that strains a service, as a client of that service sees it, on each runtime."""

import ctypes
import json
import os
from pathlib import Path

import boto3
import httpx
import psutil
import pytest

import envclone
from envclone.graph.strains import why_untraceable
from tests.support.agents import shared_clone
from tests.support.docker import Images
from tests.support.leaks import eventually
from tests.support.projects import ProjectFolder

WORKER = Path(__file__).parents[1].joinpath("support", "worker.py").read_text()
API = {"api": {"protocol": "http", "ready": "/"}}
traceable = pytest.mark.skipif(bool(why_untraceable()), reason="a process's disk is filled by tracing it")


def worker(project, name, secrets=(), env=(), wrapper=(), **keys):
    command = [*wrapper, "${self.python}", "-S", "-c", WORKER, "${self.api.host}", "${self.api.port}"]
    run = {"image": Images.python, "command": command, "env": {"DATA": "${self.data}", **dict(env)}}
    project.contract(name, source=False, run=run | {"secrets": list(secrets)}, **{"provides": API} | keys)


@pytest.fixture(scope="module", params=["process", pytest.param("docker", marks=pytest.mark.soak)])
def shop(request, tmp_path_factory):
    api = (
        request.getfixturevalue("images") and request.getfixturevalue("docker_api")
        if request.param == "docker"
        else None
    )
    project = ProjectFolder(tmp_path_factory.mktemp(request.param) / "my shöp")
    worker(project, "db", ["KEY"])
    worker(project, "web", env={"DB_KEY": "key=${db.secrets.KEY}"}, consumes=["db.api"])
    worker(project, "other")
    with shared_clone(project, api, runtime=request.param) as shared:
        yield shared


def db(shop, action, **arguments):
    try:
        return shop.ask("db", action, **arguments)
    except (httpx.TransportError, json.JSONDecodeError):  # It may be killed in the middle of an answer.
        return None


def life(shop, service="db"):
    return shop.ask(service, "about")["life"]


def sh(shop, script):
    return shop.run("exec", shop.clone.name, "db", "--", "sh", "-c", script).stdout


def refusal(shop, kind, **settings):
    with pytest.raises(envclone.EnvcloneError) as caught, shop.clone.fault(kind, "db", **settings):
        pass
    return str(caught.value)


@pytest.mark.soak
def test_cpu_leaves_its_share_through_overlaps_and_restarts_and_ends(shop):
    with shop.clone.fault("cpu", "db", share="25%"), shop.clone.fault("restart", "db"):
        assert eventually(lambda: db(shop, "about"))
        assert db(shop, "spin", seconds=0.2) < 0.35
    with shop.clone.fault("cpu", "db", share="4%") as fault:
        with shop.clone.fault("cpu", "db", share="50%"):
            pass
        assert db(shop, "spin", seconds=0.06) < 0.08
    assert fault.fired == 1
    assert eventually(lambda: db(shop, "spin", seconds=0.06) > 0.08)


def test_a_limit_that_is_never_reached_has_not_fired(shop):
    with shop.clone.fault("cpu", "other", share="95%") as cpu, shop.clone.fault("memory", "other", limit="1GiB") as ram:
        pass
    assert (cpu.fired, ram.fired) == (0, 0)


def test_cpu_does_not_undo_a_pause(shop):
    with shop.clone.fault("pause", "db"):
        with shop.clone.fault("cpu", "db", share="1%"):
            pass
        with pytest.raises(httpx.TimeoutException):
            httpx.get(shop.clone.url("db"), timeout=0.3, trust_env=False)
    assert db(shop, "about")


def test_memory_kills_only_past_its_limit_and_ends(shop):
    before = life(shop)
    with shop.clone.fault("memory", "db", limit="64MiB") as fault:
        assert (db(shop, "hold", megabytes=5), life(shop)) == (1, before)
        db(shop, "hold", megabytes=80)
        assert eventually(lambda: db(shop, "about") is None)
    assert (fault.fired, db(shop, "hold", megabytes=80), db(shop, "hold", megabytes=20)) == (1, 1, 2)
    assert shop.clone._live.crashes() == []
    assert "db ran out of memory" in " ".join(map(str, shop.clone._live.notices()))


def test_a_kill_for_memory_counts_after_a_limit_that_only_cost_cached_files(shop):
    with shop.clone.fault("restart", "db"):
        pass
    assert eventually(lambda: db(shop, "about"))
    with shop.clone.fault("memory", "db", limit="64MiB"):
        sh(shop, 'cd "$DATA"; for n in 1 2 3 4; do dd if=/dev/zero of=big$n bs=1M count=20 conv=fsync; done; rm big?')
    assert db(shop, "hold", megabytes=20) == 1
    before = life(shop)
    with shop.clone.fault("memory", "db") as fault:
        pass
    assert (fault.fired, life(shop) != before, shop.clone._live.crashes()) == (1, True, [])


@traceable
def test_a_full_disk_fails_only_what_needs_space_and_fires_only_then(shop):
    db(shop, "write", name="note", text="abc")
    with shop.clone.fault("disk-full", "db") as fault:
        assert db(shop, "write", name="note", text="X", mode="r+") == "written"
        db(shop, "say", text="still logging")
        assert fault.fired == 0
        assert db(shop, "write", name="note", mode="a") == "ENOSPC"
        assert bytes.fromhex(db(shop, "read", name="note")) == b"Xbc"
        assert shop.ask("other", "write", name="note") == "written"
    assert (fault.fired, db(shop, "write", name="note", mode="a")) == (1, "written")
    assert eventually(lambda: "still logging" in shop.clone.logs("db"))


@traceable
def test_full_folders_overlap_and_outlast_a_restart_and_a_pause(shop):
    with shop.clone.fault("disk-full", "db", path="a"):
        with shop.clone.fault("disk-full", "db", path="${self.data}/starts"):
            with shop.clone.fault("kill", "db"):
                pass
            assert db(shop, "about")["first write"] == "ENOSPC"
        with shop.clone.fault("pause", "db"), pytest.raises(httpx.TimeoutException):
            httpx.get(shop.clone.url("db"), timeout=0.3, trust_env=False)
        assert [db(shop, "write", name=name) for name in ("a/x", "ab", "starts")] == ["ENOSPC", "written", "written"]
        with shop.clone.fault("rotate", "db"):
            assert eventually(lambda: db(shop, "write", name="a/x")) == "ENOSPC"
    assert db(shop, "write", name="a/x") == "written"


@traceable
def test_sqlite_under_a_full_disk_and_under_damage(shop):
    count, insert = {"statement": "select count(*) from t"}, {"statement": "insert into t values (1)"}
    db(shop, "sql", statement="create table t as select 1 as n")
    with shop.clone.fault("disk-full", "db"):
        assert (db(shop, "sql", **insert), db(shop, "sql", **count)) == ("database or disk is full", [[1]])
    with shop.clone.fault("corrupt", "db", path="db"):
        assert db(shop, "sql", **count) == "file is not a database"
    assert (db(shop, "sql", **insert), db(shop, "sql", **count)) == ([], [[2]])


def test_damage_is_seeded_and_what_was_written_since_is_kept(shop):
    db(shop, "write", name="logs/one", text="a" * 3000)
    seen = []
    for seed in (1, 1, 2):
        with shop.clone.fault("corrupt", "db", path="${self.data}/logs", seed=seed):
            seen.append(db(shop, "read", name="logs/one"))
    assert seen[0] == seen[1] != seen[2]
    with shop.clone.fault("corrupt", "db", path="**/one"):
        db(shop, "write", name="logs/one", text="more", mode="a")
        assert "another fault has already damaged" in refusal(shop, "corrupt", path="logs")
    assert bytes.fromhex(db(shop, "read", name="logs/one")) == b"a" * 3000 + b"more"


def test_a_damaged_file_that_was_removed_is_put_back(shop):
    db(shop, "write", name="gone", text="precious")
    with shop.clone.fault("corrupt", "db", path="gone"):
        sh(shop, 'rm "$DATA/gone"')
    assert bytes.fromhex(db(shop, "read", name="gone")) == b"precious"


def test_damage_follows_no_link(shop, tmp_path):
    (outside := tmp_path / "mine").write_text("mine")
    sh(shop, f'cd "$DATA"; ln -s {outside} link; ln -s {tmp_path} folder; echo x > hard; ln hard harder')
    for path in ("link", "folder/mine", "folder/*"):
        assert "matches no file" in refusal(shop, "corrupt", path=path)
    assert "hard link" in refusal(shop, "corrupt", path="hard")
    assert outside.read_text() == "mine"


def test_consumers_hold_the_old_secret_until_the_rotation_ends(shop):
    old, bystander = shop.env("db")["KEY"], life(shop, "other")
    db(shop, "write", name="kept", text="k")
    redact = shop.clone._live.redact
    with shop.clone.fault("rotate", "db") as fault:
        assert eventually(lambda: db(shop, "about"))
        new = shop.env("db")["KEY"]
        assert new != old
        assert httpx.get(shop.clone.url("db"), headers={"X-Key": old}, trust_env=False).status_code == 401
        with shop.clone.fault("restart", "web"):
            pass
        assert shop.env("web")["DB_KEY"] == f"key={old}"
    assert (fault.fired, shop.env("web")["DB_KEY"], shop.env("db")["KEY"]) == (1, f"key={new}", new)
    assert (life(shop, "other"), db(shop, "read", name="kept"), sh(shop, 'printf "$KEY"')) == (bystander, "6b", new)
    assert set(redact(new)) == {"*"}, "it is masked by one who learnt the secrets before"


def test_a_rotation_whose_command_fails_changes_nothing(shop):
    before = life(shop)
    message = refusal(shop, "rotate", run="echo no $ENVCLONE_NEW_SECRET; exit 3")
    assert ("`run` exited with code 3: no ***" in message, life(shop)) == (True, before)


def test_undo_runs_though_the_service_was_killed_meanwhile(shop):
    name = shop.clone.name
    shop.run("fault", "add", name, "command", "db", "run=true", "undo=echo > ${self.data}/late")
    shop.run("fault", "add", name, "kill", "db")
    shop.run("halt")
    assert eventually(lambda: db(shop, "read", name="late") == "0a")


def test_undo_runs_after_a_failed_or_slow_run_and_its_own_failure_is_told(shop):
    undo = 'echo undone >> "${self.data}/undone"'
    assert "`run` exited with code 3: ***" in refusal(shop, "command", run="echo $KEY; exit 3", undo=undo)
    assert "`run` had not finished after" in refusal(shop, "command", run="sleep 60", undo=undo, timeout="2s")
    assert bytes.fromhex(db(shop, "read", name="undone")) == b"undone\n" * 2
    # This leaves a fault that is stuck, for which a `halt` would remove the clone.
    assert "`undo` exited with code 4" in refusal(shop, "command", run="true", undo="exit 4")


@pytest.mark.soak
def test_a_workload_has_the_new_secret_once_the_rotation_has_ended(project):
    worker(project, "db", ["KEY"])
    request = {"path": "/", "headers": {"X-Key": "${db.secrets.KEY}"}}
    result = project.trial(
        workload={"target": "db.api", "rate": "20/s", "count": 30, "request": request},
        faults=[{"kind": "rotate", "target": "db"}],
        expect=["failed == 0"],
    )
    assert (result.verdict, result.measures["recovery"] is not None) == ("refuted", True), result.reason


@traceable
def test_a_trial_in_which_nothing_met_the_full_disk_is_invalid(project):
    worker(project, "db")
    workload = {"target": "db.api", "rate": "50/s", "count": 5, "request": {"path": "/"}}
    result = project.trial(workload=workload, faults=[{"kind": "disk-full", "target": "db"}])
    assert (result.verdict, "no write needed more space" in result.reason) == ("invalid", True), result.reason


@pytest.mark.soak
def test_undo_runs_when_the_clone_is_removed(project, tmp_path):
    worker(project, "db")
    project.run("up", "--name", "it")
    project.run("fault", "add", "it", "command", "db", "run=true", f"undo=touch {tmp_path}/undone")
    project.run("down", "it")
    assert (tmp_path / "undone").exists()


@traceable
def test_a_full_disk_fails_if_its_tracer_is_killed_or_cannot_have_every_process(project):
    worker(project, "db", wrapper=["sh", "-c", 'sleep 99 & exec "$@"', "sh"])
    with project.clone() as clone:

        def write():
            return httpx.post(clone.url("db") + "/write", json={"name": "x"}, trust_env=False).json()

        pid = httpx.get(clone.url("db"), trust_env=False).json()["pid"]

        def kill_the_tracer():
            tracer = int(Path(f"/proc/{pid}/status").read_text().split("TracerPid:")[1].split()[0])
            psutil.Process(tracer).kill()
            assert eventually(lambda: not psutil.pid_exists(tracer))
            assert write() == "written"

        with pytest.raises(envclone.EnvcloneError, match="helper program was ended"), clone.fault("disk-full", "db"):
            kill_the_tracer()

        (idle,) = psutil.Process(pid).children()
        # A process has one tracer at most, so with this test as one the kernel refuses just as Yama does.
        assert ctypes.CDLL(None).ptrace(0x4206, idle.pid, None, None) == 0
        try:
            with pytest.raises(envclone.EnvcloneError, match="be traced"), clone.fault("disk-full", "db"):
                pass
            assert write() == "written"
        finally:
            idle.kill()
            os.waitpid(idle.pid, 0x40000000)


def test_a_secret_in_secrets_manager_gets_a_new_password(project):
    secret = {"aws": "secretsmanager:secret", "with": {"SecretString": '{"username": "app", "password": "first"}'}}
    project.contract("vault", provides={"login": secret})
    with project.clone() as clone, clone.fault("rotate", "vault") as fault:
        client = boto3.client("secretsmanager", endpoint_url=clone.env["AWS_ENDPOINT_URL"], region_name="us-east-1")
        now, before = (
            json.loads(client.get_secret_value(SecretId="vault-login", VersionStage=stage)["SecretString"])
            for stage in ("AWSCURRENT", "AWSPREVIOUS")
        )
        assert (fault.fired, now["username"], before["password"]) == (1, "app", "first")
        assert clone._live.redact(now["password"]) == "***"
