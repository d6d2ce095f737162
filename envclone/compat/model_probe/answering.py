"""The subprocess's main: import each model that was asked for, and write one line of JSON about it."""

from __future__ import annotations

import dataclasses
import json
import os
import pkgutil
import sys
import traceback
import typing
from importlib import import_module
from pathlib import Path
from typing import Any

from .lifeline import end_with_parent
from .lines import place_of
from .old_commit import NotInCommit, OldCommit

Answer = dict[str, Any]
LONGEST_ERROR = 300
# These speak of code. The words of any other error may repeat a setting, which may be a secret.
QUOTED_ERRORS = (SyntaxError, ImportError, NameError, AttributeError, KeyError)


def main(request_file: str) -> None:
    request = json.loads(Path(request_file).read_text())
    end_with_parent(str(Path(request_file).parent), request["seconds"])
    obstacle = _unusable_pydantic()  # Before a module of the service can shadow one that pydantic needs.
    sys.path[:0] = request["folders"]
    commit = OldCommit(request["exported"], request["repository"]) if request["exported"] else None
    if commit:
        sys.meta_path.insert(0, commit)
    with Path(request["answers"]).open("a") as answers:
        for reference in request["references"]:
            answer = {"unknown": obstacle} if obstacle else _answer(reference, request["folders"], commit)
            print(json.dumps(answer), file=answers, flush=True)
    os._exit(0)  # A module's threads and exit handlers are not waited for.


def _unusable_pydantic() -> str | None:
    try:
        import pydantic
    except ImportError:
        return f"{sys.executable} has no pydantic; install the service's dependencies there"
    if [int(part) for part in pydantic.VERSION.split(".")[:2]] < [2, 10]:
        return f"{sys.executable} has pydantic {pydantic.VERSION}; upgrade to 2.10, or export a JSON Schema file"
    import_module(".generator", __package__)
    return None


def _answer(reference: str, folders: list[str], commit: OldCommit | None) -> Answer:
    module_name, _, path = reference.partition(":")
    try:
        module = import_module(module_name)
        if commit:
            commit.require_holds(module)
        return _describe(module, path)
    except NotInCommit as error:
        return {"unknown": str(error)}
    except ModuleNotFoundError as error:
        if f"{module_name}.".startswith(f"{error.name}."):
            return {"missing": "module", "name": error.name, "choices": _modules_beside(str(error.name), folders)}
        advice = "install the service's dependencies in a .venv in its folder or the project's"
        return {"unknown": f"it imports {error.name}, which {sys.executable} does not have; {advice}"}
    except BaseException as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename.startswith(tuple(folders))]
        at = [frames[-1].filename, frames[-1].lineno] if frames else None
        return {"unknown": f"importing it raised {_summary(error)}", "at": at}


def _modules_beside(missing: str, folders: list[str]) -> list[str]:
    package = missing.rpartition(".")[0]
    searched = getattr(sys.modules[package], "__path__", []) if package else folders
    return [module.name for module in pkgutil.iter_modules(searched, f"{package}." if package else "")]


def _describe(module: Any, path: str) -> Answer:
    from pydantic import PydanticSchemaGenerationError, TypeAdapter

    model = module
    for name in path.split("."):
        holder, model = model, getattr(model, name, None)
        if not _is_type(model):
            return {"missing": "model", "name": name, "choices": _models_in(holder)}
    if any(base.__module__ == "pydantic.v1.main" for base in getattr(model, "__mro__", ())):
        return {"unknown": "it is a pydantic 1 model, and only 2 is read; export a JSON Schema file"}
    try:
        if hasattr(model, "model_rebuild"):
            model.model_rebuild(_parent_namespace_depth=0)
        adapter = model if isinstance(model, TypeAdapter) else TypeAdapter(model)
    except Exception as error:
        if isinstance(error, PydanticSchemaGenerationError) and isinstance(model, type) and not _is_model(model):
            return {"missing": "model", "name": name, "choices": _models_in(holder)}
        return {"unknown": f"pydantic refuses it: {_summary(error)}"}
    at = [module.__file__, 0] if getattr(module, "__file__", None) else None
    sending, receiving = (_schema(model, adapter, sending=sending) for sending in (True, False))
    return {"at": at, "sending": sending, "receiving": receiving}


def _schema(model: Any, adapter: Any, *, sending: bool) -> Answer:
    from .generator import Opaque, WireSchema

    generator = WireSchema(sending)
    try:
        schema = generator.generate(adapter.core_schema, generator.mode)
        json.dumps(schema, allow_nan=False)
    except Opaque as opaque:
        return {"unknown": opaque.args[0], "at": opaque.args[1]}
    except Exception as error:
        return {"unknown": f"pydantic gives no JSON Schema for it: {_summary(error)}"}
    method = "model_dump_json" if sending else "model_validate_json"
    if isinstance(model, type) and hasattr(model, method) and not _is_pydantics_own(model, method):
        generator.caveats.append((f"{model.__name__} has its own {method}", place_of(model, method)))
    return {"schema": schema, "caveats": generator.caveats, "warnings": generator.warnings}


def _is_pydantics_own(model: type, method: str) -> bool:
    return next(base for base in model.__mro__ if method in vars(base)).__module__.startswith("pydantic.")


def _is_type(value: Any) -> bool:
    is_named_type = type(value).__name__ in ("TypeAliasType", "NewType", "TypeAdapter")
    return isinstance(value, type) or typing.get_origin(value) is not None or is_named_type


def _is_model(value: Any) -> bool:
    marks = ("__pydantic_core_schema__", "__required_keys__")
    return isinstance(value, type) and (dataclasses.is_dataclass(value) or any(hasattr(value, m) for m in marks))


def _models_in(holder: Any) -> list[str]:
    members = [(name, value) for name, value in getattr(holder, "__dict__", {}).items() if name.isidentifier()]
    return [name for name, value in members if _is_model(value) and not value.__module__.startswith("pydantic.")]


def _summary(error: BaseException) -> str:
    from pydantic import ValidationError
    from pydantic.errors import PydanticErrorMixin

    if isinstance(error, ValidationError):
        said = ", ".join(f"{error.title}.{'.'.join(map(str, e['loc'][:1]))} ({e['type']})" for e in error.errors())
    elif isinstance(error, (*QUOTED_ERRORS, PydanticErrorMixin)) or (
        isinstance(error, SystemExit) and isinstance(error.code, int)
    ):
        said = str(error)
    else:
        return type(error).__name__
    return f"{type(error).__name__}: {' '.join(said.split())[:LONGEST_ERROR]}"
