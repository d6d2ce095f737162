"""A real language model from a folder, on the CPU, behind OpenAI's chat API. It needs torch, transformers and aiohttp.

The smallest chat models are not trained to call tools. So when one is offered and not yet used, this server begins the
call, and the model writes only its argument. Every answer is the model's own, by greedy decoding.
"""

import json
import os
import re
import time
import uuid

from aiohttp import web
from transformers import AutoModelForCausalLM, AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained(os.environ["MODEL_FOLDER"])
model = AutoModelForCausalLM.from_pretrained(os.environ["MODEL_FOLDER"], dtype="float32")


def as_turns(messages):
    """The chat template has no place for tools, so their results are shown above the question."""
    system, question, *rest = messages
    results = "".join(f"The tool returned: {each['content']}\n\n" for each in rest if each["role"] == "tool")
    return [system, {"role": "user", "content": results + question["content"]}]


def generate(messages, limit, beginning=""):
    prompt = tokenizer.apply_chat_template(as_turns(messages), tokenize=False, add_generation_prompt=True)
    tokens = tokenizer(prompt + beginning, return_tensors="pt")
    output = model.generate(**tokens, max_new_tokens=limit, do_sample=False)
    return tokenizer.decode(output[0, tokens["input_ids"].shape[1] :], skip_special_tokens=True)


def next_message(request):
    messages = request["messages"]
    if request.get("tools") and messages[-1]["role"] == "user":
        tool = request["tools"][0]["function"]
        [parameter] = tool["parameters"]["required"]
        written = generate(messages, 5, beginning=f'{tool["name"]}({{"{parameter}": ')
        number = re.match(r"\s*(\d+)", written)
        function = {"name": tool["name"], "arguments": json.dumps({parameter: int(number[1]) if number else written})}
        return {"tool_calls": [{"id": f"call_{uuid.uuid4().hex}", "type": "function", "function": function}]}
    return {"content": generate(messages, request["max_completion_tokens"])}


async def complete(http_request):
    request = await http_request.json()
    message = {"role": "assistant", "content": None, **next_message(request)}
    print(json.dumps({"after": request["messages"][-1]["content"], "said": message["content"]}))
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if "tool_calls" in message else "stop"}
    head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "object": "chat.completion", "created": int(time.time())}
    return web.json_response({**head, "model": request["model"], "choices": [choice]})


async def health(_):
    return web.json_response({})


app = web.Application()
app.add_routes([web.get("/health", health), web.post("/v1/chat/completions", complete)])
web.run_app(app, host="127.0.0.1", port=int(os.environ["PORT"]), print=None)
