"""`init`: the first files of a project."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from envclone.load import layout
from envclone.model.errors import InputError

if TYPE_CHECKING:
    from envclone.graph.observed import Observation

PACKAGE = Path(__file__).parents[1]
SHOP_PARTS = ("envclone.yaml", "contracts", "services", "experiments", "checks")
CONTRACT = """\
# One service. Add a file like this for each of the others.
service: {name}
source: .                   # the folder that it runs in; each clone gets a private copy
run:
  # Put your own command here. It must stay in the foreground and listen on $PORT.
  command: [python3, -m, http.server, --bind, 127.0.0.1, "${{self.api.port}}"]
  # env: {{DATABASE: "${{self.data}}/app.db"}}
provides:
  api: {{protocol: http, ready: /}}
# consumes:
#   stock.api: {{env: STOCK_URL}}
"""
EXPERIMENT = """\
hypothesis: Requests still succeed when the network is slow.
workload:
  target: {target}
  rate: 50/s
  count: 100
  request: {{method: GET, path: /}}
faults:
  - {{kind: latency, target: {edge}, delay: 100ms}}
expect: [errors < 5%, p95 < 2s]
"""


def start_project(folder: Path, *, example: bool, seen: "Sequence[Observation] | None" = None) -> list[str]:
    """Write the files and return their names. Nothing is written if one of them is already there.

    With what a clone has `seen`, the project exists, and may lack no file.
    """
    files = None if example else _from_compose(folder, seen)
    if files is None:
        if seen is not None:
            return []
        if existing := layout.contract_files(folder) or layout.compose_files(folder):
            raise InputError(f"there is already a project here: it has {layout.shown_path(existing[0], folder)}")
        files = _shop() if example else _first_service(folder)
    parents = {parent for name in files for parent in Path(name).parents}
    taken = [name for name in files if os.path.lexists(folder / name)]
    taken += [str(parent) for parent in parents if os.path.lexists(folder / parent) and not (folder / parent).is_dir()]
    taken += [path.name for path in layout.settings_files(folder) if example]
    if taken:
        raise InputError(f"nothing was written, since these are in the way: {', '.join(sorted(set(taken)))}")
    try:
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
    except OSError as error:
        raise InputError(f"cannot write {error.filename}: {error.strerror}") from None
    return sorted(files)


def _from_compose(folder: Path, seen: "Sequence[Observation] | None") -> Mapping[str, bytes] | None:
    """None if the folder has no Compose services."""
    if not layout.may_use_compose(folder) and not layout.settings_files(folder):
        return None
    from envclone.api.from_compose import front_door, starter_contracts
    from envclone.api.reading import read_project
    from envclone.graph.plan import edge_name
    from envclone.policy.refusals import as_list

    system, _, problems = read_project(folder)
    if problems and {problem.code for problem in problems} != {"no-contracts"}:
        raise InputError(*problems)
    if not any(contract.compose for contract in system.contracts.values()):
        return None
    if not (files := starter_contracts(system.constellation(), seen or ())):
        if seen is not None:
            return {}
        raise InputError("every service already has a contract; `envclone init --from CLONE` adds what a clone saw")
    if (door := front_door(system.constellation())) and not layout.experiment_files(folder):
        edge = f"workload -> {edge_name(door.rpartition('.')[0])}"
        # Once every service has a contract, a trial would hold only what its target is known to need.
        root = f"root: {as_list(system.constellation().contracts)}\n"
        files["experiments/slow-network.yaml"] = EXPERIMENT.format(target=f'"{door}"', edge=edge) + root
    return {name: text.encode() for name, text in files.items()}


def _first_service(folder: Path) -> Mapping[str, bytes]:
    from envclone.model.references import RESERVED_WORDS

    name = re.sub("[^a-z0-9]+", "-", folder.name.lower())[:40].strip("-")
    if not name[:1].isalpha() or name in (*RESERVED_WORDS, "null"):
        name = "app"
    return {
        f"contracts/{name}.yaml": CONTRACT.format(name=name).encode(),
        "experiments/slow-network.yaml": EXPERIMENT.format(target=f"{name}.api", edge=f"workload -> {name}").encode(),
    }


def _shop() -> Mapping[str, bytes]:
    # The wheel carries a copy of the shop. In a checkout, the repository itself is the shop.
    shop = PACKAGE / "shop" if (PACKAGE / "shop").is_dir() else PACKAGE.parent
    paths = [path for part in SHOP_PARTS for path in (shop / part, *(shop / part).rglob("*"))]
    kept = (path for path in paths if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(shop).as_posix(): path.read_bytes() for path in kept}
