import grpc
import pytest

from tests.hub.http2.stock import PATIENCE, Client, Stock


@pytest.fixture
def serve():
    servers = []

    def serve(*options):
        servers.append(Stock(options))
        return servers[-1]

    yield serve
    for stock in servers:
        stock.server.stop(0).wait()


@pytest.fixture
def stock(serve):
    return serve()


@pytest.fixture
def connect(rig):
    """Makes a client that calls the backends through the hub."""
    clients = []

    def connect(backends, *options, protocol="grpc"):
        clients.append(Client(rig.route(protocol, backends), options))
        return clients[-1]

    yield connect
    for client in clients:
        client.channel.close()


@pytest.fixture
def client(connect, stock):
    """Its channel is open already, and has made no call."""
    client = connect([stock.address])
    grpc.channel_ready_future(client.channel).result(PATIENCE)
    return client
