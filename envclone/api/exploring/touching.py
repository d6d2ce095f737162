"""Which services an audit aims its faults at."""

import os
from pathlib import Path

from envclone.api.changes import COMMON_FILES, Changes
from envclone.api.ingredients import ingredients
from envclone.graph.system import System


def touched_services(changes: Changes, system: System) -> dict[str, str]:
    """Those that changed, each with why. Not one that merely shares its `source.root` with one that did."""
    project = system.definition.project
    folders = {
        name: Path(os.path.normpath(contract.source.folders(project)[1]))
        for name, contract in system.contracts.items()
        if contract.source and contract.source.path and not contract.source.is_elsewhere
    }

    def is_bystander(name: str) -> bool:
        if (own := folders.get(name)) is None or changes.within([own]):
            return False
        reaching = changes.within([*ingredients(system.contracts[name], system), *(project / f for f in COMMON_FILES)])
        others = changes.within(folder for folder in folders.values() if not own.is_relative_to(folder))
        return bool(reaching) and set(reaching) <= set(others)

    return {name: why for name, why in changes.services.items() if not is_bystander(name)}
