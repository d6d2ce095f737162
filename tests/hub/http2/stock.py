"""A real gRPC server and client, whose messages are plain bytes. As a program, it serves on $PORT."""

import os
import queue
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import grpc

SERVICE = "shop.Stock"
PATIENCE = 20
ANY_SIZE = [("grpc.max_receive_message_length", -1), ("grpc.max_send_message_length", -1)]


class Stock:
    def __init__(self, options=(), address="127.0.0.1:0"):
        self.seen = []
        self.produced = 0
        self.deadlines = []
        self.ended = threading.Event()  # A call to Hang or Chat has, for whatever reason.
        handlers = {
            "Get": grpc.unary_unary_rpc_method_handler(self.get),
            "Put": grpc.unary_unary_rpc_method_handler(self.get),
            "Fail": grpc.unary_unary_rpc_method_handler(self.fail),
            "Hang": grpc.unary_unary_rpc_method_handler(self.hang),
            "List": grpc.unary_stream_rpc_method_handler(self.list),
            "Join": grpc.stream_unary_rpc_method_handler(lambda requests, context: b"".join(requests)),
            "Chat": grpc.stream_stream_rpc_method_handler(self.chat),
        }
        generic = grpc.method_handlers_generic_handler(SERVICE, handlers)
        self.server = grpc.server(ThreadPoolExecutor(32), [generic], options=[*ANY_SIZE, *options])
        self.address = ("127.0.0.1", self.server.add_insecure_port(address))
        self.server.start()

    def get(self, request, context):
        self.seen.append(request)
        metadata = [pair for pair in context.invocation_metadata() if pair.key.startswith("x-")]
        context.send_initial_metadata(metadata)
        context.set_trailing_metadata(metadata)
        return request

    def fail(self, request, context):
        context.abort(grpc.StatusCode.NOT_FOUND, "no such thing: é")

    def hang(self, request, context):
        self.deadlines.append(context.time_remaining())
        if context.add_callback(self.ended.set):
            self.ended.wait(PATIENCE)
        return b""

    def list(self, request, context):
        count, size = map(int, request.split())
        for number in range(count):
            self.produced += size
            yield bytes([number % 256]) * size

    def chat(self, requests, context):
        context.add_callback(self.ended.set)
        yield from requests


class Client:
    def __init__(self, address, options=()):
        own = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
        backoff = [("grpc.initial_reconnect_backoff_ms", 100), ("grpc.max_reconnect_backoff_ms", 100)]
        self.channel = grpc.insecure_channel("{}:{}".format(*address), [*own, *backoff, *ANY_SIZE, *options])

    def unary(self, method="Get"):
        return self.channel.unary_unary(f"/{SERVICE}/{method}")

    def get(self, request=b"hi", method="Get", timeout=PATIENCE, **settings):
        return self.unary(method)(request, timeout=timeout, **settings)

    def status(self, method="Get", **settings):
        try:
            self.get(method=method, **settings)
        except grpc.RpcError as error:
            return error.code().name
        return "OK"

    def list(self, count, size=1):
        return self.channel.unary_stream(f"/{SERVICE}/List")(b"%d %d" % (count, size), timeout=3 * PATIENCE)

    def join(self, requests):
        return self.channel.stream_unary(f"/{SERVICE}/Join")(iter(requests), timeout=PATIENCE)

    def chat(self):
        return Chat(self.channel)


class Chat:
    """A stream that is open in both directions."""

    def __init__(self, channel):
        self._requests = queue.SimpleQueue()
        self.call = channel.stream_stream(f"/{SERVICE}/Chat")(iter(self._requests.get, None), timeout=3 * PATIENCE)
        self.say = self._requests.put
        self.call.add_done_callback(lambda call: self.say(None))
        assert self.echoes()

    def echoes(self, message=b"hello"):
        self.say(message)
        return next(self.call) == message


def drain(call):
    """Return a stream's messages and the name of its status."""
    messages = []
    try:
        messages.extend(call)
    except grpc.RpcError as error:
        return messages, error.code().name
    return messages, "OK"


if __name__ == "__main__":
    stock = Stock(address=f"{os.environ.get('LISTEN', '127.0.0.1')}:{os.environ['PORT']}")
    time.sleep(600)
