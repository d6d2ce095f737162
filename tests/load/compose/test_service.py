"""What the keys of a service become."""

import pickle
from dataclasses import replace
from pathlib import Path

import pytest

from envclone.model.container import Attachment, HealthCheck, Hook, Mount, Payload, Port


def unplaced(items):
    return [replace(item, location=None) for item in items]


def test_ports(folder):
    web = folder.service("""
        ports: ["[::1]:90-91:80-81", 22:22, "8000-8005:70", {target: 9, published: 99, app_protocol: http}]
        expose: [80, 5-6/udp]
    """)
    assert web.ports == (
        *(Port(80, "tcp", True, 90), Port(81, "tcp", True, 91), Port(22, "tcp", True, 22), Port(70, "tcp", True)),
        *(Port(9, "tcp", True, 99, "http"), Port(5, "udp"), Port(6, "udp")),
    )


def test_mounts(folder):
    web = folder.service("""
        tmpfs: /run:size=1m,mode=755,exec
        volumes:
          - ~/a:/a:ro,z
          - //var/run/../run/docker.sock:/b
          - /c
          - {type: bind, source: /d, target: /d, bind: {create_host_path: false}}
          - {type: tmpfs, target: /e, tmpfs: {size: 1k}}
    """)
    assert unplaced(web.mounts) == [
        Mount("tmpfs", None, "/run", options={"size": 1 << 20, "mode": 0o755, "flags": ("exec",)}),
        Mount("bind", "/home/me/a", "/a", read_only=True, options={"selinux": "z", "create_host_path": True}),
        Mount("bind", "/var/run/docker.sock", "/b", options={"create_host_path": True}),
        Mount("volume", None, "/c"),
        Mount("bind", "/d", "/d", options={"create_host_path": False}),
        Mount("tmpfs", None, "/e", options={"size": 1024}),
    ]


def test_named_volumes(folder):
    web = folder.service(
        "volumes: [one:/a, twin:/b:nocopy, theirs:/c, host:/d, memory:/e, nfs:/f]",
        """volumes:
  one: {name: data}
  twin: {name: data}
  theirs: {external: true, name: real}
  host: {driver_opts: {type: none, o: bind, device: /srv}}
  memory: {driver_opts: {type: tmpfs, device: tmpfs, o: size=1k}}
  nfs: {driver_opts: {type: nfs, o: addr=files, device: ":/x"}}""",
    )
    assert unplaced(web.mounts) == [
        Mount("volume", "one", "/a"),
        Mount("volume", "one", "/b", options={"nocopy": True}),
        Mount("volume", "real", "/c", external=True),
        Mount("bind", "/srv", "/d", options={"create_host_path": False}),
        Mount("tmpfs", None, "/e", options={"size": 1024}),
        Mount("volume", "nfs", "/f"),
    ]
    assert [w.message.partition(":")[0] for w in folder.load().warnings] == [
        "a volume's driver_opts is left out of web"
    ]


def test_networks_with_one_name_are_one(folder):
    web = folder.service(
        "networks: {a: {aliases: [x]}, b: {aliases: [y]}, c: }",
        "networks: {a: {name: back}, b: {name: back}, c: {external: true}}",
    )
    assert web.networks == {"a": Attachment(("x", "y"), False, "back"), "c": Attachment((), True, "c")}


@pytest.mark.parametrize(
    ("mode", "kept", "networks"),
    [("bridge", None, {"default": False}), ("host", "host", {}), ("theirs", None, {"theirs": True})],
)
def test_network_mode(folder, mode, kept, networks):
    web = folder.service(f"network_mode: {mode}")
    assert (web.network_mode, {name: place.external for name, place in web.networks.items()}) == (kept, networks)


def test_what_implies_a_dependency(folder):
    web = folder.service(
        """
        depends_on: {a: {condition: service_healthy}}
        links: [a, "b:alias"]
        volumes_from: ["c:ro", "container:other"]
        network_mode: service:d
        """,
        "".join(f"  {name}: {{image: x}}\n" for name in "abcd"),
    )
    assert {name: (d.condition, d.location.line) for name, d in web.depends_on.items()} == {
        "a": ("service_healthy", 4),
        "b": ("service_started", 5),
        "c": ("service_started", 6),
        "d": ("service_started", 7),
    }
    assert (web.links, web.volumes_from) == ({"a": "a", "alias": "b"}, (("c", True), ("container:other", False)))


def test_secrets_and_configs(folder):
    web = folder.service(
        "secrets: [key, {source: token, target: t, uid: '7', mode: 0440}]\nconfigs: [site]\nbuild: {secrets: [token]}",
        "secrets: {key: {file: /absent}, token: {environment: TOKEN}}\nconfigs: {site: {content: 'port $N'}}",
        TOKEN="hunter2",
        N="80",
    )
    assert unplaced(web.payloads) == [
        Payload("key", "/run/secrets/key", Path("/absent"), is_secret=True),
        Payload("token", "/run/secrets/t", text="hunter2", is_secret=True, uid=7, mode=0o440),
        Payload("site", "/site", text="port 80"),
    ]
    assert unplaced(web.build.secrets) == [Payload("token", "token", text="hunter2", is_secret=True)]
    assert "hunter2" not in repr(web)
    assert pickle.loads(pickle.dumps(web)) == web


def test_build(folder):
    keys = "build: {context: 'https://git.test/a.git#v1', args: [A, B, C=3], additional_contexts: [lib=lib]}"
    build = folder.service(keys, A="1").build
    assert (build.context, build.args) == ("https://git.test/a.git#v1", {"A": "1", "C": "3"})
    assert build.contexts == {"lib": folder.root / "lib"}


FIELDS = {
    "healthcheck: {test: a || b, interval: 1m1.5s}": {"health": HealthCheck(("CMD-SHELL", "a || b"), 61.5)},
    "healthcheck: {test: a, disable: true}": {"health": HealthCheck(("NONE",))},
    "restart: unless-stopped": {"restart": "always"},
    "restart: on-failure:3": {"restart": "on-failure", "most_restarts": 3},
    "deploy: {restart_policy: {condition: any, max_attempts: 2}}": {"restart": "always", "most_restarts": 2},
    "deploy: {replicas: 0}": {"replicas": 0},
    "deploy: {resources: {limits: {cpus: '0.5', memory: 1K}}}": {"options": {"cpus": 0.5, "mem_limit": 1024}},
    "ulimits: {nproc: 3}": {"options": {"ulimits": {"nproc": (3, 3)}}},
    "devices: [/dev/fuse]": {"options": {"devices": ("/dev/fuse:/dev/fuse:rwm",)}},
    "gpus: all": {"options": {"gpus": ({"count": -1, "capabilities": ["gpu"]},)}},
    "extra_hosts: ['a=[::1]', 'b:host-gateway']": {"extra_hosts": (("a", "::1"), ("b", "host-gateway"))},
    "post_start: [{command: a b, user: root}]": {"post_start": (Hook(("a", "b"), "root"),)},
    "label_file: labels\nlabels: [b=2]": {"labels": {"a": "1", "b": "2"}},
}


@pytest.mark.parametrize(("keys", "expected"), FIELDS.items(), ids=FIELDS.keys())
def test_field(folder, keys, expected):
    web = folder.write({"labels": "a=1\nb=1"}).service(keys)
    assert {name: getattr(web, name) for name in expected} == expected


def test_a_key_that_is_left_out_is_reported_once(folder):
    folder.with_service(
        "dns: 1.1.1.1\nports: [53:53/udp]\ndepends_on: [model]",
        "  api: {image: a, dns: [8.8.8.8]}\n  model: {provider: {type: model}}\n"
        "networks: {default: {ipam: {config: [subnet: 10.0.0.0/8]}}}",
    )
    project = folder.load()
    assert [(w.code, w.line, w.message.partition(":")[0]) for w in project.warnings] == [
        ("compose-ignored", 4, "dns is left out of web, api"),
        ("compose-ignored", 5, "the publishing of UDP ports is left out of web"),
        ("compose-ignored", 8, "provider is left out of model"),
        ("compose-ignored", 9, "a network's ipam is left out of web, api, model"),
    ]
    assert (list(project.services), project.services["web"].depends_on) == (["web", "api"], {})


def test_what_becomes_the_clones_own_is_not_reported(folder):
    folder.with_service(
        "container_name: web\nports: [80:80]\nattach: false\nx-a: 1\nlogging: {driver: json-file}",
        "version: '3'\nnetworks: {default: {name: mine, driver: bridge}}",
    )
    assert folder.load().warnings == ()
