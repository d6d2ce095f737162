"""A Compose file on the engine, with a site and no keeper."""

import asyncio
import os
import threading
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import asdict, replace
from textwrap import dedent

from envclone.graph.plan import Plan, PortPlan, ServicePlan
from envclone.ledger.home import Home
from envclone.load.compose.project import load_compose
from envclone.runtimes.containers.image import Image
from envclone.runtimes.containers.owner import Owner
from envclone.runtimes.docker.endpoint import Endpoint, find_endpoint
from envclone.runtimes.docker.engine import Engine
from envclone.runtimes.docker.images import present_images
from envclone.runtimes.docker.site import EngineSite
from envclone.runtimes.docker.sweep import sweep
from envclone.runtimes.protocol import StartError
from tests.support.docker import Images


def planned(root, text, changes=None, **settings):
    """`changes` has fields of ServicePlan, by service. The text may name images as $busybox and $python."""
    root.mkdir(exist_ok=True)
    (root / "compose.yaml").write_text(dedent(text))
    project, problems = load_compose(root, ["compose.yaml"], [], [], asdict(Images()))
    assert project, problems
    services = []
    for name, container in project.services.items():
        ports = [PortPlan(str(p.number), "auto", None, p.number, promised=False) for p in container.ports]
        service = ServicePlan(
            name,
            container.location,
            None,
            ports=tuple(ports),
            waits_for={other: need.condition for other, need in container.depends_on.items()},
            replicas=container.replicas,
            container=container,
            on_host=False,
            from_compose=True,
        )
        services.append(replace(service, **(changes or {}).get(name, {})))
    plan = Plan(root, "shop", "docker", tuple(services), (), {}, 60, compose_name="shop")
    return replace(plan, **settings), project.services


class Stage:
    def __init__(self, plan, containers, state, is_remote):
        self.root, self.plan, self.containers = plan.project, plan, containers
        home, clone_id = Home(state), os.urandom(4).hex()
        self.owner, self.folder = Owner.of(home, clone_id), home.folder_of(clone_id)
        self.folder.path.mkdir(parents=True)
        self.engine = Engine(find_endpoint(os.environ))
        self.images = present_images(self.engine, containers)
        if is_remote:
            self.engine.endpoint = Endpoint("tcp://engine.invalid:2375")  # Only asked whether it is local.
        self.site = EngineSite(self.engine, self.owner, plan, self.folder, containers)
        self.instances, self.outcomes, self.told = {}, {}, defaultdict(list)
        self.loop = asyncio.new_event_loop()

    def do(self, work):
        return asyncio.run_coroutine_threadsafe(work, self.loop).result()

    def __getitem__(self, name):
        return self.instances[name, 1]

    def outcome(self, name, number=1):
        """`ready`, or why it is not."""
        return self.do(asyncio.wait_for(self.outcomes[name, number], None))

    def sh(self, name, script, number=1):
        assert self.outcome(name, number) == "ready"
        api = self.engine.api
        return api.exec_start(api.exec_create(self.instances[name, number].name, ["sh", "-c", script])).decode().strip()

    def inspect(self, name):
        self.outcome(name)
        return self.engine.api.inspect_container(self[name].name)

    def log(self, name):
        return self.folder.log(name, 1).read_text()

    def capture(self, state):
        for name, number in self.outcomes:
            assert self.outcome(name, number) == "ready"
        self.do(self.site.capture(state, self.images[self.plan.services[0].name]))
        return state

    def renew(self, state):
        self.do(self.site.renew(replace(self.plan, state=state), self.containers, set()))
        self.do(self.open())

    async def open(self):
        self._started = defaultdict(asyncio.Event)
        opening = asyncio.create_task(self.site.open(Image("", {}, Images().python)))
        for service in self.plan.services:
            for number in range(1, 1 + service.replicas * (not service.on_host)):
                self.outcomes[service.name, number] = asyncio.create_task(self._bring_up(service, number, opening))
        self.hub = await opening

    async def _bring_up(self, service, number, opening):
        name = service.name
        try:
            instance = await self.site.instance(name, number, self.images[name], self.told[name].append)
            self.instances[name, number] = instance
            for other in service.waits_for:
                await self._started[other].wait()
            (await opening).set_serving(name, range(1, service.replicas + 1))
            await instance.start()
            self._started[name].set()
            await instance.ready()
        except StartError as error:
            return str(error)
        return "ready"

    async def close(self):
        await asyncio.gather(*self.outcomes.values(), return_exceptions=True)
        for task in (others := asyncio.all_tasks() - {asyncio.current_task()}):
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)


@contextmanager
def staged(root, text, changes=None, *, is_remote=False, **settings):
    """The state folder is inside the project, where a copy must leave it out."""
    stage = Stage(*planned(root, text, changes, **settings), root / ".state", is_remote)
    thread = threading.Thread(target=stage.loop.run_forever, daemon=True)
    thread.start()
    try:
        stage.do(stage.open())
        yield stage
    finally:
        stage.do(stage.close())
        sweep(stage.engine, stage.owner, unsettled=False)
        stage.loop.call_soon_threadsafe(stage.loop.stop)
        thread.join()
        stage.loop.close()
