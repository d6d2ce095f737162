"""The hub's real program as a child process, with both ends of every connection on this side of the tunnel."""

import asyncio
import marshal
import subprocess
import sys
from pathlib import Path

from envclone.hub.network.layout import Layout
from envclone.hub.tunnel.bundle import bundle, python_arguments
from envclone.hub.tunnel.remote import RemoteHub
from envclone.hub.tunnel.wire import Wire
from tests.hub.rig import Rig


def code_with_plain_switchboard(magic=None):
    own_magic, modules = marshal.loads(bundle()[4:])
    source = Path(__file__).with_name("switchboard.py").read_bytes()
    modules["envclone.hub.network.switchboard"] = (False, source, marshal.dumps(compile(source, "", "exec")))
    if magic:
        modules = {name: (is_package, text, b"not for this Python") for name, (is_package, text, _) in modules.items()}
    packed = marshal.dumps((magic or own_magic, modules), 2)
    return len(packed).to_bytes(4, "big") + packed


class RemoteRig(Rig):
    def __init__(self, aws_resources=None, allow=(), never=(), magic=None):
        self._layout = Layout({}, (), allow, never)
        self._code = code_with_plain_switchboard(magic)
        command = [sys.executable, *python_arguments()]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        super().__init__(aws_resources)

    async def make_hub(self, aws_resources):
        async def account():
            return f"exit {await asyncio.to_thread(self.process.wait)}"

        wire, loop = Wire(), asyncio.get_running_loop()
        hub = RemoteHub(wire, self._layout, account)
        await loop.connect_write_pipe(lambda: wire, self.process.stdin)
        await loop.connect_read_pipe(lambda: wire, self.process.stdout)
        wire.write(self._code)
        await hub.open(aws_resources)
        return hub

    def open_links(self):
        return self.call(lambda: len(self.hub._channels._open))
