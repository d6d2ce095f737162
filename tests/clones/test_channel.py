import socket
from pathlib import Path

import pytest

from envclone.clones import channel


@pytest.mark.parametrize("platform", ["this", "darwin"])
def test_a_socket_too_deep_for_an_address_can_be_reached(tmp_path, monkeypatch, platform):
    if platform != "this":
        monkeypatch.setattr(channel.sys, "platform", platform)
    path = tmp_path / ("deep" * 40) / "control"
    path.parent.mkdir()
    with socket.socket(socket.AF_UNIX) as server, socket.socket(socket.AF_UNIX) as client:
        with channel.socket_address(path) as address:
            server.bind(address)
            server.listen()
            client.connect(address)
        client.sendall(channel.encode({"a": 1}))
        with server.accept()[0] as accepted:
            assert channel.receive(accepted) == {"a": 1}
    assert path.is_socket()
    assert not Path(address).exists()
