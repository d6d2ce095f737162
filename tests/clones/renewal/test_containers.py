"""The hub among containers stays through a renewal, and is as new after it."""

from tests.clones.renewal.rig import fault
from tests.support.agents import AGENT_ANYWHERE, ask, compose_agent

API = {"api": {"protocol": "http", "ready": "/", "port": 8000}}
# It asks once, without waiting, for a service that is slow to start.
EAGER = "import urllib.request; urllib.request.urlopen('http://slow:8000/', timeout=50)"


def test_it_forgets_faults_counts_and_refusals_and_holds_callers_again(images, docker_api, project, start):
    project.write("compose.yaml", {"services": {"web": compose_agent(images), "db": compose_agent(images, "53/udp")}})
    slow = [*AGENT_ANYWHERE[:3], f"import time; time.sleep(1)\n{AGENT_ANYWHERE[3]}", "0.0.0.0", "8000"]
    project.contract("slow", run={"image": images.python, "command": slow}, provides=API)
    job = {"image": images.python, "command": ["python3", "-S", "-c", EAGER], "job": True}
    project.contract("eager", run=job, consumes={"slow.api": {}})
    clone = start()
    web, first_calls = clone.lookup("web.8000.url"), clone.calls()
    answer = ask(web, "datagram", host="db", port=53)
    assert "error" not in answer
    assert "error" in ask(web, "resolve", host="outside.invalid")
    fault(clone, project.root, "error", "web -> db")
    assert ask(web, "fetch", url="http://db:8000/")["status"] == 503
    assert clone.refused()
    clone.renew(None)
    assert (clone.calls(), clone.refused(), clone.faults()) == (first_calls, [], [])
    assert ask(web, "fetch", url="http://db:8000/")["status"] == 200
    assert ask(web, "datagram", host="db", port=53) == answer
