"""The official clients of three APIs, behind one way of asking."""

import json
from dataclasses import dataclass

import anthropic
import openai

KEY = "sk-dummy-0123456789abcdef"
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
QUESTION = {"role": "user", "content": "How is the weather?"}


@dataclass
class Said:
    text: str
    is_finished: bool
    call: tuple[str, str] | None = None
    """A tool's name, and its arguments as text."""
    call_id: str | None = None


class Api:
    """`attempts` counts the requests that the client has sent, its own retries included."""

    def __init__(self, url, **options):
        self.attempts = 0
        http = self.library.DefaultHttpxClient(verify=False, trust_env=False, event_hooks={"request": [self._count]})
        self.client = self.make(base_url=url + self.prefix, api_key=KEY, http_client=http, **options)
        self.client._sleep_for_retry = lambda **_: None  # Whether to retry has been decided by then.

    def ask(self, stream, *turns, tools=False, **options):
        arguments = {"model": "m", **self.arguments([QUESTION, *turns]), **options}
        arguments |= {"tools": [self.tool]} if tools else {}
        return self.streamed(arguments) if stream else self.read(self.resource.create(**arguments))

    def open_stream(self):
        """Returns once the head has come."""
        return self.resource.create(model="m", stream=True, **self.arguments([QUESTION]))

    def _count(self, request):
        self.attempts += 1


class Chat(Api):
    library, make, prefix = openai, openai.OpenAI, "/v1"
    tool = {"type": "function", "function": {"name": "weather", "parameters": SCHEMA}}  # noqa: RUF012
    name_path, arguments_path = "$..function.name", "$..function.arguments"

    @property
    def resource(self):
        return self.client.chat.completions

    def arguments(self, turns):
        return {"messages": turns}

    def streamed(self, arguments):
        with self.resource.stream(**arguments) as stream:
            return self.read(stream.until_done().current_completion_snapshot)

    def read(self, reply):
        message, call = reply.choices[0].message, (reply.choices[0].message.tool_calls or [None])[0]
        called = ((call.function.name, call.function.arguments), call.id) if call else ()
        return Said(message.content or "", reply.choices[0].finish_reason is not None, *called)

    def result_of(self, call_id, result):
        call = {"id": call_id, "type": "function", "function": {"name": "weather", "arguments": "{}"}}
        return {"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": call_id, "content": result}


class Responses(Api):
    library, make, prefix = openai, openai.OpenAI, "/v1"
    tool = {"type": "function", "name": "weather", "parameters": SCHEMA}  # noqa: RUF012
    name_path, arguments_path = "$.output[*].name", "$.output[*].arguments"

    @property
    def resource(self):
        return self.client.responses

    def arguments(self, turns):
        return {"input": turns}

    def streamed(self, arguments):
        with self.resource.stream(**arguments) as stream:
            events = list(stream)
        text, fragments = (
            "".join(event.delta for event in events if event.type == f"response.{kind}.delta")
            for kind in ("output_text", "function_call_arguments")
        )
        if events[-1].type != "response.completed":
            return Said(text, False)
        said = self.read(events[-1].response)
        assert (said.text, said.call[1] if said.call else "") == (text, fragments)
        return said

    def read(self, reply):
        call = reply.output[0]
        called = ((call.name, call.arguments), call.call_id) if call.type == "function_call" else ()
        return Said(reply.output_text, reply.status == "completed", *called)

    def result_of(self, call_id, result):
        call = {
            "type": "function_call",
            "id": f"fc_{call_id}",
            "call_id": call_id,
            "name": "weather",
            "arguments": "{}",
        }
        return call, {"type": "function_call_output", "call_id": call_id, "output": result}


class Messages(Api):
    library, make, prefix = anthropic, anthropic.Anthropic, ""
    tool = {"name": "weather", "input_schema": SCHEMA}  # noqa: RUF012
    name_path, arguments_path = "$.content[*].name", "$.content[*].input"

    @property
    def resource(self):
        return self.client.messages

    def arguments(self, turns):
        return {"messages": turns, "max_tokens": 50}

    def streamed(self, arguments):
        with self.resource.stream(**arguments) as stream:
            return self.read(stream.get_final_message())

    def read(self, reply):
        block, is_finished = reply.content[0], reply.stop_reason is not None
        if block.type == "text":
            return Said(block.text, is_finished)
        arguments = block.input if isinstance(block.input, str) else json.dumps(block.input)
        return Said("", is_finished, (block.name, arguments), block.id)

    def result_of(self, call_id, result):
        return (
            {"role": "assistant", "content": [{"type": "tool_use", "id": call_id, "name": "weather", "input": {}}]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": call_id, "content": result}]},
        )


APIS = {"chat": Chat, "responses": Responses, "messages": Messages}
