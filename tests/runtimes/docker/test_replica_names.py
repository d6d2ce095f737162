"""Each of several replicas can be called by a name of its own, through the hub."""

import pytest

from envclone.faults.error import Error
from envclone.faults.rule import Rule
from tests.runtimes.docker.stage import staged

FILE = """
    services:
      r:
        image: $busybox
        command: [sh, -c, "mkdir /tmp/w; echo $$ENVCLONE_REPLICA > /tmp/w/index.html; exec httpd -f -p 80 -h /tmp/w"]
        expose: [80]
        scale: 2
"""


@pytest.fixture(scope="module")
def stage(images, tmp_path_factory):
    with staged(tmp_path_factory.mktemp("replicas"), FILE) as stage:
        assert [stage.outcome("r", number) for number in (1, 2)] == ["ready", "ready"]
        yield stage


def test_numbered_names_and_host_names_lead_to_that_replica_and_only_its_own_pass_the_hub_by(stage):
    first, second = (stage.sh("r", "hostname", number) for number in (1, 2))
    script = f"for name in shop-r-1 shop_r_1 {first} shop-r-2 shop_r_2 {second}; do wget -qO- http://$name/; done"
    for number in (1, 2):
        before = stage.do(stage.hub.calls()).get(("r", "r.80"), 0)
        assert stage.sh("r", script, number).split() == list("111222")
        assert stage.do(stage.hub.calls())["r", "r.80"] == before + 3


def test_a_fault_reaches_calls_between_replicas(stage):
    stage.do(stage.hub.add_rule("fault", Rule(Error(503), frozenset({("r", "r.*")}), "seed")))
    assert "503" in stage.sh("r", "wget -qO- http://shop-r-2/")
    assert stage.do(stage.hub.remove_rule("fault")) == 1
