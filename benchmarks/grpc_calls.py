"""The round trip of a unary gRPC call between grpcio's client and server, directly and through the hub."""

import multiprocessing
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from statistics import median

import grpc  # type: ignore[import-untyped]

from benchmarks.peers import HOST, connect_when_ready, free_port

ROUNDS = 30
CALLS_PER_ROUND = 100
MESSAGE = bytes(100)


def serve(port: int) -> None:
    handlers = {"Get": grpc.unary_unary_rpc_method_handler(lambda request, context: request)}
    server = grpc.server(ThreadPoolExecutor(1), [grpc.method_handlers_generic_handler("shop.Stock", handlers)])
    server.add_insecure_port(f"{HOST}:{port}")
    server.start()
    server.wait_for_termination()


@contextmanager
def running_server() -> Iterator[int]:
    port = free_port()
    process = multiprocessing.get_context("spawn").Process(target=serve, args=(port,))
    process.start()
    try:
        connect_when_ready(port).close()
        yield port
    finally:
        process.terminate()
        process.join()


def measure(running_hub: Callable[[int], AbstractContextManager[dict[str, int]]]) -> dict[str, float]:
    """Return the median round trip of each path, in microseconds."""
    with ExitStack() as stack:
        port = stack.enter_context(running_server())
        hub = stack.enter_context(running_hub(port))
        calls = {}
        # An `http` edge hands gRPC to the same relay as a `grpc` edge does.
        for name, number in {"direct": port, "hub, tcp": hub["tcp"], "hub, grpc": hub["http"]}.items():
            channel = stack.enter_context(grpc.insecure_channel(f"{HOST}:{number}", [("grpc.enable_http_proxy", 0)]))
            calls[name] = channel.unary_unary("/shop.Stock/Get")
        samples: dict[str, list[float]] = {name: [] for name in calls}
        for _ in range(ROUNDS):
            for name, call in calls.items():
                for _ in range(CALLS_PER_ROUND):
                    start = time.perf_counter()
                    call(MESSAGE, timeout=10)
                    samples[name].append((time.perf_counter() - start) * 1e6)
        return {name: median(times) for name, times in samples.items()}
