"""Start the server of a client's configuration, make the calls that a dialogue shows, and print the real dialogue."""

import asyncio
import json
import os
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters


async def converse(configuration, dialogue):
    server = json.loads(Path(configuration).read_text())["mcpServers"]["envclone"]
    async with Client(StdioServerParameters(**server, env=dict(os.environ))) as client:
        for line in Path(dialogue).read_text().splitlines():
            if line.startswith("→"):
                _, tool, arguments = line.split(" ", 2)
                result = await client.call_tool(tool, json.loads(arguments))
                print(line, f"← {json.dumps(json.loads(result.content[0].text))}", sep="\n")


if __name__ == "__main__":
    asyncio.run(converse(*sys.argv[1:]))
