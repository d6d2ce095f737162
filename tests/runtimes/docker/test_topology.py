from ipaddress import IPv4Address, IPv4Network

import pytest

from envclone.graph.cloud_plan import CloudPlan
from envclone.graph.plan import PortPlan, ResourcePlan
from envclone.hub.network.addresses import spare_addresses
from envclone.model.errors import Location
from envclone.runtimes.containers.topology import Topology
from tests.runtimes.docker.stage import planned

FILE = """
    name: shop
    services:
      web:
        image: x
        container_name: Front
        hostname: www
        domainname: example.test
        ports: ["80:80"]
        links: ["aws:store"]
        networks: {edge: {aliases: [site]}, back: }
      sidecar: {image: x, network_mode: "service:web", expose: [9090]}
      aws: {image: x, scale: 2, networks: [back], expose: [4566]}
      idle: {image: x, scale: 0, networks: [back]}
      local: {image: x, networks: [back]}
      bare: {image: x, network_mode: host}
    networks: {edge: , back: , unused: }
"""
ON_HOST = {"local": {"on_host": True, "from_compose": False, "ports": (PortPlan("api", "http", None, 8000),)}}


def laid_out(topology):
    lengths = {segment: topology.prefix_length(segment) for segment in topology.segments}
    return topology.layout({s: IPv4Network((f"10.{200 + n}.0.0", lengths[s])) for n, s in enumerate(lengths)})


@pytest.fixture
def topology(tmp_path):
    queue = ResourcePlan("web.jobs", "sqs:queue", "jobs", Location(""))
    return Topology(*planned(tmp_path, FILE, ON_HOST, resources=(queue,), cloud=CloudPlan()))


@pytest.fixture
def members(topology):
    return {member.name: member for member in laid_out(topology).members}


def test_a_service_has_every_name_that_compose_gives_it(members):
    plain = {"web", "front", "www", "www.example.test", "shop-web-1", "shop_web_1"}
    plain |= {"sidecar", "shop-sidecar-1", "shop_sidecar_1"}
    assert set(members["web"].names["back"]) == plain | {f"{name}.shop_back" for name in plain}
    assert {"site", "site.shop_edge"} <= set(members["web"].names["edge"])
    assert members["web"].links == {"store": '"aws"'}


def test_a_service_in_the_namespace_of_another_is_part_of_that_member(topology, members):
    assert members["web"].products == {80: ("web.80", "auto"), 9090: ("sidecar.9090", "auto")}
    assert [topology.member_of(name) for name in ("sidecar", "aws", "bare")] == ["web", '"aws"', None]


def test_only_containers_have_addresses_and_only_contracts_are_held(members):
    assert {name: (len(member.replicas), member.holds) for name, member in members.items()} == {
        "web": (1, False),
        '"aws"': (2, False),
        "idle": (0, False),
        "local": (0, True),
        "aws": (0, True),
    }
    assert members["aws"].names == {"edge": ("envclone-aws",), "back": ("envclone-aws",)}
    assert members["aws"].products == {4566: ("aws", "aws")}


@pytest.mark.parametrize("replicas", [1, 61, 62, 300])
def test_the_lower_half_holds_every_container(tmp_path, replicas):
    layout = laid_out(Topology(*planned(tmp_path, f"services: {{a: {{image: x, scale: {replicas}}}}}")))
    segment = layout.segments["default"]
    addresses = {segment.hub, *(replica["default"] for replica in layout.members[0].replicas)}
    assert len(addresses) == replicas + 1
    assert all(IPv4Address(address) in next(IPv4Network(segment.subnet).subnets()) for address in addresses)
    assert len(spare_addresses(layout, "default")) >= 32


def test_there_is_a_segment_even_if_no_service_is_on_one(tmp_path):
    assert Topology(*planned(tmp_path, "services: {a: {image: x, network_mode: none}}")).segments == ("default",)
