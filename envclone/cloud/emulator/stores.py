"""Saving and loading what the emulator's services hold. Nothing here awaits, so no call sees half of it."""

import hashlib
import json
import os
import shutil
import sys
import time
from importlib import import_module
from pathlib import Path
from typing import Any

from ministack import app  # type: ignore[import-untyped]

from envclone.cloud.emulator.packing import SCOPED, Packer, Unpacker, entries
from envclone.cloud.emulator.places import Places

PLAIN = frozenset(("sqs", "sns", "s3", "dynamodb", "dynamodb_streams", "secretsmanager", "ssm", "sts"))
"""Services whose whole state is in their module's stores. The others run work of their own, and save themselves."""
STORES, BLOBS, FILES = "stores.json", "blobs", "files"
MESSAGE_TIMES = ("sent_at", "enqueued_at", "visible_at")


def used_services() -> set[str]:
    # Every call is first looked up among API Gateway's domains. One that is meant for it also loads `apigateway`.
    return set(app._loaded_modules) - {"apigateway_v1"}


def save(folder: Path, places: Places) -> None:
    services = {}
    with (folder / BLOBS).open("wb") as blobs:
        packer = Packer(places, blobs)
        for name in sorted(app._registry_module_names()):
            if (module := sys.modules.get(f"ministack.services.{name}")) is None:
                continue
            try:
                state = _stores(module) if name in PLAIN else module.get_state()
                if _holds_anything(state):
                    services[name] = packer.pack(state)
            except Exception as error:
                raise ValueError(f"{name}: {error}") from error
    saved = {"ministack": app._version(), "time": time.time(), "used": sorted(used_services()), "services": services}
    (folder / STORES).write_text(json.dumps(saved, separators=(",", ":")))
    # Lambda's `get_state` has just put the functions' code there.
    if (files := Path(os.environ["STATE_DIR"])).is_dir():
        shutil.copytree(files, folder / FILES)


def load(folder: Path, places: Places) -> None:
    """Into an empty emulator."""
    saved = json.loads((folder / STORES).read_bytes())
    try:
        _load(saved, folder, places)
    except Exception as error:
        if saved["ministack"] == app._version():
            raise
        raise ValueError(f"ministack {saved['ministack']} saved it, and this is {app._version()}: {error}") from error


def _load(saved: dict[str, Any], folder: Path, places: Places) -> None:
    """When a new ministack holds things otherwise, convert `states` here. tests/cloud/stored has what must load."""
    if (folder / FILES).is_dir():
        shutil.copytree(folder / FILES, os.environ["STATE_DIR"], dirs_exist_ok=True)
    with (folder / BLOBS).open("rb") as blobs:
        unpacker = Unpacker(places, blobs)
        states = {name: unpacker.unpack(packed) for name, packed in saved["services"].items()}
    if "sqs" in states:
        _resume_queues(states["sqs"]["_queues"], time.time() - saved["time"])
    # The plain ones go first, since the others may start to read them at once.
    for name in sorted(states, key=lambda name: name not in PLAIN):
        module = app._get_module(name) if name in saved["used"] else import_module(f"ministack.services.{name}")
        if name in PLAIN:
            _fill(name, _stores(module), states[name])
        else:
            module.load_persisted_state(states[name])


def empty() -> None:
    app._reset_all_state()
    for name in PLAIN:
        if module := sys.modules.get(f"ministack.services.{name}"):
            for store in _stores(module).values():
                entries(store).clear()


def _stores(module: Any) -> dict[str, Any]:
    return {name: value for name, value in vars(module).items() if isinstance(value, SCOPED)}


def _fill(service: str, stores: dict[str, Any], saved: dict[str, Any]) -> None:
    for name, value in saved.items():
        if not entries(value):
            continue
        # One of another kind has other keys, under which nothing would be found again.
        if type(stores.get(name)) is not type(value):
            raise ValueError(f"{service} has no place for its store {name}")
        entries(stores[name]).update(entries(value))


def _holds_anything(state: Any) -> bool:
    if isinstance(state, SCOPED):
        return bool(entries(state))
    return any(map(_holds_anything, state.values())) if isinstance(state, dict) else bool(state)


def _resume_queues(queues: Any, age: float) -> None:
    """Time stands still in a snapshot, or its messages would expire. Nobody is working on one that was in flight."""
    digest_of_attributes = import_module("ministack.services.sqs")._md5_msg_attrs
    for queue in entries(queues).values():
        for entry in queue["dedup_cache"].values():
            entry["expire"] += age
        for message in queue["messages"]:
            message |= {key: message[key] + age for key in MESSAGE_TIMES if message.get(key)}
            if message.get("receipt_handle"):
                message |= {"receipt_handle": None, "visible_at": min(message["visible_at"], time.time())}
            # Addresses in it may have changed, and some SDKs check these.
            message["md5_body"] = hashlib.md5(message["body"].encode(), usedforsecurity=False).hexdigest()
            if message.get("md5_attrs"):
                message["md5_attrs"] = digest_of_attributes(message["message_attributes"])
