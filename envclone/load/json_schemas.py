"""JSON Schemas of the kinds of file, for editors. `python -m envclone.load.json_schemas DIR` writes them."""

import json
import sys
from pathlib import Path
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from envclone.model.contract import Contract
from envclone.model.experiment import Experiment
from envclone.model.fidelity import EdgeProfile
from envclone.model.section import FileSection
from envclone.model.settings import Settings

FILE_KINDS: dict[str, type[FileSection]] = {
    "contract": Contract,
    "experiment": Experiment,
    "envclone": Settings,
    "edge-profile": EdgeProfile,
}


class _ForEditors(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: Any) -> Any:
        # Defaults are held in parsed form (seconds, fractions), which is not how users write them.
        return self.generate_inner(schema["schema"])


def json_schema(kind: str) -> dict[str, Any]:
    schema = FILE_KINDS[kind].model_json_schema(schema_generator=_ForEditors)
    return {"$schema": _ForEditors.schema_dialect, **schema}


if __name__ == "__main__":
    for name in FILE_KINDS:
        Path(sys.argv[1], f"{name}.schema.json").write_text(json.dumps(json_schema(name), indent=2) + "\n")
