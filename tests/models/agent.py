"""An agent on the official clients, which passes on whatever its model says, even when the tool has failed."""

import asyncio
import json
import os
import uuid

from aiohttp import web
from mcp import Client, StdioServerParameters
from openai import AsyncOpenAI


async def main():
    async def answer(request):
        turns = [{"role": "user", "content": request.query["q"]}]
        listed = (await tools.list_tools()).tools
        offered = [{"type": "function", "function": {"name": t.name, "parameters": t.input_schema}} for t in listed]
        while True:
            async with model.stream(model="m", messages=turns, tools=offered, user=uuid.uuid4().hex) as stream:
                said = (await stream.get_final_completion()).choices[0].message
            if not said.tool_calls:
                return web.json_response({"answer": said.content})
            call = said.tool_calls[0]
            result = await tools.call_tool(call.function.name, json.loads(call.function.arguments))
            turns.append({"role": "assistant", "tool_calls": [call.model_dump(exclude_none=True)]})
            turns.append({"role": "tool", "tool_call_id": call.id, "content": result.content[0].text})

    model = AsyncOpenAI().chat.completions
    async with Client(StdioServerParameters(command=os.environ["TOOLS_COMMAND"]), cache=None) as tools:
        (app := web.Application()).router.add_get("/", answer)
        await (runner := web.AppRunner(app)).setup()
        await web.TCPSite(runner, "127.0.0.1", int(os.environ["PORT"])).start()
        await asyncio.Event().wait()


asyncio.run(main())
