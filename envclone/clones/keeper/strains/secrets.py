"""Who holds which value of a secret while it is being rotated."""

import asyncio
import os
from collections import Counter
from collections.abc import Callable
from itertools import permutations

from envclone.clones.keeper.wiring import Wiring
from envclone.graph.cloud_plan import CloudPlan
from envclone.graph.plan import Plan, ResourcePlan, ServicePlan
from envclone.runtimes.protocol import FaultError

Key = tuple[str, str]
"""The owner, and the secret's name."""
PIECES, PIECES_IN_A_VALUE = 10, 4


class RotatingSecrets:
    def __init__(self, plan: Plan, wiring: Wiring, revise: Callable[[ServicePlan], bool]) -> None:
        """`revise` fills in a service's references again, and says whether that changed anything."""
        self.turn = asyncio.Lock()
        self._plan, self._wiring, self._revise = plan, wiring, revise
        self._pending: dict[Key, str] = {}
        self._faults = Counter[Key]()
        # Callers fetch the list of secrets once, and `logs -f` may have done so long ago. So each new value is put
        # together from pieces that have been on that list from the start.
        can_rotate = wiring.secrets or any(resource.kind == "secretsmanager:secret" for resource in plan.resources)
        pieces = [os.urandom(4).hex() for _ in range(PIECES if can_rotate else 0)]
        wiring.hidden += pieces
        self._values = map("".join, permutations(pieces, PIECES_IN_A_VALUE))

    def new_value(self) -> str:
        if (value := next(self._values, None)) is None:
            raise FaultError("this clone has used up its new values for secrets; make another")
        self._wiring.hidden.append(value)
        return value

    def in_cloud(self, owner: str, product: str) -> tuple[CloudPlan, ResourcePlan]:
        resource = next(each for each in self._plan.resources if each.product == f"{owner}.{product}")
        return self._plan.cloud or CloudPlan(), resource

    def begin(self, key: Key, value: str) -> None:
        self._pending[key] = value
        self._faults[key] += 1
        self._revised()

    def end(self, key: Key) -> list[str]:
        """Returns the services that must be restarted. That is once the last rotation of this secret has ended."""
        self._faults[key] -= 1
        if self._faults[key]:
            return []
        self._wiring.secrets[key] = self._pending.pop(key)
        return self._revised()

    def _revised(self) -> list[str]:
        secrets, changed = self._wiring.secrets, []
        known = dict(secrets)
        for service in (each for each in self._plan.services if each.runs and not each.job and not each.stack):
            secrets |= {key: value for key, value in self._pending.items() if key[0] == service.name}
            try:
                changed += [service.name] * self._revise(service)
            finally:
                secrets |= known
        return changed
