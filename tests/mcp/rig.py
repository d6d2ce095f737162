"""The official client, over stdio, for tests that are not themselves asynchronous."""

import json
import os
from contextlib import suppress
from functools import partial

import psutil
from mcp import Client, StdioServerParameters

from tests.support.projects import ENVCLONE


class Agent:
    def __init__(self, portal, stack, root, *options, mode="auto"):
        self.progress, self._portal, self._root = [], portal, root
        arguments = [*ENVCLONE[1:], "-C", str(root), "mcp", *options]
        server = StdioServerParameters(command=ENVCLONE[0], args=arguments, env=dict(os.environ))
        self.client = stack.enter_context(portal.wrap_async_context_manager(Client(server, mode=mode)))
        self.leave = stack.close

    def start(self, tool, **arguments):
        """A future, which cancels the call if it is cancelled."""
        return self._portal.start_task_soon(
            partial(self.client.call_tool, tool, arguments, progress_callback=self._note_progress)
        )

    def call(self, tool, **arguments):
        result = self.start(tool, **arguments).result()
        assert not result.is_error, result.content[0].text
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    def refusal(self, tool, **arguments):
        result = self.start(tool, **arguments).result()
        assert result.is_error, result.content[0].text
        assert result.structured_content is None, "it would not fit the output schema"
        return flattened(json.loads(result.content[0].text))

    def get(self, clone, endpoint, path="/"):
        return self.call("request", clone=clone, endpoint=endpoint, path=path)

    def tools(self, cursor=None):
        return {tool.name: tool for tool in self._portal.call(partial(self.client.list_tools, cursor=cursor)).tools}

    def server(self):
        for child in psutil.Process().children():
            with suppress(psutil.Error):
                if str(self._root) in child.cmdline():
                    return child
        return None

    async def _note_progress(self, step, total, message):
        self.progress.append((step, message))


def flattened(failure):
    """Its `error`, with the problems' distinct codes as `causes`."""
    return failure["error"] | {"causes": list(dict.fromkeys(each["code"] for each in failure["problems"]))}


def names_in_ls(project):
    return [clone["name"] for clone in project.json("ls")["clones"]]
