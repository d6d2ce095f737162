"""The container that a clone's hub runs in. Any image with Python will do, since the code arrives on standard input."""

import asyncio
import re
from collections.abc import Mapping
from functools import partial
from typing import Any

from docker.errors import APIError, ImageNotFound

from envclone.hub.aws.resources import Resources
from envclone.hub.network.layout import Layout
from envclone.hub.network.probes import PROBE_PORTS
from envclone.hub.tunnel.bootstrap import OLDEST, TOO_OLD
from envclone.hub.tunnel.bundle import bundle, python_arguments
from envclone.hub.tunnel.remote import RemoteHub, printable
from envclone.model.errors import CloneError
from envclone.runtimes.containers.background import in_thread, shared
from envclone.runtimes.containers.life.handle import KILLED
from envclone.runtimes.containers.owner import Owner
from envclone.runtimes.docker.engine import ENGINE_ERRORS, Engine, explain
from envclone.runtimes.docker.hub_stream import AttachedWire, attach

PYTHONS = ("python3", "python")
CAPABILITIES = ("NET_ADMIN", "NET_RAW", "NET_BIND_SERVICE")
NO_SUCH_PROGRAM = re.compile(r"executable file .*not found")
REMEDY = "set ENVCLONE_HUB_IMAGE to an image with Python {}.{} or later".format(*OLDEST)
EXIT_SECONDS = 5
# The hub holds the TIME_WAITs of all callers. These ports are taken on its real addresses only, so they are never in
# the way of a service's port, which it listens on at a virtual one.
MORE_SOURCE_PORTS = {"net.ipv4.tcp_tw_reuse": "1", "net.ipv4.ip_local_port_range": f"1024 {PROBE_PORTS.start - 1}"}
REFUSED_SYSCTL = re.compile(r"sysctl|/proc/sys|tcp_tw_reuse|ip_local_port_range", re.IGNORECASE)


class _NoSuchProgramError(Exception):
    pass


async def start_hub(
    engine: Engine, owner: Owner, image: str, networks: Mapping[str, str], layout: Layout, aws_resources: Resources
) -> RemoteHub:
    """Return when its DNS answers. `networks` has the engine's id for each segment. `sweep` removes the container."""
    addresses = {network: layout.segments[segment].hub for segment, network in networks.items()}
    code = shared(in_thread(bundle))
    pythons, tuning = list(PYTHONS), MORE_SOURCE_PORTS
    try:
        while pythons:
            container = None
            try:
                container = await in_thread(_create, engine, owner, image, pythons[0], addresses, tuning)
                return await _run(engine, container, image, await code, layout, aws_resources)
            except _NoSuchProgramError:
                del pythons[0]
            except APIError as error:
                if not (tuning and REFUSED_SYSCTL.search(explain(error))):
                    raise
                tuning = {}
            if container:
                await in_thread(engine.api.remove_container, container, v=True, force=True)
    except ImageNotFound:
        raise CloneError(f"the engine does not have the hub's image, {image}; pull it, or {REMEDY}") from None
    except ENGINE_ERRORS as error:
        raise CloneError(f"cannot start the hub from {image} (ENVCLONE_HUB_IMAGE): {explain(error)}") from None
    raise CloneError(f"the hub's image, {image}, has neither {' nor '.join(PYTHONS)}; {REMEDY}")


def _create(
    engine: Engine, owner: Owner, image: str, python: str, addresses: Mapping[str, str], tuning: Mapping[str, str]
) -> str:
    first, *others = addresses or ["none"]
    config: dict[str, Any] = {
        "Image": image,
        "Entrypoint": [python],
        "Cmd": python_arguments(),
        "User": "0:0",
        "WorkingDir": "/",
        "Labels": owner.labels,
        "Healthcheck": {"Test": ["NONE"]},
        "StopSignal": "SIGKILL",
        # Its input closes when the stream does, so the hub cannot outlive the keeper.
        **dict.fromkeys(("OpenStdin", "StdinOnce", "AttachStdin", "AttachStdout", "AttachStderr"), True),
        "HostConfig": {
            "NetworkMode": first,
            "LogConfig": {"Type": "none"},  # Its output is the clone's traffic.
            "Init": False,
            "CapDrop": ["ALL"],
            "CapAdd": CAPABILITIES,
            "SecurityOpt": ["no-new-privileges"],
            "Sysctls": {"net.ipv4.ip_forward": "0", **tuning},  # It is on every network, and must not join them.
        },
    }
    if addresses:
        config["NetworkingConfig"] = {"EndpointsConfig": {first: {"IPAMConfig": {"IPv4Address": addresses[first]}}}}
    name = owner.name("hub")
    container: str = engine.api.create_container_from_config(config, name)["Id"]  # type: ignore[no-untyped-call]
    for network in others:  # Before API 1.44, a container is created with one network.
        engine.api.connect_container_to_network(container, network, ipv4_address=addresses[network])
    return container


async def _run(
    engine: Engine, container: str, image: str, code: bytes, layout: Layout, aws_resources: Resources
) -> RemoteHub:
    sock = await in_thread(attach, engine, container)
    wire = AttachedWire()
    hub = RemoteHub(wire, layout, partial(_account, engine, container, wire))
    opening = None
    try:
        await asyncio.get_running_loop().connect_accepted_socket(lambda: wire, sock)
        # The code and the first order wait in the stream, so the hub never waits for the engine's answer to `start`.
        wire.write(code)
        opening = asyncio.create_task(_open(hub, wire, image, aws_resources))
        await in_thread(_start, engine, container)
        if failure := await opening:
            raise failure
    except BaseException:
        wire.close("it did not start")
        if opening:
            opening.cancel()
        raise
    return hub


def _start(engine: Engine, container: str) -> None:
    try:
        engine.api.start(container)
    except APIError as error:
        if NO_SUCH_PROGRAM.search(explain(error)):
            raise _NoSuchProgramError from None
        raise


async def _open(hub: RemoteHub, wire: AttachedWire, image: str, aws_resources: Resources) -> CloneError | None:
    try:
        await hub.open(aws_resources)
    except ConnectionError as error:
        if version := re.fullmatch(re.escape(TOO_OLD).encode() + rb"([!-~]+)\s*", wire.stderr):
            return CloneError(f"the hub's image, {image}, has Python {printable(version[1].decode())}; {REMEDY}")
        return CloneError(f"cannot start the hub from {image}: {error}; {REMEDY}")
    except (OSError, ValueError) as error:
        return CloneError(f"cannot start the hub from {image} (ENVCLONE_HUB_IMAGE): {error}")
    return None


async def _account(engine: Engine, container: str, wire: AttachedWire) -> str:
    try:
        status = (await in_thread(engine.api.wait, container, EXIT_SECONDS))["StatusCode"]
    except APIError:
        how = "the hub's container was removed"
    except ENGINE_ERRORS:
        how = "the connection to the hub's container was lost"
    else:
        how = "the hub's container was killed" if status == KILLED else f"the hub exited with code {status}"
    last_words = wire.stderr.decode(errors="replace").strip().splitlines()[-1:]
    return ": ".join([how, *map(printable, last_words)])
