"""Real Redis and PostgreSQL in containers under a full disk, damage and a new password; and whose files are safe."""

import os

import pytest

import envclone
from tests.support.agents import shared_clone
from tests.support.docker import Images
from tests.support.leaks import eventually
from tests.support.projects import ProjectFolder

pytestmark = pytest.mark.soak


@pytest.fixture(scope="module")
def stores(images, docker_api, tmp_path_factory):
    project = ProjectFolder(tmp_path_factory.mktemp("stores") / "project")
    project.write("mine/file", "mine")
    cache = {"image": Images.redis, "command": "redis-server --dir /data --appendonly yes", "volumes": ["/data"]}
    files = {"image": Images.busybox, "command": "sleep 999", "init": True, "volumes": ["./mine:/mine", "/own"]}
    project.write("compose.yaml", {"services": {"cache": cache | {"restart": "always"}, "files": files}})
    run = {"image": Images.postgres, "secrets": ["POSTGRES_PASSWORD"]}
    project.contract("pg", source=False, run=run, provides={"sql": {"protocol": "tcp", "port": 5432}})
    run = {"image": Images.postgres, "command": "sleep 999", "env": {"PGPASSWORD": "${pg.secrets.POSTGRES_PASSWORD}"}}
    project.contract("client", source=False, run=run, consumes=["pg.sql"])
    with shared_clone(project, docker_api, live=True) as shared:
        yield shared


def inside(stores, service, *command):
    script = ("sh", "-c", '"$@" 2>&1; true', "sh", *command)
    environment = {"env": os.environ | {"ENVCLONE_HOME": str(stores.home)}}
    return "".join(
        stores.project.start("exec", stores.clone.name, service, "--", *script, **environment).communicate()
    ).strip()


def redis(stores, *words):
    return inside(stores, "cache", "redis-cli", *words)


def psql(stores, statement):
    return inside(stores, "client", "psql", "-h", "pg", "-U", "postgres", "-Atc", statement)


def test_redis_refuses_writes_and_serves_reads_on_a_full_disk(stores):
    assert redis(stores, "set", "old", "1") == "OK"
    with stores.clone.fault("disk-full", "cache") as fault:
        assert eventually(lambda: "No space left on device" in redis(stores, "set", "new", "2"))
        assert redis(stores, "get", "old") == "1"
    assert eventually(lambda: redis(stores, "set", "new", "3") == "OK")
    assert fault.fired == 1


def test_redis_cannot_start_on_damaged_files_and_has_its_data_once_they_are_repaired(stores):
    redis(stores, "set", "kept", "yes")
    with stores.clone.fault("corrupt", "cache", path="**/*.rdb"):
        with stores.clone.fault("restart", "cache"):
            pass
        assert eventually(lambda: "Bad file format" in stores.clone.logs("cache"))
    assert eventually(lambda: redis(stores, "get", "kept") == "yes")


def test_postgres_on_a_full_disk(stores):
    assert eventually(lambda: psql(stores, "create table t as select 1 as n") == "SELECT 1")
    fill = "insert into t select generate_series(1, 5000)"
    with stores.clone.fault("disk-full", "pg"):
        assert "No space left on device" in psql(stores, fill)
        assert psql(stores, "select count(*) from t") == "1"
    assert psql(stores, fill) == "INSERT 0 5000"


def test_a_new_postgres_password_locks_consumers_out_until_they_have_it(stores):
    assert eventually(lambda: psql(stores, "create table kept as select 7") == "SELECT 1")
    alter = """psql -U postgres -c "alter user postgres password '$ENVCLONE_NEW_SECRET'" """
    with stores.clone.fault("rotate", "pg", run=alter):
        assert eventually(lambda: "password authentication failed" in psql(stores, "select 1"))
    assert psql(stores, "select * from kept") == "7"


def test_the_users_own_files_are_out_of_reach_of_a_live_clones_faults(stores):
    inside(stores, "files", "ln", "-s", "/mine", "/own/link")
    for kind, path in (("corrupt", "/mine/file"), ("corrupt", "link/*"), ("corrupt", "**"), ("disk-full", "/mine")):
        refused = pytest.raises(envclone.EnvcloneError, match=r"matches no file|not the clone's alone")
        with refused, stores.clone.fault(kind, "files", path=path):
            pass
    assert (stores.project.root / "mine/file").read_text() == "mine"
