"""A client's RPCs against a server's."""

from collections.abc import Iterable
from typing import Any

from envclone.compat.limits import Budget
from envclone.compat.protobuf.comparison import follow
from envclone.compat.protobuf.findings import Flow, Meeting, Report
from envclone.compat.protobuf.schema import Schema, Service
from envclone.model.suggest import suggest

MODES = {
    (False, False): "unary",
    (True, False): "client-streaming",
    (False, True): "server-streaming",
    (True, True): "bidirectional",
}


def rpcs_called(client: Schema, server: Schema) -> list[Any]:
    services: Iterable[Service] = client.own_services.values()
    if client.named_service:
        services = [client.named_service]
    elif server.named_service and server.named_service.full_name in client.services:
        services = [client.services[server.named_service.full_name]]
    return [rpc for service in services for rpc in service.methods]


def compare_rpcs(client: Schema, server: Schema, report: Report, budget: Budget, *, strict: bool) -> None:
    services = [server.named_service] if server.named_service else server.services.values()
    served = {_path_of(rpc): rpc for service in services for rpc in service.methods}
    requests, replies = [], []
    for rpc in rpcs_called(client, server):
        path = _path_of(rpc)
        if report.is_full:
            return
        if path not in served:
            service = server.services.get(rpc.containing_service.full_name)
            there = server.place(service) if service else server.name
            reason = f"the client calls it ({client.place(rpc)}), but the server has no such RPC ({there})"
            report.witnesses[f"{path}: {reason}; {suggest(path, served)}"] = {"call": path}
            continue
        answer = served[path]
        if (ours := _mode_of(rpc)) != (theirs := _mode_of(answer)):
            reason = f"the client's call is {ours} ({client.place(rpc)}), but the server's is {theirs}"
            witness = {"call": path, "client": ours, "server": theirs}
            report.witnesses[f"{path}: {reason} ({server.place(answer)})"] = witness
        requests.append(Meeting(rpc.input_type, answer.input_type, path))
        replies.append(Meeting(answer.output_type, rpc.output_type, path))
    follow(Flow(client, server, "request", strict), requests, report, budget)
    follow(Flow(server, client, "reply", strict), replies, report, budget)


def _path_of(rpc: Any) -> str:
    return f"/{rpc.containing_service.full_name}/{rpc.name}"


def _mode_of(rpc: Any) -> str:
    return MODES[rpc.client_streaming, rpc.server_streaming]
