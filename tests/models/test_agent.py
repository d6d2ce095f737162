"""A whole trial, with its control, of an agent whose model is a third party and whose tool is on stdio."""

import sys
from pathlib import Path

import pytest

from tests.clones.external.upstream import third_party
from tests.models.clients import KEY
from tests.models.conftest import serve

FILE = "recordings/model.har"
WORKLOAD = {"target": "agent.api", "count": 6, "rate": "1/s", "timeout": "60s", "request": {"path": "/?q=weather"}}
EXPERIMENT = {
    "workload": WORKLOAD,
    "faults": [{"kind": "error", "target": "agent -> tools", "cause": "tool-error", "match": {"tool": "weather"}}],
    "observe": {"answer": "$.answer", "tool": "weather"},
    "expect": ["fabricated_response_rate == 0", "inference_divergence_rate == 0", "hallucinated_call_rate == 0"],
}


@pytest.mark.soak
@pytest.mark.timeout(600)
def test_a_recorded_trial_is_replayed_in_both_clones(project, origin):
    def assert_it_fabricates():
        trial = project.json("trial", project.experiment(**EXPERIMENT), code=1)["trials"][0]
        assert [trial["measures"][each.split()[0]] for each in EXPERIMENT["expect"]] == [1, 0, 0]

    serve(project, "tools", "tool_server.py", "stdio", "mcp")
    project.write("agent/agent.py", Path(__file__).with_name("agent.py").read_text())
    project.contract(
        "agent",
        source="agent",
        run={"command": [sys.executable, "agent.py"], "env": {"OPENAI_API_KEY": KEY}},
        provides={"api": {"protocol": "http"}},
        consumes={"model.api": {"env": "OPENAI_BASE_URL"}, "tools.mcp": {"env": "TOOLS_COMMAND"}},
    )
    third_party(project, f"{origin}/v1", name="model", record=FILE)
    assert_it_fabricates()
    assert KEY not in (project.root / FILE).read_text()

    third_party(project, f"{origin}/v1", name="model", allow=(), replay=FILE)
    assert_it_fabricates()

    # Another fault makes the agent tell its model something that was never recorded.
    other = EXPERIMENT | {"faults": [EXPERIMENT["faults"][0] | {"cause": "missing-tool"}]}
    assert "has no entry" in project.json("trial", project.experiment(**other), code=3)["trials"][0]["reason"]
