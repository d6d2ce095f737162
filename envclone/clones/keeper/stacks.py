"""The services of a clone that are Pulumi stacks. Each is brought up by a driver in a process of its own."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from envclone.clones import removal
from envclone.clones.keeper.launches import Launches
from envclone.clones.keeper.replica import Replica
from envclone.clones.keeper.wiring import Wiring
from envclone.clones.stack_removal import destroy_stacks, turn_at_stacks
from envclone.faults.service import Stop
from envclone.graph.plan import Plan, PortPlan, ServicePlan, StackPlan, edge_name
from envclone.ledger.clones import CloneLedger
from envclone.ledger.home import Home
from envclone.model.errors import CloneError, PolicyError, Problem
from envclone.model.references import expand
from envclone.model.suggest import suggest
from envclone.model.units import show_duration
from envclone.runtimes.process import readiness
from envclone.runtimes.process.launch import Launch, describe_exit, spawn
from envclone.runtimes.process.ports import LOOPBACK
from envclone.runtimes.protocol import Address, StartError
from envclone.runtimes.pulumi.outputs import as_text, loopback_address, provider_config
from envclone.runtimes.pulumi.record import DRIVER, StackFolder, StackRecord, read_json, write_json
from envclone.runtimes.pulumi.toolchain import find_cli, private_settings

LISTEN_SECONDS, STOP_SECONDS = 60.0, 15.0


def _mere_consumers(services: Sequence[ServicePlan]) -> set[str]:
    """The services that use a stack, and that no stack needs, even through others."""
    uses = {each.name: {*each.waits_for, *(call.rpartition(".")[0] for call in each.calls)} for each in services}
    stacks = {each.name: each.stack.needs for each in services if each.stack}
    needed = {*stacks, *(name for needs in stacks.values() for name in needs)}
    while more := {name for user in needed for name in uses.get(user, ())} - needed:
        needed |= more
    return {name for name, used in uses.items() if name not in needed and not used.isdisjoint(stacks)}


class StackInstance:
    """A stack has no one process to act on, so `check` refuses service faults on it."""

    is_alive = True

    def __init__(self, up: Callable[[], Awaitable[Mapping[str, Address]]]) -> None:
        self._up = up
        self._addresses: Mapping[str, Address] = {}

    async def start(self) -> None:
        self._addresses = await self._up()

    async def ready(self) -> Mapping[str, Address]:
        return self._addresses

    async def ended(self) -> str | None:
        return await asyncio.Future[str]()

    async def stop(self, signal_name: str) -> None:
        raise CloneError("a stack cannot be stopped")

    async def freeze(self) -> None:
        raise CloneError("a stack cannot be paused")

    async def thaw(self) -> None:
        raise CloneError("a stack cannot be paused")


class Stacks:
    def __init__(self, plan: Plan, home: Home, clone_id: str, wiring: Wiring, launches: Launches) -> None:
        self._plan, self._clone, self._cli = plan, home.folder_of(clone_id), find_cli()
        self._wiring, self._launches, self._secrets = wiring, launches, wiring.hidden
        self._note = partial(CloneLedger(home).add_resource, clone_id)
        self._addresses: dict[str, dict[str, Address]] = {service.name: {} for service in plan.services}
        self._plugins = home.path / "pulumi-plugins"
        self._is_closed = False
        self.notices: list[Problem] = []
        self.launches: dict[str, Launch] = {}

    async def destroy(self, replicas: Mapping[tuple[str, int], Replica]) -> None:
        """Whoever removes the clone afterwards reports a failure."""
        self._is_closed = True
        with ExitStack() as turn:
            # Before anything slow: `down` takes a keeper that does not have the turn for one that hangs.
            await asyncio.to_thread(turn.enter_context, turn_at_stacks(self._clone))
            await self._stop_consumers(replicas)
            await asyncio.to_thread(destroy_stacks, self._clone, has_hub=True, retry=False)

    async def _stop_consumers(self, replicas: Mapping[tuple[str, int], Replica]) -> None:
        """A bucket that is still being written to cannot be deleted."""
        consumers = _mere_consumers(self._plan.services)
        signals = {each.name: "SIGTERM" if each.on_host else "SIGKILL" for each in self._plan.services}
        stops = [each.perform(Stop(signals[name])) for (name, _), each in replicas.items() if name in consumers]
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.gather(*stops, return_exceptions=True), STOP_SECONDS)

    def instance(self, service: ServicePlan, stack: StackPlan, source: Path, program: Path) -> StackInstance:
        """`source` and `program` are private copies."""
        return StackInstance(partial(self._up, service, stack, source, program))

    async def _up(self, service: ServicePlan, stack: StackPlan, source: Path, program: Path) -> Mapping[str, Address]:
        """Returns where its ports are. Raises StartError, or PolicyError."""
        if self._is_closed:
            raise StartError("was not started, since the clone is being removed")
        folder = StackFolder.of(self._clone, service.name)
        folder.path.mkdir(mode=0o700)
        config = self._config(service, stack, source)
        write_json(folder.config, config)
        record = self._record(service, stack, program, folder)
        record.secrets.extend(filter(lambda secret: any(secret in text for text, _ in config.values()), self._secrets))
        self._note(removal.STACK, service.name)
        folder.save(record)
        launch = Launch(
            (*DRIVER, "up", str(folder.path)), record.environment, program, self._clone.log(service.name, 1)
        )
        self.launches[service.name] = launch
        process, _ = await spawn(launch, partial(self._note, removal.PROCESS))
        try:
            code = await asyncio.wait_for(process.wait(), service.ready_within)
        except TimeoutError:
            limit = show_duration(service.ready_within)
            raise StartError(f"was not up after {limit}; stack.ready_within sets that limit") from None
        if folder.refusal.exists():
            reason = f"{folder.refusal.read_text()}. Leave that out, and the provider is aimed at the clone's cloud"
            raise PolicyError(Problem("real-aws", f"{service.name} could reach real AWS: {reason}", service.location))
        result = read_json(folder.result) or {"error": f"its driver {describe_exit(code)}"}
        if "error" in result:
            raise StartError(f"could not be brought up: {result['error']}")
        write_json(folder.result, {})  # The outputs may be secret.
        self._publish(service, stack, result["outputs"])
        await asyncio.gather(*(self._await_port(service, port) for port in service.ports))
        return self._addresses[service.name]

    def _config(self, service: ServicePlan, stack: StackPlan, source: Path) -> dict[str, tuple[str, bool]]:
        """Each value, and whether it is secret."""
        lookup = self._wiring.lookup(service.name)
        texts = {"self.source": str(source)} | {key: expand(text, lookup) for key, text in stack.config.items()}
        config = {key: (text, any(secret in text for secret in self._secrets if secret)) for key, text in texts.items()}
        aimed = provider_config(self._wiring.aws_settings(service.name))
        return config | {key: (text, False) for key, text in aimed.items()}

    def _record(self, service: ServicePlan, stack: StackPlan, program: Path, folder: StackFolder) -> StackRecord:
        environment = self._launches.environment_of_stack(service)
        environment |= private_settings(folder.path, self._cli, environment["PATH"], self._plugins)
        cloud_port = urlsplit(self._wiring.aws_endpoint(edge_name(service.name))).port or 0
        emulator, lookup = self._plan.emulator, self._wiring.lookup(service.name)
        routes = [(cloud_port, emulator, *self._backend(emulator, "api"))]
        for owner, _, key in (product.rpartition(".") for product in service.calls):
            routes.append((int(lookup(f"{owner}.{key}.port")), owner, *self._backend(owner, key)))
        return StackRecord(
            service=service.name,
            name=f"{re.sub(r'[^A-Za-z0-9_.-]+', '-', service.name)[:60]}-{self._clone.clone_id}",
            original=str(stack.program),
            program=str(program),
            environment=environment,
            needs=list(stack.needs),
            after=list(service.waits_for),
            routes=routes,
            cloud_port=cloud_port,
            limit=service.ready_within,
            secrets=[],
        )

    def _backend(self, service: str, product: str) -> Address:
        known = self._addresses.get(service, {}).get(product)
        return known or (LOOPBACK, self._wiring.own_port(service, 1, product))

    def _publish(self, service: ServicePlan, stack: StackPlan, outputs: Mapping[str, tuple[object, list[str]]]) -> None:
        self._secrets += [text for _, secrets in outputs.values() for text in secrets]
        for product, name in stack.outputs.items():
            if name not in outputs:
                raise StartError(f"has no output {name!r} for its product {product!r}; {suggest(name, outputs)}")
            value, secrets = outputs[name]
            if product in service.values:
                self._wiring.outputs[service.name, product] = as_text(value)
                self._notice_address(service, product, value)
                continue
            shown = "a secret" if secrets or "@" in as_text(value) else repr(value)
            about = f"has the output {name!r}, {shown}, which"
            try:
                self._addresses[service.name][product] = loopback_address(value)
            except PermissionError as error:
                raise PolicyError(
                    Problem("outside-address", f"{service.name} {about} {error}", service.location)
                ) from None
            except ValueError as error:
                raise StartError(f"{about} {error}") from None

    def _notice_address(self, service: ServicePlan, product: str, value: object) -> None:
        with suppress(ValueError, PermissionError):
            if ":" in as_text(value) and loopback_address(value):
                message = f"{service.name}.{product} is an address; give it a `protocol`, or calls to it miss the hub"
                self.notices.append(Problem("past-the-hub", message, service.location))

    async def _await_port(self, service: ServicePlan, port: PortPlan) -> None:
        host, number = self._backend(service.name, port.product)
        answer: Address | str = readiness.NOT_LISTENING
        try:
            async with asyncio.timeout(limit := min(service.ready_within, LISTEN_SECONDS)):
                for pause in readiness.pauses():
                    if not isinstance(answer := await readiness.ask(number, port.ready_path), str):
                        self._addresses[service.name][port.product] = answer
                        return
                    await asyncio.sleep(pause)
        except TimeoutError:
            late = f"{port.product!r} at {host}:{number} was not ready after {show_duration(limit)}"
            raise StartError(f"is up, but {late}: {answer}") from None
