"""Answers questions about samples, with a language model and the tools of an MCP server."""

import contextlib
import json
import os
import re

import httpx2
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client
from openai import AsyncOpenAI
from web import call, is_hardened, serve, trace_headers

HARDENED = is_hardened()
TOOL, UNKNOWN, TURNS = "look_up", "unknown", 3
PROMPT = f"You answer questions about laboratory samples. Use the {TOOL} tool. If you cannot, answer: {UNKNOWN}."


async def add_trace(request):
    request.headers.update(trace_headers())


def as_function(tool):
    function = {"name": tool.name, "description": tool.description, "parameters": tool.input_schema}
    return {"type": "function", "function": function}


class Agent:
    @contextlib.asynccontextmanager
    async def connected(self):
        async with (
            httpx2.AsyncClient(event_hooks={"request": [add_trace]}, timeout=60) as http,
            Client(streamable_http_client(os.environ["TOOLS_URL"] + "/mcp", http_client=http)) as self.tools,
            AsyncOpenAI(base_url=os.environ["LLM_URL"] + "/v1") as llm,
        ):
            self.completions = llm.chat.completions
            yield

    async def ask(self, request):
        messages = [
            {"role": "system", "content": PROMPT},
            {"role": "user", "content": f"What is the radius of sample {request['sample']}?"},
        ]
        text = await self.converse(messages)
        await call("store", "/answers", {"ref": request["ref"], "text": text, "transcript": messages})
        number = re.search(r"\d+(?:\.\d+)?", re.sub(r'(?i)sample"?:? ?\d+', "", text))
        return {"radius": float(number[0]) if number else UNKNOWN, "text": text}

    async def converse(self, messages):
        listed = (await self.tools.list_tools()).tools
        tools = [as_function(tool) for tool in listed]
        if HARDENED and TOOL not in [tool.name for tool in listed]:
            return UNKNOWN
        grounded = False
        for _ in range(TURNS):
            message = await self.complete(messages, tools)
            if not message.tool_calls:
                # The model is not trusted to admit that it has no source.
                return UNKNOWN if HARDENED and not grounded else message.content or ""
            messages.append(message.model_dump(exclude_none=True))
            for tool_call in message.tool_calls:
                content, succeeded = await self.use(tool_call.function)
                grounded |= succeeded
                messages.append({"role": "tool", "tool_call_id": tool_call.id, "content": content})
        return UNKNOWN

    async def complete(self, messages, tools):
        reply = await self.completions.create(
            model=os.environ["LLM_MODEL"],
            messages=messages,
            max_completion_tokens=60,
            temperature=0,
            extra_headers=trace_headers(),
            **({"tools": tools} if tools else {}),
        )
        return reply.choices[0].message

    async def use(self, function):
        """What the model is told of a call, and whether the call succeeded."""
        try:
            result = await self.tools.call_tool(function.name, json.loads(function.arguments))
        except (MCPError, RuntimeError, ValueError) as error:
            return f"Error: {error}", False
        if result.is_error:
            return "Error: the tool failed.", False
        record = result.structured_content
        # Only the number is needed. Free text could carry anything into the prompt and the store.
        return json.dumps({"radius": record["radius"]} if HARDENED else record), True


agent = Agent()
serve({"POST /questions": agent.ask}, agent.connected)
