"""The LocalStack container of a clone. It is on the engine's own network, since later releases check their token."""

import asyncio
from pathlib import Path

from envclone.clones.places import LOCALSTACK_RUNTIME, Places, enter_place
from envclone.cloud.tenancy import TOKEN_VARIABLE
from envclone.graph.cloud_plan import CloudPlan
from envclone.graph.plan import AWS, AWS_PORT
from envclone.ledger.home import Home
from envclone.model.container import Container
from envclone.model.errors import Location
from envclone.runtimes.containers.background import in_thread
from envclone.runtimes.containers.life.handle import Exit
from envclone.runtimes.containers.owner import Owner
from envclone.runtimes.containers.site import Supplier
from envclone.runtimes.docker.endpoint import Endpoint
from envclone.runtimes.docker.engine import ENGINE_ERRORS, Engine, explain
from envclone.runtimes.docker.handle import EngineHandle
from envclone.runtimes.docker.images import find_image
from envclone.runtimes.process.ports import LOOPBACK
from envclone.runtimes.protocol import StartError

SETTINGS = {
    # Queue URLs then name the address that their caller used, which is on the hub.
    "SQS_ENDPOINT_STRATEGY": "dynamic",
    "DISABLE_EVENTS": "1",
    "SKIP_SSL_CERT_DOWNLOAD": "1",
    "AWS_EC2_METADATA_DISABLED": "true",
}


class LocalstackContainer:
    def __init__(self, cloud: CloudPlan, places: Places, home: Home, clone_id: str) -> None:
        self._cloud, self._owner = cloud, Owner.of(home, clone_id)
        self._engine = Engine(Endpoint.from_text(places[LOCALSTACK_RUNTIME]), self._owner)
        self._name = self._owner.name("cloud@localstack")
        enter_place(home, clone_id, LOCALSTACK_RUNTIME, places[LOCALSTACK_RUNTIME])

    async def start(self, port: int, log: Path, supply: Supplier) -> asyncio.Task[Exit]:
        """The task ends when the container does. Raises StartError."""
        cloud, api = self._cloud, self._engine.api
        if not self._engine.endpoint.is_local:
            raise StartError("needs a Docker engine on this machine; with another, use `cloud: URL`")
        wanted = Container(cloud.location or Location(""), image=cloud.which)
        if (image := find_image(self._engine, cloud.which)) is None:
            image = (await supply(LOCALSTACK_RUNTIME, {AWS: wanted}, self._engine.endpoint))[AWS]
        settings = SETTINGS | ({TOKEN_VARIABLE: cloud.token} if cloud.token else {})
        config = {
            "Image": image.id,
            "Labels": self._owner.labels,
            "Env": [f"{name}={value}" for name, value in settings.items()],
            "ExposedPorts": {f"{AWS_PORT}/tcp": {}},
            "HostConfig": {"PortBindings": {f"{AWS_PORT}/tcp": [{"HostIp": LOOPBACK, "HostPort": str(port)}]}},
        }
        try:
            await in_thread(api.create_container_from_config, config, self._name)
        except ENGINE_ERRORS as error:
            raise StartError(f"could not be created: {explain(error)}") from None
        return await EngineHandle(self._engine, self._name, log, has_tty=False).launch()
