"""The command line, environment and folders of each process in a clone."""

import os
from pathlib import Path

from envclone.clones.keeper.wiring import Wiring
from envclone.clones.order import Order
from envclone.cloud.addresses import NO_METADATA, leads_to_an_account
from envclone.cloud.embedded import emulator_command, emulator_environment
from envclone.graph.plan import AWS, Plan, ServicePlan, SetupPlan, SourcePlan
from envclone.ledger.home import CloneFolder
from envclone.model.references import differs_by_clone, expand, expand_command
from envclone.runtimes.process.editables import editable_paths, paths_in_copy
from envclone.runtimes.process.launch import Launch
from envclone.runtimes.process.source import enver_of
from envclone.runtimes.process.table import MARK_VARIABLE
from envclone.runtimes.stdio.placing import host_on_host

SETUP = "setup"


def aws_safe_settings(service: ServicePlan, plan: Plan) -> dict[str, str]:
    """In a clone with a cloud, a contract cannot aim AWS calls anywhere but at a part of that clone."""
    return {
        name: value
        for name, value in service.env.items()
        if not (plan.has_cloud and leads_to_an_account(name)) or differs_by_clone(value)
    }


def _editables_of_commit(service: ServicePlan) -> list[str]:
    """A carried environment is not looked at, since it is pointed at the copy."""
    if (source := service.source) is None or (enver := enver_of(service)) is None or enver.repository:
        return []
    project, root, folder = map(enver.in_working_tree, (source.project, source.root, source.folder))
    return paths_in_copy(editable_paths(), SourcePlan(project, root, folder))


class Launches:
    def __init__(self, order: Order, folder: CloneFolder, wiring: Wiring) -> None:
        self._folder, self._wiring = folder, wiring
        self.turn_to(order)

    def turn_to(self, order: Order) -> None:
        self._plan, self._inherited = order.plan, order.inherited

    def of_replica(self, service: ServicePlan, replica: int, working_folder: Path) -> Launch:
        lookup = self._wiring.lookup(service.name, replica)
        arguments, variables = expand_command(service.command or (), lookup)
        if port := self._wiring.stdio_port(service):
            arguments = [*host_on_host(port), *arguments]
        settings = {name: expand(value, lookup) for name, value in aws_safe_settings(service, self._plan).items()}
        settings |= variables | self._wiring.aws_settings(service.name)
        if own := _editables_of_commit(service):
            settings["PYTHONPATH"] = os.pathsep.join(filter(None, [settings.get("PYTHONPATH"), *own]))
        environment = self._environment(service.name, str(replica), {"ENVCLONE_REPLICA": str(replica)} | settings)
        return Launch(arguments, environment, working_folder, self._folder.log(service.name, replica))

    def of_setup(self, service: ServicePlan, step: SetupPlan, working_folder: Path) -> Launch:
        """Setup gets only the settings that are the same in every clone, or nothing could be cached."""
        lookup = self._wiring.lookup(service.name)
        arguments, variables = expand_command(step.command, lookup)
        settings = {
            name: expand(value, lookup)
            for name, value in aws_safe_settings(service, self._plan).items()
            if not differs_by_clone(value)
        }
        environment = self._environment(service.name, SETUP, settings | variables | NO_METADATA)
        return Launch(arguments, environment, working_folder, self._folder.log(service.name, 1))

    def environment_of_stack(self, service: ServicePlan) -> dict[str, str]:
        return self._environment(service.name, "1", self._wiring.aws_settings(service.name))

    def of_emulator(self, port: int) -> Launch:
        name = self._plan.emulator
        data = self._folder.data(name)
        data.mkdir(parents=True, exist_ok=True)
        environment = self._environment(name, "1", emulator_environment(port, data, self._wiring.aws_endpoint(AWS)))
        return Launch(emulator_command(sealed=self._plan.sealed), environment, data, self._folder.log(name, 1))

    def _environment(self, service: str, part: str, settings: dict[str, str]) -> dict[str, str]:
        private = {name: self._folder.of_service(service) / part / name.lower() for name in ("HOME", "TMPDIR")}
        for folder in private.values():
            folder.mkdir(parents=True, exist_ok=True)
        return {
            **self._inherited,
            **{name: str(folder) for name, folder in private.items()},
            # Python holds back output to a file, which would leave the logs empty when they are most needed.
            "PYTHONUNBUFFERED": "1",
            **settings,
            MARK_VARIABLE: f"{self._folder.clone_id}/{service}/{part}",
        }
