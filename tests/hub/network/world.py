"""Real containers on two sealed networks, around a switchboard."""

import json
import pickle
import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import h11
from docker.errors import APIError
from docker.types import IPAMConfig, IPAMPool
from docker.utils.socket import frames_iter

import envclone
from envclone.faults.rule import Rule
from envclone.hub.network.addresses import virtual_address
from envclone.hub.network.layout import Layout, Member, Segment

MOUNTS = [
    f"{Path(envclone.__file__).parent}:/code/envclone:ro",
    f"{Path(h11.__file__).parent}:/code/h11:ro",
    f"{Path(__file__).parent}:/test:ro",
]
CAPABILITIES = ["NET_ADMIN", "NET_RAW", "NET_BIND_SERVICE"]
LABELS = {"envclone-test": "switchboard"}
ALLOW = ("*.example.com", "mail.example.org:25")
NEVER = ("secret.example.com", "api.example.com:22")


class Remote:
    """Calls functions in a container, over its standard streams."""

    def __init__(self, stream, encode):
        self._socket = getattr(stream, "_sock", stream)
        self._frames = frames_iter(stream, tty=False)
        self._encode = encode

    def __getattr__(self, function):
        return partial(self._call, function)

    def _call(self, function, *arguments):
        self._socket.sendall(self._encode((function, arguments)).encode() + b"\n")
        output = {1: b"", 2: b""}
        for stream, data in self._frames:
            output[stream] += data
            if output[1].endswith(b"\n"):
                return json.loads(output[1])
        raise AssertionError(f"the container has ended: {output[2].decode()}")


class World:
    def __init__(self, api, images, cleanup: ExitStack):
        self._api, self._images, self._cleanup = api, images, cleanup
        self._containers, self._networks, self._prefixes = [], {}, {}
        for segment in ("front", "back"):
            self._make_network(segment)
        cleanup.callback(self._remove_containers)
        self.layout = Layout(
            {name: Segment(f"{prefix}.0/27", f"{prefix}.2") for name, prefix in self._prefixes.items()},
            (
                Member("web", {"front": ("web",), "back": ("web", "Web.Back")}, (self._at(3, "front", "back"),),
                       links={"database": "db"}),
                Member("api", {"front": ("api", "pool")}, (self._at(4, "front"), self._at(5, "front")),
                       {8000: ("api.main", "tcp"), 8001: ("api.admin", "tcp")},
                       replica_names=({"front": ("api-1",)}, {"front": ("api-2",)})),
                Member("late", {"front": ("late", "pool")}, (self._at(6, "front"),),
                       {8000: ("late.main", "tcp"), 8001: ("late.admin", "tcp")}, holds=True),
                Member("db", {"back": ("db",)}, (self._at(7, "back"),)),
                Member("aws", {"front": ("envclone-aws",)}, products={4566: ("aws", "aws")}, holds=True),
                Member("local", {"front": ("local",)}, products={80: ("local.main", "tcp")}),
            ),
            ALLOW,
            NEVER,
        )  # fmt: skip
        starts = [
            partial(self.start_hub, self._at(2, "front", "back"), CAPABILITIES),
            partial(self._puppet, "web", self._at(3, "front", "back")),
            partial(self._puppet, "api/1", self._at(4, "front")),
            partial(self._puppet, "api/2", self._at(5, "front")),
            partial(self._puppet, "late", self._at(6, "front")),
            partial(self._puppet, "stranger", self._at(8, "front")),
            partial(self._start, images.redis, ["sleep", "3600"], self._at(7, "back")),
        ]
        with ThreadPoolExecutor(len(starts)) as pool:
            started = list(pool.map(lambda start: start(), starts))
        self.hub, self.web, self.api, self.api2, self.late, self.stranger, (self._db, _) = started
        assert self.hub.open(self.layout) is None

    def real(self, member, segment="front", replica=1):
        return next(found for found in self.layout.members if found.name == member).replicas[replica - 1][segment]

    def virtual(self, member, segment="front", replica=None):
        return virtual_address(self.layout, member, segment, replica)

    def in_db(self, script):
        """Run it in the container that has Redis and busybox, and return what it prints."""
        return self._api.exec_start(self._api.exec_create(self._db, ["sh", "-c", script])).decode().strip()

    @contextmanager
    def fault(self, fault, caller, callee, **settings):
        """Gives a function that says how often it has fired."""
        self.hub.add_rule("fault", Rule(fault, frozenset({(caller, callee)}), "seed", **settings))
        try:
            yield partial(self.hub.fired, "fault")
        finally:
            self.hub.remove_rule("fault")

    def start_hub(self, addresses, capabilities):
        limits = {"cap_drop": ["ALL"], "cap_add": capabilities}
        # Strict reverse-path filtering is the harder case, and some hosts pass it on to containers.
        sysctls = {"net.ipv4.ip_forward": "0", "net.ipv4.conf.all.rp_filter": "1"}
        command = ["python3", "-B", "/test/driver.py"]
        _, stream = self._start(self._images.python, command, addresses, sysctls=sysctls, **limits)
        return Remote(stream, lambda call: pickle.dumps(call).hex())

    def _puppet(self, name, addresses):
        command = ["python3", "/test/puppet.py", name]
        return Remote(self._start(self._images.python, command, addresses)[1], json.dumps)

    def _start(self, image, command, addresses, **settings):
        api = self._api
        first, *others = addresses or [None]
        network = self._networks.get(first, "none")
        if first:
            settings |= {"dns": [f"{self._prefixes[first]}.2"], "dns_search": ["."]}
        endpoints = {network: api.create_endpoint_config(ipv4_address=addresses[first])} if first else {}
        container = api.create_container(
            image,
            command,
            stdin_open=True,
            environment={"PYTHONPATH": "/code"},
            labels=LABELS,
            host_config=api.create_host_config(binds=MOUNTS, network_mode=network, **settings),
            networking_config=api.create_networking_config(endpoints),
        )["Id"]
        self._containers.append(container)
        for segment in others:
            api.connect_container_to_network(container, self._networks[segment], ipv4_address=addresses[segment])
        stream = api.attach_socket(container, dict.fromkeys(("stdin", "stdout", "stderr", "stream"), 1))
        self._cleanup.callback(stream.close)
        api.start(container)
        return container, stream

    def _at(self, host, *segments):
        return {segment: f"{self._prefixes[segment]}.{host}" for segment in segments}

    def _make_network(self, segment):
        for attempts_left in reversed(range(5)):
            prefix = f"10.{random.SystemRandom().randrange(100, 110)}.{random.SystemRandom().randrange(256)}"
            try:
                network = self._api.create_network(
                    f"envclone-test-{segment}-{prefix}",
                    internal=True,
                    options={"com.docker.network.bridge.inhibit_ipv4": "true"},
                    ipam=IPAMConfig(pool_configs=[IPAMPool(f"{prefix}.0/27", f"{prefix}.0/28")]),
                    labels=LABELS,
                )["Id"]
            except APIError:  # The subnet is taken.
                if not attempts_left:
                    raise
            else:
                self._cleanup.callback(self._api.remove_network, network)
                self._networks[segment], self._prefixes[segment] = network, prefix
                return

    def _remove_containers(self):
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(partial(self._api.remove_container, v=True, force=True), self._containers))


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)
