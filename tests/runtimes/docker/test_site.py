"""Networks, names, and what the engine is asked for."""

import os
from ipaddress import IPv4Network

import pytest

from envclone.runtimes.containers.image import Image
from envclone.runtimes.docker import networks
from envclone.runtimes.docker.spec import host_config_of, labels_of
from tests.runtimes.docker.stage import planned, staged

FILE = """
    x-idle: &idle
      image: $busybox
      command: [sh, -c, "mkdir -p /tmp/www; echo $$WHO > /tmp/www/index.html; exec httpd -f -p 80 -h /tmp/www"]
      expose: [80]
    services:
      db: {<<: *idle, hostname: store, environment: {WHO: db}, networks: [back]}
      api:
        <<: *idle
        ports: ["8080:80"]
        networks: [front, back]
        extra_hosts: ["host.docker.internal:host-gateway", "pinned:10.0.0.9"]
        environment: {WHO: api, EMPTY: "", NOT_SET: }
        labels: {team: a, com.docker.compose.project: shop}
        user: "1000:1001"
        working_dir: /tmp
        restart: always
        init: true
        cap_drop: [NET_RAW]
        group_add: [77]
        ulimits: {nofile: {soft: 500, hard: 600}}
        sysctls: {net.core.somaxconn: 321, net.ipv4.ip_unprivileged_port_start: 0}
        shm_size: 3m
        security_opt: ["no-new-privileges:true"]
        tmpfs: ["/scratch:size=1m,exec"]
        healthcheck: {test: [CMD, wget, -qO-, "http://127.0.0.1/"]}
      guest:
        {image: $busybox, command: httpd -f -p 81, expose: [81], network_mode: "service:api", pid: "service:api"}
      edge: {<<: *idle, networks: [front, theirs]}
      orphan: {<<: *idle, network_mode: "service:absent"}
      absent: {<<: *idle, scale: 0, networks: [front]}
    networks: {front: , back: , theirs: {external: true, name: THEIRS}}
"""


@pytest.fixture(scope="module")
def stage(images, docker_api, tmp_path_factory):
    theirs = f"theirs-{os.urandom(4).hex()}"
    docker_api.create_network(theirs, internal=True)
    try:
        with staged(tmp_path_factory.mktemp("site"), FILE.replace("THEIRS", theirs)) as stage:
            yield stage
    finally:
        docker_api.remove_network(theirs)


@pytest.mark.soak
def test_a_call_by_hostname_goes_through_the_hub(stage):
    assert stage.outcome("db") == "ready"
    assert stage.sh("api", "wget -qO- http://store/") == "db"
    assert stage.sh("guest", "wget -qO- http://db/; wget -qO- http://127.0.0.1/") == "db\napi"
    assert stage.do(stage.hub.calls())["api", "db.80"] == 2


def test_one_on_an_external_network_still_calls_through_the_hub(stage):
    assert stage.outcome("api") == "ready"
    assert stage.sh("edge", "wget -qO- http://api/") == "api"
    assert stage.do(stage.hub.calls())["edge", "api.80"] == 1
    places = stage.inspect("edge")["NetworkSettings"]["Networks"]
    assert ["edge" in (place["Aliases"] or ()) for name, place in places.items() if "theirs-" in name] == [False]


def test_separate_networks_stay_separate(stage):
    assert "bad address" in stage.sh("edge", "wget -qO- http://db/")


def test_networks_are_sealed_and_labelled(stage):
    made = stage.engine.api.networks(filters={"label": [f"{k}={v}" for k, v in stage.owner.labels.items()]})
    assert len(made) == 3
    for network in made:
        assert (network["Internal"], network["EnableIPv6"]) == (True, False)
        assert network["Options"]["com.docker.network.bridge.inhibit_ipv4"] == "true"
        assert IPv4Network(network["IPAM"]["Config"][0]["Subnet"]).subnet_of(networks.POOL)


def test_a_subnet_that_is_taken_is_passed_over(stage, monkeypatch):
    taken = stage.engine.api.inspect_network(stage.owner.name("net-back"))["IPAM"]["Config"][0]["Subnet"]
    others = networks._candidates(25)
    monkeypatch.setattr(networks, "_candidates", lambda _: [IPv4Network(taken), *others])
    network, subnet = networks.create_network(stage.engine, stage.owner, "late", 25)
    stage.engine.api.remove_network(network)
    assert str(subnet) != taken


def test_options_take_effect(stage):
    script = """id -u; id -G; pwd; ulimit -n; cat /proc/sys/net/core/somaxconn; echo "[${EMPTY-no}${NOT_SET-no}]"
        grep -c -e pinned -e docker.internal /etc/hosts; grep -c 'NoNewPrivs:.1' /proc/self/status
        grep -e /scratch -e /dev/shm /proc/mounts | grep -o 'size=[0-9]*k' | sort"""
    expected = ["1000", "1001 77", "/tmp", "500", "321", "[no]", "1", "1", "size=1024k", "size=3072k"]
    assert stage.sh("api", script).splitlines() == expected
    assert "httpd -f -p 80" in stage.sh("guest", "ps")


def test_the_engine_neither_publishes_nor_restarts_nor_checks(stage):
    found = stage.inspect("api")
    assert not found["HostConfig"]["PortBindings"]
    assert found["HostConfig"]["RestartPolicy"]["Name"] in ("", "no")
    assert "Health" not in found["State"]
    assert found["Config"]["Labels"].items() >= {"team": "a", **stage.owner.labels}.items()
    assert "com.docker.compose.project" not in found["Config"]["Labels"]


def test_the_labels_of_an_image_that_compose_built_are_blanked(stage):
    image = Image("x", {"Labels": {"com.docker.compose.project": "shop"}})
    assert labels_of(stage.owner, image, {})["com.docker.compose.project"] == ""


def test_sharing_with_a_service_that_has_no_container_is_explained(stage):
    assert stage.outcome("orphan") == "shares the network of absent, which has no container in this clone"


def test_devices_and_profiles_are_spelled_for_the_engine(tmp_path):
    (tmp_path / "profile.json").write_text("{}")
    text = """
        services:
          a:
            image: x
            gpus: all
            cpus: 0.5
            devices: [/dev/fuse, vendor.test/gpu=0]
            security_opt: [seccomp=profile.json]
    """
    config = host_config_of(planned(tmp_path, text)[1]["a"], tmp_path)
    assert (config["SecurityOpt"], config["NanoCpus"]) == (["seccomp={}"], 500_000_000)
    assert config["Devices"] == [
        {"PathOnHost": "/dev/fuse", "PathInContainer": "/dev/fuse", "CgroupPermissions": "rwm"}
    ]
    gpus, named = config["DeviceRequests"]
    assert (gpus["Count"], gpus["Capabilities"], named["DeviceIDs"]) == (-1, [["gpu"]], ["vendor.test/gpu=0"])
