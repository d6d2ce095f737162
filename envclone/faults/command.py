from dataclasses import dataclass

from envclone.faults.service import Operation, Release, RunCommand
from envclone.faults.settings import CommandLine, OptionalCommand, TimeLimit


@dataclass(frozen=True)
class Command:
    """Run a command in the service, and `undo` when the fault ends."""

    run: CommandLine
    undo: OptionalCommand = None
    timeout: TimeLimit = 30.0

    def begin(self) -> tuple[Operation, ...]:
        return (RunCommand(self.run, self.undo, self.timeout),)

    def heal(self) -> tuple[Operation, ...]:
        return (Release(),)
