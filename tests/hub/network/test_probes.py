import pytest


@pytest.mark.soak
def test_open_ports_are_found_unseen(world):
    world.api.serve(5001)
    world.api.serve(5300)
    assert world.hub.open_ports(world.real("api"), list(range(5000, 5400))) == [5001, 5300]
    assert world.web.call("api", 5001) == "api/1"
    assert (world.api.connections(5001), world.api.connections(5300)) == (1, 0)


def test_an_address_with_no_container_has_no_open_ports(world):
    assert world.hub.open_ports(world.real("api").rpartition(".")[0] + ".14", [80]) == []


CASES = {
    "a redirect will do": (5501, "HTTP/1.1 302 Found\r\n\r\n", None),
    "an error will not": (5502, "HTTP/1.0 503 Busy\r\n\r\n", "GET /health answered 503"),
    "nor another protocol": (5503, "-ERR\r\n", "GET /health got no HTTP answer"),
    "nor a closed port": (5504, None, "port 5504 is not open"),
}


@pytest.mark.parametrize(("port", "reply", "complaint"), CASES.values(), ids=CASES.keys())
def test_ask(world, port, reply, complaint):
    if reply:
        world.api.serve(port, "", reply)
    assert world.hub.ask(world.real("api"), port, "/health") == complaint
