"""What a clone runs, as its files were when it was made. Its keeper holds this without reading it."""

import pickle

from envclone.graph.system import System
from envclone.model.errors import CloneError


def pack(constellation: System) -> bytes:
    # Without what it has cached, which would need networkx.
    return pickle.dumps(System(constellation.definition, constellation.links), protocol=5)


def unpack(packed: bytes, clone: str) -> System:
    try:
        constellation: System = pickle.loads(packed)
    except (ImportError, AttributeError, TypeError):
        raise CloneError(f"the clone {clone} was made by another version of envclone; make it again") from None
    return constellation
