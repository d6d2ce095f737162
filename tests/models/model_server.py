"""A scripted model behind OpenAI's and Anthropic's APIs. Given tools it calls one, and then it says WORDS."""

import json
import os
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

WORDS = ["It ", "is ", "sunny."]
ARGUMENTS = ['{"ci', 'ty": "Os', 'lo"}']
TEXT, INPUT = "".join(WORDS), "".join(ARGUMENTS)


def chat(call_id):
    head = {"id": "chatcmpl-1", "created": 1, "model": "m"}
    if call_id:
        call = {"id": call_id, "type": "function", "function": {"name": "weather", "arguments": INPUT}}
        message, reason = {"content": None, "tool_calls": [call]}, "tool_calls"
        deltas = [{"tool_calls": [call | {"index": 0, "function": {"name": "weather", "arguments": ""}}]}]
        deltas += [{"tool_calls": [{"index": 0, "function": {"arguments": part}}]} for part in ARGUMENTS]
    else:
        message, reason, deltas = {"content": TEXT}, "stop", [{"content": word} for word in WORDS]
    choices = [{"delta": delta, "finish_reason": None} for delta in ({"role": "assistant"}, *deltas)]
    choices.append({"delta": {}, "finish_reason": reason})
    chunks = [head | {"object": "chat.completion.chunk", "choices": [{"index": 0} | each]} for each in choices]
    choice = {"index": 0, "message": {"role": "assistant"} | message, "finish_reason": reason}
    events = [*(f"data: {json.dumps(chunk)}" for chunk in chunks), "data: [DONE]"]
    return head | {"object": "chat.completion", "choices": [choice]}, events


def responses(call_id):
    at = {"item_id": "item_1", "output_index": 0}
    if call_id:
        item = {"type": "function_call", "id": "item_1", "call_id": call_id, "name": "weather", "arguments": INPUT}
        empty = item | {"arguments": ""}
        inner = [("function_call_arguments.delta", at | {"delta": part}) for part in ARGUMENTS]
        inner.append(("function_call_arguments.done", at | {"arguments": INPUT, "name": "weather"}))
    else:
        part, at = {"type": "output_text", "text": TEXT, "annotations": []}, at | {"content_index": 0}
        item = {"type": "message", "id": "item_1", "role": "assistant", "status": "completed", "content": [part]}
        empty = item | {"status": "in_progress", "content": []}
        inner = [("content_part.added", at | {"part": part | {"text": ""}})]
        inner += [("output_text.delta", at | {"delta": word, "logprobs": []}) for word in WORDS]
        inner += [("output_text.done", at | {"text": TEXT, "logprobs": []}), ("content_part.done", at | {"part": part})]
    whole = {"id": "resp_1", "object": "response", "created_at": 1, "model": "m", "status": "completed"}
    events = [
        ("created", {"response": whole | {"status": "in_progress", "output": []}}),
        ("output_item.added", {"output_index": 0, "item": empty}),
        *inner,
        ("output_item.done", {"output_index": 0, "item": item}),
        ("completed", {"response": whole | {"output": [item]}}),
    ]
    numbered = [(f"response.{kind}", body | {"sequence_number": n}) for n, (kind, body) in enumerate(events)]
    return whole | {"output": [item]}, _named(numbered)


def messages(call_id):
    if call_id:
        block = {"type": "tool_use", "id": call_id, "name": "weather", "input": json.loads(INPUT)}
        empty, reason = block | {"input": {}}, "tool_use"
        deltas = [{"type": "input_json_delta", "partial_json": part} for part in ARGUMENTS]
    else:
        block, empty, reason = {"type": "text", "text": TEXT}, {"type": "text", "text": ""}, "end_turn"
        deltas = [{"type": "text_delta", "text": word} for word in WORDS]
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": "m", "stop_sequence": None}
    head["usage"] = {"input_tokens": 5, "output_tokens": 3}
    events = [
        ("message_start", {"message": head | {"content": [], "stop_reason": None}}),
        ("content_block_start", {"index": 0, "content_block": empty}),
        *(("content_block_delta", {"index": 0, "delta": delta}) for delta in deltas),
        ("content_block_stop", {"index": 0}),
        ("message_delta", {"delta": {"stop_reason": reason, "stop_sequence": None}, "usage": {"output_tokens": 3}}),
        ("message_stop", {}),
    ]
    return head | {"content": [block], "stop_reason": reason}, _named(events)


def _named(events):
    return [f"event: {kind}\ndata: {json.dumps({'type': kind} | body)}" for kind, body in events]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        script = {"/v1/chat/completions": chat, "/v1/responses": responses, "/v1/messages": messages}[self.path]
        is_first_turn = len(asked.get("messages") or asked["input"]) == 1
        whole, events = script(f"call_{os.urandom(6).hex()}" if asked.get("tools") and is_first_turn else None)
        self.send_response(200)
        if asked.get("stream"):
            self.send_header("Content-Type", "text/event-stream; charset=utf-8")
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
            for event in (*(f"{event}\n\n".encode() for event in events), b""):
                self.wfile.write(b"%x\r\n%b\r\n" % (len(event), event))
        else:
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body := json.dumps(whole).encode())))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)


if __name__ == "__main__":
    Server(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
