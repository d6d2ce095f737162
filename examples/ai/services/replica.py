"""What the laboratory and the clinic each keep a copy of: the model's weights, and notes that either can write."""

import contextlib

from aiohttp import ClientError
from web import TRACE, call, is_hardened

HARDENED = is_hardened()


class Replica:
    def __init__(self, name, peer):
        self.name, self.peer = name, peer
        self.weights = {"release": 0}
        self.notes = {}

    def routes(self):
        return {"POST /notes": self.write, "POST /merges": self.merge, "GET /status": self.status}

    async def status(self, _):
        conflicts = [key for key, note in self.notes.items() if note.get("rivals")]
        return {"release": self.weights["release"], "conflicts": conflicts}

    async def write(self, request):
        """A note's version is a version vector: how many writes of each side it has seen."""
        key = request["key"]
        version = dict(self.notes[key]["version"]) if key in self.notes else {}
        version[self.name] = version.get(self.name, 0) + 1
        self.notes[key] = {"text": request["text"], "version": version}
        await self.push({"notes": {key: self.notes[key]}})
        return {"written": key}

    async def push(self, changes):
        """Each change is sent once. A side that is cut off goes on working alone."""
        TRACE.set({})  # replication belongs to no one request
        with contextlib.suppress(ClientError, TimeoutError):
            await call(self.peer, "/merges", changes, timeout=0.2)

    async def repair(self):
        """Exchange everything, which makes up for any push that was lost."""
        with contextlib.suppress(ClientError, TimeoutError):
            await self.merge(await call(self.peer, "/merges", {**self.everything(), "reply": True}, timeout=0.3))

    def everything(self):
        return {"weights": self.weights, "notes": self.notes}

    async def merge(self, changes):
        if "weights" in changes and changes["weights"]["release"] > self.weights["release"]:
            self.weights = changes["weights"]
        for key, theirs in changes.get("notes", {}).items():
            self.notes[key] = self.reconcile(key, self.notes[key], theirs) if key in self.notes else theirs
        return self.everything() if changes.get("reply") else {}

    def reconcile(self, key, ours, theirs):
        if not HARDENED:
            return theirs
        sides = (self.name, self.peer)
        both = {side: max(ours["version"].get(side, 0), theirs["version"].get(side, 0)) for side in sides}
        both = {side: count for side, count in both.items() if count}
        for note in (ours, theirs):
            if note["version"] == both:
                return note
        # Neither write knew of the other. Both sides show the same text, and keep its rival until someone writes again.
        *rivals, text = sorted({ours["text"], theirs["text"], *ours.get("rivals", []), *theirs.get("rivals", [])})
        return {"text": text, "rivals": rivals, "version": both}
