"""The keys of a project's files."""

from collections.abc import Iterator

from envclone.load.json_schemas import FILE_KINDS, json_schema
from scripts.reference.shapes import Shape
from scripts.reference.writing import Fact

HEADINGS = {
    "envclone": ("envclone.yaml", "[Contracts](../contracts.md) and [policy](../policy.md) explain them."),
    "contract": ("Contracts", "`contracts/*.yaml`, one service each. [Contracts](../contracts.md) explains them."),
    "experiment": (
        "Experiments",
        "`experiments/*.yaml`. [Experiments](../experiments.md) explains them, and [kinds of fault](faults.md) has the"
        " keys of a fault.",
    ),
    "edge-profile": ("Edge profiles", "[Fidelity](../fidelity.md) explains them."),
}


def page() -> Iterator[str]:
    yield from ("# Keys of the files", "")
    yield "`[]` stands for each entry of a list, and `NAME` for a key of your choice. A key is required only where the"
    yield from ("mapping that holds it is given. `envclone config --schema KIND` prints these as JSON Schemas.", "")
    for kind in FILE_KINDS:
        title, about = HEADINGS[kind]
        yield from (f"## {title}", "", about, "")
        yield from Shape(json_schema(kind)).table()


def facts() -> Iterator[Fact]:
    for kind in FILE_KINDS:
        yield from Shape(json_schema(kind)).facts(kind)
