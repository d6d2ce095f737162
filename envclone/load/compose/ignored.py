"""The keys that a clone cannot honour, each with the reason."""

from collections.abc import Mapping

from envclone.load.compose.findings import Findings
from envclone.load.compose.node import Node

OWN_ADDRESSES = "each clone has addresses of its own; use the service's name"
OWN_NETWORKS = "a clone's networks are private IPv4 bridges"
SWARM = "only a swarm uses it"


def _table(reasons: Mapping[str, str]) -> dict[str, str]:
    return {key: reason for keys, reason in reasons.items() for key in keys.split()}


OF_SERVICE = _table(
    {
        "networks.*.ipv4_address networks.*.ipv6_address networks.*.link_local_ips": OWN_ADDRESSES,
        "mac_address networks.*.mac_address": OWN_ADDRESSES,
        "networks.*.driver_opts networks.*.interface_name networks.*.priority networks.*.gw_priority": OWN_NETWORKS,
        "dns dns_opt dns_search": "the clone's hub answers every lookup",
        "external_links": "a clone reaches no container outside itself",
        "logging.driver": "output goes to the clone's logs",
        "develop": "a clone does not watch files; `up --live` keeps bind mounts attached",
        "provider": "a clone runs no Compose plugins, so the service does not start",
        "models": "a clone runs no model runner",
        "pre_start": "a clone runs no hook before a start; make it a service that others wait for",
        "pre_stop": "a clone runs no hook before a stop",
        "annotations blkio_config cgroup_parent cpu_rt_period cpu_rt_runtime storage_opt": (
            "it depends on how the engine's host is set up"
        ),
        "cpu_count cpu_percent credential_spec isolation build.isolation": "it is for Windows containers",
        "deploy.mode deploy.endpoint_mode deploy.labels deploy.placement deploy.rollback_config": SWARM,
        "deploy.update_config deploy.restart_policy.delay deploy.restart_policy.window": SWARM,
        "deploy.resources.reservations.cpus deploy.resources.reservations.generic_resources": SWARM,
        "build.cache_to build.platforms build.provenance build.sbom": "a clone builds one image, for its own use",
        "build.entitlements build.privileged build.ulimits": "a clone builds with the builder's default rights",
        "build.no_cache_filter": "a clone's builds are cached by content",
        "volumes.*.bind.recursive": "a bind mount always includes what is mounted below it",
    }
)
OF_NETWORK = _table(
    {
        "ipam": OWN_ADDRESSES,
        "driver driver_opts enable_ipv6": OWN_NETWORKS,
        "internal": "every network of a clone is closed, and policy.allow opens a host to all services",
    }
)
# Values that ask for what a clone does anyway.
HARMLESS = {
    "logging.driver": ("json-file", "local"),
    "deploy.mode": ("replicated",),
    "driver": ("bridge", "default"),
    "isolation": ("default",),
    "volumes.*.bind.recursive": ("enabled",),
}


def report_ignored(service: str, node: Node, table: Mapping[str, str], findings: Findings, prefix: str = "") -> None:
    for key, reason in table.items():
        for found in node.find(*key.split(".")):
            if found.value and found.value not in HARMLESS.get(key, ()):
                findings.ignore(prefix + key.rpartition("*.")[2], reason, service, found.location)
