from dataclasses import dataclass
from typing import ClassVar

from envclone.faults.service import Operation, Release, RenewSecret
from envclone.faults.settings import OptionalCommand, SecretName


@dataclass(frozen=True)
class Rotate:
    """Give the service a new value of a secret. Its consumers keep the old one until the fault ends."""

    colour: ClassVar[str] = "green"

    secret: SecretName = None
    run: OptionalCommand = None

    def begin(self) -> tuple[Operation, ...]:
        return (RenewSecret(self.secret, self.run),)

    def heal(self) -> tuple[Operation, ...]:
        return (Release(),)
