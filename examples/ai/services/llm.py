"""Not a language model: a script behind OpenAI's chat API, with two of a model's bad habits.

It calls a tool that its prompt names even if none is offered, and it makes up an answer when the call fails.
"""

import json
import re
import time
import uuid

from web import serve


def next_message(messages):
    last = messages[-1]
    if last["role"] == "tool":
        found = re.search(r'"radius": ?([\d.]+)', last["content"])
        return {"content": f"The radius is {found[1] if found else 14.2}."}
    name = re.search(r"the (\w+) tool", messages[0]["content"])[1]
    arguments = json.dumps({"sample": int(re.search(r"\d+", last["content"])[0])})
    call = {"id": f"call_{uuid.uuid4().hex}", "type": "function", "function": {"name": name, "arguments": arguments}}
    return {"content": None, "tool_calls": [call]}


async def complete(request):
    message = {"role": "assistant", **next_message(request["messages"])}
    return {
        "id": f"chatcmpl-{uuid.uuid4().hex}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": request["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": "stop" if message["content"] else "tool_calls"}],
    }


serve({"POST /v1/chat/completions": complete})
