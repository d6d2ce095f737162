"""Every key of the Compose specification, with its shape."""

from envclone.load.compose import shorthands
from envclone.load.compose.mounts import mount
from envclone.load.compose.node import record
from envclone.load.compose.ports import port
from envclone.load.compose.shapes import (
    Shape,
    anything,
    keyed,
    list_of,
    mapping_of,
    nullable,
    replacing,
    section,
    short_or,
)
from envclone.load.compose.shorthands import environment, external, extra_hosts, named, names_or
from envclone.load.compose.values import (
    boolean,
    command,
    count,
    duration,
    file_mode,
    file_name,
    fraction,
    host_path,
    matching,
    one_of,
    pairs,
    size,
    spelled,
    text,
    whole,
)


def _all(shape: Shape, keys: str) -> dict[str, Shape]:
    return dict.fromkeys(keys.split(), shape)


def _payloads(folder: str) -> Shape:
    long = section("source", source=text, target=text, uid=text, gid=text, mode=file_mode)
    items = list_of(short_or(long, lambda node: record(node, source=node.value)))
    return keyed(items, lambda item: item.get("target") or f"{folder}/{item.get('source')}")


TEXTS = list_of(text)
TEXT_OR_TEXTS = list_of(text, or_one=True)
ULIMITS = mapping_of(replacing(shorthands.ulimit))
DEVICE_REQUESTS = list_of(
    section(capabilities=TEXTS, count=shorthands.device_count, device_ids=TEXTS, driver=text, options=pairs)
)
HOOK = section("command", command=command, user=text, working_dir=text, privileged=boolean, environment=pairs)
BUILD = section(
    context=shorthands.build_context,
    dockerfile=file_name,
    **_all(text, "dockerfile_inline target network isolation"),
    **_all(TEXTS, "tags cache_from cache_to entitlements platforms"),
    **_all(boolean, "no_cache pull privileged"),
    **_all(spelled, "provenance sbom"),
    **_all(pairs, "labels ssh"),
    args=pairs,
    additional_contexts=shorthands.build_contexts,
    extra_hosts=extra_hosts,
    no_cache_filter=TEXT_OR_TEXTS,
    secrets=_payloads(""),
    shm_size=size,
    ulimits=ULIMITS,
)
DEPLOY = section(
    replicas=count,
    resources=section(
        limits=section(cpus=fraction, memory=size, pids=whole),
        reservations=section(cpus=fraction, memory=size, devices=DEVICE_REQUESTS, generic_resources=anything),
    ),
    restart_policy=section(condition=text, delay=duration, max_attempts=count, window=duration),
    **_all(text, "mode endpoint_mode"),
    **_all(anything, "labels placement rollback_config update_config"),
)
HEALTH_CHECK = section(
    test=replacing(shorthands.health_test),
    **_all(duration, "interval timeout start_period start_interval"),
    retries=count,
    disable=boolean,
)
DEPENDENCY = section(
    "condition",
    condition=one_of("service_started", "service_healthy", "service_completed_successfully"),
    required=boolean,
    restart=boolean,
)
ATTACHMENT = section(
    aliases=TEXTS,
    **_all(text, "ipv4_address ipv6_address mac_address interface_name"),
    **_all(fraction, "priority gw_priority"),
    link_local_ips=TEXTS,
    driver_opts=mapping_of(spelled),
)
ENV_FILE = short_or(
    section("path", path=host_path, required=boolean, format=one_of("raw", "")),
    lambda node: record(node, path=node.value),
)
DEVICE = short_or(section("source", source=text, target=text, permissions=text), shorthands.device)
EXTENDS = short_or(section(service=text, file=text), lambda node: record(node, service=node.value))
SERVICE = section(
    image=text,
    build=short_or(BUILD, lambda node: record(node, context=node.value)),
    **_all(replacing(command), "command entrypoint"),
    **_all(text, "cgroup_parent cpuset domainname hostname ipc isolation mac_address network_mode platform"),
    **_all(text, "pull_refresh_after restart runtime stop_signal user userns_mode uts working_dir"),
    **_all(boolean, "attach init oom_kill_disable privileged read_only stdin_open tty use_api_socket"),
    **_all(whole, "cpu_count cpu_period cpu_quota cpu_shares mem_swappiness oom_score_adj pids_limit"),
    **_all(fraction, "cpus cpu_percent"),
    **_all(size, "mem_limit mem_reservation memswap_limit shm_size"),
    **_all(spelled, "cpu_rt_period cpu_rt_runtime"),
    **_all(TEXTS, "cap_add cap_drop device_cgroup_rules dns_opt external_links links profiles security_opt"),
    **_all(TEXT_OR_TEXTS, "dns dns_search tmpfs"),
    **_all(list_of(spelled), "expose group_add"),
    **_all(pairs, "annotations labels sysctls"),
    **_all(list_of(HOOK), "post_start pre_stop"),
    **_all(anything, "blkio_config credential_spec develop models pre_start provider storage_opt"),
    cgroup=one_of("host", "private"),
    configs=_payloads(""),
    container_name=matching(r"[a-zA-Z0-9][a-zA-Z0-9_.-]", "a name of two or more letters or digits"),
    depends_on=names_or(DEPENDENCY, condition="service_started", required=True),
    deploy=nullable(DEPLOY),
    devices=keyed(list_of(DEVICE), lambda item: item.get("target") or item.get("source")),
    env_file=keyed(list_of(ENV_FILE, or_one=True), lambda item: item.get("path")),
    environment=environment,
    extends=EXTENDS,
    extra_hosts=extra_hosts,
    gpus=shorthands.all_gpus_or(DEVICE_REQUESTS),
    healthcheck=HEALTH_CHECK,
    label_file=list_of(host_path, or_one=True),
    logging=section(driver=text, options=mapping_of(nullable(spelled))),
    networks=names_or(nullable(ATTACHMENT)),
    pid=nullable(text),
    ports=list_of(port),
    pull_policy=matching(
        r"^(always|never|build|if_not_present|missing|refresh|daily|weekly|every_([0-9]+[wdhms])+)$",
        "one of always, never, build, missing, daily, weekly or every_12h",
    ),
    scale=count,
    secrets=_payloads("/run/secrets"),
    stop_grace_period=duration,
    ulimits=ULIMITS,
    volumes=keyed(list_of(mount), lambda item: item.get("target")),
    volumes_from=TEXTS,
)

RESOURCE: dict[str, Shape] = {"name": text, "external": external, "labels": pairs}
DRIVEN: dict[str, Shape] = {"driver": text, "driver_opts": mapping_of(spelled)}
PAYLOAD: dict[str, Shape] = {"file": host_path, "environment": text, "template_driver": text}
NETWORK = section(**RESOURCE, **DRIVEN, **_all(boolean, "internal attachable enable_ipv4 enable_ipv6"), ipam=anything)
INCLUDE = short_or(
    section(path=TEXT_OR_TEXTS, env_file=list_of(host_path, or_one=True), project_directory=host_path),
    lambda node: record(node, path=node.value),
)
FILE = section(
    services=named(SERVICE),
    networks=mapping_of(nullable(NETWORK)),
    volumes=named(nullable(shorthands.with_folder(section(**RESOURCE, **DRIVEN)))),
    secrets=named(shorthands.with_variable(section(**PAYLOAD, **RESOURCE, **DRIVEN))),
    configs=named(shorthands.with_variable(section(**PAYLOAD, **RESOURCE, content=text))),
    include=nullable(list_of(INCLUDE)),
    name=text,
    version=text,
    models=anything,
)
