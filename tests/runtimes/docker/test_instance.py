"""A container's life: readiness, exits, restarts and faults."""

import asyncio

import pytest

from envclone.graph.plan import PortPlan
from envclone.model.container import HealthCheck
from envclone.runtimes.containers.life import readiness
from envclone.runtimes.containers.life.health import Check, check_of
from envclone.runtimes.protocol import StartError
from tests.runtimes.docker.stage import staged

FILE = """
    x-box: &box {image: $busybox, entrypoint: [sh, -c]}
    services:
      server:
        <<: *box
        command: ["trap 'echo bye; exit 3' USR1; echo out; echo >> /starts; httpd -p 80; sleep 600 & wait"]
        expose: [80]
        stop_signal: SIGUSR1
        post_start: [{command: [sh, -c, "echo hook $$WHO >&2"], environment: {WHO: one}}]
      stubborn:
        {<<: *box, command: ["httpd -p 80; sleep 600"], expose: [80, 443], stop_grace_period: 100ms, restart: always}
      seed: {<<: *box, command: ["seq 20000"], tty: true}
      crash: {<<: *box, command: ["echo why >&2; exit 7"]}
      retrying: {<<: *box, command: ["echo >> /tries; [ $$(wc -l < /tries) = 3 ]"], restart: on-failure}
      limited: {<<: *box, command: ["exit 4"], restart: "on-failure:1", expose: [80]}
      looping: {<<: *box, command: ["exit 5"], restart: always, expose: [80]}
      late:
        <<: *box
        command: ["sleep 1.5; touch /up; sleep 600"]
        healthcheck: {test: "test -e /up", interval: 1h, retries: 1}
      sick:
        {<<: *box, command: [sleep 600], healthcheck: {test: "echo no database; exit 2", interval: 100ms, retries: 2}}
      shy: {<<: *box, command: ["httpd -f -p 127.0.0.1:80"], expose: [80]}
      broken-promise: {<<: *box, command: ["httpd -p 81; httpd -f -p 127.0.0.1:80"]}
      bad-hook: {<<: *box, command: [sleep 600], post_start: [{command: "false"}]}
      no-program: {image: $busybox, command: [nonesuch]}
"""
PROMISES = (PortPlan("api", "tcp", None, 80), PortPlan("admin", "http", "/absent", 81))
CHANGES = {
    "retrying": {"job": True},
    "looping": {"ready_within": 1},
    "broken-promise": {"from_compose": False, "ports": PROMISES, "ready_within": 3},
}


@pytest.fixture(scope="module")
def stage(images, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(readiness, "QUIET_WITH_NO_PORT_OPEN", 0.1)
        patch.setattr(readiness, "TELL_AFTER", 0)
        with staged(tmp_path_factory.mktemp("life"), FILE, CHANGES) as stage:
            yield stage


FAILURES = {
    "limited": ["exited with code 4 after 1 restart before it was ready"],
    "looping": ["exited with code 5", "before it was ready"],
    "sick": ["is unhealthy", "exited with code 2: no database"],
    "broken-promise": ["GET /absent answered 404", "nothing listens on port 80", "80 only at localhost"],
    "bad-hook": ["post_start hook 1 exited with code 1"],
    "no-program": ["could not start", "nonesuch"],
}


@pytest.mark.parametrize(("service", "parts"), FAILURES.items(), ids=FAILURES.keys())
def test_a_failure_says_why(stage, service, parts):
    assert [part for part in parts if part not in stage.outcome(service)] == [], stage.outcome(service)


def test_a_crash_without_ports_is_seen_with_its_output(stage):
    assert stage.outcome("crash") == "exited with code 7 before it was ready"
    assert stage.log("crash") == "why\n"


def test_a_compose_service_may_finish(stage):
    assert stage.outcome("seed") == "ready"
    assert stage.do(stage["seed"].ended()) is None
    assert stage.log("seed").split() == [str(number) for number in range(1, 20001)]


def test_a_job_is_restarted_until_it_succeeds(stage):
    assert (stage.outcome("retrying"), stage["retrying"].restarts) == ("ready", 2)


def test_health_does_not_wait_for_the_interval(stage):
    assert stage.sh("late", "ls /up") == "/up"
    stage.do(stage["late"].healthy())
    assert stage.outcome("sick") != "ready"
    assert stage.told["sick"] == ["its health check has not passed yet"]


def test_nothing_can_wait_for_a_check_that_does_not_exist(stage):
    assert stage.outcome("stubborn") == "ready"
    with pytest.raises(StartError, match="has no health check"):
        stage.do(stage["stubborn"].healthy())


def test_only_a_service_with_no_port_open_is_doubted(stage):
    assert (stage.outcome("stubborn"), stage["stubborn"].doubts) == ("ready", [])
    assert stage.outcome("shy") == "ready"
    assert stage["shy"].doubts[0].startswith("opened none of its ports (80); it listens on 80 only at localhost")


def test_a_stop_and_a_start_keep_the_address_the_data_and_the_log(stage):
    address, server = stage.sh("server", "hostname -i"), stage["server"]
    stage.do(server.freeze())
    assert stage.inspect("server")["State"]["Paused"]
    stage.do(server.stop("SIGTERM"))
    assert (server.is_alive, stage.do(server.ended())) == (False, "exited with code 3")
    for step in (server.thaw, server.freeze, server.start, server.ready):
        stage.do(step())
    assert stage.sh("server", "hostname -i; wc -l < /starts").split() == [address, "2"]
    assert sorted(stage.log("server").splitlines()) == ["bye", "hook one", "hook one", "out", "out"]


def test_a_crash_is_restarted_but_a_stop_is_not(stage):
    assert stage.outcome("stubborn") == "ready"
    stubborn = stage["stubborn"]

    async def restarted():
        while not stubborn.restarts:
            await asyncio.sleep(0.01)

    stage.engine.api.kill(stubborn.name)
    stage.do(restarted())
    stage.do(stubborn.freeze())
    stage.do(stubborn.thaw())
    assert stage.sh("stubborn", "echo here") == "here"
    stage.do(stubborn.stop("SIGTERM"))
    assert stage.do(stubborn.ended()).startswith("exited with code 137")
    assert (stubborn.restarts, stage.inspect("stubborn")["State"]["Running"]) == (1, False)


IMAGE = {"Healthcheck": {"Test": ["CMD-SHELL", "probe"], "Interval": 5e9, "Retries": 9}, "Shell": ["bash", "-c"]}
CHECKS = {
    "the image's own": (None, Check(("bash", "-c", "probe"), 5, 30, 9, 0)),
    "times merge over the image's": (
        HealthCheck(interval=1, start_period=2),
        Check(("bash", "-c", "probe"), 1, 30, 9, 2),
    ),
    "a test keeps the image's times": (HealthCheck(("CMD", "x")), Check(("x",), 5, 30, 9, 0)),
    "disabled": (HealthCheck(("NONE",)), None),
}


@pytest.mark.parametrize(("written", "expected"), CHECKS.values(), ids=CHECKS.keys())
def test_merged_check(written, expected):
    assert check_of(written, IMAGE) == expected


def test_a_check_gives_its_ports_away():
    command = ("sh", "-c", "curl http://localhost/up && curl http://api:8080/x && probe 127.0.0.1:9")
    assert Check(command, 1, 1, 1, 0).ports == {80, 8080, 9}
