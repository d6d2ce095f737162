"""The command line, environment and folders of each process in a clone."""

from pathlib import Path

from envclone.clones.keeper.wiring import Wiring
from envclone.clones.order import Order
from envclone.cloud.embedded import emulator_command, emulator_environment
from envclone.graph.plan import AWS, ServicePlan, SetupPlan
from envclone.ledger.home import CloneFolder
from envclone.model.references import expand, expand_command, references_in
from envclone.runtimes.process.family import MARK_VARIABLE
from envclone.runtimes.process.launch import Launch

SETUP = "setup"


class Launches:
    def __init__(self, order: Order, folder: CloneFolder, wiring: Wiring) -> None:
        self._inherited, self._folder, self._wiring = order.inherited, folder, wiring

    def of_replica(self, service: ServicePlan, replica: int, working_folder: Path) -> Launch:
        lookup = self._wiring.lookup(service.name, replica)
        arguments, variables = expand_command(service.command or (), lookup)
        settings = {name: expand(value, lookup) for name, value in service.env.items()}
        # The clone's AWS settings come last: no contract can aim a service at a real account.
        settings |= variables | self._wiring.aws_settings(service.name)
        environment = self._environment(service.name, str(replica), {"ENVCLONE_REPLICA": str(replica)} | settings)
        return Launch(arguments, environment, working_folder, self._folder.log(service.name, replica))

    def of_setup(self, service: ServicePlan, step: SetupPlan, working_folder: Path) -> Launch:
        """Setup gets only the settings that are the same in every clone, or nothing could be cached."""
        lookup = self._wiring.lookup(service.name)
        arguments, variables = expand_command(step.command, lookup)
        settings = {
            name: expand(value, lookup)
            for name, value in service.env.items()
            if all(used.startswith("env.") or used == "self.python" for used in references_in(value))
        }
        environment = self._environment(service.name, SETUP, settings | variables)
        return Launch(arguments, environment, working_folder, self._folder.log(service.name, 1))

    def of_emulator(self, port: int) -> Launch:
        data = self._folder.data(AWS)
        data.mkdir(parents=True)
        environment = self._environment(AWS, "1", emulator_environment(port, data, self._wiring.aws_endpoint(AWS)))
        return Launch(emulator_command(), environment, data, self._folder.log(AWS, 1))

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
